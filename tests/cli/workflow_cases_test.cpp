// Compares seismic and audio workflows on real recordings with float64 reference results.
#include <QDir>

#include <cmath>

#include "tests/cli/program.h"

namespace laglens::test {

class WorkflowCasesTest : public QObject {
    Q_OBJECT

private slots:
    void initTestCase_data() { addBackendRows(); }

    void init() {
        LAGLENS_FETCH_BACKEND(QFETCH_GLOBAL);
        m_backend = backend;
    }

    void networkTemplate() {
        LAGLENS_SHARED_DATA(directory, "cases/seismic/network_template_matching");
        QString windows = "name,trace,start,length_s\n";
        for (const CsvRow& row : readCsvRows(directory, "template.csv"))
            windows += "quake," + row["channel"] + ',' + row["start_time"] + ",2\n";
        m_scratch.writeText("windows.csv", windows.toUtf8());
        const QString scan =
            "scan" + globQuotedPaths(directory, "*.mseed") + " --windows windows.csv --band 5 20 --refine none";
        const std::vector<CsvRow> rows = run(scan + " --threshold 9mad --surface s.npy");
        const std::vector<CsvRow> expected = readCsvRows(directory, "expected.csv");
        compareTables(rows, expected,
                      {{"sample", "sample", 0},
                       {"score", "mean_cc", 1e-4},
                       {"amplitude_ratio", "least_squares_gain", 1e-6},
                       {"score_BW.UH1..SHZ", "cc_BW.UH1..SHZ", 1e-4},
                       {"score_BW.UH3..SHN", "cc_BW.UH3..SHN", 1e-4}});
        compareTables(run(scan), expected, {{"sample", "sample", 0}});
        QCOMPARE(rows.at(1)["utc"] + ' ' + rows[1]["channels"], expected[1]["time"] + " 5");
        const Samples scores = readTraceSamples(m_scratch.path("s.npy")).at(0);
        const std::vector<CsvRow> expectedScores = readCsvRows(directory, "expected_trace.csv");
        QCOMPARE(scores.size(), std::ssize(expectedScores));
        for (Index sample = 0; sample < scores.size(); ++sample)
            LAGLENS_NEAR(scores[sample], parseCellNumber(expectedScores[sample]["mean_cc"]), 1e-4);
        LAGLENS_NEAR(parseCellNumber(run(scan + " --slack 1 --from 80 --to 90 --top 1 --threshold 0").at(0)["score"]),
                     0.74, 0.005);
    }

    void differentialTimes() {
        LAGLENS_SHARED_DATA(directory, "cases/seismic/differential_times");
        const QString pairs =
            "pairs" + globQuotedPaths(directory, "*.mseed") + " --report differential-times --band 2 15 --picks" +
            globQuotedPaths(directory, "picks.csv") + " --events" + globQuotedPaths(directory, "events.csv");
        compareTables(run(pairs + " --threshold -1"), readCsvRows(directory, "expected.csv"),
                      {{"event2", "event2", 0},
                       {"lag_samples", "lag_samples", 0},
                       {"score", "cc", 1e-4},
                       {"dt_s", "dt_s", 1e-5},
                       {"at_edge", "at_edge", 0}});
        run(pairs + " --dt-cc dt.cc");
        QCOMPARE(readTextFile(m_scratch.path("dt.cc")).simplified(),
                 readTextFile(directory + "/expected_dt.cc").simplified());
    }

    void families() {
        LAGLENS_SHARED_DATA(directory, "cases/seismic/event_families");
        QString windows = "name,trace,start,length_s\n";
        for (const CsvRow& row : readCsvRows(directory, "windows.csv"))
            windows += row["event"] + ",," + row["start_time"] + ",4\n";
        m_scratch.writeText("windows.csv", windows.toUtf8());
        const QString inputArguments = globQuotedPaths(directory, "*.mseed") + " --band 2 20";
        compareTables(
            run("pairs" + inputArguments +
                " --windows windows.csv --max-lag 1 --report families --merges merges.csv --family-kernels k.json"),
            readCsvRows(directory, "expected_families.csv"),
            {{"family", "family", 0}, {"family_size", "family_size", 0}});
        compareTables(readCsvRows(m_scratch.path(), "merges.csv"), readCsvRows(directory, "expected_merges.csv"),
                      {{"distance", "distance", 1e-4}, {"size", "size", 0}});
        const std::vector<CsvRow> detections = run("scan" + inputArguments + " --kernels k.json --top 1");
        QCOMPARE(detections.size(), 2);
        for (const CsvRow& row : detections) QVERIFY(parseCellNumber(row["score"]) > 0.8);
    }

    void relativeArrivals() {
        LAGLENS_SHARED_DATA(directory, "cases/seismic/teleseismic_relative_arrivals");
        compareTables(
            run("pairs" + globQuotedPaths(directory, "*.sac") +
                " --report arrivals --marker t0 --before 3 --length 12 --band 0.1 1.5 --filter-order 2 --sliding "
                "--max-lag 3"),
            readCsvRows(directory, "expected.csv"),
            {{"time_s", "relative_time_s", 1e-3},
             {"sigma_s", "sigma_s", 1e-3},
             {"mean_score", "mean_cc", 1e-4},
             {"residual_s", "residual_to_prediction_s", 1e-3}});
    }

    void noiseCorrelation() {
        LAGLENS_SHARED_DATA(directory, "cases/seismic/noise_correlation");
        const QString pairs = "pairs" + globQuotedPaths(directory, "*.mseed") +
                              " --report windowed --band 0.04 0.12 --length 1800 --step 900 --max-lag 200 --method ";
        const std::vector<CsvRow> expected = readCsvRows(directory, "expected.csv");
        compareTables(run(pairs + "plain"), expected, {{"lag_s", "lag_s", 0}, {"score", "plain", 1e-5}});
        compareTables(run(pairs + "one-bit"), expected, {{"score", "one_bit", 1e-4}});
        compareTables(run(pairs + "whiten --whiten-flat 0.05 0.1 --stack stack.sac --surface s.npy"), expected,
                      {{"score", "whitened", 1e-5}});
        QCOMPARE(readTraceSamples(m_scratch.path("s.npy")).size(), 95);
        QCOMPARE(m_scratch.run("info stack.sac").parseRows().at(0)["start_utc"], "1969-12-31T23:56:40.000000Z");
    }

    void birdsong() {
        LAGLENS_SHARED_DATA(directory, "cases/audio/birdsong_spectrogram");
        std::vector<CsvRow> expected = readCsvRows(directory, "expected.csv");
        std::erase_if(expected, [](const CsvRow& row) { return row["method"] != "spectrogram"; });
        compareTables(
            run("scan" + globQuotedPaths(directory, "survey.wav") + " --kernels" +
                globQuotedPaths(directory, "warbler.wav") + globQuotedPaths(directory, "ovenbird.wav") +
                " --features spectrogram --band 2500 10000 --band-for warbler 3500 6500 --threshold 0.22 --refine "
                "none"),
            expected, {{"frame", "index", 0}, {"time_s", "start_s", 1e-6}, {"score", "score", 1e-4}});
    }

    void speechSync() {
        LAGLENS_SHARED_DATA(directory, "cases/audio/speech_sync");
        const std::vector<CsvRow> expected = readCsvRows(directory, "expected.csv");
        QString files = globQuotedPaths(directory, "reference.wav");
        for (const CsvRow& row : expected) files += globQuotedPaths(directory, row["clip"]);
        const std::vector<CsvRow> rows =
            run("pairs" + files + globQuotedPaths(directory, "drift.wav") + " --report sync --aligned aligned.wav");
        QCOMPARE(rows.size(), expected.size() + 1);
        for (std::size_t index = 0; index < expected.size(); ++index) {
            const CsvRow& clip = expected[index];
            LAGLENS_NEAR(parseCellNumber(rows[index]["offset_s"]), parseCellNumber(clip["offset_s"]),
                         parseCellNumber(clip["tol_offset_s"]));
            LAGLENS_NEAR(parseCellNumber(rows[index]["score"]), parseCellNumber(clip["r"]),
                         parseCellNumber(clip["tol_r"]));
            LAGLENS_NEAR(std::abs(parseCellNumber(rows[index]["runner_up_score"])),
                         parseCellNumber(clip["runner_up_abs_r"]), parseCellNumber(clip["tol_r"]));
            QCOMPARE(rows[index]["verdict"], clip["clip"] == "unrelated.wav" ? "no convincing match" : "match");
        }
        LAGLENS_NEAR(parseCellNumber(rows.back()["drift_ppm"]), 200.12, 0.5);
        QVERIFY(!QFile::exists(m_scratch.path("aligned.unrelated.wav")));
        const CsvRow aligned =
            run("pairs" + globQuotedPaths(directory, "reference.wav") + " aligned.drift.wav --from 10.1 --to 29.9")
                .at(0);
        LAGLENS_NEAR(parseCellNumber(aligned["lag_s"]), 0, 0.2 / 8000);
        QVERIFY(parseCellNumber(aligned["score"]) > 0.99);
    }

    void microphoneDelays() {
        LAGLENS_SHARED_DATA(directory, "cases/audio/microphone_array_delays");
        const std::vector<std::tuple<QString, QString, double>> methods{
            {"plain", "--polarity positive --closure", 3494},
            {"phat_band", "--method phat --band 7000 10000", 465},
            {"phat_band_envelope", "--method phat --band 7000 10000 --pick envelope", 8}};
        for (const auto& [method, options, expectedClosure] : methods) {
            std::vector<CsvRow> expected = readCsvRows(directory, "expected.csv");
            std::erase_if(expected, [name = method](const CsvRow& row) { return row["method"] != name; });
            const std::vector<CsvRow> rows =
                run("pairs" + globQuotedPaths(directory, "*.wav") + " --max-lag 0.08 " + options);
            compareTables(rows, expected, {{"lag_samples", "lag_samples", 0}, {"score", "value", 1e-4}});
            double maxClosure = 0;
            for (const CsvRow& row : rows)
                maxClosure = std::max(maxClosure, parseCellNumber(row["worst_closure_samples"]));
            QCOMPARE(maxClosure, expectedClosure);
        }
    }

private:
    static std::vector<CsvRow> readCsvRows(const QString& directory, const QString& file) {
        return parseCsvRows(readTextFile(directory + '/' + file));
    }

    static QString globQuotedPaths(const QString& directory, const QString& pattern) {
        QString arguments;
        for (const QString& name : QDir(directory).entryList({pattern}, QDir::Files, QDir::Name))
            arguments += " \"" + directory + '/' + name + '"';
        return arguments;
    }

    std::vector<CsvRow> run(const QString& arguments) const {
        const ProcessResult result = m_scratch.run(arguments + m_backend);
        [&] { LAGLENS_SUCCEEDS(result); }();
        return result.parseRows();
    }

    ScratchDirectory m_scratch;
    QString m_backend;
};

LAGLENS_TEST(WorkflowCasesTest)

}  // namespace laglens::test

#include "workflow_cases_test.moc"
