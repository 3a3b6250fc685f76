#pragma once

#include "compute/backend/portable.h"

namespace laglens::cuda {

inline constexpr int kWarpSize = 32;

/// kFftSize cooperating threads: a sub-warp, a warp, or an entire thread block.
template <int kSize>
struct ThreadGroup {
    static constexpr int size = kSize;
    static constexpr int kLaneCount = kSize < kWarpSize ? kSize : kWarpSize;
    static constexpr int kWarpCount = kSize / kLaneCount;

    __device__ static int rank() { return threadIdx.x % kSize; }
    __device__ static int lane() { return threadIdx.x % kLaneCount; }
    __device__ static unsigned mask() {
        return ~0U >> (kWarpSize - kLaneCount) << (threadIdx.x & (kWarpSize - kLaneCount));
    }

    __device__ static void sync() {
        if (kSize > kWarpSize) return __syncthreads();
        __syncwarp(mask());
    }

    /// Reduces over the group's lanes in the calling warp.
    __device__ static std::uint32_t reduceWarpMax(std::uint32_t value) {
#if __CUDA_ARCH__ >= 800
        if (kSize >= kWarpSize) return __reduce_max_sync(~0U, value);
#endif
        return reduceLanes(value, [](std::uint32_t a, std::uint32_t b) { return max(a, b); });
    }

    __device__ static PackedArgMax reduceWarpMax(PackedArgMax value) {
        const auto highBits = static_cast<std::uint32_t>(value >> 32);
        const std::uint32_t maxHighBits = reduceWarpMax(highBits);
        return static_cast<PackedArgMax>(maxHighBits) << 32 |
               reduceWarpMax(highBits == maxHighBits ? static_cast<std::uint32_t>(value) : 0U);
    }

    template <class Value, class Combine>
    __device__ static Value reduceLanes(Value value, Combine combine) {
#pragma unroll
        for (int distance = kLaneCount / 2; distance > 0; distance /= 2) {
            value = combine(value, __shfl_xor_sync(mask(), value, distance));
        }
        return value;
    }

    /// Every thread gets the result. `combine` must have 0 as its identity.
    template <class Combine>
    __device__ static double reduce(double value, Combine combine) {
        value = reduceLanes(value, combine);
        if constexpr (kWarpCount > 1) {
            __shared__ double warpResults[kWarpCount];
            sync();
            if (lane() == 0) warpResults[rank() / kWarpSize] = value;
            sync();
            value = reduceLanes(lane() < kWarpCount ? warpResults[lane()] : 0.0, combine);
        }
        return value;
    }

    /// Replaces each of `values`, in every thread, by its sum over the group.
    template <int kCount>
    __device__ __forceinline__ static void allReduceSums(float (&values)[kCount]) {
#pragma unroll
        for (float& value : values) value = reduceLanes(value, [](float a, float b) { return a + b; });
        if constexpr (kWarpCount > 1) {
            __shared__ __align__(16) float warpResults[kWarpCount][kCount];
            sync();
#pragma unroll
            for (int i = 0; i < kCount; ++i) {
                if (lane() == 0) warpResults[rank() / kWarpSize][i] = values[i];
                values[i] = 0;
            }
            sync();
#pragma unroll
            for (int i = 0; i < kWarpCount * kCount; ++i) values[i % kCount] += warpResults[i / kCount][i % kCount];
        }
    }

    template <class Term>
    __device__ static double sum(int count, Term term) {
        double total = 0;
#pragma unroll 8
        for (int i = rank(); i < count; i += kSize) total += term(i);
        return reduce(total, [](double a, double b) { return a + b; });
    }

    /// The terms must be non-negative.
    template <class Term>
    __device__ static double maximum(int count, Term term) {
        double maxTerm = 0;
#pragma unroll 8
        for (int i = rank(); i < count; i += kSize) maxTerm = fmax(maxTerm, term(i));
        return reduce(maxTerm, [](double a, double b) { return fmax(a, b); });
    }
};

using Warp = ThreadGroup<kWarpSize>;

}  // namespace laglens::cuda
