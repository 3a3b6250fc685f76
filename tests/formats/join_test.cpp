#include "app/formats/join.h"

#include <numeric>
#include <random>

#include "compute/core/utc.h"
#include "tests/formats/reading.h"

namespace laglens::test {
namespace {

/// Returns a recording at 100 Hz that starts `position` samples after kEncodedStart.
formats::Recording makeSeedRecording(double position, const Values& values, const QString& path = "day") {
    return decodeRecording(SeedFile{.seconds = position / 100}.encode(values), {}, path);
}

QString joinAndFormat(const std::vector<formats::Recording>& recordings) {
    return formatTraces(formats::joinChannels(recordings).traces).section(": ", 1);
}

}  // namespace

class JoinTest : public QObject {
    Q_OBJECT

private slots:

    void joinsFilesInAnyOrder() {
        const formats::Channels channels = formats::joinChannels(
            std::vector{makeSeedRecording(2.01, {3, 4}), makeSeedRecording(6, {5}), makeSeedRecording(0, {1, 2})});
        QCOMPARE(formatTraces(channels.traces), "XX.TEST.00.HHZ@100: 1 2 3 4 nan nan 5");
        QCOMPARE(channels.traces[0].segments.size(), 2);
        QCOMPARE(channels.traces[0].start, kEncodedStart);
        QCOMPARE(joinWarnings(channels.warnings), "");
    }

    void preservesSubsampleRestartTime() {
        for (const double position : {1.7, 2.3, 3.6, 100.4}) {
            const Trace trace =
                formats::joinChannels(std::vector{makeSeedRecording(0, {1, 2}), makeSeedRecording(position, {3, 4})})
                    .traces.at(0);
            QCOMPARE(trace.segments.size(), position < 2.5 ? 1 : 2);
            QCOMPARE(trace.length(), qRound(position) + 2);
            QCOMPARE(trace.utcAt(qRound(position)), addSeconds(kEncodedStart, position / 100));
        }
    }

    void joinsFilesWithClockDrift() {
        Values ramp(30'000);
        std::iota(ramp.begin(), ramp.end(), 0);
        for (const double clockRatio : {1.0001, 0.9999, 1.0003, 0.9997, 1.0009, 0.9991, 1.003}) {
            for (const int overlap : {0, 100}) {
                std::vector<formats::Recording> files;
                for (int start = 0; start < 30'000; start += 1000) {
                    std::string bytes;
                    for (int first = start; first < std::min(start + 1000 + overlap, 30'000); first += 100)
                        bytes +=
                            SeedFile{.seconds = first * clockRatio / 100}.encode(std::span(ramp).subspan(first, 100));
                    files.push_back(decodeRecording(bytes));
                }
                const Trace trace = formats::joinChannels(files).traces.at(0);
                QCOMPARE(trace.segments.size(), 1);
                for (Index position = 0; const double sampleIndex : getSampleValues(trace))
                    QCOMPARE_LT(std::abs(trace.secondsAt(position++) * 100 - sampleIndex * clockRatio), 2.35);
                for (const Skew& skew : trace.skews) QCOMPARE_LE(std::abs(skew.samples), 1);
            }
        }
    }

    void preservesOneSampleGapUnderClockDrift() {
        for (const double clockRatio : {1.001, 0.999}) {
            std::string bytes;
            for (int first = 0; first < 1000; first += 100)
                bytes += SeedFile{.seconds = first * clockRatio / 100}.encode(makeRandomWalk(100));
            const std::vector files{decodeRecording(bytes), makeSeedRecording(1001 * clockRatio, {1, 2})};
            QCOMPARE(formats::joinChannels(files).traces.at(0).segments.size(), 2);
        }
    }

    void gapSpansAtLeastOneSampleForAnySkew() {
        const auto joinAfterNegativeSteps = [](double start) {
            return joinAndFormat({makeSeedRecording(0, {1, 2}), makeSeedRecording(1.55, {3, 4}),
                                  makeSeedRecording(3.1, {5, 6}), makeSeedRecording(start, {7, 8})});
        };
        QCOMPARE(joinAfterNegativeSteps(6.1), "1 2 3 4 5 6 nan 7 8");
        QCOMPARE(joinAfterNegativeSteps(5.7), "1 2 3 4 5 6 nan 8");
    }

    void duplicateFileMergesUnderAnyClockSteps() {
        Values ramp(1000);
        std::iota(ramp.begin(), ramp.end(), 0);
        for (const double step : {0.35, -0.35, 0.45, -0.45}) {
            std::vector<formats::Recording> files;
            for (int file = 0; file < 10; ++file) {
                const auto first = ramp.begin() + 100 * file;
                files.push_back(makeSeedRecording(file * (100 + step), Values(first, first + 100)));
            }
            for (const formats::Recording& copy : files) {
                std::vector<formats::Recording> withCopy = files;
                withCopy.push_back(copy);
                QCOMPARE(joinAndFormat(withCopy), joinAndFormat(files));
            }
        }
    }

    void repeatsOrDropsSampleWhenSkewReachesOne() {
        const auto makeSteppedRecordings = [](double step) {
            return std::vector{makeSeedRecording(0, {1, 2}), makeSeedRecording(2 + step, {3, 4}),
                               makeSeedRecording(4 + 2 * step, {5, 6}), makeSeedRecording(6 + 3 * step, {7, 8})};
        };
        QCOMPARE(joinAndFormat(makeSteppedRecordings(0.3)), "1 2 3 4 5 6 7 8");
        QCOMPARE(joinAndFormat(makeSteppedRecordings(0.4)), "1 2 3 4 5 6 7 7 8");
        QCOMPARE(joinAndFormat(makeSteppedRecordings(-0.4)), "1 2 3 4 5 6 8");
        for (const double step : {0.4, -0.4}) {
            const formats::Channels channels = formats::joinChannels(makeSteppedRecordings(step));
            const Trace& trace = channels.traces.at(0);
            QCOMPARE(trace.utcAt(trace.length() - 1), addSeconds(kEncodedStart, (7 + 3 * step) / 100));
            LAGLENS_CONTAINS(joinWarnings(channels.warnings), "repeated or left out in 1 place");
        }
    }

    void mergesIdenticalOverlaps() {
        const Values values = makeRandomWalk(500);
        std::mt19937 random(1);
        std::vector<formats::Recording> recordings;
        for (int first = 0; first < 500; first += 10) {
            const int count = std::min<int>(10 + random() % 80, 500 - first);
            recordings.push_back(
                makeSeedRecording(first, Values(values.begin() + first, values.begin() + first + count)));
        }
        std::shuffle(recordings.begin(), recordings.end(), random);
        const formats::Channels channels = formats::joinChannels(recordings);
        QCOMPARE(channels.traces.at(0).segments.size(), 1);
        QCOMPARE(getSampleValues(channels.traces[0]), values);
        QCOMPARE(joinWarnings(channels.warnings), "");
    }

    void masksAndReportsConflictingOverlaps() {
        const std::vector recordings{makeSeedRecording(0, {1, 2, 3, 4}), makeSeedRecording(2, {3, 9, 5}, "later")};
        QCOMPARE(joinAndFormat(recordings), "1 2 nan nan 5");
        LAGLENS_CONTAINS(joinWarnings(formats::joinChannels(recordings).warnings),
                         "later: XX.TEST.00.HHZ overlaps with different samples for 0.02 s");
        QCOMPARE(joinAndFormat(
                     {makeSeedRecording(0, {1, 2, 3, 4, 5}), makeSeedRecording(1, {7}), makeSeedRecording(3, {7})}),
                 "1 nan 3 nan 5");
        QCOMPARE(joinAndFormat({makeSeedRecording(0, {1, 2, 3}), makeSeedRecording(1, {2, 3, 4, 5}),
                                makeSeedRecording(2, {7, 7})}),
                 "1 2 nan nan 5");
    }

    void joinsCopiesWithDifferentSampleSlips() {
        QCOMPARE(
            joinAndFormat({makeSeedRecording(0, {1, 2, 3, 3, 4, 5, 6}), makeSeedRecording(1, {2, 3, 4, 5, 6, 6, 7})}),
            "1 2 3 3 4 5 6 7");
        QCOMPARE(joinAndFormat({makeSeedRecording(0, {1, 2, 4, 5, 6}), makeSeedRecording(1, {2, 3, 4, 5, 7})}),
                 "1 2 4 5 6 7");
    }

    void splitsChannelAtRateChange() {
        const formats::Channels channels = formats::joinChannels(std::vector{
            makeSeedRecording(0, {1, 2}), decodeRecording(SeedFile{.rate = 50, .seconds = 0.02}.encode(Values{3}))});
        QCOMPARE(formatTraces(channels.traces), "XX.TEST.00.HHZ@100: 1 2 | XX.TEST.00.HHZ@50Hz@50: 3");
        QCOMPARE(channels.ids[1], "XX.TEST.00.HHZ");
        LAGLENS_CONTAINS(joinWarnings(channels.warnings), "changes to 50 Hz");
    }

    void joiningWithinFilesKeepsFilesSeparate() {
        const std::vector recordings{makeSeedRecording(0, {1}, "ev1.sac"), makeSeedRecording(1, {2}, "ev2.sac")};
        QCOMPARE(formatTraces(formats::joinChannels(recordings, formats::JoinMode::WithinFiles).traces),
                 "ev1:XX.TEST.00.HHZ@100: 1 | ev2:XX.TEST.00.HHZ@100: 2");
    }

    void neverMergesByStemOrColumnName() {
        const auto listTraceNames = [](const std::string& bytes, const QStringList& paths) {
            std::vector<formats::Recording> recordings;
            for (const QString& path : paths) recordings.push_back(decodeRecording(bytes, {}, path));
            QStringList names;
            for (const Trace& trace : formats::joinChannels(recordings).traces)
                names += QString::fromStdString(trace.name);
            return names.join(' ');
        };
        const std::string wav = encodeWav(Values(8), 1, 8000);
        QCOMPARE(listTraceNames(wav, {"a/take.wav", "b/take.wav", "c/other.wav"}), "a/take.wav b/take.wav other");
        QCOMPARE(listTraceNames(wav, {"take.wav", "take.flac"}), "take.wav take.flac");
        QCOMPARE(listTraceNames(wav, {"take.wav", "take.wav"}), "take take#2");
        QCOMPARE(listTraceNames("utc,north\n2020-01-01,1\n2020-01-02,2\n", {"one.csv", "two.csv"}),
                 "one:north two:north");
    }
};

LAGLENS_TEST(JoinTest)

}  // namespace laglens::test

#include "join_test.moc"
