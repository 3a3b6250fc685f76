#include <sndfile.h>

#include <array>
#include <random>

#include "tests/formats/reading.h"

namespace laglens::test {

class RecognitionTest : public QObject {
    Q_OBJECT

private slots:

    /// Small counts give the format codes, versions and sync words of several formats by chance.
    void rejectsHeaderlessCounts() {
        std::mt19937 random(1);
        for (int trial = 0; trial < 2000; ++trial) {
            const std::endian order = trial % 2 == 0 ? std::endian::big : std::endian::little;
            const int amplitude = std::array{2, 8, 90}[trial % 3];
            std::string bytes(trial % 5 == 0 ? 3200 : 0, '\0');
            while (bytes.size() < 12'000) {
                const int count = static_cast<int>(random() % (2 * amplitude)) - (trial % 7 < 3 ? 0 : amplitude);
                if (trial % 4 < 2) {
                    putNumber<std::int16_t>(bytes, bytes.size(), count, order);
                } else {
                    putNumber<std::int32_t>(bytes, bytes.size(), count, order);
                }
            }
            QVERIFY2(captureDecodeError(bytes) != "no error", qPrintable(QString("trial %1").arg(trial)));
        }
    }

    void rejectsTextFieldsAsPasscalCounts() {
        std::string bytes(3000, '\0');
        bytes.replace(200, 4, "name").replace(228, 4, "null");
        LAGLENS_CONTAINS(captureDecodeError(bytes), "no format");
    }

    void rejectsIntegerTracesAsSeismicUnix() {
        const Values values = makeRandomWalk(500);
        LAGLENS_CONTAINS(captureDecodeError(SegyFile{.format = 2}.encodeTraces({values, values})), "no format");
    }

    void rejectsAudioGuessedFromTwoBytes() {
        for (const char* start : {"\x01\x04\x01\x01", "\xff\xfb\x90\x64"}) {
            std::string bytes = start;
            for (int index = 0; index < 20'000; ++index) bytes += static_cast<char>(index * index % 251);
            LAGLENS_CONTAINS(captureDecodeError(bytes), "no format");
        }
    }

    void acceptsAudioWithWeakSignatures() {
        for (const int format : {SF_FORMAT_MPC2K, SF_FORMAT_MAT4, SF_FORMAT_MAT5, SF_FORMAT_HTK})
            QCOMPARE(decodeRecording(encodeAudio(format | SF_FORMAT_PCM_16, Values(900, 5))).traces.at(0).length(),
                     900);
    }

    void identifiesUnsupportedSeismicFormats() {
        const auto pad = [](std::string bytes) { return bytes.append(300, '\1'); };
        LAGLENS_CONTAINS(captureDecodeError(pad({"\x55\x3a\x01\x00", 4})), "SEG-2");
        LAGLENS_CONTAINS(captureDecodeError(pad(std::string(16, '\0') + "KMI")), "Kinemetrics");
        const std::string winBlock("\0\0\0\x0c\x10\x03\x03\x02\0\0\1\1", 12);
        LAGLENS_CONTAINS(captureDecodeError(pad(winBlock + winBlock)), "WIN");
    }

    void readsSteimWithAnUnsetReverseConstant() {
        const Values values = makeRandomWalk(2000);
        for (const int encoding : {10, 11}) {
            std::string bytes;
            for (std::string record : SeedFile{.encoding = encoding}.encodeRecords(values)) {
                const int dataOffset = static_cast<unsigned char>(record[45]);
                bytes += record.replace(dataOffset + 8, 4, 4, '\0');
            }
            const formats::Recording recording = decodeRecording(bytes);
            QCOMPARE(getSampleValues(recording.traces.at(0)), values);
            QCOMPARE(joinWarnings(recording.warnings), "");
        }
    }

    void reportsAnIgnoredRate() {
        const Values values = makeRandomWalk(50);
        for (const std::string& bytes : {encodeWav(values, 1, 100), SeedFile{}.encode(values), SacFile{}.encode(values),
                                         encodeCsv(values), encodeTimeseries(values, false)}) {
            const formats::Recording recording = decodeRecording(bytes, {.rate = 40});
            QCOMPARE(recording.traces.at(0).rate, 100.0);
            LAGLENS_CONTAINS(joinWarnings(recording.warnings), "--rate 40 is ignored");
            QCOMPARE(joinWarnings(decodeRecording(bytes, {.rate = 100}).warnings), "");
        }
    }
};

LAGLENS_TEST(RecognitionTest)

}  // namespace laglens::test

#include "recognition_test.moc"
