#include "app/formats/block_reader.h"

#include "app/formats/packed_block_reader.h"
#include "app/formats/readers.h"
#include "app/formats/tiled_array.h"

namespace laglens::formats {

BlockShape getBlockShape(const SampleLocation& location) {
    constexpr Index kSamplesPerBlock = 1 << 20;
    if (location.tiles) return chooseBlockShape(*location.tiles, location.channelCount);
    const Index width = std::min(location.channelCount, kChannelsPerBlock);
    return {width, kSamplesPerBlock / width};
}

std::optional<Rows> readBlock(const ByteSource& source, const SampleLocation& location, Range channels, Range samples) {
    switch (location.kind) {
        case SampleLocation::Kind::Packed: return PackedBlockReader(source, location, channels, samples).read();
        case SampleLocation::Kind::AudioFrames: {
            const std::vector<Samples> decoded = readAudioFrames(source, samples.movedBy(location.offset));
            if (std::ssize(decoded) != location.channelCount) return {};
            return Rows{Samples::concatenate(std::span(decoded).subspan(channels.begin, channels.size())),
                        samples.size()};
        }
        case SampleLocation::Kind::SeedRecords: {
            const std::optional<Samples> decoded = readSeedExtents(source, location.extents, samples);
            if (!decoded) return {};
            return Rows{*decoded, samples.size()};
        }
        case SampleLocation::Kind::Tiles: return readTiledBlock(source, location, channels, samples);
        case SampleLocation::Kind::Unknown: break;
    }
    return {};
}

}  // namespace laglens::formats
