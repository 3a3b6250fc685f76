#pragma once

#include "compute/backend/cuda/fft/sink.cuh"
#include "compute/backend/rows.h"

namespace laglens::cuda {

/// The two highest local maxima of a thread or, after reduceWarp, of its group.
struct TopTwo {
    PackedArgMax best;
    PackedArgMax second;

    __device__ __forceinline__ void add(PackedArgMax value) {
        second = max(second, min(best, value));
        best = max(best, value);
    }

    /// Adds the local maxima among up to 16 rectified scores from index `first` on. `rectified` includes a neighbour on
    /// each side, and -infinity means no score. Each key stores its index in the low four mantissa bits, which are
    /// below the FFT's rounding error.
    __device__ __forceinline__ void addRun(const float (&rectified)[kValuesPerThread + 2], int first,
                                           int count = kValuesPerThread) {
        const auto getKey = [&](int i) {
            const float key = __uint_as_float((__float_as_uint(rectified[i + 1]) & ~15U) | (15 - i));
            return i < count && isLocalMaximum(rectified[i], rectified[i + 1], rectified[i + 2]) ? key : -INFINITY;
        };
        float top[2] = {-INFINITY, -INFINITY};
#pragma unroll
        for (int i = 0; i < kValuesPerThread; i += 2) {
            const float key = fmaxf(getKey(i), getKey(i + 1));  // Neighbours cannot both be maxima.
            top[1] = fmaxf(top[1], fminf(top[0], key));
            top[0] = fmaxf(top[0], key);
        }
#pragma unroll
        for (const float key : top) {
            const std::uint32_t bits = __float_as_uint(key);
            if (key > -INFINITY) add(packArgMax(__uint_as_float(bits & ~15U), first + 15 - (bits & 15)));
        }
    }

    template <class Threads>
    __device__ __forceinline__ TopTwo reduceWarp() const {
        const PackedArgMax warpBest = Threads::reduceWarpMax(best);
        return {warpBest, Threads::reduceWarpMax(best == warpBest ? second : best)};
    }

    /// `getScore` gives NaN where there is no score.
    template <class GetScore>
    __device__ TopPeaks makeTopPeaks(GetScore getScore) const {
        if (best == 0) return {};
        const int bestIndex = unpackIndex(best);
        const int runnerUpIndex = unpackIndex(second);
        return {getScore(bestIndex - 1),
                getScore(bestIndex),
                getScore(bestIndex + 1),
                second != 0 ? getScore(runnerUpIndex) : NAN,
                bestIndex,
                runnerUpIndex};
    }
};

}  // namespace laglens::cuda
