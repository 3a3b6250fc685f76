#include <chrono>

#include "tests/formats/encoders/recorder_files.h"
#include "tests/formats/reading.h"

namespace laglens::test {

class SegyVariantsTest : public QObject {
    Q_OBJECT

private slots:

    void readsPasscal() {
        for (const std::endian order : {std::endian::big, std::endian::little}) {
            for (const int sampleSize : {2, 4}) {
                for (const auto& [count, microseconds] : {std::pair{1000, 10'000}, {70'000, 1'000'000}}) {
                    Values values(count);
                    for (int index = 0; index < count; ++index) values[index] = index * 7919 % 60'001 - 30'000;
                    const formats::Recording recording =
                        decodeRecording(PasscalFile{sampleSize, order, microseconds}.encode(values));
                    QCOMPARE(recording.traces.size(), 1);
                    const Trace& trace = recording.traces[0];
                    QCOMPARE(getSampleValues(trace), values);
                    QCOMPARE(trace.rate, 1e6 / microseconds);
                    QVERIFY(trace.start == kEncodedStart + std::chrono::milliseconds(615));
                    QCOMPARE(recording.channelIds, std::vector<std::string>{".ABC..HHZ"});
                    QCOMPARE(joinWarnings(recording.warnings), "");
                }
            }
        }
    }

    void reportsTruncatedPasscal() {
        const formats::Recording recording =
            decodeRecording(PasscalFile{}.encode(makeRandomWalk(1000)).substr(0, 240 + 4 * 600));
        QCOMPARE(recording.traces.at(0).length(), 600);
        LAGLENS_CONTAINS(joinWarnings(recording.warnings), "600 of its 1000");
    }

    void readsSeismicUnixWithAPasscalHeaderAsFloats() {
        const Values values = makeRandomWalk(1000);
        const std::string bytes =
            SegyFile{}.encodeTraces({values}).replace(0, 240, PasscalFile{}.encode(values).substr(0, 240));
        QCOMPARE(getSampleValues(decodeRecording(bytes).traces.at(0)), values);
    }

    void appliesTheDelayOfTheFirstTrace() {
        for (const auto& [delay, scalar, microseconds] :
             {std::tuple{300, 0, 300'000}, {-100, 1, -100'000}, {3005, -10, 300'500}, {3, 100, 300'000}}) {
            std::string bytes = SegyFile{}.encode({Values(50, 1)});
            putNumber<std::int16_t>(bytes, 3600 + 108, delay);
            putNumber<std::int16_t>(bytes, 3600 + 214, scalar);
            QVERIFY(decodeRecording(bytes).traces.at(0).start ==
                    kEncodedStart + std::chrono::microseconds(microseconds));
        }
    }

    void followsTheFixedLengthFlag() {
        std::string bytes = SegyFile{}.encode({Values(50, 1), Values(50, 2)});
        putNumber<std::uint16_t>(bytes, 3600 + 116, 4000);
        QCOMPARE(decodeRecording(bytes).traces.at(0).rate, 250.0);

        putNumber<std::uint16_t>(bytes, 3502, 1);
        putNumber<std::uint16_t>(bytes, 3600 + 114, 160);  // would account for every byte too
        const formats::Recording fixed = decodeRecording(bytes);
        QCOMPARE(fixed.traces.size(), 2);
        QCOMPARE(fixed.traces[0].rate, 500.0);
        LAGLENS_CONTAINS(joinWarnings(fixed.warnings), "4000");
    }

    void prefersTheExtendedIntervalToItsRoundedCopy() {
        std::string bytes = SegyFile{}.encode({Values(50, 1), Values(50, 2)});
        putNumber<std::uint16_t>(bytes, 3500, 0x200);
        putNumber(bytes, 3272, 62.5);
        putNumber<std::uint16_t>(bytes, 3600 + 116, 62);
        putNumber<std::uint16_t>(bytes, 3600 + 440 + 116, 125);
        const formats::Recording recording = decodeRecording(bytes);
        QCOMPARE(recording.traces.at(0).rate, 16'000.0);
        QCOMPARE(recording.traces.at(1).rate, 8000.0);
    }

    void readsTraceHeaderExtension1() {
        const Values values = makeRandomWalk(70'000);
        std::string bytes = encodeExtendedSegy(values, 62.5, 123'456'789);
        const formats::Recording recording = decodeRecording(bytes);
        QCOMPARE(getSampleValues(recording.traces.at(0)), values);
        QCOMPARE(recording.traces[0].rate, 16'000.0);
        QVERIFY(recording.traces[0].start == kEncodedStart + std::chrono::nanoseconds(123'456'789));
        QCOMPARE(joinWarnings(recording.warnings), "");

        putNumber<std::uint64_t>(bytes, 3512, 3);
        LAGLENS_CONTAINS(joinWarnings(decodeRecording(bytes).warnings), "1 of its 3 traces");
    }
};

LAGLENS_TEST(SegyVariantsTest)

}  // namespace laglens::test

#include "segy_variants_test.moc"
