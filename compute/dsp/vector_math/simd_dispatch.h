#pragma once

#include <span>

#include "compute/dsp/simd/simd_kernels.h"

namespace laglens {

/// Returns the function tables that this processor supports, widest first.
std::span<const SimdKernels> getSupportedSimdKernels();

inline const SimdKernels& getSimdKernels() { return getSupportedSimdKernels().front(); }

}  // namespace laglens
