// Tests pitch ranges, refined scores, stereo files and families of spectrograms.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "tests/cli/program.h"
#include "tests/reference/random.h"

namespace laglens::test {

class VaryingCallsTest : public QObject {
    Q_OBJECT

    static constexpr double kRate = 16'000;
    static constexpr double kCallSeconds = 0.25;

    struct Call {
        double pitchPercent = 0;
        double gain = 1;
        double sweepHertz = 400;  ///< From its start to its end.
        double phase = 0;
    };

    /// Adds a sweep from 5 kHz with a Hann envelope.
    static void addCall(std::vector<double>& samples, double seconds, const Call& call) {
        const double factor = 1 + call.pitchPercent / 100;
        for (Index index = 0; index * factor < kCallSeconds * kRate; ++index) {
            const double time = index * factor / kRate;
            const double cycles = time * (5000 + call.sweepHertz * time / kCallSeconds / 2);
            samples[std::llround(seconds * kRate) + index] +=
                0.3 * call.gain * std::pow(std::sin(std::numbers::pi * time / kCallSeconds), 2) *
                std::sin(2 * std::numbers::pi * cycles + call.phase);
        }
    }

    static std::vector<double> makeBackground(double seconds, unsigned seed) {
        return reference::Random(seed).makeNoise(std::llround(seconds * kRate), 0.003);
    }

    static QStringList getColumn(const ProcessResult& result, const QString& name) {
        QStringList cells;
        for (const CsvRow& row : result.parseRows()) cells << row[name];
        return cells;
    }

private slots:
    void initTestCase() {
        std::vector<double> call(std::llround(kCallSeconds * kRate));
        addCall(call, 0, {});
        m_scratch.writeWav("call.wav", {call}, kRate);
        m_scratch.writeWav("stereo-call.wav", {makeBackground(kCallSeconds, 1), call}, kRate);

        std::vector<double> pitches = makeBackground(12, 2);
        for (double seconds = 1; const double percent : {0.0, 2.0, -3.5, 4.0})
            addCall(pitches, std::exchange(seconds, seconds + 2.7), {percent});
        m_scratch.writeWav("pitches.wav", {pitches}, kRate);

        // In both channels, in the left, in the right, in antiphase, and with a delay.
        std::vector<double> left = makeBackground(7, 3);
        std::vector<double> right = makeBackground(7, 4);
        for (const double seconds : {1, 2, 4, 5}) addCall(left, seconds, {});
        for (const double seconds : {1.0, 3.0, 5.02}) addCall(right, seconds, {});
        addCall(right, 4, {.gain = -1});
        m_scratch.writeWav("stereo.wav", {left, right}, kRate);
    }

    void pitchRangeGivesOneRowPerCall_data() { addBackendRows(); }

    void pitchRangeGivesOneRowPerCall() {
        LAGLENS_FETCH_BACKEND(QFETCH);
        for (const QString features : {"waveform", "spectrogram --band 4900 5500"}) {
            const QString scan = "scan pitches.wav --kernels call.wav --features " + features + backend;
            QCOMPARE(getColumn(m_scratch.run(scan + " --threshold 0.9"), "score").size(), 1);
            const ProcessResult result = m_scratch.run(scan + " --threshold 0.9 --pitch-range 4");
            LAGLENS_SUCCEEDS(result);
            QCOMPARE(getColumn(result, "pitch_percent"), (QStringList{"0", "2", "-3.5", "4"}));
            for (double seconds = 1; const CsvRow& row : result.parseRows()) {
                QVERIFY(parseCellNumber(row.value("refined_score", row["score"])) > 0.99);
                LAGLENS_NEAR(parseCellNumber(row["time_s"]), seconds, 0.004);
                seconds += 2.7;
            }
            const ProcessResult chunked = m_scratch.run(scan + " --threshold 0.9 --pitch-range 4 --chunk 3");
            compareTables(chunked.parseRows(), result.parseRows(),
                          {{"sample", "sample", 0}, {"score", "score", 1e-4}, {"pitch_percent", "pitch_percent", 0}});
            QStringList best = getColumn(m_scratch.run(scan + " --top 4 --pitch-range 4"), "pitch_percent");
            best.sort();
            QCOMPARE(best, (QStringList{"-3.5", "0", "2", "4"}));
        }
    }

    void pitchRangeAppliesPerKernelSettings() {
        const ProcessResult result = m_scratch.run(
            "scan pitches.wav --kernels call.wav --pitch-range 3.5 --pitch-step 1 --threshold 2 --threshold-for call "
            "0.9 "
            "--exclude-for call 3 5 --to 8");
        LAGLENS_SUCCEEDS(result);
        QCOMPARE(getColumn(result, "pitch_percent"), (QStringList{"0", "-3.5"}));
    }

    void pitchRangeMovesExportedBoxes() {
        LAGLENS_SUCCEEDS(
            m_scratch.run("scan pitches.wav --kernels call.wav --features spectrogram --band 4900 5500 "
                          "--threshold 0.9 --pitch-range 4 --from 9 --audacity boxes.txt"));
        const QStringList cells = readTextFile(m_scratch.path("boxes.txt")).simplified().split(' ');
        LAGLENS_NEAR(cells[1].toDouble() - cells[0].toDouble(), kCallSeconds / 1.04, 1e-4);
        LAGLENS_NEAR(cells[4].toDouble(), 4900 * 1.04, 0.1);
    }

    void surfaceHasTheBestVariant() {
        const ProcessResult result = m_scratch.run(
            "scan pitches.wav --kernels call.wav --features spectrogram "
            "--threshold 0.9 --pitch-range 4 --surface surface.npy");
        LAGLENS_SUCCEEDS(result);
        const std::vector<Samples> surface = readTraceSamples(m_scratch.path("surface.npy"));
        QCOMPARE(surface.size(), 1);
        QCOMPARE(result.parseRows().size(), 4);
        for (const CsvRow& row : result.parseRows())
            LAGLENS_NEAR(surface.front()[row["frame"].toInt()], parseCellNumber(row["score"]), 1e-4);
    }

    void pitchRangeAppliesToNetworks() {
        std::vector<double> call(std::llround(kCallSeconds * kRate));
        std::vector<double> signal = makeBackground(2, 5);
        addCall(call, 0, {});
        addCall(signal, 1, {1.5});
        m_scratch.writeWav("two-calls.wav", {call, call}, kRate);
        m_scratch.writeWav("two-signals.wav", {signal, signal}, kRate);
        const ProcessResult result =
            m_scratch.run("scan two-signals.wav --kernels two-calls.wav --pitch-range 2 --threshold 0.9");
        QCOMPARE(getColumn(result, "pitch_percent"), QStringList{"1.5"});
        LAGLENS_NEAR(parseCellNumber(result.parseRows().front()["amplitude_ratio"]), 1, 0.01);
    }

    void defaultThresholdAllowsForTheVariants() {
        m_scratch.writeWav("noise.wav", {makeBackground(30, 6)}, kRate);
        m_scratch.writeWav("burst.wav", {makeBackground(0.06, 7)}, kRate);
        for (const QString features : {"waveform", "spectrogram"}) {
            const ProcessResult result =
                m_scratch.run("scan noise.wav --kernels burst.wav --pitch-range 5 --features " + features);
            LAGLENS_SUCCEEDS(result);
            QVERIFY(result.parseRows().empty());
        }
        const ProcessResult result =
            m_scratch.run("scan pitches.wav --kernels call.wav --features spectrogram --pitch-range 4");
        QCOMPARE(getColumn(result, "pitch_percent"), (QStringList{"0", "2", "-3.5", "4"}));
    }

    void refusesTooManyPitches() {
        const ProcessResult result =
            m_scratch.run("scan pitches.wav --kernels call.wav --pitch-range 50 --pitch-step 0.01");
        QCOMPARE(result.status, 2);
        QVERIFY(result.errors.contains("--pitch-step"));
    }

    void excerptsHaveARefinedScoreNearOne() {
        const std::vector<double> source = makeBackground(3, 8);
        m_scratch.writeWav("source.wav", {source}, kRate);
        QString kernels;
        // The first and the last lie within a hop of the record's ends.
        for (const Index start : {30, 5120, 10'300, 20'608, 30'900, 43'990}) {
            const QString name = QString("excerpt-%1.wav").arg(start);
            m_scratch.writeWav(name, {{source.begin() + start, source.begin() + start + 4000}}, kRate);
            kernels += ' ' + name;
        }
        for (const QString options :
             {"", " --chunk 1", " --chunk 100", " --scale db", " --hop 300", " --refine none"}) {
            const ProcessResult result =
                m_scratch.run("scan source.wav --features spectrogram --top 1 --kernels" + kernels + options);
            LAGLENS_SUCCEEDS(result);
            QVERIFY2(result.parseRows().size() == 6, qPrintable(options + result.out));
            double minScore = 1;
            for (const CsvRow& row : result.parseRows()) {
                LAGLENS_NEAR(parseCellNumber(row["refined_score"]), 1, 0.005);
                minScore = std::min(minScore, parseCellNumber(row["score"]));
            }
            QVERIFY(minScore < 0.9);
        }
    }

    void stereoGivesOneMatchPerCall() {
        const QString scan = "scan stereo.wav --features spectrogram --threshold 0.8 --kernels ";
        for (const QString options : {"call.wav", "call.wav --chunk 2", "call.wav --pitch-range 1", "stereo-call.wav",
                                      "call.wav stereo-call.wav --best-per-event 0.2"}) {
            const ProcessResult result = m_scratch.run(scan + options);
            LAGLENS_SUCCEEDS(result);
            QMap<int, QString> tracesBySecond;
            for (const CsvRow& row : result.parseRows())
                tracesBySecond[qRound(row["time_s"].toDouble())] = row["trace"];
            QCOMPARE(result.parseRows().size(), 5);
            QCOMPARE(tracesBySecond.keys(), (QList<int>{1, 2, 3, 4, 5}));
            QCOMPARE(tracesBySecond[2], "stereo:0");
            QCOMPARE(tracesBySecond[3], "stereo:1");
        }
        QCOMPARE(m_scratch.run(scan + "call.wav --top 5").parseRows().size(), 5);
        QCOMPARE(m_scratch.run(scan + "call.wav --channels 0,1").parseRows().size(), 8);
        QCOMPARE(m_scratch.run("scan stereo.wav --threshold 0.8 --kernels call.wav").parseRows().size(), 8);
    }

    void labelsOnStereoTakeTheStrongerChannel() {
        m_scratch.writeText("stereo-labels.txt", "2\t2.25\tleft\n3\t3.25\tright\n");
        const QString options = " stereo.wav --windows stereo-labels.txt --features spectrogram";
        const ProcessResult matches = m_scratch.run("scan --threshold 0.8" + options);
        QCOMPARE(getColumn(matches, "kernel"), QStringList(5, "left") + QStringList(5, "right"));
        const ProcessResult pairs = m_scratch.run("pairs" + options);
        LAGLENS_SUCCEEDS(pairs);
        QVERIFY(parseCellNumber(pairs.parseRows().front()["score"]) > 0.9);
    }

    void familiesOfSpectrogramsGiveKernels() {
        std::vector<double> samples = makeBackground(8, 9);
        QByteArray labels;
        for (int index = 0; index < 6; ++index) {
            const bool rises = index % 2 == 0;
            addCall(samples, 1 + index,
                    {.sweepHertz = rises ? 1500.0 : -1500.0, .phase = std::numbers::pi * (index - index % 2) / 3});
            labels += QString("%1\t%2\t%3\n\\\t%4\t%5\n")
                          .arg(0.98 + index - 0.02 * index)
                          .arg(1.27 + index)
                          .arg(QChar('a' + index))
                          .arg((rises ? 4500 : 3300) - 50 * index)
                          .arg(rises ? 6800 : 5500)
                          .toUtf8();
        }
        m_scratch.writeWav("chorus.wav", {samples}, kRate);
        m_scratch.writeText("labels.txt", labels);
        const QString pairs = "pairs chorus.wav --windows labels.txt --features spectrogram";
        const std::vector<CsvRow> lags = m_scratch.run(pairs).parseRows();
        QCOMPARE(lags.size(), 15);
        LAGLENS_NEAR(parseCellNumber(lags[1]["lag_s"]), 2, 0.004);

        const ProcessResult families = m_scratch.run(pairs + " --report families --family-kernels families.json");
        LAGLENS_SUCCEEDS(families);
        QCOMPARE(getColumn(families, "family"), (QStringList{"a", "b", "a", "b", "a", "b"}));
        const ProcessResult matches =
            m_scratch.run("scan chorus.wav --kernels families.json --features spectrogram --threshold 0.7");
        QCOMPARE(getColumn(matches, "kernel"), QStringList(3, "family a") + QStringList(3, "family b"));
        for (const QString& score : getColumn(matches, "refined_score")) QVERIFY(score.toDouble() > 0.95);

        const ProcessResult refused = m_scratch.run("pairs stereo.wav --features spectrogram --report sync");
        QCOMPARE(refused.status, 2);
    }

    void familiesFollowTheLabelsOfASurvey() {
        LAGLENS_SHARED_DATA(directory, "cases/audio/annotated_survey");
        const ProcessResult result = runLaglens(
            directory, "pairs survey.flac --windows annotations.txt --features spectrogram --report families");
        LAGLENS_SUCCEEDS(result);
        QCOMPARE(result.parseRows().size(), 160);
        const auto getLabel = [](const QString& name) { return name.section(' ', 0, 0); };
        int memberCount = 0;
        int agreeingCount = 0;
        for (const CsvRow& row : result.parseRows()) {
            if (row["item"] == row["centre"]) continue;
            ++memberCount;
            agreeingCount += static_cast<int>(getLabel(row["item"]) == getLabel(row["centre"]));
        }
        QVERIFY(memberCount >= 100);
        QVERIFY(agreeingCount >= 0.8 * memberCount);
    }

private:
    ScratchDirectory m_scratch;
};

LAGLENS_TEST(VaryingCallsTest)

}  // namespace laglens::test

#include "varying_calls_test.moc"
