#include "app/formats/lazy_recording.h"

#include <sys/stat.h>

#include <QFileInfo>

#include <atomic>
#include <cmath>
#include <map>
#include <mutex>

#include "app/formats/common/buffer.h"
#include "app/formats/filled_recordings.h"
#include "app/formats/index_cache.h"
#include "app/formats/readers.h"
#include "compute/core/lru_cache.h"

namespace laglens::formats {
namespace {

/// The number of statistics blocks per file: about one per pixel when the file is plotted alone.
constexpr Index kBlocksPerFile = 2048;

/// The number of statistics blocks over all the files of a signal.
constexpr Index kBlocksPerSignal = 1 << 20;

/// The key is stable if the file grows. The byte offset alone is ambiguous: where a clock drifts, two traces share a
/// record.
std::pair<Index, Index> getExtentKey(const SeedExtent& extent) { return {extent.bytes.begin, extent.samples.begin}; }

/// Changes whenever a file is written or replaced, also if its size and modification time are restored.
struct FileVersion {
    Index inode = 0;
    Index size = 0;
    Index changeSeconds = 0;
    Index changeNanoseconds = 0;

    bool operator==(const FileVersion&) const = default;
};

FileVersion readFileVersion(const QString& path) {
    struct stat status{};
    stat(QFile::encodeName(path).constData(), &status);
    return {static_cast<Index>(status.st_ino), status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
}

/// Whether `samples` have the statistics that `expected` recorded, to within the rounding of sums.
bool matchesStatistics(const Samples& samples, const BlockStatistics& expected) {
    const std::vector<BlockStatistics> runs = computeRunStatistics(samples);
    if (runs.size() != 1 || runs.front().range.size() != expected.range.size()) return false;
    const BlockStatistics& actual = runs.front();
    const double tolerance = 1e-10 * (double{expected.maximum} - expected.minimum) + 1e-13 * std::abs(expected.mean);
    return actual.minimum == expected.minimum && actual.maximum == expected.maximum &&
           std::abs(actual.mean - expected.mean) <= tolerance &&
           std::abs(actual.slope - expected.slope) * samples.size() <= 16 * tolerance;
}

/// Merges blocks up to `length` samples. The first block is not merged: it is trimmed where files overlap, and the mean
/// of the remainder must stay correct. For the same reason no merge crosses a boundary of `linearRuns`.
void coarsenBlocks(std::vector<BlockStatistics>& blocks, std::span<const Range> linearRuns, Index length) {
    const std::vector<Index> breaks = listRunBoundaries(linearRuns);
    const auto isBreak = [&](const BlockStatistics& block) {
        return std::ranges::binary_search(breaks, block.range.begin);
    };
    std::vector<BlockStatistics> coarse;
    for (auto first = blocks.begin(); first != blocks.end();) {
        const auto end = first == blocks.begin() ? first + 1 : std::find_if(first + 1, blocks.end(), isBreak);
        coarse.append_range(mergeAdjacentBlocks({first, end}, length));
        first = end;
    }
    coarse.shrink_to_fit();
    blocks = std::move(coarse);
}

/// What the segments of one file share.
class IndexedFile {
public:
    IndexedFile(QString path, const ReadOptions& options)
        : m_path(std::move(path)), m_options(options), m_version(readFileVersion(m_path)) {}

    const QString& path() const { return m_path; }

    bool isModified() const { return readFileVersion(m_path) != m_version; }

    /// Whether the file is longer than it was, and still has `fingerprint`.
    bool hasOnlyGrown(const FileFingerprint& fingerprint) const {
        bool hasGrown = false;
        runWithPathInErrors(m_path, [&] {
            const ByteSource source(m_path, ByteSource::Head::Unread);
            hasGrown =
                source.size() > m_version.size && computeFingerprint(source, fingerprint.byteCount) == fingerprint;
        });
        return hasGrown;
    }

    FileIndex loadCachedIndex() const {
        return getCachedIndex(m_path, m_options, [&] { return indexFile(m_path, m_options, kBlocksPerFile); });
    }

    /// The location of each miniSEED trace, keyed by getExtentKey of its first extent.
    using SeedLocations = std::map<std::pair<Index, Index>, SampleLocation>;

    std::shared_ptr<const SeedLocations> loadSeedLocations() const {
        return m_cache.get<SeedLocations>(kSeedLocationsKey, [&](Index& bytes) {
            SeedLocations locations;
            for (SegmentIndex& segment : loadCachedIndex().segments) {
                const std::vector<SeedExtent>& extents = segment.location.extents;
                if (extents.empty()) continue;
                bytes += std::ssize(extents) * sizeof(SeedExtent);
                const auto key = getExtentKey(extents.front());
                locations[key] = std::move(segment.location);
            }
            return locations;
        });
    }

    std::shared_ptr<const Recording> loadRecording() const {
        return m_cache.get<Recording>(kRecordingKey, [&](Index& bytes) {
            Recording recording = readRecording(m_path, m_options);
            for (const Trace& trace : recording.traces) {
                for (const Segment& segment : trace.segments)
                    bytes += segment.samples.size() * loadSamples(segment.samples).bytesPerSample();
            }
            return recording;
        });
    }

    /// Reads `range` of the segment at `location`, which has `size` samples. Many interleaved channels are read in
    /// cached tiles, since each channel's read would otherwise pass over the bytes of all the others.
    Samples readChannel(const SampleLocation& location, Index size, Range range) const {
        constexpr Index kMinTiledChannelCount = 8;
        const BlockShape shape = chooseTileShape(location, size);
        if (location.channelCount < kMinTiledChannelCount || shape.channelCount == 1)
            return readRows(location, {location.channel, location.channel + 1}, range).samples;
        const Index tileLength = shape.sampleCount;
        const Index firstChannel = location.channel - location.channel % shape.channelCount;
        const Range channels{firstChannel, std::min(firstChannel + shape.channelCount, location.channelCount)};
        const Index firstTile = range.begin / tileLength;
        const LruCache& cache = location.tiles ? m_arrayTileCache : m_cache;
        std::vector<Samples> parts(divideRoundingUp(range.end, tileLength) - firstTile);
        runInParallel(std::ssize(parts), [&](Index task) {
            // Threads that read other channels of the same range start with other tiles.
            const Index part = (task + location.channel) % std::ssize(parts);
            const Index tile = firstTile + part;
            const Range tileRange{tile * tileLength, std::min((tile + 1) * tileLength, size)};
            const Index key =
                2 * (tile * location.channelCount + firstChannel) + (shape.channelCount > kChannelsPerBlock ? 1 : 0);
            const auto rows = cache.get<Rows>(key, [&](Index& bytes) {
                Rows tileRows = readRows(location, channels, tileRange);
                bytes = tileRows.samples.size() * tileRows.samples.bytesPerSample();
                m_decodedSampleCount += tileRows.samples.size();
                return tileRows;
            });
            parts[part] =
                copySamples(rows->row(location.channel - firstChannel).slice(range.movedBy(-tileRange.begin)));
        });
        return Samples::concatenate(parts);
    }

private:
    /// Tiles have the keys from 0 on. A file has at most one location with several channels.
    static constexpr Index kSeedLocationsKey = -1;
    static constexpr Index kRecordingKey = -2;

    /// Wide tiles suit a caller that takes all channels through the record together. One that takes them in turn evicts
    /// each tile before its next use, which shows as repeated decoding, and then gets narrow tiles.
    BlockShape chooseTileShape(const SampleLocation& location, Index size) const {
        constexpr Index kMaxWidePassCount = 6;
        BlockShape shape = getBlockShape(location);
        if (m_decodedSampleCount > kMaxWidePassCount * size * location.channelCount)
            shape.channelCount = std::min(shape.channelCount, kChannelsPerBlock);
        return shape;
    }

    Rows readRows(const SampleLocation& location, Range channels, Range range) const {
        std::optional<Rows> rows;
        runWithPathInErrors(
            m_path, [&] { rows = readBlock(ByteSource(m_path, ByteSource::Head::Unread), location, channels, range); });
        if (!rows) throwFileChanged(m_path);
        return std::move(*rows);
    }

    QString m_path;
    ReadOptions m_options;
    FileVersion m_version;  ///< From before the file was indexed.
    LruCache m_cache;
    LruCache m_arrayTileCache{LruCache::Pool::ArrayTiles};
    mutable std::atomic<Index> m_decodedSampleCount = 0;  ///< In tiles.
};

/// A segment whose index has statistics. For miniSEED, `index` may have only the first extent; the others are then
/// loaded from the cache.
class FileSegment final : public SampleSource {
public:
    FileSegment(std::shared_ptr<const IndexedFile> file, Index trace, Index segment, SegmentIndex index)
        : m_file(std::move(file)), m_trace(trace), m_segment(segment), m_index(std::move(index)) {}

    /// A modified file may only have grown or been touched, so its samples are compared with the index.
    SampleBlock read(Range range) const override {
        if (!m_file->isModified()) {
            Samples samples = readSamples(range);
            if (!m_file->isModified()) return {std::move(samples)};
        }
        return {readVerifiedSamples(range)};
    }

    std::vector<BlockStatistics> getBlockStatistics() const override { return m_index.blockStatistics; }

private:
    Samples readVerifiedSamples(Range range) const {
        const auto& allBlocks = m_index.blockStatistics;
        const std::span blocks(
            std::ranges::partition_point(allBlocks,
                                         [&](const BlockStatistics& block) { return block.range.end <= range.begin; }),
            std::ranges::partition_point(allBlocks,
                                         [&](const BlockStatistics& block) { return block.range.begin < range.end; }));
        Range covered = range;
        if (!blocks.empty())
            covered = {std::min(range.begin, blocks.front().range.begin), std::max(range.end, blocks.back().range.end)};
        const Samples samples = readSamples(covered);
        Index uncheckedCount = 0;  // Samples outside all blocks were missing, and must still be.
        for (const BlockStatistics& run : computeRunStatistics(samples)) uncheckedCount += run.range.size();
        for (const BlockStatistics& block : blocks) {
            if (!matchesStatistics(samples.slice(block.range.movedBy(-covered.begin)), block))
                throwFileChanged(m_file->path());
            uncheckedCount -= block.range.size();
        }
        if (uncheckedCount != 0) throwFileChanged(m_file->path());
        return samples.slice(range.movedBy(-covered.begin));
    }

    Samples readSamples(Range range) const {
        const SampleLocation& location = m_index.location;
        if (location.kind == SampleLocation::Kind::Unknown) return copyFromFullRecording(range);
        if (location.extents.empty() || location.extents.back().samples.end >= range.end)
            return m_file->readChannel(location, m_index.size, range);
        const auto locations = m_file->loadSeedLocations();
        const auto entry = locations->find(getExtentKey(location.extents.front()));
        if (entry == locations->end() || entry->second.extents.back().samples.end < m_index.size)
            throwFileChanged(m_file->path());
        return m_file->readChannel(entry->second, m_index.size, range);
    }

    Samples copyFromFullRecording(Range range) const {
        const auto recording = m_file->loadRecording();
        const std::vector<Trace>& traces = recording->traces;
        if (m_trace >= std::ssize(traces) || m_segment >= std::ssize(traces[m_trace].segments) ||
            traces[m_trace].segments[m_segment].samples.size() < m_index.size) {
            throwFileChanged(m_file->path());
        }
        return copySamples(loadSamples(traces[m_trace].segments[m_segment].samples.slice(range)));
    }

    std::shared_ptr<const IndexedFile> m_file;
    Index m_trace;
    Index m_segment;
    SegmentIndex m_index;
};

/// A segment that was indexed from the file's header alone. Its statistics are computed when they are first needed.
class HeaderIndexedSegment final : public SampleSource {
public:
    HeaderIndexedSegment(std::shared_ptr<const IndexedFile> file, FileFingerprint fingerprint, SegmentIndex index,
                         Index blockLength)
        : m_file(std::move(file)),
          m_fingerprint(fingerprint),
          m_location(std::move(index.location)),
          m_size(index.size),
          m_blockLength(blockLength) {}

    /// There are no statistics to compare samples with, so any modification other than growth is an error.
    SampleBlock read(Range range) const override {
        Samples samples = m_file->readChannel(m_location, m_size, range);
        if (m_file->isModified() && !m_file->hasOnlyGrown(m_fingerprint)) throwFileChanged(m_file->path());
        return {std::move(samples)};
    }

    std::vector<BlockStatistics> getBlockStatistics() const override {
        std::unique_lock lock(m_mutex);
        if (m_blocks) return *m_blocks;
        // While this thread waits for parallel tasks, it may run one that calls this function.
        lock.unlock();
        std::vector<BlockStatistics> blocks = readBlockStatistics();
        lock.lock();
        m_blocks = blocks;
        return blocks;
    }

private:
    std::vector<BlockStatistics> readBlockStatistics() const {
        std::vector<std::vector<BlockStatistics>> pages(divideRoundingUp(m_size, kSamplesPerBatch));
        runInParallel(std::ssize(pages), [&](Index page) {
            const Index first = page * kSamplesPerBatch;
            pages[page] = computeBlockStatistics(read({first, std::min(first + kSamplesPerBatch, m_size)}).samples,
                                                 std::clamp<Index>(m_blockLength, 16, kMaxStatisticsBlockLength));
            for (BlockStatistics& block : pages[page]) block.range = block.range.movedBy(first);
        });
        std::vector<BlockStatistics> blocks;
        for (const std::vector<BlockStatistics>& page : pages) blocks.append_range(page);
        coarsenBlocks(blocks, {}, m_blockLength);
        return blocks;
    }

    std::shared_ptr<const IndexedFile> m_file;
    FileFingerprint m_fingerprint;
    SampleLocation m_location;
    Index m_size;
    Index m_blockLength;
    mutable std::mutex m_mutex;
    mutable std::optional<std::vector<BlockStatistics>> m_blocks;
};

}  // namespace

LazyRecording openLazyRecording(const QString& path, const ReadOptions& options, Index fileCount) {
    constexpr Index kBytesPerSegment = 1000;
    const QFileInfo info(path);
    if (!info.isFile()) return {readRecording(path, options)};
    const auto file = std::make_shared<const IndexedFile>(path, options);
    const Index blockCount = divideRoundingUp(kBlocksPerSignal, fileCount);
    FileIndex index = info.size() >= kMinLargeFileSize ? file->loadCachedIndex()
                                                       : indexFile(path, options, std::min(blockCount, kBlocksPerFile));
    Index sampleCount = 0;
    for (const SegmentIndex& segment : index.segments) sampleCount += segment.size;

    LazyRecording lazyRecording{std::move(index.recording), kMinBytesPerLazyRecording - kBytesPerSegment};
    auto next = index.segments.begin();
    for (Index trace = 0; trace < std::ssize(lazyRecording.recording.traces); ++trace) {
        for (Index number = 0; Segment& segment : lazyRecording.recording.traces[trace].segments) {
            SegmentIndex& segmentIndex = *next++;
            const Range positions{segment.position, segment.position + segmentIndex.size};
            coarsenBlocks(segmentIndex.blockStatistics,
                          cropRanges(getLinearRuns(lazyRecording.recording, trace), positions, positions.begin),
                          sampleCount / blockCount);
            std::vector<SeedExtent>& extents = segmentIndex.location.extents;
            if (index.isCached && extents.size() > 1) extents = std::vector{extents.front()};
            lazyRecording.memoryBytes += kBytesPerSegment +
                                         segmentIndex.blockStatistics.size() * sizeof(BlockStatistics) +
                                         extents.capacity() * sizeof(SeedExtent);
            const Index size = segmentIndex.size;
            if (index.hasStatistics) {
                segment.samples = {std::make_shared<FileSegment>(file, trace, number++, std::move(segmentIndex)), size};
            } else {
                segment.samples = {
                    std::make_shared<HeaderIndexedSegment>(file, index.fingerprint, std::move(segmentIndex),
                                                           sampleCount / std::min(blockCount, kBlocksPerFile)),
                    size};
            }
        }
    }
    lazyRecording.recording.path = path;
    for (std::string& warning : lazyRecording.recording.warnings) warning.insert(0, path.toStdString());
    return lazyRecording;
}

}  // namespace laglens::formats
