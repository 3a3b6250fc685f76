// Tests the command discover on the real records, on directories of sounds, and in shards.
#include <QDir>

#include <cmath>
#include <numbers>

#include "compute/dsp/spectrum.h"
#include "tests/cli/program.h"
#include "tests/reference/random.h"

namespace laglens::test {

class DiscoverCommandTest : public QObject {
    Q_OBJECT

    static constexpr double kCallRate = 16'000;

    static void compareProfiles(const QString& path, const QString& expectedPath) {
        const std::vector<CsvRow> actual = parseCsvRows(readTextFile(path));
        const std::vector<CsvRow> expected = parseCsvRows(readTextFile(expectedPath));
        compareTables(actual, expected, {{"sample", "sample", 0}, {"score", "score", 1e-4}});
        for (std::size_t row = 0; row < std::min(actual.size(), expected.size()); ++row) {
            if (expected[row]["best_is_clear"] == "1")
                QCOMPARE(actual[row]["best_sample"], expected[row]["best_sample"]);
        }
    }

    /// Returns the family of an occurrence that starts within `length` of `sample`, or an empty string.
    static QString findFamilyAt(const std::vector<CsvRow>& rows, double sample, double length) {
        const auto row = std::ranges::find_if(
            rows, [&](const CsvRow& candidate) { return std::abs(candidate["sample"].toDouble() - sample) <= length; });
        return row == rows.end() ? QString() : (*row)["family"];
    }

    static std::vector<double> randomisePhases(const Samples& samples, reference::Random& random) {
        Spectrum spectrum = computeRfft(samples, 0, samples.size());
        for (std::complex<double>& bin : spectrum)
            bin = std::polar(std::abs(bin), 2 * std::numbers::pi * random.nextInt(0, 9999) / 1e4);
        spectrum.front() = 0;
        return computeInverseRfft(spectrum, samples.size());
    }

    /// Writes three files of 6 s, each with a rising call at 1 s and 4 s and a falling one at 2.5 s. Every call has a
    /// slightly different frequency, so that their waveforms do not correlate.
    static void writeCallDirectory(const ScratchDirectory& scratch) {
        QDir(scratch.path()).mkdir("calls");
        reference::Random random(3);
        for (int file = 0; file < 3; ++file) {
            std::vector<double> values = random.makeNoise(6 * static_cast<Index>(kCallRate), 0.02);
            for (const double start : {1.0, 2.5, 4.0}) {
                const double frequency = (start == 2.5 ? 6000 : 2000) + random.nextInt(-15, 15);
                const double sweep = (start == 2.5 ? -2500 : 3000) + random.nextInt(-60, 60);
                for (Index index = 0; index < 4000; ++index) {
                    const double time = index / kCallRate;
                    values[std::llround(start * kCallRate) + index] +=
                        0.3 * std::sin(4 * std::numbers::pi * time) *
                        std::sin(2 * std::numbers::pi * time * (frequency + sweep * time));
                }
            }
            scratch.writeWav(QString("calls/%1.wav").arg(file), {values}, kCallRate);
        }
    }

private slots:
    void initTestCase_data() { addBackendRows(); }

    void recoversEventsOfOneTrace() {
        LAGLENS_SHARED_DATA(cases, "cases/seismic");
        LAGLENS_FETCH_BACKEND(QFETCH_GLOBAL);
        const ScratchDirectory scratch;
        const ProcessResult result =
            scratch.run("discover " + cases + "/event_families/BW.KW1..EHZ.mseed --band 2 20 " +
                        "--length 4 --profile profile.csv" + backend);
        LAGLENS_SUCCEEDS(result);
        QVERIFY(result.out.startsWith("family,trace,sample,time_s,utc,score\n"));
        compareProfiles(scratch.path("profile.csv"), cases + "/template_free/expected_profile.csv");
        const std::vector<CsvRow> windows = parseCsvRows(readTextFile(cases + "/event_families/windows.csv"));
        const std::vector<CsvRow> listed = parseCsvRows(readTextFile(cases + "/event_families/expected_families.csv"));
        const std::vector<CsvRow> rows = result.parseRows();
        int recoveredCount = 0;
        for (std::size_t event = 0; event < windows.size(); ++event) {
            const QString family = findFamilyAt(rows, windows[event]["first_sample"].toDouble(), 400);
            if (listed[event]["family_size"] != "1" && !family.isEmpty()) ++recoveredCount;
            if (listed[event]["family_size"] == "20") QCOMPARE(family, "1");
        }
        QVERIFY2(recoveredCount >= 21, qPrintable(QString::number(recoveredCount)));
    }

    void recoversEventsOfNetworkAndScansWithTheirStack() {
        LAGLENS_SHARED_DATA(cases, "cases/seismic");
        LAGLENS_FETCH_BACKEND(QFETCH_GLOBAL);
        const ScratchDirectory scratch;
        QString arguments;
        for (const QFileInfo& file : QDir(cases + "/network_template_matching").entryInfoList({"*.mseed"}))
            arguments += ' ' + file.filePath();
        arguments += " --band 5 20" + backend;
        const ProcessResult result =
            scratch.run("discover" + arguments + " --length 2 --profile profile.csv --family-kernels stacks.json");
        LAGLENS_SUCCEEDS(result);
        compareProfiles(scratch.path("profile.csv"), cases + "/template_free/expected_profile_network.csv");
        const std::vector<CsvRow> rows = result.parseRows();
        for (const double sample : {1464, 8905, 10'327}) QCOMPARE(findFamilyAt(rows, sample, 100), "1");

        const ProcessResult scan = scratch.run("scan" + arguments + " --kernels stacks.json --threshold 0.6");
        LAGLENS_SUCCEEDS(scan);
        compareTables(scan.parseRows(), rows, {{"sample", "sample", 0}, {"score", "score", 1e-4}});
    }

    void phaseRandomisedRecordsGiveNoFamily() {
        LAGLENS_SHARED_DATA(cases, "cases/seismic");
        LAGLENS_FETCH_BACKEND(QFETCH_GLOBAL);
        const ScratchDirectory scratch;
        reference::Random random(7);
        for (const auto& [name, rate, options] :
             {std::tuple("event_families", 100, "--band 2 20 --length 4"),
              std::tuple("network_template_matching", 50, "--band 5 20 --length 2")}) {
            for (int copy = 0; copy < 3; ++copy) {
                std::vector<std::vector<double>> channels;
                for (const QFileInfo& file : QDir(cases + '/' + name).entryInfoList({"*.mseed"}))
                    channels.push_back(randomisePhases(readTraceSamples(file.filePath()).front(), random));
                scratch.writeWav("noise.wav", channels, rate);
                const ProcessResult result = scratch.run(QString("discover noise.wav ") + options + backend);
                LAGLENS_SUCCEEDS(result);
                QCOMPARE(result.parseRows().size(), 0);
                QVERIFY(result.errors.contains("No family"));
            }
        }
    }

    void sortsCallsOfDirectoryOnSpectrograms() {
        LAGLENS_FETCH_BACKEND(QFETCH_GLOBAL);
        const ScratchDirectory scratch;
        writeCallDirectory(scratch);
        const ProcessResult result =
            scratch.run("discover calls --features spectrogram --length 0.4 --profile profile.csv" + backend);
        LAGLENS_SUCCEEDS(result);
        const std::vector<CsvRow> rows = result.parseRows();
        QCOMPARE(rows.size(), 9);
        for (int row = 0; row < 9; ++row) {
            QCOMPARE(rows[row]["family"], row < 6 ? "1" : "2");
            QCOMPARE(rows[row]["trace"].toInt(), row < 6 ? row / 2 : row - 6);
            LAGLENS_NEAR(rows[row]["time_s"].toDouble(), row < 6 ? 1 + 3 * (row % 2) : 2.5, 0.15);
        }
        QVERIFY(readTextFile(scratch.path("profile.csv")).startsWith("sample,best_sample,score,trace,best_trace\n"));

        const ProcessResult limited =
            scratch.run("discover calls --features spectrogram --length 0.4 --exclude 2 3 --to 3.5" + backend);
        QCOMPARE(limited.parseRows().size(), 3);
    }

    void shardsAndChunksGiveTheSameTable() {
        LAGLENS_FETCH_BACKEND(QFETCH_GLOBAL);
        const ScratchDirectory scratch;
        reference::Random random(4);
        std::vector<double> values = random.makeNoise(90'000, 0.01);
        const std::vector<double> event = random.makeNoise(150, 0.04);
        for (Index position = 2000; position < 88'000; position += 9001)
            std::ranges::transform(event, std::span(values).subspan(position), values.begin() + position, std::plus());
        for (Index index = 0; double& value : values) value += 0.1 * std::sin(0.9 * index++);
        scratch.writeWav("signal.wav", {values}, 100);
        const QString command = "discover signal.wav --length 2 --band 2 40" + backend;
        const ProcessResult whole = scratch.run(command);
        QCOMPARE(whole.parseRows().size(), 10);
        QCOMPARE(whole.errors.count("Steady tones"), 1);
        for (int shard = 0; shard < 4; ++shard)
            LAGLENS_SUCCEEDS(scratch.run(command + QString(" --shard %1/4 --out %1.part").arg(shard)));
        QCOMPARE(scratch.run("merge 0.part 1.part 2.part 3.part" + backend).out, whole.out);
        compareTables(scratch.run(command + " --chunk 200").parseRows(), whole.parseRows(),
                      {{"sample", "sample", 0}, {"score", "score", 1e-4}});
        QCOMPARE(scratch.run(command + " --max-separation 60").parseRows().size(), 0);
        QCOMPARE(scratch.run(command + " --max-separation 100").parseRows().size(), 10);
    }

    void namesTheCauseOfInvalidOptions() {
        LAGLENS_FETCH_BACKEND(QFETCH_GLOBAL);
        const ScratchDirectory scratch;
        scratch.writeWav("short.wav", {reference::Random(1).makeNoise(1000, 0.1)}, 100);
        for (const auto& [options, expected] : {std::pair("--length 20", "No trace has an unbroken range of --length"),
                                                std::pair("--length 0.01", "--length is 1 samples"),
                                                std::pair("--length 2 --max-separation 1", "at least --length")}) {
            const ProcessResult result = scratch.run(QString("discover short.wav ") + options + backend);
            QCOMPARE(result.status, 2);
            QVERIFY2(result.errors.contains(expected), qPrintable(result.errors));
        }
        const ProcessResult oneWindow = scratch.run("discover short.wav --length 9 --profile profile.csv" + backend);
        LAGLENS_SUCCEEDS(oneWindow);
        QCOMPARE(readTextFile(scratch.path("profile.csv")), "sample,best_sample,score\n0,,\n");
    }
};

LAGLENS_TEST(DiscoverCommandTest)

}  // namespace laglens::test

#include "discover_command_test.moc"
