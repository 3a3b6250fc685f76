#pragma once

// Arrays of channels x samples that a file stores in rectangular tiles: HDF5 chunks, TDMS segments, or one tile for a
// contiguous array.

#include <string>
#include <vector>

#include "app/formats/recording.h"

namespace laglens::formats {

struct ArrayTile {
    Range channels;
    Range samples;
    Index offset = 0;  ///< Of the first number, in bytes.
    Index stride = 0;  ///< Numbers from one frame to the next or, unless `isTimeMajor`, from one channel to the next.
    bool isTimeMajor = true;
};

/// Consecutive samples of an HDF5 dataset.
struct SampleRun {
    Range rows;          ///< On the dataset's time axis.
    Index position = 0;  ///< Of the first row in the trace.
    Index block = 0;     ///< On the first axis of a three-dimensional dataset.

    Range getPositions() const { return {position, position + rows.size()}; }
};

/// Samples that no tile or run covers are missing.
struct TiledArray {
    bool isTimeMajor = true;
    std::vector<ArrayTile> tiles;  ///< Sorted by samples. Their sample ranges are equal or disjoint.

    /// Set in place of `tiles` for an HDF5 dataset that only the library can decode, such as a compressed one.
    std::string dataset;
    std::vector<SampleRun> runs;
    BlockShape chunkShape{1, 1};  ///< The library decodes only whole chunks.
};

/// Returns the shape of the blocks in which the channels of `array` are read most efficiently.
BlockShape chooseBlockShape(const TiledArray& array, Index channelCount);

/// Implements readBlock for SampleLocation::Kind::Tiles.
std::optional<Rows> readTiledBlock(const ByteSource& source, const SampleLocation& location, Range channels,
                                   Range samples);

/// Adds an unnamed trace of `sampleCount` samples for each channel of `location`. With `forIndex`, it calls addLocation
/// instead of decoding.
void addTiledTraces(Recording& recording, const ByteSource& source, SampleLocation location, Index sampleCount,
                    bool forIndex);

}  // namespace laglens::formats
