#pragma once

// Variants of SEG-Y, WAV and FLAC that field recorders and stream tools write, for tests and fuzz seeds.

#include "tests/formats/encoders/encoders.h"

namespace laglens::test {

/// A PASSCAL SEG-Y file of station ABC and channel HHZ, starting 615 ms after kEncodedStart.
struct PasscalFile {
    int sampleSize = 4;
    std::endian order = std::endian::big;
    int microseconds = 10'000;

    std::string encode(std::span<const double> values) const;
};

/// SEG-Y revision 2 with one trace, whose sample count, interval and nanoseconds are in trace header extension 1.
std::string encodeExtendedSegy(const std::vector<double>& values, double microseconds, int nanoseconds);

std::string appendWavChunk(std::string wav, const std::string& id, const std::string& contents);

/// An AudioMoth triggered recording at 8000 Hz, with `skippedBlockCount` blocks of 256 samples between its `runs`.
std::string encodeTriggeredWav(const std::vector<std::vector<double>>& runs, std::uint32_t skippedBlockCount);

/// A QuickTime movie with one channel of 16-bit PCM at 8000 Hz, created at kEncodedStart.
struct MovFile {
    struct Edit {
        int firstSample = 0;  ///< -1 for an empty edit.
        int sampleCount = 0;
    };

    std::vector<Edit> edits;
    std::string externalFileName;  ///< If set, the track refers to that file for its samples.

    std::string encode(std::span<const double> counts) const;
};

/// ADTS frames of 1024 silent samples each, in one channel at 8000 Hz.
std::string encodeSilentAac(int frameCount);

/// Removes the first `frameCount` frames (fewer than 128) and keeps the metadata.
std::string dropFlacFrames(std::string flac, int frameCount);

}  // namespace laglens::test
