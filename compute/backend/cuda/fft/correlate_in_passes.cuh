#pragma once

// The loop of correlate.cuh for FFT sizes that exceed shared memory. An outer decimation-in-frequency pass splits each
// item into rows for the on-chip loop, and an outer decimation-in-time pass combines their products and feeds the sink.
// Each product is written to global memory once and read once.

#include "compute/backend/cuda/fft/fft_column.cuh"
#include "compute/backend/cuda/fft/inner_passes.cuh"
#include "compute/backend/cuda/fft/sink.cuh"

namespace laglens::cuda::in_passes {

/// Also clips each strip to the sink's streamed range.
template <int kRadix, class Source, class Sink>
__global__ __launch_bounds__(kThreads) void applyOuterDifPass(const __grid_constant__ Source source,
                                                              const __grid_constant__ Sink sink, Batch batch) {
    Strip& strip = batch.strips[batch.stripIndex()];
    const int end = min(strip.end, sink.getStreamedRange(strip.item).end);
    const int first = batch.partitionIndex() * kThreads + threadIdx.x;
    if (first == 0) strip.end = end;
    if (strip.begin >= end) return;
    ThreadValues values;
    source.load(strip.item, first, batch.passes.size / kRadix, values);
    const FftColumn<typename Sink::Math, kRadix> column(first, batch.passes.size);
    column.applyDifPass(values);
    column.store(values, batch.resident + Index{batch.stripIndex()} * batch.passes.size);
}

template <int kRadix, class Sink>
__global__ __launch_bounds__(kThreads, 2) void applyOuterDitPass(const __grid_constant__ Sink sink, Batch batch) {
    const Strip strip = batch.strips[batch.stripIndex()];
    if (strip.begin >= strip.end) return;
    const int first = batch.partitionIndex() * kThreads + threadIdx.x;
    typename Sink::template Cursor<ThreadGroup<kThreads>> cursor(sink, strip.item, first, batch.passes.size / kRadix);
    const FftColumn<typename Sink::Math, kRadix> column(first, batch.passes.size);
    for (int streamed = strip.begin; streamed < strip.end; ++streamed) {
        ThreadValues values{};
        column.load(batch.getProduct(strip, streamed), values);
        column.applyDitPass(values);
        cursor.consume(streamed, values);
    }
}

/// The SharedRow Layout of the columns that one thread block combines. They yield kRadix segments of 15 runs. Each
/// segment is preceded by a halo run, whose first half neighbours the previous segment and whose second half neighbours
/// this one.
template <int kRadix>
struct HaloLayout {
    static constexpr int kColumnCount = kThreads - kValuesPerThread;
    static constexpr int runCount = kRadix * kThreads / kValuesPerThread;
    int partition;
    int step;

    __device__ int getRunStart(int run) const {
        const int column = partition * kColumnCount + (run % 16 - 1) * kValuesPerThread;
        return run % 16 > 0 && column < step ? run / 16 * step + column : kInvalidIndex;
    }
    __device__ static bool hasValueAfter(int) { return true; }
};

/// Returns the number of partitions in which a Sink with kNeedsNeighbours receives each FFT output.
inline int getPartitionCount(const FftDecomposition& passes) {
    return static_cast<int>(divideRoundingUp(passes.size / passes.outerRadix, HaloLayout<16>::kColumnCount));
}

template <int kRadix, class Sink>
__global__ __launch_bounds__(kThreads,
                             kRadix == 10 ? 3 : 2) void applyOuterDitPassWithHalo(const __grid_constant__ Sink sink,
                                                                                  Batch batch) {
    using Layout = HaloLayout<kRadix>;
    __shared__ __align__(16) float2 sharedValues[(Layout::runCount + 1) * (kValuesPerThread + 2)];
    const Strip strip = batch.strips[batch.stripIndex()];
    const Layout layout{batch.partitionIndex(), batch.passes.size / kRadix};
    // A neighbour beyond the first or last column belongs to the adjacent segment, and must round exactly as it does
    // there.
    const int unwrappedColumn = layout.partition * Layout::kColumnCount + threadIdx.x - kValuesPerThread / 2;
    const int wrapCount = unwrappedColumn < 0 ? -1 : unwrappedColumn / layout.step;
    const bool isNeeded = unwrappedColumn <= layout.step;
    const FftColumn<Fp32Math, kRadix> column(unwrappedColumn - wrapCount * layout.step, batch.passes.size);
    ThreadValues next{};
    if (isNeeded && strip.begin < strip.end) column.load(batch.getProduct(strip, strip.begin), next);
    for (int streamed = strip.begin; streamed < strip.end; ++streamed) {
        column.applyDitPass(next);
        __syncthreads();
#pragma unroll
        for (int r = 0; r < kRadix; ++r) {
            if (r - wrapCount >= 0 && r - wrapCount < kRadix)
                sharedValues[getPaddedIndex((r - wrapCount) * kThreads + threadIdx.x + kValuesPerThread / 2)] = next[r];
        }
        if (isNeeded && streamed + 1 < strip.end) column.load(batch.getProduct(strip, streamed + 1), next);

        __syncthreads();
        sink.template consume<ThreadGroup<kThreads>>(strip.item, streamed, SharedRow<Layout>{layout, sharedValues});
    }
}

/// Calls `action` with the outer radix as a constant.
template <bool kSupportsAnySize, class Action>
void dispatchRadix(const FftDecomposition& passes, Action action) {
    if constexpr (kSupportsAnySize) {
        if (passes.outerRadix == 10) return action(std::integral_constant<int, 10>());
        if (passes.outerRadix == 12) return action(std::integral_constant<int, 12>());
    }
    action(std::integral_constant<int, 16>());
}

struct AllItemsSink {
    using Math = Fp32Math;
    __device__ StreamedRange getStreamedRange(int) const { return {0, 1}; }
};

template <class Source>
Spectra computeStreamedSpectra(Device& device, const Source& source, int itemCount, int size) {
    std::vector<Strip> strips;
    for (int item = 0; item < itemCount; ++item) strips.push_back({item, 0, 1});
    const auto deviceStrips = device.upload(strips);
    const auto resident = device.allocate<float2>(Index{itemCount} * size);
    const Batch batch{FftDecomposition(device, size), deviceStrips.get(), itemCount, 0, 0, resident.get()};
    dispatchRadix<true>(batch.passes, [&](auto radix) {
        launchKernel(device, applyOuterDifPass<decltype(radix)::value, Source, AllItemsSink>,
                     batch.launchConfig(size / radix / kThreads), source, AllItemsSink(), batch);
    });
    return finishSpectra(device, batch, source.isConjugated);
}

template <class Source, class Sink>
void correlateStrips(Device& device, const Source& source, std::span<Strip> strips, const Spectra& spectra,
                     const Sink& sink) {
    const int size = spectra.size;
    const auto count = static_cast<int>(strips.size());
    const int productCount = strips.back().firstProduct + strips.back().end - strips.back().begin;
    // Longest strips first, for load balance.
    std::ranges::stable_sort(strips, {}, [](const Strip& strip) { return strip.begin - strip.end; });
    const auto deviceStrips = device.upload(strips);
    const auto resident = device.allocate<float2>(Index{count} * size);
    const auto products = device.allocate<float2>(Index{productCount} * size);
    const Batch batch{FftDecomposition(device, size),
                      deviceStrips.get(),
                      count,
                      productCount,
                      strips.front().end - strips.front().begin,
                      resident.get(),
                      products.get()};
    dispatchRadix<Sink::kSupportsAnySize>(batch.passes, [&](auto radix) {
        constexpr int kRadix = decltype(radix)::value;
        const LaunchConfig columnConfig = batch.launchConfig(size / kRadix / kThreads);
        launchKernel(device, applyOuterDifPass<kRadix, Source, Sink>, columnConfig, source, sink, batch);
        multiplyRows<typename Sink::Math>(device, batch, spectra, source.isConjugated);
        if constexpr (Sink::kNeedsNeighbours) {
            launchKernel(device, applyOuterDitPassWithHalo<kRadix, Sink>,
                         batch.launchConfig(getPartitionCount(batch.passes)), sink, batch);
        } else {
            launchKernel(device, applyOuterDitPass<kRadix, Sink>, columnConfig, sink, batch);
        }
    });
}

template <class Source, class Sink, class StreamedRangeFunction>
void correlate(Device& device, const Source& source, int itemCount, const Spectra& spectra,
               StreamedRangeFunction getStreamedRange, const Sink& sink) {
    constexpr Index kMaxScratchBytes = 1 << 30;
    constexpr Index kMaxStripLength = 25;
    const Index capacity =
        std::max<Index>(std::min(device.tileBytes(), kMaxScratchBytes) / (spectra.size * sizeof(float2)), 2);
    std::vector<Strip> strips;
    int productCount = 0;
    for (int item = 0; item < itemCount; ++item) {
        const StreamedRange streamedRange = getStreamedRange(item);
        const Index stripCount =
            divideRoundingUp(streamedRange.end - streamedRange.begin, std::min(capacity - 1, kMaxStripLength));
        for (Index strip = 0; strip < stripCount; ++strip) {
            const auto getBoundary = [&](Index index) {
                return static_cast<int>(streamedRange.begin +
                                        (streamedRange.end - streamedRange.begin) * index / stripCount);
            };
            const int length = getBoundary(strip + 1) - getBoundary(strip);
            if (std::ssize(strips) + productCount + length >= capacity) {
                correlateStrips(device, source, strips, spectra, sink);
                strips.clear();
                productCount = 0;
            }
            strips.push_back({item, getBoundary(strip), getBoundary(strip + 1), productCount});
            productCount += length;
        }
    }
    if (!strips.empty()) correlateStrips(device, source, strips, spectra, sink);
}

}  // namespace laglens::cuda::in_passes
