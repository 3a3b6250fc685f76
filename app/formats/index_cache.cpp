#include "app/formats/index_cache.h"

#include <QCryptographicHash>
#include <QDateTime>
#include <QDir>
#include <QStandardPaths>
#include <QTemporaryFile>

#include <cstdio>

#include "app/formats/tiled_array.h"
#include "compute/core/binary_archive.h"
#include "compute/core/text_format.h"
#include "compute/data/recorder_metadata.h"

namespace laglens::formats {
namespace {

/// Increment on any change to FileIndex or to a reader's output.
constexpr const char* kIndexVersion = LAGLENS_VERSION " 12";

QDir getCacheDirectory() {
    return {QStandardPaths::writableLocation(QStandardPaths::GenericCacheLocation) + "/laglens/index"};
}

QByteArray computeDigest(const QByteArray& bytes) { return QCryptographicHash::hash(bytes, QCryptographicHash::Md5); }

void serializeRecorderMetadata(BinaryArchive& archive, Trace& trace) {
    bool hasMetadata = trace.recorder != nullptr;
    archive(hasMetadata);
    if (!hasMetadata) return;
    RecorderMetadata metadata = trace.recorder ? *trace.recorder : RecorderMetadata();
    archive(metadata.start, metadata.isLocalTime, metadata.sampleFormat);
    trace.recorder = std::make_shared<const RecorderMetadata>(std::move(metadata));
}

std::shared_ptr<const TiledArray> transferTiledArray(BinaryArchive& archive, TiledArray array) {
    archive(array.isTimeMajor, array.tiles, array.dataset, array.runs, array.chunkShape);
    return std::make_shared<const TiledArray>(std::move(array));
}

void serializeIndex(BinaryArchive& archive, FileIndex& index) {
    Recording& recording = index.recording;
    archive.transferEach(recording.traces, [&](Trace& trace) {
        archive(trace.name, trace.rate, trace.start, trace.skews, trace.distance);
        serializeRecorderMetadata(archive, trace);
        archive.transferEach(trace.segments, [&](Segment& segment) { archive(segment.position); });
    });
    archive.transferEach(recording.markers,
                         [&](Marker& marker) { archive(marker.name, marker.seconds, marker.label); });
    archive.transferEach(recording.stations, [&](Station& station) {
        auto& [latitude, longitude, depthKm] = station.position;
        archive(station.network, station.code, latitude, longitude, depthKm);
    });
    archive(recording.channelIds, recording.isAudio, recording.areNumbered, recording.warnings);
    archive.transferEach(recording.linearRuns, [&](std::vector<Range>& runs) { archive(runs); });
    archive(recording.acquisition, recording.rowsPerMatrix);
    std::shared_ptr<const TiledArray> sharedTiles;
    archive.transferEach(index.segments, [&](SegmentIndex& segment) {
        auto& [kind, offset, type, scale, channelCount, channel, extents, tiles] = segment.location;
        archive(segment.size, kind, offset, type, scale, channelCount, channel, extents, segment.blockStatistics);
        if (kind != SampleLocation::Kind::Tiles) return;
        if (channel == 0) sharedTiles = transferTiledArray(archive, tiles ? *tiles : TiledArray());
        tiles = sharedTiles;
    });
    archive(index.hasStatistics, index.fingerprint);
}

QByteArray makeValidationKey(const QFileInfo& file, const ReadOptions& options) {
    return QByteArray::fromStdString(
        concatText(kIndexVersion, ' ', file.size(), ' ', file.lastModified().toMSecsSinceEpoch(), ' ',
                   file.metadataChangeTime().toMSecsSinceEpoch(), ' ', formatRounded(options.rate.value_or(0), 17), ' ',
                   static_cast<int>(options.layout), ' ', options.dataset));
}

// An entry is the digest of `validationKey` plus the contents, followed by the contents.
std::optional<FileIndex> readEntry(const QString& entryPath, const QByteArray& validationKey) {
    QFile file(entryPath);
    if (!file.open(QIODevice::ReadOnly)) return {};
    const QByteArray digest = file.read(computeDigest({}).size());
    const QByteArray contents = file.readAll();
    if (digest != computeDigest(validationKey + contents)) return {};
    FileIndex index{.isCached = true};
    BinaryArchive archive(std::string_view(contents.data(), contents.size()));
    serializeIndex(archive, index);
    return index;
}

bool writeEntry(const QString& entryPath, const QByteArray& validationKey, FileIndex& index) {
    BinaryArchive archive;
    serializeIndex(archive, index);
    const QByteArray contents = QByteArray::fromStdString(archive.bytes());
    const QByteArray bytes = computeDigest(validationKey + contents) + contents;
    QTemporaryFile file(entryPath);
    return getCacheDirectory().mkpath(".") && file.open() && file.write(bytes) == bytes.size() && file.flush() &&
           std::rename(QFile::encodeName(file.fileName()), QFile::encodeName(entryPath)) == 0;
}

}  // namespace

FileIndex getCachedIndex(const QString& path, const ReadOptions& options,
                         const std::function<FileIndex()>& buildIndex) {
    const QFileInfo file(path);
    const QString entryPath = getCacheDirectory().filePath(computeDigest(file.absoluteFilePath().toUtf8()).toHex());
    const QByteArray validationKey = makeValidationKey(file, options);
    if (auto index = readEntry(entryPath, validationKey); index && (index->hasStatistics || options.defersStatistics))
        return std::move(*index);
    FileIndex index = buildIndex();
    index.isCached = writeEntry(entryPath, validationKey, index);
    return index;
}

}  // namespace laglens::formats
