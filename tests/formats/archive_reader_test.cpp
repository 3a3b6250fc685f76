#include "app/formats/common/archive_reader.h"

#include "tests/formats/encoders/catalog_files.h"
#include "tests/formats/reading.h"

namespace laglens::test {

class ArchiveReaderTest : public QObject {
    Q_OBJECT

    const Values m_counts = makeRandomWalk(300);
    const std::string m_seed = encodeSeedChannel("XX.A..HHZ", m_counts);

private slots:
    void readsCompressedFiles() {
        const formats::Recording audio = decodeRecording(encodeGzip(encodeWav(m_counts, 1, 8000)), {}, "take.wav.gz");
        QVERIFY(audio.isAudio);
        QCOMPARE(audio.traces.at(0).name, "take");
        const std::string twoStreams =
            encodeGzip(m_seed.substr(0, 700)) + encodeGzip(m_seed.substr(700)) + std::string(9, '\0');
        QCOMPARE(getSampleValues(decodeRecording(twoStreams).traces.at(0)), m_counts);
    }

    void readsEveryMember() {
        const NamedFiles files{{"day/", ""},
                               {"day/10.mseed.gz", encodeGzip(encodeSeedChannel("XX.B..HHZ", m_counts))},
                               {"../2.mseed", m_seed},
                               {"day/._10.mseed", "resource fork"},
                               {"inner.zip", encodeZip({{"a", m_seed}})}};
        for (const std::string& bytes : {encodeZip(files), encodeTar(files), encodeGzip(encodeTar(files))}) {
            const formats::Recording recording = decodeRecording(bytes);
            QCOMPARE(recording.channelIds, (std::vector<std::string>{"XX.A..HHZ", "XX.B..HHZ"}));
            QCOMPARE(getSampleValues(recording.traces.at(1)), m_counts);
            QCOMPARE(recording.members.at(1).path, "day/10.mseed");
            QCOMPARE(joinWarnings(recording.warnings), "input: skipped inner.zip: is an archive within an archive");
        }
    }

    void reportsDamage() {
        std::string gzip = encodeGzip(m_seed);
        LAGLENS_CONTAINS(captureDecodeError(gzip.substr(0, gzip.size() / 2)), "input: the gzip data is truncated");
        gzip[gzip.size() - 6] ^= 1;  // In the CRC.
        LAGLENS_CONTAINS(captureDecodeError(gzip), "the gzip data is corrupt");
        std::string zip = encodeZip({{"a", m_seed}});
        LAGLENS_CONTAINS(captureDecodeError(zip.substr(0, zip.size() / 2)), "the ZIP archive cannot be read");
        zip[zip.size() / 2] ^= 1;
        LAGLENS_CONTAINS(captureDecodeError(zip), "the ZIP archive cannot be read");
        LAGLENS_CONTAINS(captureDecodeError(encodeTar({{"a", m_seed}}).substr(0, 900)),
                         "the tar archive cannot be read");
        LAGLENS_CONTAINS(captureDecodeError(encodeZip({{"[Content_Types].xml", "<a/>"}})), "save the sheet as CSV");
    }

    void limitsExpansion() {
        const formats::ExpansionLimit limit{.minBytes = 2 << 20};
        const std::string zeros(1 << 20, '\0');
        const std::string gzip = encodeGzip(zeros);
        QCOMPARE(formats::unpackArchive("", gzip + gzip, limit).at(0).bytes.size(), 2U << 20);
        const std::string threeMembers = gzip + gzip + gzip;
        for (const std::string& bytes : {threeMembers, encodeZip({{"a", zeros}, {"b", zeros}, {"c", zeros}}),
                                         encodeZip({{"a.gz", gzip}, {"b.gz", gzip}, {"c.gz", gzip}})})
            LAGLENS_CONTAINS(captureErrorMessage([&] { formats::unpackArchive("", bytes, limit); }),
                             "expands to over 2 MB");
    }
};

LAGLENS_TEST(ArchiveReaderTest)

}  // namespace laglens::test

#include "archive_reader_test.moc"
