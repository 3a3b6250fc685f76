#include <QApplication>
#include <QHeaderView>
#include <QScrollArea>
#include <QScrollBar>
#include <QTabBar>
#include <QTableView>
#include <QToolBar>
#include <QTreeWidget>

#include "app/gui/analysis_labels.h"
#include "app/gui/analysis_selector.h"
#include "app/project/examples/examples.h"
#include "tests/gui/driver.h"

namespace laglens::test {

/// Tests the analysis selector, the table, and that nothing is clipped on a screen of 1366 x 768.
class LayoutTest : public QObject {
    Q_OBJECT

    static constexpr QSize kScreenSize{1366, 768};

    struct LayoutCase {
        AnalysisKind kind;
        const char* example;
        QStringList essentialColumns;
    };

    static const std::vector<LayoutCase>& getCases() {
        using enum AnalysisKind;
        static const std::vector<LayoutCase> kCases{
            {Scan, "swarm", {"kernel", "utc", "score"}},
            {Scan, "fault", {"kernel", "utc", "score"}},
            {Scan, "survey", {"kernel", "utc", "score", "site"}},
            {Match, "delays", {"query", "entry", "score", "shift"}},
            {Lags, "delays", {"first", "second", "lag_s", "score"}},
            {Families, "delays", {"item", "family", "score"}},
            {Arrivals, "delays", {"trace", "time_s", "sigma_s"}},
            {DifferentialTimes, "network", {"event1", "event2", "dt_s", "score", "phase", "trace"}},
            {Windowed, "noise", {"first", "second", "peak_lag_s", "peak_score"}},
            {Sync, "sync", {"recording", "offset_s", "verdict", "drift_ppm"}},
            {VelocityChange, "noise", {"first", "second", "min_%", "max_%", "score"}},
            {Matrix, "delays", {"trace", "mic-1"}},
            {Decompose, "swarm", {"atom", "kernel", "time_s", "coefficient"}},
            {Discover, "repeats", {"family", "utc", "score"}}};
        return kCases;
    }

    static project::Document makeDocument(const AnalysisInfo& info, const char* example, const QString& directory) {
        project::Document document = project::loadDocument(project::writeExample(example, directory));
        if (project::getAnalysisKind(document) == info.kind) return document;
        if (info.kind != AnalysisKind::Windowed) document.parameters = {};
        document.analysis = info.command;
        if (info.reportKey != nullptr) document.parameters.setText("report", info.reportKey);
        if (info.kind == AnalysisKind::Match) document.library = document.inputs;
        if (info.kind == AnalysisKind::Decompose) document.parameters.setText("atoms", "20");
        if (info.kind == AnalysisKind::DifferentialTimes) {
            document.kernels.pickFiles = {directory + "/network-picks.csv"};
            document.eventFiles = {directory + "/network-events.csv"};
        }
        return document;
    }

    static QTableView& getTable(Driver& driver) { return *driver.window().plots().findChild<QTableView*>(); }

    static void verifyTable(const QTableView& table, const QStringList& essentialColumns) {
        const QAbstractItemModel& model = *table.model();
        QVERIFY(model.rowCount() > 0);
        QStringList columnsInView;
        for (int column = 0; column < model.columnCount(); ++column) {
            if (table.isColumnHidden(column)) continue;
            const QString name = model.headerData(column, Qt::Horizontal).toString();
            const int width = table.columnWidth(column);
            const int margin = table.style()->pixelMetric(QStyle::PM_HeaderMargin, nullptr, table.horizontalHeader());
            QVERIFY2(table.fontMetrics().horizontalAdvance(name) + 2 * margin <= width, qPrintable(name));
            for (int row = 0; row < model.rowCount(); ++row)
                QVERIFY2(table.sizeHintForIndex(model.index(row, column)).width() <= width, qPrintable(name));
            const int left = table.columnViewportPosition(column);
            if (left >= table.viewport()->width()) continue;
            QVERIFY2(left >= 0 && left + width <= table.viewport()->width(), qPrintable(name));
            columnsInView << name;
        }
        for (const QString& name : essentialColumns) QVERIFY2(columnsInView.contains(name), qPrintable(name));
    }

    /// Verifies that each visible label and button in `parent` has the width that its text needs, inside `parent`.
    static void verifyControls(const QWidget& parent) {
        for (const QWidget* child : parent.findChildren<QWidget*>()) {
            const bool hasText = child->inherits("QAbstractButton") || child->inherits("QLabel");
            if (!hasText || !child->isVisible() || child->hasHeightForWidth()) continue;
            const QByteArray text = child->property("text").toByteArray();
            QVERIFY2(child->width() >= child->sizeHint().width(), text.constData());
            QVERIFY2(parent.rect().contains(QRect(child->mapTo(&parent, QPoint()), child->size())), text.constData());
        }
    }

private slots:
    void nothingIsClipped_data() {
        QTest::addColumn<int>("caseIndex");
        for (const AnalysisInfo& info : getAnalysisRegistry())
            QVERIFY(std::ranges::contains(getCases(), info.kind, &LayoutCase::kind));
        for (int index = 0; const LayoutCase& layoutCase : getCases())
            QTest::addRow("%s %s", qPrintable(gui::getAnalysisLabel(layoutCase.kind).method), layoutCase.example)
                << index++;
    }

    void nothingIsClipped() {
        QFETCH(int, caseIndex);
        const LayoutCase& layoutCase = getCases()[caseIndex];
        const AnalysisInfo& info = *std::ranges::find(getAnalysisRegistry(), layoutCase.kind, &AnalysisInfo::kind);
        Driver driver;
        driver.window().resize(kScreenSize);
        driver.session().reset(makeDocument(info, layoutCase.example, driver.path("data")));
        driver.waitUntilIdle();
        QVERIFY2(driver.session().isUpToDate(), qPrintable(driver.session().failureMessage()));
        QCOMPARE(driver.window().size(), kScreenSize);

        verifyTable(getTable(driver), layoutCase.essentialColumns);
        verifyControls(driver.window().plots().results());
        const QTabBar& tabs = *driver.window().plots().findChild<QTabBar*>();
        QVERIFY(tabs.sizeHint().width() <= tabs.width());
        const QToolBar& toolBar = *driver.window().findChild<QToolBar*>();
        for (QAction* action : toolBar.actions()) QVERIFY(toolBar.widgetForAction(action)->isVisible());
        verifyControls(toolBar);
        const QTreeWidget& classes = *driver.window().findChild<QTreeWidget*>("classes");
        for (int row = 0; classes.isVisible() && row < classes.topLevelItemCount(); ++row)
            QVERIFY(classes.sizeHintForIndex(classes.model()->index(row, 0)).width() <= classes.columnWidth(0));
    }

    void welcomePageFitsWithoutScrolling() {
        Driver driver;
        driver.openChirpRecording();
        driver.queueDialogPath(driver.path("work"));
        driver.triggerAction("Save");
        driver.restart();
        const auto& page = *driver.window().centralWidget()->findChild<QScrollArea*>();
        QVERIFY(!page.verticalScrollBar()->isVisible() && !page.horizontalScrollBar()->isVisible());
        for (const gui::UserTask& task : gui::getUserTasks()) verifyControls(*page.findChild<QWidget*>(task.title));
    }

    void selectorOffersEveryAnalysis() {
        Driver driver;
        driver.dropFiles({writeAudioFile(driver.path("a.wav"), {ChirpRecording::makeChirp()})});
        auto* selector = driver.window().findChild<gui::AnalysisSelector*>();
        for (qsizetype index = 0; const AnalysisInfo& info : getAnalysisRegistry()) {
            QTest::mouseClick(selector, Qt::LeftButton);
            const QWidget* popup = QApplication::activePopupWidget();
            QVERIFY(popup != nullptr && popup->size().boundedTo(kScreenSize) == popup->size());
            verifyControls(*popup);
            QAbstractButton* card = popup->findChildren<QAbstractButton*>().at(index++);
            QTest::mouseClick(card, Qt::LeftButton);
            driver.waitUntilIdle();
            QVERIFY(!popup->isVisible());
            QCOMPARE(project::getAnalysisKind(driver.session().document()), info.kind);
            QCOMPARE(selector->text(), card->text());
        }
    }

    void selectorFollowsKeyboard() {
        Driver driver;
        driver.dropFiles({writeAudioFile(driver.path("a.wav"), {ChirpRecording::makeChirp()})});
        driver.pressKeys(Qt::Key_F4);
        QWidget* popup = QApplication::activePopupWidget();
        QTest::keyClick(popup->focusWidget(), Qt::Key_Right);
        QTest::keyClick(popup->focusWidget(), Qt::Key_Down);
        QTest::keyClick(popup->focusWidget(), Qt::Key_Return);
        driver.waitUntilIdle();
        QCOMPARE(project::getAnalysisKind(driver.session().document()), AnalysisKind::Families);
        driver.pressKeys({"1"});
        driver.pressKeys({"3"});
        QCOMPARE(project::getAnalysisKind(driver.session().document()), AnalysisKind::Families);
    }

    void emptyTableSaysWhatToChange() {
        Driver driver;
        driver.openChirpRecording();
        const auto& table = static_cast<widgets::TableView&>(getTable(driver));
        driver.typeText("filter", "score>2");
        QVERIFY(table.placeholderText().contains("filter"));
        driver.typeText("threshold", "0.9999");
        QVERIFY(table.placeholderText().contains("threshold"));
    }

    void clickSelectsRowWhileTableIsSorted() {
        Driver driver;
        driver.openChirpRecording();
        driver.typeText("separation", "0.0005");
        driver.typeText("threshold", "0.001");
        QTableView& table = getTable(driver);
        table.scrollToTop();
        table.sortByColumn(0, Qt::AscendingOrder);
        QVERIFY(!driver.window().plots().results().isUpToDate());
        QTest::mouseClick(table.viewport(), Qt::LeftButton, {}, table.visualRect(table.model()->index(2, 0)).center());
        driver.waitUntilIdle();
        QCOMPARE(driver.session().scene().currentRow(), 2);
    }
};

LAGLENS_TEST(LayoutTest)

}  // namespace laglens::test

#include "layout_test.moc"
