// Compares files that are indexed and then read in blocks with the same files decoded in memory.
#include "app/formats/block_reader.h"

#include <sndfile.h>

#include <QTemporaryDir>
#include <QThread>

#include <cmath>

#include "app/formats/common/output_file.h"
#include "app/formats/common/source.h"
#include "app/formats/lazy_recording.h"
#include "compute/data/filled_gaps.h"
#include "tests/formats/reading.h"

namespace laglens::test {

class BlockReaderTest : public QObject {
    Q_OBJECT

    using Kind = formats::SampleLocation::Kind;

    QTemporaryDir m_directory;
    int m_fileCount = 0;

    QString writeNewFile(const std::string& bytes) {
        QString path = m_directory.filePath(QString::number(++m_fileCount));
        formats::writeFile(path, bytes);
        return path;
    }

    static void overwriteFile(const QString& path, const std::string& bytes) {
        QThread::msleep(20);  // Longer than a tick of the file system's clock.
        formats::writeFile(path, bytes);
    }

    static void compareSegments(const LazySamples& actual, const Samples& expected) {
        QVERIFY(isLazy(actual));
        QCOMPARE(actual.size(), expected.size());
        for (const Range range : {Range{0, expected.size()}, Range{expected.size() / 3, expected.size() / 3 + 77}})
            QVERIFY(loadSamples(actual.slice(range)).toDoubles() == expected.slice(range).toDoubles());
        const BlockStatistics run = computeRunStatistics(actual).at(0);
        const BlockStatistics expectedRun = computeRunStatistics(expected).at(0);
        QVERIFY(run.range == expectedRun.range);
        QCOMPARE(run.maximum, expectedRun.maximum);
        QCOMPARE_LE(std::abs(run.mean - expectedRun.mean), 1e-12 * (expectedRun.maximum - expectedRun.minimum));
    }

    void compareWithInMemory(const std::string& bytes, Kind kind, const formats::ReadOptions& options = {}) {
        QVERIFY(decodeRecording(bytes, {.forIndex = true}).locations.at(0).kind == kind);
        const QString path = writeNewFile(bytes);
        const formats::Recording expected = formats::readRecording(path);
        const formats::Recording actual = formats::openLazyRecording(path, options, 1).recording;
        QCOMPARE(joinWarnings(actual.warnings), joinWarnings(expected.warnings));
        QVERIFY(actual.linearRuns == expected.linearRuns);
        QCOMPARE(actual.traces.size(), expected.traces.size());
        for (std::size_t index = 0; index < expected.traces.size() && !QTest::currentTestFailed(); ++index) {
            QCOMPARE(actual.traces[index].name, expected.traces[index].name);
            QVERIFY(actual.traces[index].start == expected.traces[index].start);
            compareSegments(actual.traces[index].segments.at(0).samples,
                            loadSamples(expected.traces[index].segments.at(0).samples));
        }
    }

private slots:
    void initTestCase() { qputenv("XDG_CACHE_HOME", QFile::encodeName(m_directory.filePath("cache"))); }

    void cleanupTestCase() { qunsetenv("XDG_CACHE_HOME"); }

    void readsPcmAudioAsPackedNumbers() {
        const Values counts = makeRandomWalk(6000, 8);
        for (const int container : {int{SF_FORMAT_WAV}, SF_FORMAT_WAV | SF_ENDIAN_BIG, int{SF_FORMAT_WAVEX},
                                    int{SF_FORMAT_RF64}, int{SF_FORMAT_W64}, int{SF_FORMAT_AIFF}}) {
            for (const int encoding :
                 {SF_FORMAT_PCM_16, SF_FORMAT_PCM_24, SF_FORMAT_PCM_32, SF_FORMAT_FLOAT, SF_FORMAT_DOUBLE})
                compareWithInMemory(encodeAudio(container | encoding, counts), Kind::Packed);
        }
        for (const int channelCount : {2, 12}) compareWithInMemory(encodeWav(counts, channelCount, 8000), Kind::Packed);
        compareWithInMemory(encodeWav(counts, 2, 8000).substr(0, 5001), Kind::Packed);
    }

    void readsOtherSeekableAudioByFrames() {
        const Values counts = makeRandomWalk(60'000, 8);
        compareWithInMemory(encodeAudio(SF_FORMAT_FLAC | SF_FORMAT_PCM_16, counts), Kind::AudioFrames);
        compareWithInMemory(encodeAudio(SF_FORMAT_WAV | SF_FORMAT_PCM_U8, counts), Kind::AudioFrames);
        std::string corrupt = encodeAudio(SF_FORMAT_FLAC | SF_FORMAT_PCM_16, counts);
        corrupt.replace(corrupt.size() / 2, 100, 100, 'x');
        compareWithInMemory(corrupt, Kind::AudioFrames);
    }

    void readsWideInterleavedArrays() {
        const Values values = makeRandomWalk(1'400'000);
        for (const bool defersStatistics : {false, true}) {
            const formats::ReadOptions options{.defersStatistics = defersStatistics};
            compareWithInMemory(encodeNpy("<f4", "(70, 20000)", values, true), Kind::Tiles, options);
            compareWithInMemory(encodeNpy("<f4", "(2, 700000)", values), Kind::Packed, options);
        }
        // Frames of this size are read one at a time.
        compareWithInMemory(encodeNpy("<f8", "(1200, 30)", std::span(values).first(36'000), true), Kind::Packed);
    }

    void readsBlockOfSeveralChannels() {
        const Values values = makeRandomWalk(100 * 50);
        const std::string bytes = encodeNpy("<f8", "(100, 50)", values, true);
        const formats::SampleLocation location = decodeRecording(bytes, {.forIndex = true}).locations.at(0);
        const Rows rows = formats::readBlock({"input", bytes}, location, {60, 70}, {20, 25}).value();
        QCOMPARE(rows.count(), 10);
        QCOMPARE(rows.row(3)[4], values[24 * 100 + 63]);
        QVERIFY(!formats::readBlock({"input", bytes.substr(0, 10'000)}, location, {60, 70}, {20, 25}));
    }

    void readsSacAndSegy() {
        const Values counts = makeRandomWalk(3000);
        compareWithInMemory(SacFile{.version = 7, .order = std::endian::big}.encode(counts), Kind::Packed);
        compareWithInMemory(SacFile{}.encode(counts).substr(0, 5001), Kind::Packed);
        const std::vector traces{counts, makeRandomWalk(3000, 10, 2)};
        compareWithInMemory(SegyFile{.format = 1}.encode(traces), Kind::Packed);
        compareWithInMemory(SegyFile{}.encodeTraces(traces), Kind::Packed);
    }

    void findsFilledGapsAcrossPages() {
        Values counts = makeRandomWalk(3 * kLinearRunPageLength);
        std::fill_n(counts.begin() + kLinearRunPageLength - 60, 120, 0);
        for (Index index = 0; index < 5000; ++index)
            counts[2 * kLinearRunPageLength - 1000 + index] = std::round(0.37 * index);
        QCOMPARE(decodeRecording(SeedFile{}.encode(counts)).linearRuns.at(0).size(), 2);
        compareWithInMemory(SeedFile{}.encode(counts), Kind::SeedRecords);
        counts.back() = (1 << 24) + 1;  // Needs float64.
        compareWithInMemory(SeedFile{}.encode(counts), Kind::SeedRecords);
    }

    void skipsCorruptRecordsOfMultiplexedChannels() {
        const Values counts = makeRandomWalk(20'000);
        std::vector<std::vector<std::string>> channels;
        for (char code = 'A'; code <= 'T'; ++code)
            channels.push_back(SeedFile{.channel = {'H', 'H', code}}.encodeRecords(counts));
        channels[3][7][300] ^= 1;
        std::string bytes;
        for (std::size_t record = 0; record < channels.front().size(); ++record) {
            for (const std::vector<std::string>& channel : channels) bytes += channel[record];
        }
        LAGLENS_CONTAINS(joinWarnings(decodeRecording(bytes).warnings), "fail their Steim check");
        compareWithInMemory(bytes, Kind::SeedRecords);
    }

    void indexesLargeMiniSeedInWindows() {
        const std::string minute = SeedFile{.encoding = 5, .recordSize = 1 << 16}.encode(makeRandomWalk(6000));
        std::string bytes;
        // Unaligned bytes between the records make one of them straddle the end of a window.
        while (bytes.size() < 60 << 20) bytes += minute + "\1\2\3";
        compareWithInMemory(bytes, Kind::SeedRecords);
    }

    void headerIndexedFileMayOnlyGrow() {
        const Values counts = makeRandomWalk(700'000, 8);
        const QString path = writeNewFile(encodeWav(std::span(counts).first(600'000), 1, 8000));
        const Trace trace = formats::openLazyRecording(path, {.defersStatistics = true}, 1).recording.traces.at(0);
        overwriteFile(path, encodeWav(counts, 1, 8000));
        QCOMPARE(trace.samplesIn({599'999, 600'000})[0] * 32768, counts[599'999]);
        for (const Index count : {600'000, 700'000}) {
            overwriteFile(path, encodeWav(makeRandomWalk(count, 8, 2), 1, 8000));
            LAGLENS_CONTAINS(captureErrorMessage([&] { trace.samplesIn({0, 10}); }), "has changed");
        }
    }
};

LAGLENS_TEST(BlockReaderTest)

}  // namespace laglens::test

#include "block_reader_test.moc"
