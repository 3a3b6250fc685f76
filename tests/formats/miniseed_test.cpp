#include <numeric>

#include "app/formats/join.h"
#include "app/formats/readers.h"
#include "tests/formats/reading.h"

namespace laglens::test {

class MiniSeedTest : public QObject {
    Q_OBJECT

private slots:

    void readsEveryEncodingInEveryByteOrder() {
        for (const int encoding : {1, 2, 3, 4, 5, 10, 11, 32}) {
            const Values values = makeRandomWalk(3000, encoding == 1 || encoding == 32 ? 9 : encoding <= 4 ? 17 : 27);
            for (const std::endian header : {std::endian::big, std::endian::little}) {
                for (const std::endian data : {std::endian::big, std::endian::little}) {
                    const SeedFile file{
                        .encoding = encoding, .headerOrder = header, .dataOrder = data, .seconds = 0.000123};
                    const formats::Recording recording = decodeRecording(file.encode(values));
                    QCOMPARE(recording.traces.size(), 1);
                    QCOMPARE(recording.traces[0].name, "XX.TEST.00.HHZ");
                    QCOMPARE(recording.traces[0].rate, 100);
                    QCOMPARE(recording.traces[0].start, kEncodedStart + std::chrono::microseconds(123));
                    QCOMPARE(getSampleValues(recording.traces[0]), values);
                    QCOMPARE(joinWarnings(recording.warnings), "");
                }
            }
        }
    }

    void readsGainRangedWords() {
        const auto decodeWords = [](int encoding, const Values& words) {
            return getSampleValues(decodeRecording(SeedFile{.encoding = encoding}.encode(words)).traces.at(0));
        };
        QCOMPARE(decodeWords(13, {0x0801, 0xb7ff}), Values({1, -0.125}));
        QCOMPARE(decodeWords(14, {0x0801, 0xa7ff}), Values({1, -1.0 / 1024}));
        QCOMPARE(decodeWords(16, {0x2000, 0xdffe}), Values({1, -128}));
        QCOMPARE(decodeWords(30, {0xa001, 0x0fff}), Values({1, -1024}));
    }

    void usesFloat32OnlyIfExact() {
        Values values = makeRandomWalk(600'000);
        QVERIFY(!loadSamples(decodeRecording(SeedFile{}.encode(values)).traces.at(0).segments[0].samples).isDouble());
        values[599'000] = (1 << 24) + 1;
        QCOMPARE(getSampleValues(decodeRecording(SeedFile{}.encode(values)).traces.at(0)), values);
    }

    void ordersRecordsAndSeparatesChannels() {
        const Values values = makeRandomWalk(3000);
        const auto vertical = SeedFile{}.encodeRecords(values);
        const auto north = SeedFile{.version = 3, .channel = "HHN"}.encodeRecords(values);
        std::string bytes;
        for (std::size_t index = vertical.size(); index-- > 0;) bytes += vertical[index] + north[index];
        const formats::Recording recording = decodeRecording(bytes);
        QCOMPARE(recording.traces.size(), 2);
        QCOMPARE(recording.traces[1].name, "XX.TEST.00.HHN");
        for (const Trace& trace : recording.traces) QCOMPARE(getSampleValues(trace), values);
    }

    void appliesRateAndTimeCorrections() {
        QCOMPARE(decodeRecording(SeedFile{.actualRate = 99.5}.encode(makeRandomWalk(900))).traces.at(0).rate, 99.5);
        std::string record = SeedFile{}.encode(Values{1, 2});
        putNumber<std::int32_t>(record, 40, -1500);
        QCOMPARE(decodeRecording(record).traces.at(0).start, kEncodedStart - std::chrono::milliseconds(150));
        record[36] = 2;  // activity flag: time correction applied
        QCOMPARE(decodeRecording(record).traces.at(0).start, kEncodedStart);
    }

    void followsRecordTimestampsUnderClockDrift() {
        for (const double interval : {0.01003, 0.00997}) {
            Values ramp(10'000);
            std::iota(ramp.begin(), ramp.end(), 0);
            std::string bytes;
            for (int first = 0; first < 10'000; first += 100)
                bytes += SeedFile{.seconds = first * interval}.encode(std::span(ramp).subspan(first, 100));
            const formats::Recording recording = decodeRecording(bytes);
            LAGLENS_CONTAINS(joinWarnings(recording.warnings), "in 29 places");
            const Trace trace = formats::joinChannels({&recording, 1}).traces.at(0);
            QCOMPARE(trace.segments.size(), 1);
            for (Index position = 0; const double sampleIndex : getSampleValues(trace))
                QCOMPARE_LT(std::abs(trace.secondsAt(position++) - sampleIndex * interval), 0.0135);
            const formats::Recording indexed = decodeRecording(bytes, {.forIndex = true});
            for (std::size_t index = 0; const Trace& rawTrace : recording.traces) {
                const auto reloaded =
                    formats::readBlock({"input", bytes}, indexed.locations.at(index++), {0, 1}, {0, rawTrace.length()});
                QCOMPARE(reloaded.value().samples.toDoubles(), getSampleValues(rawTrace));
            }
            QCOMPARE(getSampleValues(decodeRecording(bytes, {.skipTimeCorrection = true}).traces.at(0)), ramp);
        }
    }

    void detectsLengthAndEncodingWithoutBlockettes() {
        const Values values = makeRandomWalk(2000);
        for (const int encoding : {10, 11}) {
            std::string bytes;
            for (std::string record : SeedFile{.encoding = encoding}.encodeRecords(values))
                bytes += record.replace(46, 2, 2, '\0');
            QCOMPARE(getSampleValues(decodeRecording(bytes).traces.at(0)), values);
        }
    }

    void readsTextAsLogsAndSkipsControlHeaders() {
        const formats::Recording recording =
            decodeRecording("000001V " + std::string(4088, ' ') + SeedFile{.encoding = 0}.encode(Values{'o', 'k'}) +
                            SeedFile{}.encode(Values{1, 2}));
        QCOMPARE(formatTraces(recording.traces), "XX.TEST.00.HHZ@100: 1 2");
        QCOMPARE(recording.logs.at(0).text, "ok");
        QCOMPARE(joinWarnings(recording.warnings), "");
    }

    void skipsLeadingBlankRecords() {
        const formats::Recording recording =
            decodeRecording("000001" + std::string(4090, ' ') + SeedFile{}.encode(Values{1, 2}));
        QCOMPARE(formatTraces(recording.traces), "XX.TEST.00.HHZ@100: 1 2");
    }

    void corruptRecordBecomesGap_data() {
        QTest::addColumn<int>("version");
        QTest::addColumn<int>("offset");
        QTest::addColumn<QString>("expectedWarning");
        QTest::newRow("Steim") << 2 << 203 << "Steim check";
        QTest::newRow("CRC") << 3 << 203 << "CRC";
        QTest::newRow("header") << 2 << 6 << "no miniSEED record";
        QTest::newRow("count") << 2 << 30 << "more samples than they hold";
        QTest::newRow("encoding") << 2 << 52 << "unknown encoding";
    }

    void corruptRecordBecomesGap() {
        QFETCH(int, version);
        QFETCH(int, offset);
        QFETCH(QString, expectedWarning);
        const Values values = makeRandomWalk(2000);
        auto records = SeedFile{.version = version}.encodeRecords(values);
        records[2][offset] ^= 0x41;
        const formats::Recording recording =
            decodeRecording(std::accumulate(records.begin(), records.end(), std::string()));
        LAGLENS_CONTAINS(joinWarnings(recording.warnings), expectedWarning);
        QCOMPARE(recording.traces.size(), 2);
        const Trace& traceAfterGap = recording.traces[1];
        QCOMPARE(getSampleValues(traceAfterGap), Values(values.end() - traceAfterGap.length(), values.end()));
        QCOMPARE(traceAfterGap.start, kEncodedStart + std::chrono::milliseconds(10) * (2000 - traceAfterGap.length()));
    }

    void dropsTruncatedRecordInMidFile() {
        const auto records = SeedFile{.encoding = 3}.encodeRecords(makeRandomWalk(3 * 112));
        const formats::Recording recording = decodeRecording(records[0] + records[1].substr(0, 300) + records[2]);
        QCOMPARE(recording.traces.size(), 2);
        QCOMPARE(recording.traces[0].length(), 112);
        QCOMPARE(recording.traces[1].length(), 112);
        LAGLENS_CONTAINS(joinWarnings(recording.warnings), "300 bytes at byte 512");
    }
};

LAGLENS_TEST(MiniSeedTest)

}  // namespace laglens::test

#include "miniseed_test.moc"
