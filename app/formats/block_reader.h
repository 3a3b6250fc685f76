#pragma once

// Reads a block of channels and samples from a file, at a location that its reader has indexed.

#include <memory>
#include <optional>
#include <vector>

#include "app/formats/common/binary.h"

namespace laglens::formats {

class ByteSource;
struct TiledArray;

/// A byte range of a miniSEED file in which the records of the first record's channel hold consecutive samples of a
/// trace.
struct SeedExtent {
    Range bytes;
    Range samples;
};

/// Where a file stores the samples of one segment.
struct SampleLocation {
    enum class Kind {
        Unknown,      ///< The samples can be read only by decoding the whole file.
        Packed,       ///< Consecutive frames of `channelCount` numbers of `type`, from byte `offset`.
        AudioFrames,  ///< Frames that libsndfile can seek to, from frame `offset`.
        SeedRecords,  ///< The miniSEED records in `extents`.
        Tiles,        ///< Channels x samples, stored as `tiles` describes.
    };

    Kind kind = Kind::Unknown;
    Index offset = 0;
    NumberType type;
    float scale = 1;  ///< A power of two by which packed numbers are multiplied.
    Index channelCount = 1;
    Index channel = 0;  ///< The segment's index within a frame.
    std::vector<SeedExtent> extents;
    std::shared_ptr<const TiledArray> tiles;  ///< Shared by the channels of one array.
};

struct BlockShape {
    Index channelCount = 1;
    Index sampleCount = 1;
};

/// Returns one row for each of `channels`, which are indices within a frame, with the segment's `samples`. It decodes
/// only the frames or records that hold them, in parallel. Both ranges must be non-empty and within the indexed ones.
/// Returns nullopt if the file does not match `location`, or its kind is Unknown. Thread-safe.
std::optional<Rows> readBlock(const ByteSource& source, const SampleLocation& location, Range channels, Range samples);

/// A caller that reads many interleaved channels should read this many in one block.
inline constexpr Index kChannelsPerBlock = 64;

/// Returns the shape of the blocks in which a caller should read all channels of `location`.
BlockShape getBlockShape(const SampleLocation& location);

}  // namespace laglens::formats
