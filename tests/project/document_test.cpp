#include <QDir>
#include <QProcess>

#include "app/formats/common/output_file.h"
#include "tests/project/example_fixture.h"

namespace laglens::test {
namespace {

/// Sets every field that a command line can express.
void populateAllFields(project::Document& document) {
    document.kernels.generators.push_back(Generator::parse("ricker,count=2,low=3,high=6"));
    document.kernels.windows.push_back(
        {"-it's $HOME & ü", "XX.SWRM..HHZ", parseTimeSpec("2024-03-09T02:07:30.123456789"), 2.5});
    document.edits["family A"] = {
        .name = "main \"shock\"", .trimStart = -0.25, .trimEnd = 1, .threshold = {Threshold::Kind::Mad, 12}};
    document.kernels.windows.push_back({"two phases", "XX.SWRM..HHZ", 421.0, 1, 0.5, Interval{3, 9}});
    document.edits["family E"].band = {2, 30};
    document.edits["family B"].disabled = true;
    document.edits["family C"].deleted = true;
    document.exclusions = {{10.0, 100.5, ""},
                           {parseTimeSpec("2024-03-09T02:10:00"), parseTimeSpec("2024-03-09T02:20:00"), "family D"}};
    document.parameters.setText("to", "2024-03-09 02:28");
    document.parameters.setText("separation", "1.5");
    document.parameters.setText("atoms", "5");
}

}  // namespace

class DocumentTest : public QObject {
    Q_OBJECT

private slots:
    void everyParameterRoundTripsThroughText() {
        for (const Parameter& parameter : getParameterTable()) {
            QVERIFY(parameter.parse(toText(parameter.defaultValue)) == parameter.defaultValue);
            QVERIFY(&getParameter(parameter.key) == &parameter);
        }
        for (const auto& [key, text] :
             {std::pair("band", "0.1 20"), {"threshold", "9.5mad"}, {"threshold", "-0.3"}, {"top", "1000000"}}) {
            QCOMPARE(toText(getParameter(key).parse(text)), text);
        }
    }

    void invalidValuesAreRejected() {
        Parameters parameters;
        for (const auto& [key, text] : {std::pair("band", "2"),
                                        {"band", "0 3"},
                                        {"top", "1.5"},
                                        {"rate", "nan"},
                                        {"rate", "0,5"},
                                        {"score", "Dot"},
                                        {"threshold", "0mad"},
                                        {"separation", "-1"},
                                        {"colour", "red"}}) {
            QVERIFY_THROWS_EXCEPTION(UsageError, parameters.setText(key, text));
        }
        QVERIFY_THROWS_EXCEPTION(UsageError, parameters.set("top", true));
        QVERIFY(parameters == Parameters());
    }

    void projectRoundTripsWithRelativePaths() {
        SwarmFixture fixture;
        populateAllFields(fixture.document);
        fixture.document.reviews.push_back(
            {"family A", "XX.SWRM..HHZ", 3.25, project::Verdict::Rejected, "two\nlines"});
        const QDir directory(fixture.directory.path());
        project::saveDocument(fixture.document, directory.filePath("saved.laglens"));
        QVERIFY(project::loadDocument(directory.filePath("saved.laglens")) == fixture.document);

        directory.mkdir("moved");
        QFile::rename(directory.filePath("saved.laglens"), directory.filePath("moved/saved.laglens"));
        QCOMPARE(project::findMissingPaths(project::loadDocument(directory.filePath("moved/saved.laglens"))),
                 {QDir(directory.canonicalPath()).filePath("moved/swarm.sac")});
    }

    void relinkingOneFileRelinksRelatedPaths() {
        const QTemporaryDir directory;
        for (const char* name : {"data/day1/a", "data/day1/b", "data/kernels/k"}) {
            QDir(directory.path()).mkpath(QFileInfo(name).path());
            formats::writeFile(directory.filePath(name), "1");
        }
        project::Document document{.inputs = {"/gone/data/day1/a", "/gone/data/day1/b", "/gone/data/day1/c"},
                                   .kernels = {.files = {"/gone/data/kernels/k"}}};
        project::relinkPaths(document, "/gone/data/day1/a", directory.filePath("data/day1/a"));
        QCOMPARE(project::findMissingPaths(document), {"/gone/data/day1/c"});
    }

    void invalidProjectsAreRejectedWithCause_data() {
        QTest::addColumn<QByteArray>("text");
        const QByteArray jsonPrefix = R"({"format": "laglens project", "analysis": "scan", "version": )";
        QTest::newRow("damaged") << jsonPrefix;
        QTest::newRow("not a laglens project") << QByteArray("[]");
        QTest::newRow("newer") << jsonPrefix + "2}";
        QTest::newRow("\"inputs\" must be a list") << jsonPrefix + R"(1, "inputs": "a.wav"})";
        QTest::newRow("--band") << jsonPrefix + R"(1, "parameters": {"band": [9, 2]}})";
        QTest::newRow("\"length_s\" must be a number") << jsonPrefix + R"(1, "windows": [{"name": "a", "start": 1}]})";
    }

    void invalidProjectsAreRejectedWithCause() {
        QFETCH(QByteArray, text);
        const QTemporaryDir directory;
        formats::writeFile(directory.filePath("bad.laglens"), text.toStdString());
        QString message;
        try {
            project::loadDocument(directory.filePath("bad.laglens"));
        } catch (const Error& error) {
            message = error.what();
        }
        QVERIFY2(message.contains("bad.laglens") && message.contains(QTest::currentDataTag()), qPrintable(message));
    }

    void commandLineRepeatsOptionForEachTable() {
        const project::Document document{.inputs = {"a.wav"},
                                         .kernels = {.windowFiles = {"1.txt", "2.txt"}, .pickFiles = {"p", "q"}}};
        QCOMPARE(project::formatCommandLine(document),
                 "laglens scan a.wav --windows 1.txt --windows 2.txt --picks p --picks q");
    }

    void commandLineReproducesResultTable() {
        SwarmFixture fixture;
        populateAllFields(fixture.document);
        fixture.document.edits["family A"].name = "main shock";
        std::ranges::find(fixture.document.kernels.windows, 2.5, &Window::length)->name.erase(0, 1);
        for (const Analysis analysis : {Analysis::Scan, Analysis::Pairs, Analysis::Decompose}) {
            fixture.document.analysis = analysis;
            if (analysis == Analysis::Pairs) fixture.document.parameters.reset("threshold");
            QProcess shell;
            shell.start("sh", {"-c", "\"$0\"/" + project::formatCommandLine(fixture.document),
                               QCoreApplication::applicationDirPath()});
            QVERIFY(shell.waitForFinished());
            const ResultTable table = project::makeResultTable(runWithoutCache(fixture.document));
            QVERIFY(table.rowCount > 1);
            QCOMPARE(QString(shell.readAllStandardOutput()), formatTableAsCsv(table));
        }
    }
};

LAGLENS_TEST(DocumentTest)

}  // namespace laglens::test

#include "document_test.moc"
