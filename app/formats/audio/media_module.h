#pragma once

// The interface of the module that decodes MP4, MOV and AAC files with FFmpeg. Loading FFmpeg's libraries takes longer
// than a small job, so the first such file loads the module.

#include <functional>
#include <span>
#include <string>

#include "compute/core/types.h"

namespace laglens::formats {

inline constexpr const char* kMediaModule = "liblaglens_media.so";
inline constexpr const char* kMediaEntryPoint = "laglensDecodeMedia";

/// One decoded frame of the audio track.
struct MediaFrame {
    int rate = 0;  ///< Hz
    int channelCount = 0;
    Index gapBefore = 0;             ///< Samples that are missing since the previous frame, or since the track's start.
    std::span<const double> values;  ///< Interleaved. Integers are scaled to [-1, 1).
};

struct MediaRequest {
    const char* demuxer = nullptr;  ///< FFmpeg's name: `mov` or `aac`.
    Index byteCount = 0;
    std::function<Index(Index offset, char* out, Index count)> readAt;  ///< Must not throw.
    std::function<void(const MediaFrame&)> onFrame;
};

struct MediaInfo {
    std::string errorMessage;  ///< Set if decoding could not start.
    int audioTrackCount = 0;
    Index trackId = 0;           ///< Of the decoded track.
    double ticksPerSecond = 0;   ///< Its time scale.
    std::string creationTime;    ///< ISO 8601, or empty.
    int integerBitCount = 0;     ///< 0 unless the codec is lossless and stores integers.
    Index lostPacketCount = 0;   ///< Packets that could not be read or decoded.
    double declaredSeconds = 0;  ///< The end of the track according to the header; 0 if there is none.
};

/// Decodes the default audio track, without applying its edit list. It reads only through `request.readAt`, and opens
/// no file, URL or external reference. Thread-safe.
extern "C" void laglensDecodeMedia(const MediaRequest& request, MediaInfo& info);

}  // namespace laglens::formats
