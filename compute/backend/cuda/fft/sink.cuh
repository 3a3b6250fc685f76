#pragma once

// The consumer interface of correlate.cuh. A Sink has
// - Math, the precision of the FFTs;
// - getStreamedRange(item), the streamed spectra that the item is correlated with;
// - optionally isIdle(), whether all of those ranges are empty, which saves setting up the FFT;
// - kHasRegisterPressure, whether it needs an OnChipFft with kSavesRegisters;
// - kSupportsAnySize, whether it accepts sizes that are not powers of two, and ignores values past the size;
// - kNeedsNeighbours, which selects one of the following;
// - if false, Cursor<Threads>(sink, item, first, step), whose consume(streamed, values) receives the values at first,
// first + step and so on;
// - if true, consume<Threads>(item, streamed, row), which receives all values, or one partition, as a SharedRow.

#include "compute/backend/cuda/fft/on_chip_fft.cuh"

namespace laglens::cuda {

/// A half-open range of streamed spectra.
struct StreamedRange {
    int begin;
    int end;
};

/// 16 values between their two neighbours. A neighbour outside the transform is arbitrary.
using Run = float2[kValuesPerThread + 2];

inline constexpr int kInvalidIndex = 1 << 30;

/// Runs of FFT outputs in shared memory, padded as in ExchangeBuffer. `Layout` has
/// - partition, the index of this partition of the FFT output;
/// - runCount, a multiple of 32 for a thread group of several warps;
/// - getRunStart(run), the FFT index at which a run starts, or kInvalidIndex.
template <class Layout>
struct SharedRow : Layout {
    const float2* values;

    __device__ float at(int index, int component) const { return (&values[getPaddedIndex(index)].x)[component]; }

    __device__ __forceinline__ void load(int run, Run& loaded) const {
        const float2* first = values + run * (kValuesPerThread + 2);
#pragma unroll
        for (int i = 0; i < kValuesPerThread; i += 2) {
            const float4 pair = *reinterpret_cast<const float4*>(first + i);
            loaded[i + 1] = {pair.x, pair.y};
            loaded[i + 2] = {pair.z, pair.w};
        }
        loaded[0] = first[run > 0 ? -3 : 0];
        loaded[kValuesPerThread + 1] = first[Layout::hasValueAfter(run) ? kValuesPerThread + 2 : 0];
    }
};

template <int kRunCount>
struct ContiguousLayout {
    static constexpr int partition = 0;
    static constexpr int runCount = kRunCount;

    __device__ static int getRunStart(int run) { return run * kValuesPerThread; }
    __device__ static bool hasValueAfter(int run) { return run + 1 < kRunCount; }
};

/// Writes a thread group's FFT output to its exchange buffer, and passes it to a Sink with kNeedsNeighbours.
template <class Fft, class Sink>
__device__ __forceinline__ void passSharedRowToSink(Fft& fft, const ThreadValues& values, const Sink& sink, int item,
                                                    int streamed) {
    using Threads = typename Fft::Threads;
    float2* buffer = fft.exchange.acquireBuffer();
    float2* destination = buffer + getPaddedIndex(Threads::rank());
#pragma unroll
    for (int r = 0; r < kValuesPerThread; ++r) destination[r * (Threads::size + Threads::size / 8)] = values[r];
    Threads::sync();
    sink.template consume<Threads>(item, streamed, SharedRow<ContiguousLayout<Threads::size>>{{}, buffer});
}

/// Returns the real (0) or imaginary (1) component.
__device__ __forceinline__ float getComponent(float2 value, int component) {
    return component == 0 ? value.x : value.y;
}

}  // namespace laglens::cuda
