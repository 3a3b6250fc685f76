#pragma once

// A spectrogram template has one channel. Of a stereo call, that is the one in which it is strongest.

#include "compute/pipeline/analysis_result.h"

namespace laglens {

/// If `traces` are the two channels of one file, cuts each one-channel window that names no trace from both. That
/// includes labels, whose default is channel 0.
std::vector<Window> expandStereoWindows(const std::vector<Window>& windows, const Traces& traces);

/// Returns whether `kernel` is the same time range of the channels 0 and 1 of one file.
bool isStereoKernel(const Kernel& kernel);

/// Returns the channel whose spectrogram varies most within the kernel's band, or else the parameter `band`.
KernelChannel findStrongestChannel(const Kernel& kernel, const Parameters& parameters);

}  // namespace laglens
