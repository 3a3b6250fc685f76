// The dates of field recordings, camera and phone files, and WAV output in the input's sample format.
#include <sndfile.h>

#include <QFile>
#include <QTemporaryDir>

#include <array>
#include <cmath>
#include <numeric>

#include "app/formats/audio/recording_start.h"
#include "app/formats/audio/wav_writer.h"
#include "compute/core/utc.h"
#include "tests/formats/encoders/recorder_files.h"
#include "tests/formats/reading.h"

namespace laglens::test {

class RecorderMetadataTest : public QObject {
    Q_OBJECT

    /// Returns the start to the millisecond, with `Z` if its zone is known.
    static QString formatStart(const formats::Recording& recording) {
        const RecorderMetadata& metadata = *recording.traces.at(0).recorder;
        if (!metadata.start) return "none";
        return QString::fromStdString(formatUtc(*metadata.start)).left(23) + (metadata.isLocalTime ? "" : "Z");
    }

    static Values decodeCounts(const std::string& bytes) {
        Values values = getSampleValues(decodeRecording(bytes).traces.at(0));
        for (double& value : values) value *= 32768;
        return values;
    }

    static double computeCosine(const Values& first, const Values& second) {
        const auto multiply = [](const Values& left, const Values& right) {
            return std::inner_product(left.begin(), left.end(), right.begin(), 0.0);
        };
        return multiply(first, second) / std::sqrt(multiply(first, first) * multiply(second, second));
    }

    const Values m_counts = makeRandomWalk(5000);
    const std::string m_wav = encodeWav(m_counts, 1, 8000);

private slots:
    void matchesRecorderManifest() {
        LAGLENS_SHARED_DATA(directory, "formats/recorders");
        QFile manifest(directory + "/manifest.csv");
        QVERIFY(manifest.open(QIODevice::ReadOnly));
        const QStringList lines = QString(manifest.readAll()).trimmed().split('\n').mid(1);
        QVERIFY(lines.size() >= 12);
        for (const QString& line : lines) {
            enum Column { File, Start, IsOffsetKnown, Rate, Count, TimeSource, SourceWav };
            const QStringList cells = line.trimmed().split(',');
            const formats::Recording recording = formats::readRecording(directory + '/' + cells[File]);
            QCOMPARE(recording.traces.size(), 1);
            QCOMPARE(joinWarnings(recording.warnings), "");
            const Trace& trace = recording.traces.front();
            const std::optional<UtcTime> start = getRecordedStart(trace);
            QCOMPARE(QString::fromStdString(start ? formatUtc(*start) : ""), cells[Start]);
            QCOMPARE(trace.recorder->isLocalTime, cells[IsOffsetKnown] == "0");
            QVERIFY(!trace.start);
            QCOMPARE(trace.rate, cells[Rate].toDouble());
            QCOMPARE(trace.length(), cells[Count].toLongLong());
            if (cells[SourceWav].isEmpty()) continue;
            const Values expected =
                getSampleValues(formats::readRecording(directory + '/' + cells[SourceWav]).traces.at(0));
            QVERIFY2(computeCosine(getSampleValues(trace), expected) > 0.99, qPrintable(line));
            if (cells[File].contains("pcm")) QCOMPARE(getSampleValues(trace), expected);
        }
    }

    void readsStartFromFileName_data() {
        QTest::addColumn<QString>("expected");
        for (const auto& [name, expected] : std::initializer_list<std::pair<const char*, const char*>>{
                 {"20240501_054000T.WAV", "2024-05-01T05:40:00.000"},
                 {"S4A01234_0+1_20240501_054000.flac", "2024-05-01T05:40:00.000"},
                 {"POND__0__20240501$054000.wav", "2024-05-01T05:40:00.000"},
                 {"20191399_20240501_054000_250.wav", "2024-05-01T05:40:00.250"},
                 {"SwiftOne_20240501_054000(-0400).wav", "2024-05-01T09:40:00.000Z"},
                 {"SWIFT_20240501_054000Z.wav", "2024-05-01T05:40:00.000Z"},
                 {"20240501_054000_Zebra.wav", "2024-05-01T05:40:00.000"},
                 {"S20240501T054000.500000+0930_E20240501T064000.wav", "2024-04-30T20:10:00.500Z"},
                 {"20240501_054000-20240501_064000.wav", "2024-05-01T05:40:00.000"},
                 {"20240501054000.wav", "2024-05-01T05:40:00.000"},
                 {"2024-05-01 05.40.00.wav", "2024-05-01T05:40:00.000"},
                 {"2024-05-01-birdnet-05:40:00.wav", "2024-05-01T05:40:00.000"},
                 {"5783.240501054000.wav", "2024-05-01T05:40:00.000"},
                 {"240501-054000.WAV", "2024-05-01T05:40:00.000"},
                 {"5E8860FC.WAV", "2020-04-04T10:27:08.000Z"},
                 {"60000001.wav", "none"},
                 {"20240231_054000.wav", "none"},
                 {"20240501_0001.wav", "none"},
                 {"920240501_054000.wav", "none"}}) {
            QTest::newRow(name) << expected;
        }
    }

    void readsStartFromFileName() {
        QFETCH(QString, expected);
        const QString name = QTest::currentDataTag();
        const std::string bytes =
            name.endsWith(".flac") ? encodeAudio(SF_FORMAT_FLAC | SF_FORMAT_PCM_16, m_counts) : m_wav;
        QCOMPARE(formatStart(decodeRecording(bytes, {}, name)), expected);
    }

    void metadataPrecedesFileName() {
        const auto readStart = [](const std::string& wav) {
            return formatStart(decodeRecording(wav, {}, "20000101_000000.wav"));
        };
        const std::string local =
            appendWavChunk(m_wav, "guan", "GUANO|Version: 1.0\r\nTimestamp: 2023-07-01T22:05:09\r\n");
        QCOMPARE(readStart(local), "2023-07-01T22:05:09.000");
        QCOMPARE(
            readStart(appendWavChunk(local, "wamd", std::string("\5\0\x18\0\0\0", 6) + "2023-07-01 22:05:09-4:00")),
            "2023-07-02T02:05:09.000Z");
        QCOMPARE(readStart(appendWavChunk(m_wav, "LIST", "INFORecorded at 21:15:00 02/03/2024 (UTC+5:45) by")),
                 "2024-03-02T15:30:00.000Z");
        const std::string bext(602, '\0');
        QCOMPARE(readStart(appendWavChunk(m_wav, "bext", std::string(bext).replace(320, 18, "2022:11:0514-07-30"))),
                 "2022-11-05T14:07:30.000");
        QCOMPARE(readStart(appendWavChunk(m_wav, "bext", bext)), "2000-01-01T00:00:00.000");
        QCOMPARE(readStart(appendWavChunk(m_wav, "guan", "Timestamp: yesterday")), "2000-01-01T00:00:00.000");
    }

    void appliesEditList() {
        QCOMPARE(decodeCounts(MovFile().encode(m_counts)), m_counts);
        QCOMPARE(formatStart(decodeRecording(MovFile().encode(m_counts))), "2020-02-29T12:00:00.000Z");
        Values expected(m_counts.begin() + 1500, m_counts.begin() + 3500);
        QCOMPARE(decodeCounts(MovFile{{{1500, 2000}}}.encode(m_counts)), expected);
        expected.insert(expected.begin(), 300, 0);
        QCOMPARE(decodeCounts(MovFile{{{-1, 300}, {1500, 2000}}}.encode(m_counts)), expected);
        expected.assign(m_counts.begin() + 100, m_counts.begin() + 1300);
        expected.insert(expected.end(), m_counts.begin() + 3500, m_counts.begin() + 4700);
        QCOMPARE(decodeCounts(MovFile{{{100, 1200}, {3500, 1200}}}.encode(m_counts)), expected);
    }

    void doesNotOpenExternalReference() {
        const QTemporaryDir directory;
        formats::writeFile(directory.filePath("media.mov"), MovFile().encode(m_counts));
        formats::writeFile(directory.filePath("reference.mov"), MovFile{{}, "media.mov"}.encode(m_counts));
        LAGLENS_CONTAINS(captureErrorMessage([&] { formats::readRecording(directory.filePath("reference.mov")); }),
                         "holds no audio");
    }

    void reportsMovieWithoutIndex() {
        const std::string movie = MovFile().encode(m_counts);
        LAGLENS_CONTAINS(captureDecodeError(movie.substr(0, movie.size() / 2)), "was not closed");
    }

    void readsAacWithTagAndKeepsTimeAfterCorruption() {
        std::string aac = encodeSilentAac(20);
        QCOMPARE(decodeCounts(std::string("ID3\3\0\0\0\0\0\x10", 10) + std::string(16, '\0') + aac), Values(20'480));
        aac.replace(10 * 11 + 7, 4, "\x1f\xff\xff\xff");
        const formats::Recording damaged = decodeRecording(aac);
        QCOMPARE(damaged.traces.at(0).length(), 20'480);
        QCOMPARE(damaged.traces.at(0).segments.size(), 2);
        LAGLENS_CONTAINS(joinWarnings(damaged.warnings), "1 packet");
    }

    void writesSampleFormatUnlessItClips() {
        const QTemporaryDir directory;
        const auto writeAndRead = [&](const Values& values, SampleFormat format) {
            formats::OutputFile file(directory.filePath("clip.wav"));
            formats::writeWav(file, std::array{Samples(values)}, 8000, {kEncodedStart, true, format});
            file.commit();
            return formats::readRecording(directory.filePath("clip.wav"));
        };
        using enum SampleFormat;
        for (const SampleFormat format : {Int8, Int16, Int24, Int32, Float32, Float64}) {
            const Values values{-1, 0.5, 127.0 / 128};
            const formats::Recording recording = writeAndRead(values, format);
            QCOMPARE(getSampleValues(recording.traces.at(0)), values);
            QCOMPARE(recording.traces.at(0).recorder->sampleFormat, format);
            QCOMPARE(formatStart(recording), "2020-02-29T12:00:00.000");
            QCOMPARE(joinWarnings(recording.warnings), "");
        }
        const formats::Recording unclipped = writeAndRead({0, 1}, Int16);
        QCOMPARE(getSampleValues(unclipped.traces.at(0)), (Values{0, 1}));
        QCOMPARE(unclipped.traces.at(0).recorder->sampleFormat, Float32);
    }
};

LAGLENS_TEST(RecorderMetadataTest)

}  // namespace laglens::test

#include "recorder_metadata_test.moc"
