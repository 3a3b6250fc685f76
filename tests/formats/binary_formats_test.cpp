#include <sndfile.h>

#include <QDir>
#include <QTemporaryDir>

#include <cmath>
#include <filesystem>

#include "app/formats/common/output_file.h"
#include "tests/formats/reading.h"

namespace laglens::test {

class BinaryFormatsTest : public QObject {
    Q_OBJECT

private slots:

    void readsEverySacVariant() {
        const Values values = makeRandomWalk(103);
        for (const int version : {6, 7}) {
            const SacFile little{version, std::endian::little, 0.004, -2.5};
            const SacFile big{version, std::endian::big, 0.004, -2.5};
            for (const std::string& bytes : {little.encode(values), big.encode(values), little.encodeText(values)}) {
                const formats::Recording recording = decodeRecording(bytes);
                const Trace& trace = recording.traces.at(0);
                QCOMPARE(trace.name, "XX.TEST.00.HHZ");
                QVERIFY(trace.rate == 250);
                QCOMPARE(trace.start, kEncodedStart - std::chrono::milliseconds(2500));
                QCOMPARE(getSampleValues(trace), values);
                QCOMPARE(recording.markers.size(), 1);
                QCOMPARE(recording.markers[0].label, "P");
                QCOMPARE(recording.markers[0].seconds, 4);
                QCOMPARE(joinWarnings(recording.warnings), "");
            }
        }
    }

    void recoversRateFromRoundedSacInterval() {
        for (const double rate : {100.0, 44100.0, 0.1, 1 / 0.003, 3.0, 19.99}) {
            QVERIFY(decodeRecording(SacFile{.interval = 1 / rate}.encode(Values(1000))).traces.at(0).rate == rate);
        }
        const Trace exact =
            decodeRecording(SacFile{7, std::endian::little, 1 / 100.000001, 86400.000001}.encode(Values(9)))
                .traces.at(0);
        QVERIFY(exact.rate == 100.000001);
        QCOMPARE(exact.start, kEncodedStart + std::chrono::microseconds(86'400'000'001));
    }

    void readsSegyAndSeismicUnix() {
        const std::vector<Values> traces{makeRandomWalk(257), makeRandomWalk(257, 9, 2), makeRandomWalk(40)};
        for (const std::endian order : {std::endian::big, std::endian::little}) {
            std::vector<std::string> files{SegyFile{5, order}.encodeTraces(traces),
                                           SegyFile{5, order, 2}.encode(traces)};
            for (const int format : {1, 2, 3, 6}) files.push_back(SegyFile{format, order}.encode(traces));
            for (const std::string& bytes : files) {
                const formats::Recording recording = decodeRecording(bytes);
                QCOMPARE(recording.traces.size(), 3);
                QCOMPARE(recording.traces[2].name, "input:2");
                QCOMPARE(recording.traces[2].rate, 500);
                QCOMPARE(recording.traces[2].start, kEncodedStart);
                for (int index = 0; index < 3; ++index)
                    QCOMPARE(getSampleValues(recording.traces[index]), traces[index]);
            }
        }
    }

    void decodesIbmFloats() {
        std::string bytes = SegyFile{1}.encode({{0, 0, 0}});
        putNumber<std::uint32_t>(bytes, 3840, 0xc276a000);
        putNumber<std::uint32_t>(bytes, 3844, 0x44000180);  // not normalised
        putNumber<std::uint32_t>(bytes, 3848, 0x7f100000);  // beyond float32
        QCOMPARE(getSampleValues(decodeRecording(bytes).traces.at(0)), Values({-118.625, 1.5, 0x1p248}));
    }

    void readsSegyRevision2() {
        std::string bytes =
            SegyFile{}.encode({{1, 2, 3}}).replace(3500, 1, "\x02").insert(3840, 240, '\0') + std::string(3200, ' ');
        putNumber<double>(bytes, 3272, 12.5);
        putNumber<std::int32_t>(bytes, 3506, 1);
        putNumber<std::int32_t>(bytes, 3528, 1);
        QCOMPARE(formatTraces(decodeRecording(bytes).traces), "input@80000: 1 2 3");
    }

    void readsNpyOfEveryTypeAndOrder() {
        const Values values{1, 2, 3, 4, 5, 6};
        for (const char* type : {"<f4", ">f4", "<f8", ">f8", "|i1", "|u1", ">i2", "<u2", "<i4", ">u4", "<i8", ">u8"}) {
            QCOMPARE(formatTraces(decodeRecording(encodeNpy(type, "(2, 3)", values)).traces),
                     "input:0: 1 2 3 | input:1: 4 5 6");
        }
        QCOMPARE(formatTraces(decodeRecording(encodeNpy("<f4", "(6,)", values), {.rate = 5}).traces),
                 "input@5: 1 2 3 4 5 6");
        QCOMPARE(
            formatTraces(decodeRecording(encodeNpy("<f4", "(2, 2, 2)", Values{1, 5, 3, 7, 2, 6, 4, 8}, true)).traces),
            "input:0: 1 2 | input:1: 3 4 | input:2: 5 6 | input:3: 7 8");
        QCOMPARE(formatTraces(
                     decodeRecording(encodeNpy("<f4", "(3, 2)", values), {.layout = formats::Layout::Columns}).traces),
                 "input:0: 1 3 5 | input:1: 2 4 6");
        QCOMPARE(formatTraces(decodeRecording(encodeNpy("<i4", "(1,)", Values{100000001})).traces), "input: 100000001");
        LAGLENS_CONTAINS(captureDecodeError(encodeNpy("<c8", "(6,)", values)), "complex");
        LAGLENS_CONTAINS(captureDecodeError(encodeNpy("<f4", "(0, 3)", {})), "empty");
    }

    void concatenatedNpyIsRefused() {
        const std::string array = encodeNpy("<f4", "(3,)", Values{1, 2, 3});
        LAGLENS_CONTAINS(captureDecodeError(array + array), "several arrays");
    }

    void tallNpyIsNotReadAsManyShortTraces() {
        Values values(120);
        std::ranges::iota(values, 0);
        const std::vector<Trace> stereo = decodeRecording(encodeNpy("<f4", "(60, 2)", values)).traces;
        QCOMPARE(stereo.size(), 2);
        QCOMPARE(getSampleValues(stereo[1]).back(), 119);
        const std::string ambiguous = encodeNpy("<f4", "(20, 6)", values);
        QVERIFY_THROWS_EXCEPTION(formats::AmbiguousLayout, decodeRecording(ambiguous));
        QCOMPARE(decodeRecording(ambiguous, {.layout = formats::Layout::Rows}).traces.size(), 20);
        QCOMPARE(decodeRecording(ambiguous, {.expectsShortTraces = true}).traces.size(), 20);
    }

    void keepsRowsInOneBuffer() {
        for (const std::string& bytes : {encodeNpy("<f8", "(2, 3)", Values(6, 0.1)), std::string("1,2,3\n4,5,6\n")}) {
            const formats::Recording recording = decodeRecording(bytes);
            const std::vector<Samples> rows{loadSamples(recording.traces.at(0).segments[0].samples),
                                            loadSamples(recording.traces.at(1).segments[0].samples)};
            QCOMPARE(Samples::concatenate(rows).data(), rows[0].data());
        }
    }

    void appliesPerTraceSegyDelays() {
        std::string bytes = SegyFile{}.encodeTraces({Values(50, 1), Values(50, 2), Values(50, 3)});
        const std::vector<Trace> undelayed = decodeRecording(bytes).traces;
        constexpr int kTraceSize = 240 + 50 * 4;
        for (int trace = 0; const int delay : {100, 120, 705})
            putNumber<std::int16_t>(bytes, kTraceSize * trace++ + 108, delay);
        putNumber<std::int16_t>(bytes, 2 * kTraceSize + 214, -10);
        const formats::Recording delayed = decodeRecording(bytes);
        for (int trace = 0; const int microseconds : {100'000, 120'000, 70'500}) {
            QVERIFY(*delayed.traces.at(trace).start - *undelayed.at(trace).start ==
                    std::chrono::microseconds(microseconds));
            ++trace;
        }
        QCOMPARE(joinWarnings(delayed.warnings), "");
    }

    void readsSeismicUnixWhoseLengthEqualsItsInterval() {
        QCOMPARE(decodeRecording(SegyFile{}.encodeTraces({makeRandomWalk(2000), makeRandomWalk(2000)})).traces.size(),
                 2);
    }

    void reportsTruncatedFile_data() {
        QTest::addColumn<QByteArray>("bytes");
        const Values values = makeRandomWalk(40'000);
        const auto addRow = [](const char* name, const std::string& bytes) {
            QTest::newRow(name) << QByteArray::fromStdString(bytes);
        };
        addRow("miniSEED 2", SeedFile{}.encode(values));
        addRow("miniSEED 3", SeedFile{.version = 3}.encode(values));
        addRow("SAC", SacFile{}.encode(values));
        addRow("SAC text", SacFile{}.encodeText(values));
        addRow("SEG-Y", SegyFile{}.encode({values, values, values}));
        addRow("Seismic Unix", SegyFile{}.encodeTraces({values, values, values}));
        addRow("NPY", encodeNpy("<f4", "(40000,)", values));
        addRow("SLIST", encodeTimeseries(values, false));
        addRow("WAV", encodeWav(values, 1, 8000));
        addRow("RF64", encodeAudio(SF_FORMAT_RF64 | SF_FORMAT_PCM_16, values));
        addRow("W64", encodeAudio(SF_FORMAT_W64 | SF_FORMAT_PCM_16, values));
        addRow("AIFF", encodeAudio(SF_FORMAT_AIFF | SF_FORMAT_PCM_24, values));
        addRow("AU", encodeAudio(SF_FORMAT_AU | SF_FORMAT_ULAW, values));
        addRow("CAF", encodeAudio(SF_FORMAT_CAF | SF_FORMAT_PCM_16, values));
        addRow("FLAC", encodeAudio(SF_FORMAT_FLAC | SF_FORMAT_PCM_16, values));
        addRow("Vorbis", encodeAudio(SF_FORMAT_OGG | SF_FORMAT_VORBIS, values));
        addRow("Opus", encodeAudio(SF_FORMAT_OGG | SF_FORMAT_OPUS, values));
        addRow("MP3", encodeAudio(SF_FORMAT_MPEG | SF_FORMAT_MPEG_LAYER_III, values));
    }

    void reportsTruncatedFile() {
        QFETCH(QByteArray, bytes);
        const formats::Recording complete = decodeRecording(bytes.toStdString());
        QCOMPARE(complete.traces.at(0).length(), 40'000);
        QCOMPARE(joinWarnings(complete.warnings), "");
        for (const double fraction : {0.41, 0.77, 0.99}) {
            const std::string truncatedBytes = bytes.left(static_cast<int>(fraction * bytes.size()) | 1).toStdString();
            formats::Recording truncated;
            const QString error = captureErrorMessage([&] { truncated = decodeRecording(truncatedBytes); });
            LAGLENS_CONTAINS(truncated.traces.empty() ? error : joinWarnings(truncated.warnings), "input");
            if (truncated.traces.empty()) continue;
            // A text file may be truncated inside its last number.
            const Range intact{0, truncated.traces[0].length() - 1};
            QCOMPARE(truncated.traces[0].samplesIn(intact).toDoubles(),
                     complete.traces[0].samplesIn(intact).toDoubles());
        }
    }

    void validatesDeclaredSizeAgainstFileSize() {
        std::string sac = SacFile{}.encode(Values{1, 2});
        putNumber<std::int32_t>(sac, 316, 2'000'000'000, std::endian::little);
        QCOMPARE(decodeRecording(sac).traces.at(0).length(), 2);
        QCOMPARE(decodeRecording(encodeNpy("<f4", "(900000000000, 1000)", Values{1, 2})).traces.at(0).length(), 2);
        LAGLENS_CONTAINS(captureDecodeError(encodeNpy("<f4", "(900000000000, 900000000000)", Values{1, 2})), "damaged");
    }

    void reportsWhyFileIsUnreadable() {
        const QTemporaryDir directory;
        LAGLENS_CONTAINS(captureErrorMessage([&] { formats::readRecording(directory.filePath("absent")); }),
                         "absent: no such file");
        LAGLENS_CONTAINS(captureErrorMessage([&] { formats::readRecording(directory.path()); }), "is a directory");

        LAGLENS_CONTAINS(captureErrorMessage([] { formats::readRecording("/dev/zero"); }), "is a device");
        LAGLENS_CONTAINS(captureDecodeError(""), "input: the file is empty");
        LAGLENS_CONTAINS(captureDecodeError("PK\x03\x04" + std::string(500, '\0')), "ZIP");
        LAGLENS_CONTAINS(captureDecodeError(std::string(5000, '\0')), "no format");
    }

    void reportsUnreadableDirectoryEntries() {
        const QTemporaryDir directory;
        formats::writeFile(directory.filePath("z"), "1\n2\n");
        const std::filesystem::path path = directory.path().toStdString();
        std::filesystem::copy(path / "z", path / "caf\xe9");
        LAGLENS_CONTAINS(captureErrorMessage(
                             [&] { formats::readRecording(formats::listDirectoryFiles(directory.path()).value(0)); }),
                         "not UTF-8");
        std::filesystem::remove(path / "caf\xe9");
        std::filesystem::create_symlink("absent", path / "b");
        LAGLENS_CONTAINS(captureErrorMessage(
                             [&] { formats::readRecording(formats::listDirectoryFiles(directory.path()).value(0)); }),
                         "b: is a link");
        std::filesystem::remove(path / "b");
        std::filesystem::create_directories(path / "2024/XX");
        std::filesystem::create_symlink("absent", path / "2024/XX/STA");
        LAGLENS_CONTAINS(captureErrorMessage(
                             [&] { formats::readRecording(formats::listDirectoryFiles(directory.path()).value(0)); }),
                         "STA: is a link");
    }

    void listsDirectoryInNaturalOrder() {
        const QTemporaryDir directory;
        for (const char* name : {"k10", "K2", "k1", ".hidden"}) formats::writeFile(directory.filePath(name), "1\n2\n");
        formats::writeFile(directory.filePath("readme"), "Kernels of 2020, by hand.\nThere are 3 of them here.\n");
        QCOMPARE(formats::listDirectoryFiles(directory.path()).replaceInStrings(directory.path(), "").join(""),
                 "/k1/K2/k10/readme");
        QVERIFY_THROWS_EXCEPTION(formats::UnknownFormat, formats::readRecording(directory.filePath("readme")));
    }
};

LAGLENS_TEST(BinaryFormatsTest)

}  // namespace laglens::test

#include "binary_formats_test.moc"
