#pragma once

// What field recorders put into WAV files that changes the times of the samples.

#include "app/formats/common/source.h"
#include "app/formats/recording.h"

namespace laglens::formats {

/// Returns the contents of the chunks with this `id` in a little-endian WAV or RF64 file, concatenated.
std::string readWavChunks(const ByteSource& source, std::string_view id);

/// Returns the value of the first `key: value` line of GUANO text.
std::optional<std::string> findGuanoField(std::string_view guano, const char* key);

/// Returns the value of a field of a `wamd` chunk, or an empty view.
std::string_view findWamdField(std::string_view wamd, int id);

/// Gives the traces of a time-expanded recording their true rate, from its GUANO or Wildlife Acoustics (`wamd`) chunk.
void applyTimeExpansion(Recording& recording, const ByteSource& source);

/// In an AudioMoth triggered recording (T.WAV), replaces each block that counts skipped blocks with a gap of that
/// length. If the recording has a location and no samples, each new segment gets its own location.
void expandSkippedBlocks(Recording& recording, const ByteSource& source);

}  // namespace laglens::formats
