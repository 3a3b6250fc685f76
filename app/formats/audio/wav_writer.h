#pragma once

#include <span>

#include "app/formats/common/output_file.h"
#include "compute/data/recorder_metadata.h"
#include "compute/data/samples.h"

namespace laglens::formats {

/// Writes WAV (RF64 beyond 4 GB) in `metadata.sampleFormat`. If that is unspecified or would clip a sample, the format
/// is floating-point; 64-bit if any channel is. `metadata.start` becomes a GUANO timestamp. Missing samples and the
/// ends of shorter channels are silence. WAV's rate is whole: throws Error if `rate` is not. The caller commits.
void writeWav(OutputFile& file, std::span<const Samples> channels, double rate, const RecorderMetadata& metadata = {});

}  // namespace laglens::formats
