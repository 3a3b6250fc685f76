// Tests backward compatibility of saved files. The files in version1 must not be modified. Those named every-key were
// written by laglens 0.3.0, and the others by 0.1.0.
#include <QDir>
#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>

#include "app/project/document/dictionary_file.h"
#include "app/project/export/record.h"
#include "compute/pipeline/result_table.h"
#include "tests/project/example_fixture.h"

namespace laglens::test {

class SavedFilesTest : public QObject {
    Q_OBJECT

    static QJsonObject readJsonObject(const QString& path) {
        QFile file(path);
        return file.open(QIODevice::ReadOnly) ? QJsonDocument::fromJson(file.readAll()).object() : QJsonObject();
    }

    /// Later versions may add keys.
    static void verifyKeysPreserved(const QJsonObject& expected, const QJsonObject& actual) {
        for (const QString& key : expected.keys()) {
            if (expected[key].isObject()) {
                verifyKeysPreserved(expected[key].toObject(), actual[key].toObject());
            } else if (key != "version") {
                QVERIFY2(actual[key] == expected[key], qPrintable(key));
            }
        }
    }

private slots:
    void loadsVersion1WithoutLoss() {
        if (!QFile::exists(LAGLENS_VERSION1_FILES)) QSKIP("the source is absent");
        const QTemporaryDir directory;
        for (const QFileInfo& file : QDir(LAGLENS_VERSION1_FILES).entryInfoList(QDir::Files))
            QVERIFY(QFile::copy(file.filePath(), directory.filePath(file.fileName())));
        const project::Document document = project::loadDocument(directory.filePath("project.laglens"));
        project::saveDocument(document, directory.filePath("again.laglens"));
        verifyKeysPreserved(readJsonObject(directory.filePath("project.laglens")),
                            readJsonObject(directory.filePath("again.laglens")));

        const project::Result result = runWithoutCache(document);
        const KernelEntry& saved = result.kernels->entry(0);
        QCOMPARE(saved.kernel.channels.at(1).weight, 2);
        QCOMPARE(saved.kernel.channels.at(1).offset, 0.5);
        QCOMPARE(saved.threshold.value, 0.9);
        const QStringList rows = formatTableAsCsv(project::makeResultTable(result)).trimmed().split('\n');
        QCOMPARE(rows.size(), 3);
        QVERIFY2(rows[1].startsWith("both,north,40,2.0004"), qPrintable(rows[1]));
        QVERIFY2(rows[2].startsWith("renamed,north,202,10.1001") && rows[2].endsWith(",accepted,clear"),
                 qPrintable(rows[2]));
    }

    /// The files that it names need not exist.
    void keepsEveryKeyOfAProject() {
        if (!QFile::exists(LAGLENS_VERSION1_FILES)) QSKIP("the source is absent");
        const QTemporaryDir directory;
        const QString path = directory.filePath("every-key.laglens");
        QVERIFY(QFile::copy(QDir(LAGLENS_VERSION1_FILES).filePath("every-key.laglens"), path));
        project::saveDocument(project::loadDocument(path), directory.filePath("again.laglens"));
        const QJsonObject expected = readJsonObject(path);
        QCOMPARE(expected["parameters"].toObject().size(), 57);
        verifyKeysPreserved(expected, readJsonObject(directory.filePath("again.laglens")));
    }

    void keepsEveryKeyOfADictionary() {
        if (!QFile::exists(LAGLENS_VERSION1_FILES)) QSKIP("the source is absent");
        const QString path = QDir(LAGLENS_VERSION1_FILES).filePath("every-key.json");
        const project::SavedDictionary saved = project::readDictionary(path);
        KernelSet kernels;
        kernels.entries = saved.entries;
        for (Index index = 0; index < std::ssize(saved.entries); ++index) kernels.entryIndices.push_back(index);
        const std::string text = project::serializeDictionary(kernels, {});
        QCOMPARE(QJsonDocument::fromJson(QByteArray::fromStdString(text))["kernels"].toArray(),
                 readJsonObject(path)["kernels"].toArray());
        QCOMPARE(saved.entries.size(), 3);
    }

    void sidecarWithReviewsIsBackedUpBeforeOverwrite() {
        const QTemporaryDir directory;
        const QString table = directory.filePath("matches.csv");
        const QString path = directory.filePath("matches.csv.laglens");
        project::Document document;
        QVERIFY(!project::saveRecord(document, table));
        document.parameters.setText("top", "3");
        QVERIFY(!project::saveRecord(document, table));
        for (const char* backupName : {"matches.csv.kept-1.laglens", "matches.csv.kept-2.laglens"}) {
            project::Document reviewed = document;
            reviewed.reviews.push_back({"kernel", "trace", 1.5, project::Verdict::Accepted, backupName});
            project::saveDocument(reviewed, path);
            QVERIFY(!project::saveRecord(reviewed, table));
            QVERIFY(project::saveRecord(document, table) == directory.filePath(backupName));
            QVERIFY(project::loadDocument(directory.filePath(backupName)) == reviewed);
            QVERIFY(project::loadDocument(path) == document);
        }
    }
};

LAGLENS_TEST(SavedFilesTest)

}  // namespace laglens::test

#include "saved_files_test.moc"
