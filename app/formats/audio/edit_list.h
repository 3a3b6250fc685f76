#pragma once

// The edit list of a track in an MP4 or MOV file. FFmpeg would round each edit after the first to whole packets.

#include <optional>
#include <span>
#include <vector>

#include "app/formats/audio/audio_segments.h"
#include "app/formats/common/source.h"

namespace laglens::formats {

/// A part of the movie's time axis, in seconds.
struct TrackEdit {
    std::optional<double> mediaStart;  ///< On the track's own time axis. Unset for an empty edit.
    double duration = 0;               ///< 0 means to the end of the track.
};

/// Returns no edits if the track has no edit list. `ticksPerSecond` is the track's time scale.
std::vector<TrackEdit> readEditList(const ByteSource& source, Index trackId, double ticksPerSecond);

/// Returns the audio that `edits` select from `segments`, which have one rate and channel count. Empty edits become
/// silence, since kernels and items need contiguous samples, or gaps if they are very long.
std::vector<AudioSegment> applyEditList(std::span<const AudioSegment> segments, std::span<const TrackEdit> edits);

}  // namespace laglens::formats
