#pragma once

// Opens a file with lazy samples (see LazySamples), so that any number of files fit in memory.

#include "app/formats/recording.h"

namespace laglens::formats {

struct LazyRecording {
    Recording recording;
    Index memoryBytes = 0;  ///< Estimated memory use during a scan, including the stages' derived data.
};

/// The minimum LazyRecording::memoryBytes, which is that of a file without gaps.
inline constexpr Index kMinBytesPerLazyRecording = 2000;

/// Like readRecording, with lazy samples. The file is indexed (see indexFile), unless the user's cache has its index,
/// and then read in blocks on demand. The larger the signal's `fileCount`, the coarser the block statistics of each
/// file.
LazyRecording openLazyRecording(const QString& path, const ReadOptions& options, Index fileCount);

}  // namespace laglens::formats
