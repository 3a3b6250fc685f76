// Tests audio files with unfinalized headers, concatenated streams and corruption.
#include <sndfile.h>

#include <QTemporaryDir>

#include <cmath>

#include "app/formats/common/output_file.h"
#include "app/formats/readers.h"
#include "compute/data/lazy_samples.h"
#include "tests/formats/reading.h"

namespace laglens::test {
namespace {

constexpr int kMp3 = SF_FORMAT_MPEG | SF_FORMAT_MPEG_LAYER_III;

/// Returns a linear chirp in counts, so that no two ranges are equal.
Values makeChirp(Index count) {
    Values counts(count);
    for (Index index = 0; index < count; ++index)
        counts[index] = std::round(9000 * std::sin((0.2 + 3e-6 * index) * index));
    return counts;
}

double computeMaxAbsDifference(const Samples& first, const Samples& second) {
    double maxDifference = first.size() == second.size() && !first.empty() ? 0 : INFINITY;
    for (Index index = 0; index < std::min(first.size(), second.size()); ++index)
        maxDifference = std::max(maxDifference, std::abs(first[index] - second[index]));
    return maxDifference;
}

/// The first frame of an encoded MP3 contains its length and no audio.
std::string stripLengthHeader(const std::string& mp3) { return mp3.substr(mp3.find(mp3.substr(0, 2), 200)); }

}  // namespace

class AudioTest : public QObject {
    Q_OBJECT

private slots:
    void readsAudioChannelsAcrossBlocks() {
        Values counts(2 * 2'200'000);
        for (std::size_t index = 0; index < counts.size(); ++index) counts[index] = index % 32749;
        const formats::Recording recording = decodeRecording(encodeWav(counts, 2, 8000));
        QVERIFY(recording.isAudio);
        QCOMPARE(recording.traces.size(), 2);
        const Values right = getSampleValues(recording.traces[1]);
        QCOMPARE(right.size(), 2'200'000);
        for (std::size_t frame = 0; frame < right.size(); frame += 997)
            QCOMPARE(right[frame] * 32768, counts[2 * frame + 1]);
    }

    void unknownWavLengthIsNotTruncation() {
        std::string bytes = encodeWav(Values(100, 5), 1, 8000);
        for (const int offset : {4, 40}) putNumber<std::int32_t>(bytes, offset, -1);
        const formats::Recording recording = decodeRecording(bytes);
        QCOMPARE(recording.traces.at(0).length(), 100);
        QCOMPARE(joinWarnings(recording.warnings), "");
    }

    void readsFileWithUnfinalizedHeader_data() {
        QTest::addColumn<int>("format");
        QTest::newRow("WAV 16") << (SF_FORMAT_WAV | SF_FORMAT_PCM_16);
        QTest::newRow("WAV 8") << (SF_FORMAT_WAV | SF_FORMAT_PCM_U8);
        QTest::newRow("WAV float") << (SF_FORMAT_WAV | SF_FORMAT_FLOAT);
        QTest::newRow("WAV extensible") << (SF_FORMAT_WAVEX | SF_FORMAT_PCM_24);
        QTest::newRow("WAV big-endian") << (SF_FORMAT_WAV | SF_FORMAT_PCM_32 | SF_ENDIAN_BIG);
        QTest::newRow("RF64") << (SF_FORMAT_RF64 | SF_FORMAT_PCM_24);
        QTest::newRow("W64") << (SF_FORMAT_W64 | SF_FORMAT_PCM_16);
        QTest::newRow("AIFF") << (SF_FORMAT_AIFF | SF_FORMAT_PCM_24);
    }

    void readsFileWithUnfinalizedHeader() {
        QFETCH(int, format);
        const Values counts = makeChirp(8000);
        const std::string intact = encodeAudio(format, counts);
        const std::size_t headerSize = encodeAudio(format, {}).size();
        for (const Index declaredCount : {0, 1000}) {
            const std::string header =
                encodeAudio(format, std::span(counts).first(declaredCount)).substr(0, headerSize);
            QCOMPARE(getSampleValues(decodeRecording(header + intact.substr(headerSize)).traces.at(0)),
                     getSampleValues(decodeRecording(intact).traces.at(0)));
        }
    }

    void readsCompressedWavWithUnfinalizedHeader() {
        for (const int codec : {SF_FORMAT_IMA_ADPCM, SF_FORMAT_MS_ADPCM, SF_FORMAT_GSM610}) {
            const std::string intact = encodeAudio(SF_FORMAT_WAV | codec, makeChirp(40'000));
            const std::size_t headerSize = intact.find("data") + 8;
            for (const Index declaredCount : {0, 3000}) {
                const std::string header =
                    encodeAudio(SF_FORMAT_WAV | codec, makeChirp(declaredCount)).substr(0, headerSize);
                QCOMPARE(getSampleValues(decodeRecording(header + intact.substr(headerSize)).traces.at(0)),
                         getSampleValues(decodeRecording(intact).traces.at(0)));
            }
        }
    }

    void rejectsConcatenatedWavFiles() {
        const std::string wav = encodeAudio(SF_FORMAT_WAV | SF_FORMAT_PCM_16, makeChirp(4000));
        LAGLENS_CONTAINS(captureDecodeError(wav + wav), "several WAV files end to end");
    }

    void fileWithUnfinalizedHeaderLoadsLazily() {
        const Values counts = makeChirp(8000);
        const std::string bytes = encodeWav({}, 1, 8000) + encodeWav(counts, 1, 8000).substr(44);
        const QTemporaryDir directory;
        formats::writeFile(directory.filePath("long.wav"), bytes);
        QVERIFY(isLazy(decodeRecording(bytes, {.forIndex = true}).traces.at(0).segments.at(0).samples));
        const std::vector<Samples> tail = formats::readAudioFrames(
            formats::ByteSource(directory.filePath("long.wav"), formats::ByteSource::Head::Unread), {7990, 8000});
        QCOMPARE(tail.at(0)[9] * 32768, counts.back());
    }

    void ignoresTrailingTagsAndChunks() {
        const std::string wav = encodeWav(makeChirp(4000), 1, 8000);
        std::string chunk = "LIST" + std::string(5004, 'x');
        putNumber<std::int32_t>(chunk, 4, 5000, std::endian::little);
        for (const std::string& trailer : {"ID3" + std::string(5000, '\1'), chunk, std::string(3, '\0')})
            QCOMPARE(decodeRecording(wav + trailer).traces.at(0).length(), 4000);
        LAGLENS_CONTAINS(joinWarnings(decodeRecording(wav + chunk).warnings), "bytes beyond");
    }

    void readsEveryStreamOfAChainedOgg() {
        const std::string first = encodeAudio(SF_FORMAT_OGG | SF_FORMAT_VORBIS, makeChirp(9000));
        const std::string second = encodeAudio(SF_FORMAT_OGG | SF_FORMAT_OPUS, makeChirp(4000));
        Values expected;
        for (const std::string& stream : {first, second, second})
            std::ranges::copy(getSampleValues(decodeRecording(stream).traces.at(0)), std::back_inserter(expected));
        const formats::Recording chain = decodeRecording(first + second + second);
        QCOMPARE(chain.traces.size(), 1);
        QCOMPARE(getSampleValues(chain.traces[0]), expected);
        QCOMPARE(joinWarnings(chain.warnings), "");

        const formats::Recording mixed =
            decodeRecording(first + encodeAudio(SF_FORMAT_OGG | SF_FORMAT_VORBIS, makeChirp(500), 16000));
        QCOMPARE(mixed.traces.size(), 2);
        QVERIFY(mixed.traces[1].rate == 16000 && mixed.traces[1].length() == 500 && !mixed.isAudio);
    }

    void preservesTimingAfterMissingOggBytes() {
        for (const int codec : {SF_FORMAT_VORBIS, SF_FORMAT_OPUS}) {
            std::string bytes = encodeAudio(SF_FORMAT_OGG | codec, makeChirp(300'000));
            const Trace intact = decodeRecording(bytes).traces.at(0);
            bytes.erase(bytes.size() / 2, 100);
            const formats::Recording damaged = decodeRecording(bytes);
            LAGLENS_CONTAINS(joinWarnings(damaged.warnings), "1 gap");
            QCOMPARE(damaged.traces.at(0).length(), intact.length());
            const Range tail{intact.length() - 20'000, intact.length()};
            QCOMPARE_LT(computeMaxAbsDifference(damaged.traces[0].samplesIn(tail), intact.samplesIn(tail)), 1e-3);
        }
    }

    void preservesTimingAfterCorruption_data() {
        QTest::addColumn<int>("format");
        QTest::addColumn<double>("relativeOffset");
        QTest::addColumn<int>("zeroByteCount");
        QTest::newRow("MP3, overwritten") << kMp3 << 0.5 << 2000;
        QTest::newRow("MP3, dropped") << kMp3 << 0.5 << 0;
        QTest::newRow("FLAC, overwritten") << (SF_FORMAT_FLAC | SF_FORMAT_PCM_16) << 0.3 << 2000;
        QTest::newRow("FLAC, dropped") << (SF_FORMAT_FLAC | SF_FORMAT_PCM_16) << 0.3 << 0;
        QTest::newRow("Vorbis, first page") << (SF_FORMAT_OGG | SF_FORMAT_VORBIS) << 0.0 << 2000;
        QTest::newRow("Opus, first page") << (SF_FORMAT_OGG | SF_FORMAT_OPUS) << 0.0 << 2000;
    }

    void preservesTimingAfterCorruption() {
        QFETCH(int, format);
        QFETCH(double, relativeOffset);
        QFETCH(int, zeroByteCount);
        std::string bytes = encodeAudio(format, makeChirp(400'000), 48000);
        const Trace intact = decodeRecording(bytes).traces.at(0);
        const std::size_t thirdPage = bytes.find("OggS", bytes.find("OggS", 1) + 1);
        bytes.replace(relativeOffset > 0 ? static_cast<std::size_t>(relativeOffset * bytes.size()) : thirdPage, 2000,
                      zeroByteCount, '\0');
        const formats::Recording damaged = decodeRecording(bytes);
        LAGLENS_CONTAINS(joinWarnings(damaged.warnings), "damaged");
        const Range tail{370'000, 390'000};
        const Samples samples = damaged.traces.at(0).samplesIn(tail);
        QVERIFY(!std::isnan(samples[0]) && !std::isnan(samples[tail.size() - 1]));
        QCOMPARE_LT(computeMaxAbsDifference(samples, intact.samplesIn(tail)), 2e-3);
    }

    /// A loud start makes the first frame large, so a length estimated from that frame is too short.
    void readsEntireMp3WithoutLengthHeader() {
        Values counts = makeChirp(20'000);
        counts.resize(200'000);
        const std::string mp3 = encodeAudio(kMp3, counts, 44100);
        QCOMPARE(decodeRecording(mp3).traces.at(0).length(), 200'000);
        const formats::Recording headerless = decodeRecording(stripLengthHeader(mp3));
        QCOMPARE_GE(headerless.traces.at(0).length(), 200'000);
        QCOMPARE_LT(headerless.traces[0].length(), 204'000);
        QCOMPARE(joinWarnings(headerless.warnings), "");
    }

    void readsConcatenatedMp3AndReportsCorruption() {
        std::string mp3 = encodeAudio(kMp3, makeChirp(100'000), 44100);
        for (const std::string& separator :
             {"TAG" + std::string(125, ' '), "LYRICSBEGIN" + std::string(900, 'a'), std::string(2000, '\0')}) {
            const formats::Recording concatenated = decodeRecording(std::string(mp3).append(separator).append(mp3));
            QCOMPARE_GE(concatenated.traces.at(0).length(), 200'000);
            QCOMPARE(concatenated.traces[0].segments.size(), 1);
            QCOMPARE(joinWarnings(concatenated.warnings), "");
        }
        mp3.replace(mp3.size() / 2, 2000, 2000, '\0');
        LAGLENS_CONTAINS(joinWarnings(decodeRecording(stripLengthHeader(mp3)).warnings), "estimated");
    }

    /// As in a broadcast stream: constant bit rate, and no header with a frame count.
    void measuresGapInConstantBitRateMp3() {
        const std::string silentFrame = "\xff\xfb\x94\xc4" + std::string(380, '\0');
        std::string mp3;
        for (int frame = 0; frame < 100; ++frame) mp3 += silentFrame;
        const Trace trace = decodeRecording(mp3.replace(10'000, 5000, 5000, '\0')).traces.at(0);
        QCOMPARE(trace.segments.size(), 2);
        QCOMPARE(trace.length(), 100 * 1152);
    }
};

LAGLENS_TEST(AudioTest)

}  // namespace laglens::test

#include "audio_test.moc"
