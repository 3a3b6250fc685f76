#pragma once

// A recorder that stops without closing its file, or runs past 4 GB, leaves a header that counts only the start of the
// audio.

#include <optional>

#include "app/formats/audio/audio_file.h"

namespace laglens::formats {

/// Returns the layout for reading all of such a WAV or AIFF file, if it is uncompressed.
std::optional<AudioFile::DataLayout> findUnclosedDataLayout(const AudioFile& file);

/// Returns a copy of such a WAV file with corrected chunk sizes, for encodings like ADPCM that need their header.
std::optional<std::string> repairWavHeader(ByteSource& source);

/// Whether another WAV file starts where the header says that this one ends.
bool isFollowedByWav(const ByteSource& source);

/// How many bytes follow the end that the header of a WAV or AIFF file states. Tags and a little padding do not count.
Index countTrailingBytes(const ByteSource& source);

}  // namespace laglens::formats
