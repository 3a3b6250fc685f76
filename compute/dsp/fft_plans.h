#pragma once

#include <fftw3.h>

#include <type_traits>

namespace laglens {

enum class FftKind { ComplexInverse, RealForward, RealInverse };

template <class Real>
using FftwPlan = std::conditional_t<std::is_same_v<Real, float>, fftwf_plan, fftw_plan>;

/// Returns the cached out-of-place FFTW plan for `size` points of float or double. The offsets are those of the input
/// and output arrays from SIMD alignment, in bytes, as fftw_alignment_of gives them. Plans live as long as the program.
/// Thread-safe.
template <class Real>
FftwPlan<Real> getFftPlan(FftKind kind, int size, int inputOffset = 0, int outputOffset = 0);

}  // namespace laglens
