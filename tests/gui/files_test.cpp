#include <QApplication>
#include <QDialog>
#include <QFileDialog>
#include <QLineEdit>
#include <QMenuBar>
#include <QTextBrowser>

#include "app/formats/common/output_file.h"
#include "app/project/examples/examples.h"
#include "tests/gui/driver.h"

namespace laglens::test {

class FilesTest : public QObject {
    Q_OBJECT

private slots:
    void welcomePageOpensAndScansEachExample() {
        for (const project::Example& example : project::getExamples()) {
            Driver driver;
            driver.pressButton(example.title);
            QVERIFY(driver.session().isUpToDate());
            const bool isSync = driver.session().result().get<SyncOutput>() != nullptr;
            QVERIFY(project::makeResultTable(driver.session().result()).rowCount > (isSync ? 2 : 10));
        }
    }

    void unreadableFileIsReportedAndKeepsDocument() {
        Driver driver;
        driver.openChirpRecording();
        const project::Document before = driver.session().document();
        for (const QString name : {"broken.wav", "broken.laglens"}) {
            formats::writeFile(driver.path(name), std::string("RIFF\0\1\2\3", 8));
            driver.dropFiles({driver.path(name)});
            QVERIFY2(driver.window().notices().text().contains(name), qPrintable(driver.window().notices().text()));
            QVERIFY(driver.session().document() == before);
            QCOMPARE(driver.getMatchPositions().size(), 4);
        }
    }

    void asksWhetherTracesAreRowsOrColumns() {
        Driver driver;
        std::string text;
        for (int cell = 0; cell < 20 * 30; ++cell)
            text += std::to_string(cell * cell % 17) + (cell % 30 == 29 ? '\n' : ',');
        formats::writeFile(driver.path("block.csv"), text);
        driver.dropFiles({driver.path("block.csv")});
        driver.pressButton("Columns");
        QCOMPARE(driver.session().result().traces->size(), 30);
    }

    void promptsBeforeDiscardingUnsavedChanges() {
        Driver driver;
        driver.openChirpRecording();
        driver.queueDialogButton("Cancel");
        QVERIFY(!driver.window().close());
        driver.queueDialogButton("Save");
        driver.queueDialogPath(driver.path("kept.laglens"));
        QVERIFY(driver.window().close());
        QVERIFY(project::loadDocument(driver.path("kept.laglens")) == driver.session().document());
    }

    void recoversDocumentAfterCrash() {
        Driver driver;
        driver.openChirpRecording();
        const project::Document expected = driver.session().document();
        const QDir directory(driver.path(".data/laglens/laglens/recovery"));
        const auto isBackupUpToDate = [&] {
            const QStringList backups = directory.entryList({"*.laglens"});
            return backups.size() == 1 && project::loadDocument(directory.filePath(backups[0])) == expected;
        };
        QTRY_VERIFY_WITH_TIMEOUT(isBackupUpToDate(), 30000);
        QVERIFY(gui::Recovery::findOrphans().empty());

        // Simulates a crash: a backup file that no running process owns.
        QVERIFY(QFile::copy(directory.filePath(directory.entryList({"*.laglens"})[0]),
                            directory.filePath("crashed.laglens")));
        driver.restart();
        driver.pressButton("Recover");
        QVERIFY(driver.session().document() == expected);
        QVERIFY(driver.window().isWindowModified());
        QVERIFY(isBackupUpToDate());
        QCOMPARE(driver.getMatchPositions().size(), 4);
    }

    void relocatesMovedFiles() {
        Driver driver;
        driver.openChirpRecording();
        project::saveDocument(driver.session().document(), driver.path("work.laglens"));
        QDir().mkdir(driver.path("moved"));
        for (const QString name : {"signal.wav", "chirp.wav"})
            QVERIFY(QFile::rename(driver.path(name), driver.path("moved/" + name)));
        driver.restart();
        driver.dropFiles({driver.path("work.laglens")});
        driver.queueDialogPath(driver.path("moved/signal.wav"));
        driver.pressButton("Locate…");
        QCOMPARE(driver.getMatchPositions().size(), 4);
        QVERIFY(!driver.window().notices().text().contains("moved"));
    }

    void exportNeverOverwritesInput() {
        Driver driver;
        driver.openChirpRecording();
        const QByteArray before = readFileContents(driver.path("signal.wav"));
        QFile::link(driver.path("signal.wav"), driver.path("link.csv"));
        driver.queueDialogHandler([&](QDialog& dialog) {
            static_cast<QFileDialog&>(dialog).setOption(QFileDialog::DontConfirmOverwrite);
            dialog.findChild<QLineEdit*>("fileNameEdit")->setText(driver.path("link.csv"));
            dialog.accept();
        });
        driver.pressKeys({"Ctrl+T"});
        QVERIFY(driver.window().notices().text().contains("link.csv"));
        QCOMPARE(readFileContents(driver.path("signal.wav")), before);
    }

    void closeWaitsForExport() {
        Driver driver;
        driver.dropFiles({writeAudioFile(driver.path("signal.wav"), {ChirpRecording::makeSignal()})});
        driver.queueDialogButton("Save…");
        driver.queueDialogPath(driver.path("figure.png"));
        driver.window().exporter().exportFigure({});
        QVERIFY(!driver.window().close());
        QTRY_VERIFY_WITH_TIMEOUT(!driver.window().isVisible(), 60000);
        QVERIFY(!QImage(driver.path("figure.png")).isNull());
    }

    void persistsLayoutAndTheme() {
        Driver driver;
        driver.openChirpRecording();
        driver.pressKeys({"Ctrl+D"});
        driver.window().tracesPanel().close();
        driver.queueDialogButton("Discard");
        QVERIFY(driver.window().close());
        QApplication::setPalette(widgets::makePalette(widgets::Theme::Light));
        driver.restart();
        driver.dropFiles({driver.path("signal.wav")});
        QCOMPARE(widgets::detectTheme(driver.plots().palette()), widgets::Theme::Dark);
        QVERIFY(!driver.window().tracesPanel().isVisible() && driver.window().kernelsPanel().isVisible());
        driver.pressKeys({"Ctrl+D"});
    }

    void fitsSmallScreenAndListsUniqueShortcuts() {
        Driver driver;
        driver.openChirpRecording();
        QVERIFY(driver.window().minimumSizeHint().boundedTo({1366, 700}) == driver.window().minimumSizeHint());
        driver.pressKeys({"?"});
        const QString page = driver.window().findChild<QTextBrowser*>()->toPlainText();
        QList<QKeySequence> keys;
        for (const QMenu* menu : driver.window().menuBar()->findChildren<QMenu*>()) {
            for (const QAction* action : menu->actions()) {
                if (action->shortcut().isEmpty()) continue;
                QVERIFY2(!keys.contains(action->shortcut()) && page.contains(action->objectName()),
                         qPrintable(action->objectName()));
                keys << action->shortcut();
            }
        }
        QVERIFY(keys.size() > 40);
    }

    void exportUsesUncommittedFieldValue() {
        Driver driver;
        driver.openChirpRecording();
        auto* field = driver.window().findChild<QLineEdit*>("top");
        QTest::keyClicks(field, "2");
        driver.queueDialogHandler([&](QDialog& dialog) {
            emit field->editingFinished();
            dialog.findChild<QLineEdit*>("fileNameEdit")->setText(driver.path("two.csv"));
            dialog.accept();
        });
        driver.triggerAction("Table as CSV");
        QCOMPARE(readFileContents(driver.path("two.csv")).count('\n'), 3);
    }
};

LAGLENS_TEST(FilesTest)

}  // namespace laglens::test

#include "files_test.moc"
