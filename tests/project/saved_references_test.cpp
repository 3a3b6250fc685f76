// Tests that windows, reviews and edits still refer to the same traces and matches after the project changes.
#include <QDir>
#include <QTemporaryDir>

#include <random>

#include "app/formats/common/output_file.h"
#include "app/project/inputs/stable_names.h"
#include "app/project/runner/document_runner.h"
#include "compute/pipeline/backends.h"
#include "tests/support/test.h"

namespace laglens::test {

/// `a/take.txt` and `b/take.txt` hold different noise. In each, samples 100 to 199 repeat at 600.
class SavedReferencesTest : public QObject {
    Q_OBJECT

    QTemporaryDir m_directory;
    QString m_firstPath = m_directory.filePath("a/take.txt");
    QString m_secondPath = m_directory.filePath("b/take.txt");
    Backends m_backends;

    project::Result runDocument(const project::Document& document) {
        return project::DocumentRunner(m_backends).run(document, {});
    }

    static project::Document makeDocument(const QStringList& inputs) {
        project::Document document{.inputs = inputs};
        document.parameters.setText("rate", "100");
        document.parameters.setText("threshold", "0.8");
        document.parameters.setText("backend", "cpu");
        return document;
    }

    /// Returns the directory name of each match's file, followed by its verdict.
    QStringList listMatches(const project::Document& document) {
        const project::Result result = runDocument(document);
        QStringList matches;
        for (Index row = 0; row < std::ssize(result.get<ScanOutput>()->detections); ++row) {
            const project::Review* review = project::findReview(result, row);
            const Index source = result.inputs->sourceIndices[result.get<ScanOutput>()->detections[row].trace];
            matches << result.inputs->sources[source].path.section('/', -2, -2) +
                           (review ? QString(" ") + project::getVerdictName(review->verdict) : QString());
        }
        return matches;
    }

    /// Selects samples 100 to 199 of the trace, and rejects their repeat.
    void selectAndReject(project::Document& document, Index trace) {
        project::addSelection(document, project::DocumentRunner(m_backends).prepare(document, {}), trace, {100, 200});
        project::setReview(document, runDocument(document), 1, project::Verdict::Rejected, "");
    }

private slots:
    void initTestCase() {
        std::mt19937 random(1);
        for (const QString& path : {m_firstPath, m_secondPath}) {
            std::vector<int> samples(1000);
            for (int& sample : samples) sample = static_cast<int>(random() % 2001) - 1000;
            std::copy_n(&samples[100], 100, &samples[600]);
            std::string text;
            for (const int sample : samples) text += std::to_string(sample) + '\n';
            QVERIFY(QDir().mkpath(path.section('/', 0, -2)));
            formats::writeFile(path, text);
        }
    }

    void keepsReferencesWhenFileOfSameNameIsAdded() {
        project::Document document = makeDocument({m_firstPath});
        selectAndReject(document, 0);
        project::saveDocument(document, m_directory.filePath("project.laglens"));
        document = project::loadDocument(m_directory.filePath("project.laglens"));
        document.inputs.prepend(m_secondPath);
        QCOMPARE(listMatches(document), (QStringList{"a", "a rejected"}));

        project::closeInput(document, m_firstPath);
        QCOMPARE(listMatches(document), QStringList());
    }

    void keepsReferencesWhenFileOfSameNameIsRemoved() {
        project::Document document = makeDocument({m_firstPath, m_secondPath});
        selectAndReject(document, 1);
        project::closeInput(document, m_firstPath);
        QCOMPARE(listMatches(document), (QStringList{"b", "b rejected"}));
    }

    void resolvesReferencesWithoutTraceFiles() {
        project::Document document = makeDocument({m_firstPath});
        selectAndReject(document, 0);
        document.traceFiles.clear();
        document.inputs << m_secondPath;
        QCOMPARE(listMatches(document), (QStringList{"a", "a rejected"}));

        document = makeDocument({m_firstPath, m_secondPath});
        selectAndReject(document, 1);
        document.traceFiles.clear();
        project::removePath(document, m_firstPath);
        QCOMPARE(listMatches(document), (QStringList{"b", "b rejected"}));
    }

    void resolvesNamesInWindowTables() {
        project::Document document = makeDocument({m_firstPath, m_secondPath});
        document.kernels.windowFiles = {m_directory.filePath("windows.csv")};
        formats::writeFile(document.kernels.windowFiles.front(), "name,trace,start,length_s\ncall,take,1,1\n");
        QCOMPARE(listMatches(document), (QStringList{"a", "a"}));
    }

    void keepsEditsWhenKernelFileOfSameNameIsAdded() {
        project::Document document = makeDocument({m_firstPath});
        document.kernels.files = {m_firstPath, m_secondPath};
        document.edits["take"].name = "renamed";
        QCOMPARE(runDocument(document).kernels->dictionary[0].name, "renamed");
    }

    void keepsRejectionWhenAnotherKernelWinsEvent() {
        project::Document document = makeDocument({m_firstPath});
        document.parameters.setText("best-per-event", "1");
        document.kernels.windows = {{"overlapping", "take", 1.1, 1}};
        project::setReview(document, runDocument(document), 1, project::Verdict::Rejected, "");
        document.kernels.windows.push_back({"exact", "take", 1.0, 1});
        const project::Result result = runDocument(document);
        QCOMPARE(result.get<ScanOutput>()->detections.back().kernel, 1);
        QCOMPARE(listMatches(document), (QStringList{"a", "a rejected"}));

        project::setReview(document, result, 1, project::Verdict::None, "");
        QVERIFY(document.reviews.empty());
    }
};

LAGLENS_TEST(SavedReferencesTest)

}  // namespace laglens::test

#include "saved_references_test.moc"
