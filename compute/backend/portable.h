#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

#include "compute/core/types.h"

/// Marks functions that are compiled for both host and device, so that the back ends share one definition.
#ifdef __CUDACC__
#define LAGLENS_PORTABLE __host__ __device__ __forceinline__
#else
#define LAGLENS_PORTABLE [[gnu::always_inline]] inline
#endif

namespace laglens {

/// Returns the rectified score: |score|, score or -score, according to `polarity`.
LAGLENS_PORTABLE float applyPolarity(float score, Polarity polarity) {
    if (polarity == Polarity::Both) return fabsf(score);
    return polarity == Polarity::Positive ? score : -score;
}

template <class Value>
LAGLENS_PORTABLE bool isFinite(Value sample) {
    return std::abs(sample) < static_cast<Value>(INFINITY);
}

/// Clamps `value` to [-limit, limit]. Propagates NaN, unlike fmin and fmax.
LAGLENS_PORTABLE float clampMagnitude(float value, float limit) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 860
    asm("min.NaN.xorsign.abs.f32 %0, %0, %1;" : "+f"(value) : "f"(limit));
    return value;
#else
    value = value > limit ? limit : value;
    return value < -limit ? -limit : value;
#endif
}

LAGLENS_PORTABLE float computeReciprocalSqrt(float value) {
#ifdef __CUDA_ARCH__
    return rsqrtf(value);
#else
    return 1 / sqrtf(value);
#endif
}

/// Returns a power of two that scales `magnitude` to about 1, so that squares neither overflow nor underflow and the
/// scaling is exact.
LAGLENS_PORTABLE double computePowerOfTwoScale(double magnitude) {
    int exponent = 0;
    frexp(magnitude, &exponent);
    return ldexp(1.0, exponent < -1000 ? 1000 : (exponent > 1000 ? -1000 : -exponent));
}

/// Maps a float to an unsigned integer with the same ordering, for atomicMax. Every number maps above 0.
LAGLENS_PORTABLE std::uint32_t toOrderedBits(float value) {
    std::uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return (bits >> 31) != 0 ? ~bits : bits | 0x80000000U;
}

/// Returns a radix sort key that puts higher values first. -0 and +0 are equal.
LAGLENS_PORTABLE std::uint32_t makeDescendingKey(float value) { return ~toOrderedBits(value + 0.0F); }

/// The inverse of toOrderedBits. 0 gives NaN.
LAGLENS_PORTABLE float fromOrderedBits(std::uint32_t ordered) {
    const std::uint32_t bits = (ordered >> 31) != 0 ? ordered & 0x7fffffffU : ~ordered;
    float value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/// A value and its index packed into one integer, whose maximum is the highest value at its lowest index. 0 means none.
using PackedArgMax = unsigned long long;

LAGLENS_PORTABLE PackedArgMax packArgMax(float value, std::uint32_t index) {
    return static_cast<PackedArgMax>(toOrderedBits(value)) << 32 | ~index;
}
LAGLENS_PORTABLE float unpackValue(PackedArgMax packed) { return fromOrderedBits(packed >> 32); }
LAGLENS_PORTABLE std::uint32_t unpackIndex(PackedArgMax packed) { return ~static_cast<std::uint32_t>(packed); }

/// Returns the offset in samples from a peak to the vertex of the parabola through it and its neighbours, or 0 if one
/// of the three is NaN.
LAGLENS_PORTABLE float computeParabolicOffset(float before, float peak, float after) {
    const float offset = 0.5F * (before - after) / ((before - peak) + (after - peak));
    return isFinite(offset) ? clampMagnitude(offset, 0.5F) + 0.0F : 0;
}

}  // namespace laglens
