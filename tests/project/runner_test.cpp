#include <QDir>

#include <cmath>

#include "app/formats/common/output_file.h"
#include "app/project/document/dictionary_file.h"
#include "app/project/export/exports.h"
#include "compute/backend/open.h"
#include "tests/project/example_fixture.h"

namespace laglens::test {

class RunnerTest : public QObject {
    Q_OBJECT

private slots:
    void editRerunsOnlyAffectedStages() {
        project::Document document = m_fixture.document;
        const project::Result first = runForDisplay(document);
        document.parameters.setText("threshold", "0.9");
        document.edits["family A"].name = "main";
        QVERIFY(!project::needsNewScores(first.document, document));
        const project::Result rethresholded = runForDisplay(document);
        QCOMPARE(rethresholded.get<ScanOutput>()->scans[0].overview, first.get<ScanOutput>()->scans[0].overview);
        QVERIFY(rethresholded.get<ScanOutput>()->detections.size() < first.get<ScanOutput>()->detections.size());
        QCOMPARE(formatTableAsCsv(project::makeResultTable(rethresholded)),
                 formatTableAsCsv(project::makeResultTable(runWithoutCache(document, {.forDisplay = true}))));

        document.edits["family B"].trimEnd = 1;
        const project::Result trimmed = runForDisplay(document);
        QCOMPARE(trimmed.traces, first.traces);
        QCOMPARE(trimmed.kernels->dictionary[1].length(), 500);
        QVERIFY(trimmed.get<ScanOutput>()->scans[0].overview != first.get<ScanOutput>()->scans[0].overview);

        document.parameters.reset("band");
        const project::Result unfiltered = runForDisplay(document);
        QCOMPARE(unfiltered.rawTraces, first.rawTraces);
        QCOMPARE(unfiltered.traces, unfiltered.rawTraces);
    }

    void thresholdBelowCachedPeaksRescans() {
        project::Document document = m_fixture.document;
        runForDisplay(document);
        document.parameters.setText("threshold", "0.05");
        QCOMPARE(runForDisplay(document).get<ScanOutput>()->detections.size(),
                 runWithoutCache(document).get<ScanOutput>()->detections.size());
    }

    void reviewsPersistAfterBandChange() {
        project::Document document = m_fixture.document;
        const project::Result before = runForDisplay(document);
        project::setReview(document, before, 3, project::Verdict::Accepted, "");
        project::setReview(document, before, 3, project::Verdict::Rejected, "a lorry");
        document.parameters.setText("band", "3 15");
        document.edits["family A"] = {.name = "renamed", .trimStart = 0.2};
        const project::Result after = runForDisplay(document);
        QCOMPARE(after.reviewedRows.size(), 1);
        const Index row = after.reviewedRows.begin()->first;
        QCOMPARE(after.get<ScanOutput>()->detections[row].peak.position,
                 before.get<ScanOutput>()->detections[3].peak.position + 20);
        QVERIFY(formatTableAsCsv(project::makeResultTable(after)).contains(",rejected,a lorry\n"));
        project::setReview(document, after, row, project::Verdict::None, "");
        QVERIFY(document.reviews.empty());
    }

    void selectionPersistsAfterInputIsClosed() {
        project::Document document = m_fixture.document;
        const std::string id = project::addSelection(document, runForDisplay(document), 0, {5000, 5300});
        const Samples waveform = runForDisplay(document).kernels->dictionary.back().waveform();
        project::closeInput(document, document.inputs.front());
        const project::Result closed = m_runner.prepare(document);
        QVERIFY(closed.traces->empty());
        QCOMPARE(closed.kernels->entries.back().id, id);
        QCOMPARE(closed.kernels->dictionary.back().waveform().toDoubles(), waveform.toDoubles());
    }

    void invalidInputsAreReportedAndSkipped() {
        project::Document document = m_fixture.document;
        document.inputs << m_fixture.directory.filePath("late.csv");
        document.kernels.windows.push_back({"beyond", "XX.SWRM..HHZ", 1799.0, 5});
        QVERIFY_THROWS_EXCEPTION(Error, runWithoutCache(document));
        const project::Result result = runForDisplay(document);
        QCOMPARE(result.unreadable.at(0).path, document.inputs.back());
        QVERIFY(!result.kernels->entries.back().enabled && !result.kernels->entries.back().errorMessage.empty());
        QCOMPARE(result.kernels->dictionary.size(), 6);

        formats::writeFile(document.inputs.back(), "1\n2\n3\n");
        QCOMPARE(runForDisplay(document).traces->size(), 2);
    }

    void filterRingingInConstantRangeScoresZero() {
        std::string text;
        for (int i = 0; i < 400; ++i) text += std::to_string(i >= 200 && i < 212 ? 0 : 1 + i * i % 17) + '\n';
        project::Document document{.inputs = {m_fixture.directory.filePath("flat.csv")},
                                   .kernels = {.windows = {{"short", "", 50.0, 10}}}};
        formats::writeFile(document.inputs.front(), text);
        document.parameters.setText("band", "0.05 0.3");
        const project::Result result = runWithoutCache(document);
        const auto cpu = openCpuBackend();
        const auto scores =
            computeScanScores(result.traces->front(), result.kernels->dictionary, {}, {0, 1}, {199, 204}, {*cpu});
        for (int index = 0; index < 5; ++index) QCOMPARE(scores[index] == 0, index >= 1 && index <= 3);
    }

    void dictionaryRoundTripsThroughFile() {
        project::Document document = m_fixture.document;
        document.kernels.windows.push_back({"family A", "XX.SWRM..HHZ", 10.0, 2});
        document.edits["family B"].threshold = {Threshold::Kind::Absolute, 0.8};
        const project::Result original = m_runner.prepare(document);
        const QString path = m_fixture.directory.filePath("saved.json");
        project::exportDictionary(original, path);
        QVERIFY(project::readDictionary(path).conditioning ==
                PreprocessingOptions::fromParameters(document.parameters));

        const project::Result loaded =
            m_runner.prepare({.kernels = {.files = {path}}, .parameters = document.parameters});
        const Kernel& network = loaded.kernels->dictionary.at(0);
        QCOMPARE(network.rate, 100);
        QCOMPARE(network.channels.size(), 2);
        QCOMPARE(network.channels[0].offset,
                 original.traces->front().secondsAt(original.kernels->entry(0).positions.begin) - 10);
        QCOMPARE(network.waveform().toDoubles(), original.kernels->dictionary[0].waveform().toDoubles());
        QCOMPARE(loaded.kernels->entry(1).threshold.value, 0.8);
    }

    void kernelsOfLazyTracesAreSavedWithRawMargins() {
        project::Document document = m_fixture.document;
        const project::Result expected = m_runner.prepare(document);
        document.parameters.setText("chunk", "100");
        const project::Result lazyResult = m_runner.prepare(document);
        QVERIFY(isLazy(lazyResult.kernels->entry(0).raw.at(0).samples));
        const QString path = m_fixture.directory.filePath("lazy.json");
        project::exportDictionary(lazyResult, path);
        const RawWaveform actual = project::readDictionary(path).entries.at(0).raw.at(0);
        const RawWaveform& expectedRaw = expected.kernels->entry(0).raw.at(0);
        QCOMPARE(actual.leadingSampleCount, expectedRaw.leadingSampleCount);
        QCOMPARE(loadSamples(actual.samples).toDoubles(), loadSamples(expectedRaw.samples).toDoubles());
    }

    void smallJobDoesNotStartGpu() {
        int startCount = 0;
        Backends backends([&](int) -> std::unique_ptr<Backend> {
            ++startCount;
            throw DeviceError("no driver");
        });
        std::string warning;
        const auto run = [&](BackendChoice choice, double seconds) {
            backends.run({.choice = choice,
                          .coreSeconds = seconds,
                          .warn = [&](const Diagnostic& diagnostic) { warning = diagnostic.message.text(); }},
                         [](const Job&) {});
        };
        run(BackendChoice::Auto, 0.01);
        run(BackendChoice::Cpu, 1e6);
        QCOMPARE(startCount, 0);
        run(BackendChoice::Auto, 1e6);
        QCOMPARE(warning, "Using the CPU: no driver");
        QVERIFY_THROWS_EXCEPTION(DeviceError, run(BackendChoice::Cuda, 0));
        QCOMPARE(startCount, 1);
    }

    void manySmallJobsStartSelectedGpu() {
        std::vector<int> startedDevices;
        Backends backends([&](int device) {
            startedDevices.push_back(device);
            return openCpuBackend();
        });
        for (int job = 0; job < 100'000; ++job) backends.run({.device = 3, .coreSeconds = 0.1}, [](const Job&) {});
        backends.waitForGpuStartup();
        QCOMPARE(startedDevices, std::vector{3});
    }

    void failedGpuJobIsRetriedOnCpu() {
        Backend* gpu = nullptr;
        Backends backends([&](int) {
            auto fakeGpu = openCpuBackend();
            gpu = fakeGpu.get();
            return fakeGpu;
        });
        int attemptCount = 0;
        const auto work = [&](const Job& job) {
            ++attemptCount;
            if (&job.backend == gpu) throw DeviceError("out of order");
        };
        std::string warning;
        backends.run(
            {.coreSeconds = 1e6, .warn = [&](const Diagnostic& diagnostic) { warning = diagnostic.message.text(); }},
            work);
        QCOMPARE(attemptCount, 2);
        QVERIFY(warning.contains("again on the CPU. out of order"));
        backends.run({.coreSeconds = 1e6}, work);
        QCOMPARE(attemptCount, 3);
        QVERIFY_THROWS_EXCEPTION(DeviceError, backends.run({.choice = BackendChoice::Cuda}, work));
    }

private:
    project::Result runForDisplay(const project::Document& document) {
        return m_runner.run(document, {.forDisplay = true, .skipInvalidInputs = true});
    }

    SwarmFixture m_fixture;
    Backends m_backends;
    project::DocumentRunner m_runner{m_backends};
};

LAGLENS_TEST(RunnerTest)

}  // namespace laglens::test

#include "runner_test.moc"
