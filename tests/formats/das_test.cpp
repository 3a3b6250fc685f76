// The readers of DAS files: the real files of the manifest, and generated variants of their layouts.
#include <QFile>
#include <QTemporaryDir>

#include <cmath>
#include <numeric>

#include "app/formats/common/output_file.h"
#include "app/formats/lazy_recording.h"
#include "compute/core/utc.h"
#include "tests/formats/encoders/das_files.h"
#include "tests/formats/reading.h"

namespace laglens::test {
namespace {

Values makeRamp(Index count) {
    Values values(count);
    std::iota(values.begin(), values.end(), 1);
    return values;
}

/// Returns a string like `2020-09-13T12:26:40.000000Z 10 12 | input:0@100: 1 3 | input:1@100: 2 4`.
QString formatDasFile(const std::string& bytes, const formats::ReadOptions& options = {}) {
    const std::vector<Trace> traces = decodeRecording(bytes, options).traces;
    QString text = traces.front().start ? QString::fromStdString(formatUtc(*traces.front().start)) : "undated";
    for (const Trace& trace : traces) text += ' ' + QString::number(trace.distance.value_or(NAN));
    return text + " | " + formatTraces(traces);
}

/// Adds blocks of four rows and one channel, at 4 Hz.
void addFebusZone(const Hdf5Builder& file, const std::string& zone, const Values& times) {
    file.addArray(zone + "/StrainRate", {times.size(), 4, 1}, makeRamp(4 * std::ssize(times)),
                  {.chunkShape = {2, 3, 1}});
    file.addNumbers("fa1/Source1/time", times);
    file.setNumbers(zone, "Spacing", {5, 250, 1});
}

}  // namespace

class DasTest : public QObject {
    Q_OBJECT

private slots:
    void realFilesMatchManifest() {
        LAGLENS_SHARED_DATA(directory, "formats/das");
        QFile manifest(directory + "/manifest.csv");
        QVERIFY(manifest.open(QIODevice::ReadOnly));
        const QStringList lines = QString(manifest.readAll()).trimmed().split('\n').mid(1);
        QCOMPARE(lines.size(), 6);
        for (const QString& line : lines) {
            const QStringList cells = line.trimmed().split(',');
            const QString path = directory + '/' + cells[0];
            const auto isNear = [&](double actual, int column) {
                return std::abs(actual - cells[column].toDouble()) <= 1e-6 * std::abs(cells[column].toDouble());
            };
            for (const auto& recording :
                 {formats::readRecording(path), formats::openLazyRecording(path, {}, 1).recording}) {
                const std::vector<Trace>& traces = recording.traces;
                QCOMPARE(std::ssize(traces), cells[2].toLongLong());
                QCOMPARE(traces.front().length(), cells[3].toLongLong());
                QVERIFY2(isNear(traces.front().rate.value(), 4), qPrintable(line));
                const UtcTime start = parseUtc(cells[5].toStdString()).value();
                QVERIFY2(std::abs(secondsBetween(start, traces.back().start.value())) <= 1e-6, qPrintable(line));
                QVERIFY2(isNear(traces[1].distance.value() - traces[0].distance.value(), 6), qPrintable(line));
                for (const auto& [trace, column] : {std::pair(traces.front(), 7), std::pair(traces.back(), 8)}) {
                    const Values values = getSampleValues(trace);
                    QVERIFY2(isNear(std::accumulate(values.begin(), values.end(), 0.0), column), qPrintable(line));
                }
            }
        }
    }

    void everyStorageGivesSameSamplesInBlocks() {
        constexpr Index kChannelCount = 1030;
        constexpr Index kLength = 530;
        const QTemporaryDir directory;
        qputenv("XDG_CACHE_HOME", directory.path().toUtf8());
        const Values values = makeRandomWalk(kChannelCount * kLength);
        const std::vector<Hdf5Storage> storages{{H5T_STD_I32BE},
                                                {H5T_IEEE_F32LE, {100, 70}},
                                                {H5T_IEEE_F64LE, {kLength, 1}},
                                                {H5T_IEEE_F64BE, {100, 70}, true}};
        for (int index = 0; const Hdf5Storage& storage : storages) {
            const QString path = directory.filePath(QString::number(index++));
            formats::writeFile(path, encodeProdml(values, kChannelCount, storage));
            // The second lazy recording comes from the index cache.
            for (const auto& recording :
                 {formats::readRecording(path), formats::openLazyRecording(path, {}, 1).recording,
                  formats::openLazyRecording(path, {}, 1).recording}) {
                QCOMPARE(std::ssize(recording.traces), kChannelCount);
                for (const Index channel : {0, 69, 70, 514, 515, 1029}) {
                    QCOMPARE(recording.traces[channel].distance, 10.0 + 2 * channel);
                    const Samples block = recording.traces[channel].samplesIn({97, kLength});
                    for (Index row = 97; row < kLength; ++row)
                        QCOMPARE(block[row - 97], values[row * kChannelCount + channel]);
                }
            }
        }
    }

    void readsProdmlVariants() {
        const Hdf5Builder file;
        const std::string node = "Acquisition/Raw[0]";
        file.addArray(node + "/RawData", {2, 5}, makeRamp(10), {.chunkShape = {1, 2}});
        file.addNumbers(node + "/RawDataTime", {1.6e18, 1.6e18 + 5e8, 1.6e18 + 1e9, 1.6e18 + 2.5e9, 1.6e18 + 3e9});
        file.setNumbers("Acquisition", "SpatialSamplingInterval", {10});
        file.setText("Acquisition", "SpatialSamplingIntervalUnit", "ft");
        file.addArray("Acquisition/Raw[1]/RawData", {2, 2}, makeRamp(4), {.chunkShape = {1, 2}, .isCompressed = true});
        file.setText("Acquisition/Raw[1]/RawData", "Dimensions", "locus, time");
        file.setText("Acquisition/Raw[1]/RawData", "PartStartTime", "2021-01-01T02:00:00.5+02:00");
        file.setText("Acquisition/Raw[1]", "OutputDataRate", "250");
        QCOMPARE(formatDasFile(file.encode()),
                 "2020-09-13T12:26:40.000000Z 0 3.048 | input:0@2: 1 2 3 nan nan 4 5 | "
                 "input:1@2: 6 7 8 nan nan 9 10");
        LAGLENS_CONTAINS(joinWarnings(decodeRecording(file.encode()).warnings), "Raw[1]");
        QCOMPARE(formatDasFile(file.encode(), {.dataset = "/Acquisition/Raw[1]/RawData"}),
                 "2021-01-01T00:00:00.500000Z 0 3.048 | input:0@250: 1 2 | input:1@250: 3 4");
    }

    void readsSilixaAcousticWithoutGpsTime() {
        const Hdf5Builder file;
        file.addArray("Acoustic", {2, 2}, makeRamp(4));
        file.setNumbers("Acoustic", "SamplingFrequency[Hz]", {1000});
        file.setText("Acoustic", "SpatialResolution[m]", "2");
        file.setText("Acoustic", "Fibre Length Multiplier", "1.5");
        file.setText("Acoustic", "Start Distance (m)", "-10");
        file.setText("Acoustic", "GPSTimeStamp", "");
        file.setText("Acoustic", "CPUTimeStamp", "03/02/2021 04:05:06.789 (UTC)");
        QCOMPARE(formatDasFile(file.encode()),
                 "2021-02-03T04:05:06.789000Z -10 -7 | input:0@1000: 1 3 | input:1@1000: 2 4");
    }

    void readsSilixaFiberWithChannelMap() {
        const Hdf5Builder file;
        file.addArray("Fiber", {2, 2}, makeRamp(4));
        file.addNumbers("ChannelMap", {-1, 0, -1, -1, 1});
        file.setNumbers("/", "SamplingFrequency[Hz]", {1000});
        file.setNumbers("/", "Samplerate", {100});
        file.setNumbers("/", "SpatialResolution[m]", {2});
        file.setNumbers("/", "StartTime", {1.6e15 + 7});
        file.setText("/", "GPSTimeStamp", "01/01/2020 00:00:00.000 (UTC)");
        QCOMPARE(formatDasFile(file.encode()), "2020-09-13T12:26:40.000007Z 2 8 | input:0@100: 1 3 | input:1@100: 2 4");
    }

    void readsOptoDasWithScaleAndDimensions() {
        const Hdf5Builder file;
        file.addArray("data", {2, 3}, makeRamp(6));
        file.addTexts("header/dimensionNames", {"distance", "time"});
        file.addNumbers("header/time", {1.6e9});
        file.addNumbers("header/dataScale", {0.5});
        file.addNumbers("header/channels", {10, 14});
        file.addNumbers("header/dimensionRanges/dimension0/unitScale", {1.5});
        file.addNumbers("header/dimensionRanges/dimension1/unitScale", {0.002});
        file.addNumbers("header/dimensionRanges/dimension1/min", {5});
        QCOMPARE(formatDasFile(file.encode()),
                 "2020-09-13T12:26:40.010000Z 15 21 | input:0@500: 0.5 1 1.5 | input:1@500: 2 2.5 3");
    }

    void removesFebusBlockOverlap() {
        for (const bool statesOverlap : {true, false}) {
            const Hdf5Builder file;
            const std::string zone = "fa1/Source1/Zone1";
            addFebusZone(file, zone, {1.6e9, 1.6e9 + 0.51, 1.6e9 + 0.99});
            file.setText(zone, "Version", "2.3.13");
            file.setNumbers(zone, "SamplingRate", {2.5e8});
            file.setNumbers(zone, "Origin", {100, -500, 0});
            file.setNumbers(zone, "Extent", {2, 2, 0, 3, 0, 0});
            if (statesOverlap) file.setNumbers(zone, "BlockOverlap", {100});
            QCOMPARE(formatDasFile(file.encode()), "2020-09-13T12:26:39.750000Z 110 | input@4: 2 3 6 7 10 11");
        }
    }

    void droppedFebusBlockIsGap() {
        const Hdf5Builder file;
        file.addArray("fa1/Source1/Zone0/PSD [dB]", {1, 2, 2}, makeRamp(4));
        addFebusZone(file, "fa1/Source1/Zone1", {1.6e9, 1.6e9 + 1.01, 1.6e9 + 3});
        QCOMPARE(formatDasFile(file.encode()),
                 "2020-09-13T12:26:40.000000Z 0 | input@4: 1 2 3 4 5 6 7 8 nan nan nan nan 9 10 11 12");
    }

    void readsTdmsInEveryArrangement() {
        for (const TdmsFile& file :
             {TdmsFile{2}, TdmsFile{2, 0, 3, true}, TdmsFile{2, 2, 2}, TdmsFile{2, 4, 1, true}}) {
            QCOMPARE(formatDasFile(file.encode(makeRamp(12))),
                     "2020-09-13T12:26:40.250000Z -5 -2.5 | input:0@500: 1 3 5 7 9 11 | input:1@500: 2 4 6 8 10 12");
        }
    }

    void cutTdmsKeepsCompleteFrames() {
        for (const auto& [chunkLength, expectedLength] : {std::pair{0, 5}, {2, 4}}) {
            const std::string bytes = TdmsFile{2, chunkLength}.encode(makeRamp(12));
            const formats::Recording recording = decodeRecording(bytes.substr(0, bytes.size() - 1));
            QCOMPARE(recording.traces.back().length(), expectedLength);
            LAGLENS_CONTAINS(joinWarnings(recording.warnings), "is cut");
            LAGLENS_CONTAINS(captureDecodeError(bytes.substr(0, 60)), "cut or damaged");
        }
    }

    void unknownLayoutListsDatasets() {
        const Hdf5Builder file;
        file.addArray("run/strain", {3, 2}, makeRamp(6));
        file.addNumbers("depth", {1, 2});
        const std::string bytes = file.encode();
        LAGLENS_CONTAINS(captureDecodeError(bytes), "--dataset: run/strain (3 x 2), depth (2)");
        LAGLENS_CONTAINS(captureDecodeError(bytes, {.dataset = "strain"}), "has no dataset strain");
        LAGLENS_CONTAINS(captureDecodeError(bytes, {.dataset = "run/strain"}), "--layout");
        QCOMPARE(formatDasFile(bytes, {.rate = 5, .layout = formats::Layout::Columns, .dataset = "run/strain"}),
                 "undated nan nan | input:0@5: 1 3 5 | input:1@5: 2 4 6");
        QCOMPARE(formatDasFile(bytes, {.dataset = "depth"}), "undated nan | input: 1 2");
        LAGLENS_CONTAINS(captureDecodeError(bytes.substr(0, bytes.size() / 2)), "cut or damaged");
    }

    void corruptTextHeapIsAnError() {
        const Hdf5Builder file;
        file.addArray("data", {2, 3}, makeRamp(6));
        file.addNumbers("header/time", {1.6e9});
        file.addTexts("header/dimensionNames", {"distance", "time"});
        std::string bytes = file.encode();
        // The size of the heap's first object, with which HDF5 1.10 overruns its buffer. Later versions reject the
        // text.
        bytes[bytes.find("GCOL") + 27] = 0x7f;
        const QString message = captureDecodeError(bytes);
        QVERIFY2(message.contains("damaged") || message == "no error", qPrintable(message));
    }

    void otherFilesAreNeverFollowed() {
        const QTemporaryDir directory;
        const std::string target = directory.filePath("target.h5").toStdString();
        formats::writeFile(directory.filePath("target.h5"), encodeProdml(makeRamp(6), 2));
        const Hdf5Builder file;
        H5Lcreate_external(target.c_str(), "Acquisition", file.getFile(), "Acquisition", H5P_DEFAULT, H5P_DEFAULT);
        const std::array<hsize_t, 2> shape{3, 2};
        const hid_t space = H5Screate_simple(2, shape.data(), nullptr);
        for (const std::string name : {"virtual", "external"}) {
            const hid_t properties = H5Pcreate(H5P_DATASET_CREATE);
            if (name == "virtual")
                H5Pset_virtual(properties, space, target.c_str(), "Acquisition/Raw[0]/RawData", space);
            if (name == "external") H5Pset_external(properties, target.c_str(), 0, 12);
            H5Dclose(
                H5Dcreate2(file.getFile(), name.c_str(), H5T_STD_I16LE, space, H5P_DEFAULT, properties, H5P_DEFAULT));
            H5Pclose(properties);
            LAGLENS_CONTAINS(captureDecodeError(file.encode(), {.dataset = name}), "stored in other files");
        }
        H5Sclose(space);
        LAGLENS_CONTAINS(captureDecodeError(file.encode()), "holds no numeric array");
        LAGLENS_CONTAINS(captureDecodeError(file.encode(), {.dataset = "Acquisition/Raw[0]/RawData"}),
                         "has no dataset");
    }

    void wideNpyHasColumnsAsTraces() {
        for (const Index columnCount : {20, 70}) {
            const std::string bytes =
                encodeNpy("<f4", "(64, " + std::to_string(columnCount) + ')', makeRamp(64 * columnCount));
            const std::vector<Trace> traces = decodeRecording(bytes, {.layout = formats::Layout::Columns}).traces;
            QCOMPARE(std::ssize(traces), columnCount);
            QCOMPARE(getSampleValues(traces[3]).at(63), 63.0 * columnCount + 4);
        }
    }
};

LAGLENS_TEST(DasTest)

}  // namespace laglens::test

#include "das_test.moc"
