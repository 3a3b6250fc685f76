#include "app/formats/tiled_array.h"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "app/formats/common/buffer.h"
#include "app/formats/das/hdf5_file.h"
#include "app/formats/packed_block_reader.h"
#include "app/formats/readers.h"

namespace laglens::formats {
namespace {

constexpr Index kMaxBlockWidth = 1024;

/// Returns part `index` of `range`, in parts of `length` that are aligned to multiples of it.
Range getAlignedPart(Range range, Index length, Index index) {
    const Index first = (range.begin / length + index) * length;
    return range.intersection({first, first + length});
}

Index countAlignedParts(Range range, Index length) {
    return divideRoundingUp(range.end, length) - range.begin / length;
}

/// Decodes a block in parallel, in parts that each cover a rectangle of it.
class TiledBlockReader {
public:
    TiledBlockReader(const ByteSource& source, const SampleLocation& location, Range channels, Range samples)
        : m_source(source),
          m_location(location),
          m_array(*location.tiles),
          m_channels(channels),
          m_samples(samples),
          m_partShape(choosePartShape()) {
        if (!m_array.dataset.empty()) m_file = openHdf5File(source);
    }

    std::optional<Rows> read() {
        const Index groupCount = countAlignedParts(m_channels, m_partShape.channelCount);
        const auto decodePart = [&](Index part, auto* rows) {
            const Range channels = getAlignedPart(m_channels, m_partShape.channelCount, part % groupCount);
            const Range samples = getAlignedPart(m_samples, m_partShape.sampleCount, part / groupCount);
            return m_file ? decodeRuns(channels, samples, rows) : decodeTiles(channels, samples, rows);
        };
        const Samples values =
            fillSamplesLosslessly(m_channels.size() * m_samples.size(),
                                  groupCount * countAlignedParts(m_samples, m_partShape.sampleCount), decodePart);
        if (m_isTruncated) return {};
        return Rows{values, m_samples.size()};
    }

private:
    BlockShape choosePartShape() const {
        const BlockShape block = chooseBlockShape(m_array, m_location.channelCount);
        if (!m_array.dataset.empty()) return block;
        if (m_array.isTimeMajor) return {block.channelCount, divideRoundingUp(kSamplesPerBatch, block.channelCount)};
        return {divideRoundingUp(kSamplesPerBatch, m_samples.size()), kSamplesPerBatch};
    }

    template <class Value>
    Value* getOutput(Value* rows, Index channel, Index position) const {
        return rows + (channel - m_channels.begin) * m_samples.size() + (position - m_samples.begin);
    }

    template <class Value>
    void fillWithMissing(Range channels, Range samples, Value* rows) const {
        for (Index channel = channels.begin; channel < channels.end; ++channel)
            std::fill_n(getOutput(rows, channel, samples.begin), samples.size(), NAN);
    }

    /// Decodes the intersection of `tile` with `channels` and `samples`. Returns false if a conversion was inexact.
    template <class Value>
    bool decodeTile(const ByteSource& source, const ArrayTile& tile, Range channels, Range samples, Value* rows) {
        channels = channels.intersection(tile.channels);
        samples = samples.intersection(tile.samples);
        const auto decodePacked = [&](Index offset, Index frameWidth, Range frameChannels, Index firstChannel) {
            const SampleLocation packed{SampleLocation::Kind::Packed, offset, m_location.type, m_location.scale,
                                        frameWidth};
            PackedBlockReader reader(source, packed, frameChannels, samples.movedBy(-tile.samples.begin));
            const bool isExact = reader.decodeRows(getOutput(rows, firstChannel, samples.begin), m_samples.size());
            if (reader.isTruncated()) m_isTruncated = true;
            return isExact;
        };
        if (tile.isTimeMajor)
            return decodePacked(tile.offset, tile.stride, channels.movedBy(-tile.channels.begin), channels.begin);
        for (Index channel = channels.begin; channel < channels.end; ++channel) {
            const Index offset = tile.offset + (channel - tile.channels.begin) * tile.stride * m_location.type.size;
            if (!decodePacked(offset, 1, {0, 1}, channel)) return false;
        }
        return true;
    }

    template <class Value>
    bool decodeTiles(Range channels, Range samples, Value* rows) {
        const auto getEnd = [](const ArrayTile& tile) { return tile.samples.end; };
        std::vector<const ArrayTile*> tiles;
        Index coveredCount = 0;
        for (auto tile = std::ranges::upper_bound(m_array.tiles, samples.begin, {}, getEnd);
             tile != m_array.tiles.end() && tile->samples.begin < samples.end; ++tile) {
            const Index count =
                tile->channels.intersection(channels).size() * tile->samples.intersection(samples).size();
            if (count > 0) tiles.push_back(&*tile);
            coveredCount += count;
        }
        if (coveredCount < channels.size() * samples.size()) fillWithMissing(channels, samples, rows);
        return std::ranges::all_of(
            tiles, [&](const ArrayTile* tile) { return decodeTile(m_source, *tile, channels, samples, rows); });
    }

    template <class Value>
    bool decodeRuns(Range channels, Range samples, Value* rows) {
        fillWithMissing(channels, samples, rows);
        const auto getEnd = [](const SampleRun& run) { return run.getPositions().end; };
        for (auto run = std::ranges::upper_bound(m_array.runs, samples.begin, {}, getEnd);
             run != m_array.runs.end() && run->position < samples.end; ++run) {
            const Range positions = run->getPositions().intersection(samples);
            const Range runRows = positions.movedBy(run->rows.begin - run->position);
            const bool isTimeMajor = m_array.isTimeMajor;
            const Range block{run->block, run->block + 1};
            const Hdf5Box box = isTimeMajor ? Hdf5Box{block, runRows, channels} : Hdf5Box{block, channels, runRows};
            const ByteSource bytes({}, m_file->readBox(m_array.dataset, box));
            const ArrayTile tile{channels, positions, 0, box.back().size(), isTimeMajor};
            if (!decodeTile(bytes, tile, channels, positions, rows)) return false;
        }
        return true;
    }

    const ByteSource& m_source;
    const SampleLocation& m_location;
    const TiledArray& m_array;
    Range m_channels;
    Range m_samples;
    BlockShape m_partShape;
    std::unique_ptr<Hdf5File> m_file;  ///< Null unless the library decodes the samples.
    std::atomic<bool> m_isTruncated = false;
};

}  // namespace

BlockShape chooseBlockShape(const TiledArray& array, Index channelCount) {
    constexpr Index kSamplesPerBlock = 1 << 21;
    const auto roundUp = [](Index value, Index step) { return divideRoundingUp(value, step) * step; };
    const Index evenWidth = divideRoundingUp(channelCount, divideRoundingUp(channelCount, kMaxBlockWidth));
    const Index width = array.isTimeMajor ? evenWidth : array.dataset.empty() ? 1 : kChannelsPerBlock;
    const Index alignedWidth = std::min(roundUp(width, array.chunkShape.channelCount), channelCount);
    return {alignedWidth, roundUp(divideRoundingUp(kSamplesPerBlock, alignedWidth), array.chunkShape.sampleCount)};
}

std::optional<Rows> readTiledBlock(const ByteSource& source, const SampleLocation& location, Range channels,
                                   Range samples) {
    return TiledBlockReader(source, location, channels, samples).read();
}

void addTiledTraces(Recording& recording, const ByteSource& source, SampleLocation location, Index sampleCount,
                    bool forIndex) {
    reserveTraces(recording, location.channelCount);
    if (forIndex) {
        for (; location.channel < location.channelCount; ++location.channel)
            addTrace(recording, "", addLocation(recording, location, sampleCount));
        return;
    }
    requireMemory(1.0 * sampleCount * location.channelCount * sizeof(float));
    const std::optional<Rows> rows = readTiledBlock(source, location, {0, location.channelCount}, {0, sampleCount});
    if (!rows) throw Error("the file is cut: it ends within its samples");
    for (Index row = 0; row < rows->count(); ++row) addTrace(recording, "", rows->row(row));
}

}  // namespace laglens::formats
