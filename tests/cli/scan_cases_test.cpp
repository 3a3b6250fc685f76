// Compares scans of real and edge-case inputs with float64 reference results.
#include <cmath>

#include "tests/cli/program.h"

namespace laglens::test {

class ScanCasesTest : public QObject {
    Q_OBJECT

private slots:
    void surfaceMatchesReference_data() {
        QTest::addColumn<QString>("backend");
        QTest::addColumn<QString>("name");
        QTest::addColumn<QString>("arguments");
        QTest::addColumn<QStringList>("columns");
        const QString oneKernel = "signal.npy --kernels kernel.npy";
        const QString multipleKernels = "signal.npy --kernels kernels.npy";
        const std::vector<std::array<QString, 3>> cases{
            {"burst_beside_quiet", oneKernel, "pearson"},
            {"large_offset", "signal_1e6.npy --kernels kernel.npy", "pearson"},
            {"large_offset", "signal_2p30.npy --kernels kernel.npy", "pearson"},
            {"flat_windows", multipleKernels, "pearson_0 pearson_1"},
            {"nan_samples", oneKernel, "pearson"},
            {"nan_samples", oneKernel + " --score dot", "dot"},
            {"gaps", "signal.mseed --kernels kernel.mseed", "pearson"},
            {"extreme_scales", multipleKernels, "pearson_0 pearson_1 pearson_2"}};
        for (const QString backend : {"cpu", "cuda"}) {
            for (const auto& [name, arguments, columns] : cases) {
                QTest::newRow(qPrintable(backend + ' ' + name + ' ' + arguments))
                    << backend << name << arguments << columns.split(' ');
            }
        }
    }

    void surfaceMatchesReference() {
        QFETCH(QString, name);
        QFETCH(QString, arguments);
        QFETCH(QStringList, columns);
        LAGLENS_SHARED_DATA(directory, "cases/hard/" + name);
        LAGLENS_FETCH_BACKEND(QFETCH);
        const ScratchDirectory scratch;
        const ProcessResult result =
            runLaglens(directory, "scan " + arguments + backend + " --surface " + scratch.path("s.npy"));
        LAGLENS_SUCCEEDS(result);
        const std::vector<CsvRow> expected = parseCsvRows(readTextFile(directory + "/expected.csv"));
        const std::vector<Samples> surface = readTraceSamples(scratch.path("s.npy"));
        QCOMPARE(std::ssize(surface), columns.size());
        for (qsizetype kernel = 0; kernel < columns.size(); ++kernel) {
            const bool isDot = columns[kernel] == "dot";
            QCOMPARE(surface[kernel].size(), std::ssize(expected));
            for (Index position = 0; position < std::ssize(expected); ++position) {
                const double score = parseCellNumber(expected[position][columns[kernel]]);
                LAGLENS_NEAR(surface[kernel][position], score, isDot ? 1e-3 : score == 0 ? 0 : 1e-4);
                QVERIFY(isDot || !(std::abs(surface[kernel][position]) > 1));
            }
        }
    }

    void blockBoundaries_data() { addBackendRows(); }
    void blockBoundaries() {
        LAGLENS_SHARED_DATA(directory, "cases/hard/block_seams");
        LAGLENS_FETCH_BACKEND(QFETCH);
        const ProcessResult result =
            runLaglens(directory, "scan signal.wav --kernels kernel.wav --threshold 0.9 --separation 0.004" + backend);
        comparePeaks(result, directory + "/expected.csv", "position", "pearson", 1e-4);
    }

    void rateMismatch_data() { addBackendRows(); }
    void rateMismatch() {
        LAGLENS_SHARED_DATA(directory, "cases/hard/rate_mismatch");
        LAGLENS_FETCH_BACKEND(QFETCH);
        const ProcessResult result =
            runLaglens(directory, "scan signal_48000.wav --kernels kernel_44100.wav --top 1" + backend);
        comparePeaks(result, directory + "/expected.csv", "position", "pearson", 1e-3);
        QVERIFY(result.errors.contains("from 44100 Hz to 48000 Hz"));
    }

    void heartbeats_data() { addBackendRows(); }
    void heartbeats() {
        LAGLENS_SHARED_DATA(directory, "cases/audio/ecg_beats");
        LAGLENS_FETCH_BACKEND(QFETCH);
        const ProcessResult result =
            runLaglens(directory,
                       "scan ecg.wav --kernels narrow.wav wide.wav --polarity positive --separation 0.2 "
                       "--threshold 0.85 --threshold-for wide 0.93" +
                           backend);
        comparePeaks(result, directory + "/expected.csv", "index", "r", 1e-4);
    }

    void defaultThresholdKeepsNarrowHeartbeats() {
        LAGLENS_SHARED_DATA(directory, "cases/audio/ecg_beats");
        QStringList samples;
        for (const CsvRow& row : runLaglens(directory, "scan ecg.wav --kernels narrow.wav").parseRows())
            samples << row["sample"];
        int narrowCount = 0;
        for (const CsvRow& row : parseCsvRows(readTextFile(directory + "/expected.csv"))) {
            if (!row.values().contains("narrow")) continue;
            QVERIFY2(samples.contains(row["index"]), qPrintable(row["index"]));
            ++narrowCount;
        }
        QCOMPARE(narrowCount, 373);
    }

    void gammatones_data() { addBackendRows(); }
    void gammatones() {
        LAGLENS_SHARED_DATA(directory, "cases/audio/gammatone_pursuit");
        LAGLENS_FETCH_BACKEND(QFETCH);
        for (const QString kernels : {"--kernels dictionary.csv", "--generate gammatone"}) {
            const ProcessResult result =
                runLaglens(directory, "scan speech.wav --score dot --top 1 " + kernels + backend);
            comparePeaks(result, directory + "/expected_scan.csv", "index", "value", 1e-5);
        }
    }

    void gapsAndDynamicRange_data() { addBackendRows(); }
    void gapsAndDynamicRange() {
        LAGLENS_SHARED_DATA(directory, "cases/seismic/gaps_and_dynamic_range");
        LAGLENS_FETCH_BACKEND(QFETCH);
        const ScratchDirectory scratch;
        const std::vector<std::array<QString, 3>> records{{"BW.BGLD..EHE", ".mseed", "2008-01-01T00:00:11.715Z,1"},
                                                          {"II.TLY.00.BHZ", ".sac", "50,10"}};
        QMap<QString, Samples> scores;
        for (const auto& [id, extension, window] : records) {
            scratch.writeText("windows.csv", ("name,trace,start,length_s\ntemplate," + id + ',' + window).toUtf8());
            const ProcessResult result = scratch.run("scan \"" + directory + '/' + id + extension +
                                                     "\" --windows windows.csv --surface s.npy" + backend);
            LAGLENS_SUCCEEDS(result);
            scores[id] = Samples(readTraceSamples(scratch.path("s.npy")).at(0).toDoubles());
        }
        QCOMPARE(scores["BW.BGLD..EHE"].size(), 54177);
        for (const CsvRow& row : parseCsvRows(readTextFile(directory + "/expected.csv"))) {
            QVERIFY(row["sample"].toInt() < scores[row["channel"]].size());
            LAGLENS_NEAR(scores[row["channel"]][row["sample"].toInt()], parseCellNumber(row["cc"]), 1e-4);
        }
    }

private:
    static void comparePeaks(const ProcessResult& result, const QString& expectedPath, const QString& positionColumn,
                             const QString& scoreColumn, double tolerance) {
        LAGLENS_SUCCEEDS(result);
        const std::vector<CsvRow> rows = result.parseRows();
        const std::vector<CsvRow> expected = parseCsvRows(readTextFile(expectedPath));
        QCOMPARE(rows.size(), expected.size());
        for (std::size_t row = 0; row < rows.size(); ++row) {
            QCOMPARE(rows[row]["sample"], expected[row][positionColumn]);
            LAGLENS_NEAR(parseCellNumber(rows[row]["score"]), parseCellNumber(expected[row][scoreColumn]), tolerance);
        }
    }
};

LAGLENS_TEST(ScanCasesTest)

}  // namespace laglens::test

#include "scan_cases_test.moc"
