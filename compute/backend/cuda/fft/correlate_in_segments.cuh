#pragma once

// The loop of correlate.cuh for few lags of long items. Both operands are divided into segments, whose products are
// summed in the frequency domain, so that a pair needs only one short FFT.

#include "compute/backend/cuda/fft/correlate_on_chip.cuh"

namespace laglens::cuda::in_segments {

inline constexpr int kFftSize = 256;

/// A thread block accumulates kTileEdge items by kTileEdge streamed spectra, one frequency per thread. One thread group
/// then computes the FFT of each sum.
inline constexpr int kTileEdge = 4;

/// A Source that divides each item of `source` into `count` segments of `length` values, which start `step` apart.
template <class Source>
struct Segments {
    static constexpr bool isConjugated = Source::isConjugated;
    Source source;
    int count;
    int step;
    int length;

    __device__ __forceinline__ void load(int segment, int first, int valueStep, ThreadValues& values) const {
        source.load(segment / count, segment % count * step + first, valueStep, values);
#pragma unroll
        for (int r = 0; r < kValuesPerThread; ++r) values[r] = first + r * valueStep < length ? values[r] : float2{};
    }
};

/// The spectra of each item's segments, one after another.
struct SegmentSpectra {
    const float2* spectra;
    int count;

    __device__ const float2* getThreadBins(int index, int segmentCount) const {
        return spectra + Index{min(index, count - 1)} * segmentCount * kFftSize + threadIdx.x;
    }
};

template <class Sink>
__global__ __launch_bounds__(kFftSize, 2) void sumSegments(SegmentSpectra resident, SegmentSpectra streamed,
                                                           int segmentCount, int streamedPerBlock,
                                                           const __grid_constant__ Sink sink) {
    using Fft = OnChipFft<kFftSize, Fp32Math, true>;
    constexpr int kBufferLength = ExchangeBuffer<Fft::Threads>::kBufferLength;
    __shared__ __align__(16) float2 buffers[kTileEdge * kTileEdge * kBufferLength];
    const int firstItem = blockIdx.y * kTileEdge;
    const int begin = blockIdx.x * streamedPerBlock;
    const int end =
        min(begin + streamedPerBlock, sink.getStreamedRange(min(firstItem + kTileEdge, resident.count) - 1).end);
    if (begin >= end) return;
    const int groupIndex = threadIdx.x / Fft::kThreads;
    const int item = firstItem + groupIndex / kTileEdge;
    const int itemEnd = item < resident.count ? sink.getStreamedRange(item).end : 0;
    Fft fft(buffers + groupIndex * kBufferLength, false);
    for (int first = begin; first < end; first += kTileEdge) {
        float2 sums[kTileEdge][kTileEdge] = {};
#pragma unroll 2
        for (int offset = 0; offset < segmentCount * kFftSize; offset += kFftSize) {
            float2 a[kTileEdge];
            float2 b[kTileEdge];
#pragma unroll
            for (int i = 0; i < kTileEdge; ++i) {
                a[i] = __ldg(resident.getThreadBins(firstItem + i, segmentCount) + offset);
                b[i] = __ldcg(streamed.getThreadBins(first + i, segmentCount) + offset);
            }
#pragma unroll
            for (int i = 0; i < kTileEdge * kTileEdge; ++i)
                sums[i / kTileEdge][i % kTileEdge] = ComplexMath<Fp32Math>::multiplyAdd(
                    sums[i / kTileEdge][i % kTileEdge], a[i / kTileEdge], b[i % kTileEdge]);
        }
        __syncthreads();
#pragma unroll
        for (int i = 0; i < kTileEdge * kTileEdge; ++i)
            buffers[i * kBufferLength + threadIdx.x] = sums[i / kTileEdge][i % kTileEdge];
        __syncthreads();
        if (first + groupIndex % kTileEdge >= itemEnd) continue;
        ThreadValues values;
        Fft::load(buffers + groupIndex * kBufferLength, values);
        fft(values);
        passSharedRowToSink(fft, values, sink, item, first + groupIndex % kTileEdge);
    }
}

/// Passes the sink the first `valueCount` values of the correlations of the items with the streamed items, which have
/// `length` samples. Each item's streamed range must start at 0, and its end must not decrease from item to item.
template <class Source, class StreamedSource, class Sink>
void correlate(Device& device, const Source& source, int itemCount, const StreamedSource& streamedSource,
               int streamedCount, int length, int valueCount, const Sink& sink) {
    constexpr int kStreamedPerBlock = 8 * kTileEdge;
    const int step = kFftSize + 1 - valueCount;
    const auto segmentCount = static_cast<int>(divideRoundingUp(length, step));
    const Spectra resident = on_chip::computeStreamedSpectra(
        device, Segments<Source>{source, segmentCount, step, kFftSize}, itemCount * segmentCount, kFftSize);
    const Spectra streamed =
        on_chip::computeStreamedSpectra(device, Segments<StreamedSource>{streamedSource, segmentCount, step, step},
                                        streamedCount * segmentCount, kFftSize);
    launchKernel(
        device, sumSegments<Sink>,
        {dim3(divideRoundingUp(streamedCount, kStreamedPerBlock), divideRoundingUp(itemCount, kTileEdge)), kFftSize},
        SegmentSpectra{resident.values.get(), itemCount}, SegmentSpectra{streamed.values.get(), streamedCount},
        segmentCount, kStreamedPerBlock, sink);
}

}  // namespace laglens::cuda::in_segments
