#pragma once

#include "app/formats/common/source.h"
#include "app/formats/recording.h"

namespace laglens::formats {

struct SegmentIndex {
    Index size = 0;
    SampleLocation location;
    std::vector<BlockStatistics> blockStatistics;
};

/// A hash of 4 KiB at the middle and at the end of the first `byteCount` bytes of a file. Appending to the file, or
/// updating its header, does not change it.
struct FileFingerprint {
    Index byteCount = 0;
    std::size_t hash = 0;

    bool operator==(const FileFingerprint&) const = default;
};

FileFingerprint computeFingerprint(const ByteSource& source, Index byteCount);

/// What is needed to place the traces of a file in time, and to read any range of them.
struct FileIndex {
    Recording recording;                 ///< Its segments have no samples, and its warnings no path.
    std::vector<SegmentIndex> segments;  ///< For the segments of all traces, in order.
    bool hasStatistics = true;           ///< False if ReadOptions::defersStatistics took effect.
    FileFingerprint fingerprint;         ///< Set only without statistics.
    bool isCached = false;
};

/// Smaller files always get statistics, and their index is not cached.
inline constexpr Index kMinLargeFileSize = 1 << 20;

/// No statistics block is longer when it is computed.
inline constexpr Index kMaxStatisticsBlockLength = 1 << 14;

/// Indexes a file from its headers. Then, unless the statistics are deferred, it decodes the samples once, a page at a
/// time, for about `blockCount` statistics blocks (more if the file is long), filled gaps and corrupt records.
FileIndex indexFile(const QString& path, ReadOptions options, Index blockCount);

}  // namespace laglens::formats
