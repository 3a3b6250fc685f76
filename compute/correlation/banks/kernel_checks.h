#pragma once

#include "compute/data/signal.h"

namespace laglens {

/// 23 minutes at 48 kHz.
inline constexpr Index kMaxKernelLength = Index{1} << 26;

/// Throws Error, naming the kernel, if one of `kernels` cannot be scanned over `signal`. It reads no samples if
/// `areKnownFinite`.
void checkKernels(const Signal& signal, const Dictionary& dictionary, Range kernels, Score score,
                  bool areKnownFinite = false);

/// The end of a sentence about a kernel that has no frame or no row in the signal's spectrogram; empty if it has both.
std::string findEmptyTemplateError(const Signal& signal, const Kernel& kernel);

/// The rows of the signal's spectrogram that lie in the kernel's band.
Range getBandRows(const Signal& signal, const Kernel& kernel);

}  // namespace laglens
