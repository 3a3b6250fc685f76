#include "app/formats/file_index.h"

#include <bit>
#include <utility>

#include "app/formats/common/buffer.h"
#include "app/formats/filled_recordings.h"
#include "app/formats/readers.h"
#include "compute/data/filled_gaps.h"

namespace laglens::formats {
namespace {

/// Thrown if samples that the headers declare cannot be decoded.
struct UndecodableBlock : std::exception {};

/// Returns the statistics of `samples`, which start at position `origin`. No block spans one of the sorted
/// `boundaries`, so the mean of the rest stays exact when a filled gap is removed.
std::vector<BlockStatistics> computeSplitStatistics(const Samples& samples, Index origin,
                                                    std::span<const Index> boundaries, Index blockLength) {
    std::vector<BlockStatistics> blocks;
    auto boundary = boundaries.begin();
    for (Index begin = 0, end = 0; begin < samples.size(); begin = end) {
        boundary = std::upper_bound(boundary, boundaries.end(), origin + begin);
        end = boundary == boundaries.end() ? samples.size() : *boundary - origin;
        for (const BlockStatistics& block : computeBlockStatistics(samples.slice({begin, end}), blockLength))
            blocks.emplace_back(block).range = block.range.movedBy(origin + begin);
    }
    return blocks;
}

/// Computes the statistics of the segments that are interleaved at one location, a page at a time. It is also the
/// SampleSource of the first channel, so that the pages which findLinearRuns reads need no second decoding.
class StatisticsPass final : public SampleSource {
public:
    StatisticsPass(const ByteSource& source, std::span<SegmentIndex> channels, Index blockLength)
        : m_source(source),
          m_channels(channels),
          m_blockLength(blockLength),
          m_pageLength(selectPageLength(channels.front().location)),
          m_pageCount(divideRoundingUp(channels.front().size, m_pageLength)),
          m_pages(m_pageCount * channels.size()) {}

    /// Not thread-safe.
    SampleBlock read(Range range) const override {
        const Samples samples = readRows({0, 1}, range).samples;
        const Index page = range.begin / m_pageLength;
        if (range == getPageRange(page) && !m_pages[page])
            m_pages[page] = computeSplitStatistics(samples, range.begin, {}, m_blockLength);
        return {samples};
    }

    std::vector<BlockStatistics> getBlockStatistics() const override { return m_channels.front().blockStatistics; }

    /// Sets the statistics of each segment, after decoding the pages that were not read or contain one of `boundaries`.
    void finish(std::span<const Index> boundaries) {
        const Index channelCount = std::ssize(m_channels);
        const SampleLocation& location = m_channels.front().location;
        const Index groupWidth = getBlockShape(location).channelCount;
        const Index groupCount = divideRoundingUp(channelCount, groupWidth);
        runInParallel(m_pageCount * groupCount, [&](Index task) {
            const Index page = task / groupCount;
            const Index firstChannel = task % groupCount * groupWidth;
            const Range range = getPageRange(page);
            const auto boundary = std::ranges::upper_bound(boundaries, range.begin);
            const bool hasBoundary = boundary != boundaries.end() && *boundary < range.end;
            if (channelCount == 1 && m_pages[page] && !hasBoundary) return;
            const Rows rows = readRows({firstChannel, std::min(firstChannel + groupWidth, channelCount)}, range);
            for (Index row = 0; row < rows.count(); ++row) {
                m_pages[(firstChannel + row) * m_pageCount + page] =
                    computeSplitStatistics(rows.row(row), range.begin, boundaries, m_blockLength);
            }
        });
        for (Index index = 0; index < std::ssize(m_pages); ++index)
            m_channels[index / m_pageCount].blockStatistics.append_range(*std::exchange(m_pages[index], {}));
        // The pages of a wide array are shorter than a block.
        for (SegmentIndex& channel : location.tiles ? m_channels : std::span<SegmentIndex>())
            channel.blockStatistics = mergeAdjacentBlocks(channel.blockStatistics, m_blockLength);
    }

private:
    static Index selectPageLength(const SampleLocation& location) {
        if (location.tiles) return getBlockShape(location).sampleCount;
        // Each read of audio frames opens a decoder and seeks.
        const Index sampleCount = kLinearRunPageLength * (location.kind == SampleLocation::Kind::AudioFrames ? 8 : 1);
        const auto width = std::bit_ceil<std::size_t>(std::min(location.channelCount, kChannelsPerBlock));
        return std::max<Index>(sampleCount / width, kMaxStatisticsBlockLength);
    }

    Range getPageRange(Index page) const {
        return {page * m_pageLength, std::min((page + 1) * m_pageLength, m_channels.front().size)};
    }

    Rows readRows(Range channels, Range range) const {
        std::optional<Rows> rows = readBlock(m_source, m_channels.front().location, channels, range);
        if (!rows) throw UndecodableBlock();
        return std::move(*rows);
    }

    const ByteSource& m_source;
    std::span<SegmentIndex> m_channels;
    Index m_blockLength;
    Index m_pageLength;
    Index m_pageCount;
    mutable std::vector<std::optional<std::vector<BlockStatistics>>> m_pages;  ///< By channel, then by page.
};

/// Sets the statistics and the linear runs of a file whose segments all have a location. Throws UndecodableBlock.
void summarizeStoredSamples(const ByteSource& source, FileIndex& index, Index blockLength) {
    Recording& recording = index.recording;
    // A file that may have filled gaps has one segment for each trace, and interleaves none.
    if (recording.mayHaveFilledGaps) recording.linearRuns.resize(recording.traces.size());
    runInParallel(std::ssize(index.segments), [&](Index number) {
        const SegmentIndex& segment = index.segments[number];
        if (segment.location.channel != 0) return;
        const auto pass = std::make_shared<StatisticsPass>(
            source, std::span(index.segments).subspan(number, segment.location.channelCount), blockLength);
        if (recording.mayHaveFilledGaps) {
            Trace trace = recording.traces[number];
            trace.segments.front().samples = {pass, segment.size};
            recording.linearRuns[number] = findLinearRuns(trace);
        }
        pass->finish(listRunBoundaries(getLinearRuns(recording, number)));
    });
    if (std::ranges::all_of(recording.linearRuns, &std::vector<Range>::empty)) recording.linearRuns.clear();
}

/// Sets the statistics of a file whose reader has decoded it.
void summarizeLoadedSamples(FileIndex& index, Index blockLength) {
    auto segmentIndex = index.segments.begin();
    for (std::size_t trace = 0; trace < index.recording.traces.size(); ++trace) {
        for (const Segment& segment : index.recording.traces[trace].segments) {
            const auto runs = cropRanges(getLinearRuns(index.recording, trace), segment.range(), segment.position);
            (segmentIndex++)->blockStatistics =
                computeSplitStatistics(loadSamples(segment.samples), 0, listRunBoundaries(runs), blockLength);
        }
    }
}

/// Returns nullopt if the samples do not match the headers.
std::optional<FileIndex> tryIndexFile(ByteSource& source, const ReadOptions& options, Index blockCount) {
    FileIndex index{readRecording(source, options)};
    Recording& recording = index.recording;
    std::vector<SampleLocation> locations = std::exchange(recording.locations, {});
    const auto isPacked = [](const SampleLocation& location) {
        return location.kind == SampleLocation::Kind::Packed || location.kind == SampleLocation::Kind::Tiles;
    };
    index.hasStatistics = !options.defersStatistics || source.size() < kMinLargeFileSize ||
                          recording.mayHaveFilledGaps || locations.empty() || !std::ranges::all_of(locations, isPacked);
    Index sampleCount = 0;
    for (const Trace& trace : recording.traces) {
        for (const Segment& segment : trace.segments) {
            sampleCount += segment.samples.size();
            index.segments.push_back({segment.samples.size(), locations.empty()
                                                                  ? SampleLocation()
                                                                  : std::move(locations[index.segments.size()])});
        }
    }

    const Index blockLength = std::clamp<Index>(sampleCount / blockCount, 16, kMaxStatisticsBlockLength);
    try {
        if (!index.hasStatistics) {
            index.fingerprint = computeFingerprint(source, source.size());
        } else if (locations.empty()) {
            summarizeLoadedSamples(index, blockLength);
        } else {
            summarizeStoredSamples(source, index, blockLength);
        }
    } catch (const UndecodableBlock&) {
        return {};
    }

    for (Trace& trace : recording.traces) {
        for (Segment& segment : trace.segments) segment.samples = {};
    }
    recording.logs.clear();
    for (std::string& warning : recording.warnings) warning.erase(0, source.path().toStdString().size());
    return index;
}

}  // namespace

FileFingerprint computeFingerprint(const ByteSource& source, Index byteCount) {
    constexpr Index kRangeSize = 4096;
    std::string bytes(2 * kRangeSize, '\0');
    source.readAt(byteCount / 2, bytes.data(), kRangeSize);
    source.readAt(byteCount - kRangeSize, bytes.data() + kRangeSize, kRangeSize);
    return {byteCount, std::hash<std::string>()(bytes)};
}

FileIndex indexFile(const QString& path, ReadOptions options, Index blockCount) {
    options.forIndex = true;
    for (const bool checksPayloads : {false, true}) {
        options.checksPayloads = checksPayloads;
        std::optional<ByteSource> source;
        runWithPathInErrors(path, [&] { source.emplace(path); });
        if (std::optional<FileIndex> index = tryIndexFile(*source, options, blockCount)) return std::move(*index);
    }
    throwFileChanged(path);
}

}  // namespace laglens::formats
