#include <sndfile.h>

#include <QFile>
#include <QTemporaryDir>

#include "app/formats/lazy_recording.h"
#include "compute/data/lazy_samples.h"
#include "tests/formats/encoders/recorder_files.h"
#include "tests/formats/reading.h"

namespace laglens::test {
namespace {

/// Counts within 16 bits that do not repeat over the lengths used here.
Values makeAudioCounts(Index count, unsigned state = 1) {
    Values counts(count);
    for (double& value : counts) value = static_cast<int>((state = state * 1664525 + 1013904223) >> 22) - 512;
    return counts;
}

Values convertToCounts(const LazySamples& samples) {
    Values counts = loadSamples(samples).toDoubles();
    for (double& value : counts) value *= 32768;
    return counts;
}

}  // namespace

class RecorderAudioTest : public QObject {
    Q_OBJECT

private slots:

    void turnsSkippedBlocksIntoGaps() {
        const std::vector runs{makeAudioCounts(1001, 1), makeAudioCounts(16'384, 2), makeAudioCounts(700, 3)};
        const QTemporaryDir directory;
        QFile file(directory.filePath("renamed.wav"));
        QVERIFY(file.open(QIODevice::WriteOnly));
        file.write(QByteArray::fromStdString(encodeTriggeredWav(runs, 1280)));
        file.close();
        for (const formats::Recording& recording :
             {formats::readRecording(file.fileName()), formats::openLazyRecording(file.fileName(), {}, 1).recording}) {
            const std::vector<Segment>& segments = recording.traces.at(0).segments;
            QCOMPARE(segments.size(), runs.size());
            Index position = 0;
            for (std::size_t index = 0; index < runs.size(); ++index) {
                QCOMPARE(segments[index].position, position);
                QCOMPARE(convertToCounts(segments[index].samples), runs[index]);
                QCOMPARE(convertToCounts(segments[index].samples.slice({5, 6})), Values{runs[index][5]});
                position += std::ssize(runs[index]) + 1280 * 256;
            }
        }
    }

    void expandsOnlyTriggeredRecordings() {
        std::string bytes = encodeTriggeredWav({makeAudioCounts(100), makeAudioCounts(100)}, 2);
        bytes.replace(bytes.find("AudioMoth"), 5, "Other");
        QCOMPARE(decodeRecording(bytes).traces.at(0).length(), 456);
        QCOMPARE(decodeRecording(bytes, {}, "20240101_000000T.WAV").traces.at(0).length(), 712);
    }

    void appliesTimeExpansion_data() {
        QTest::addColumn<int>("headerRate");
        QTest::addColumn<QString>("fields");
        QTest::addColumn<double>("expectedRate");
        QTest::addColumn<bool>("hasNotice");
        QTest::newRow("both") << 38'400 << "TE: 10\nSamplerate: 384000" << 384'000.0 << false;
        QTest::newRow("TE alone") << 38'400 << " TE:10\r\n" << 384'000.0 << false;
        QTest::newRow("rounded header") << 41'667 << "TE: 12\nSamplerate: 500000" << 500'000.0 << false;
        QTest::newRow("direct") << 48'000 << "TE: 1\nSamplerate: 48000" << 48'000.0 << false;
        QTest::newRow("other namespace") << 48'000 << "XY|TE: 10" << 48'000.0 << false;
        QTest::newRow("Samplerate alone") << 38'400 << "Samplerate: 384000" << 384'000.0 << true;
        QTest::newRow("downsampled") << 48'000 << "Samplerate: 384000\nLength: 0.1" << 48'000.0 << true;
        QTest::newRow("restored") << 384'000 << "TE: 10\nSamplerate: 384000" << 384'000.0 << true;
    }

    void appliesTimeExpansion() {
        QFETCH(int, headerRate);
        QFETCH(QString, fields);
        QFETCH(double, expectedRate);
        QFETCH(bool, hasNotice);
        const formats::Recording recording = decodeRecording(appendWavChunk(
            encodeWav(makeAudioCounts(9600), 2, headerRate), "guan", "GUANO|Version: 1.0\n" + fields.toStdString()));
        QCOMPARE(recording.traces.at(1).rate, expectedRate);
        QCOMPARE(!recording.warnings.empty(), hasNotice);
    }

    void appliesWamdTimeExpansion() {
        const std::string wamd("\0\0\2\0\0\0\1\0\x0f\0\2\0\0\0\x08\0", 16);
        const formats::Recording recording =
            decodeRecording(appendWavChunk(encodeWav(makeAudioCounts(100), 1, 32'000), "wamd", wamd));
        QCOMPARE(recording.traces.at(0).rate, 256'000.0);
    }

    void readsFlacSegments() {
        const Values counts = makeAudioCounts(60'000);
        const std::string intact = encodeAudio(SF_FORMAT_FLAC | SF_FORMAT_PCM_16, counts);
        const int blockSize = static_cast<unsigned char>(intact[10]) * 256 + static_cast<unsigned char>(intact[11]);
        const Values expected(counts.begin() + Index{3} * blockSize, counts.end());
        for (const std::size_t declaredLength : {counts.size(), expected.size(), std::size_t{0}}) {
            std::string bytes = dropFlacFrames(intact, 3);
            putNumber<std::uint32_t>(bytes, 22, declaredLength);
            const formats::Recording recording = decodeRecording(bytes);
            QCOMPARE(convertToCounts(recording.traces.at(0).samplesIn({0, recording.traces[0].length()})), expected);
            QCOMPARE(joinWarnings(recording.warnings), "");
        }

        std::string damaged = dropFlacFrames(intact, 3);
        damaged.replace(damaged.size() / 3, 500, 500, '\0');
        const formats::Recording recording = decodeRecording(damaged);
        LAGLENS_CONTAINS(joinWarnings(recording.warnings), "damaged");
        QCOMPARE(convertToCounts(recording.traces.at(0).samplesIn({std::ssize(expected) - 100, std::ssize(expected)})),
                 Values(expected.end() - 100, expected.end()));
    }

    void readsFlacBeyondDeclaredLength() {
        std::string bytes = encodeAudio(SF_FORMAT_FLAC | SF_FORMAT_PCM_16, makeAudioCounts(60'000));
        putNumber<std::uint32_t>(bytes, 22, 20'000);
        const formats::Recording recording = decodeRecording(bytes);
        QCOMPARE(recording.traces.at(0).length(), 60'000);
        LAGLENS_CONTAINS(joinWarnings(recording.warnings), "20000");
    }
};

LAGLENS_TEST(RecorderAudioTest)

}  // namespace laglens::test

#include "recorder_audio_test.moc"
