#pragma once

// The loop of correlate.cuh fused into one CUDA kernel. Its inner loop reads only the streamed spectra, and only the
// sink writes to global memory.

#include "compute/backend/cuda/fft/sink.cuh"
#include "compute/backend/cuda/fft/spectra.h"
#include "compute/backend/cuda/runtime/launch.cuh"

namespace laglens::cuda::on_chip {

inline constexpr int kMinFftSize = 256;
inline constexpr int kMaxFftSize = 8192;

/// At 128 registers each.
inline constexpr int kThreadsPerMultiprocessor = 512;
constexpr int getThreadsPerBlock(int size) {
    return size / kValuesPerThread < kWarpSize ? kWarpSize : size / kValuesPerThread;
}
constexpr int getBufferBytes(int size) { return getThreadsPerBlock(size) * (kValuesPerThread + 2) * sizeof(float2); }

/// Shared memory of the twiddle table and the sinks, plus 1 KB that the driver reserves.
inline constexpr int kOtherSharedBytes = 9 << 10;

/// Each item's streamed range is divided into `slicesPerItem` equal slices. The slices of all items are concatenated,
/// and each thread group processes `slicesPerGroup` consecutive ones.
struct WorkPartition {
    int itemCount;
    int slicesPerItem;
    int slicesPerGroup;
    bool hasTwoBuffers;

    Index getGroupCount() const { return divideRoundingUp(Index{itemCount} * slicesPerItem, slicesPerGroup); }
};

/// Calls process(item, begin, end) for each item of which thread group `group` has the streamed spectra [begin, end).
template <class StreamedRangeFunction, class Process>
__device__ __forceinline__ void forEachItemSlice(const WorkPartition& work, Index group,
                                                 StreamedRangeFunction getStreamedRange, Process process) {
    const Index firstSlice = group * work.slicesPerGroup;
    auto item = static_cast<int>(firstSlice / work.slicesPerItem);
    // `slice` is the group's first slice, relative to the current item.
    for (auto slice = static_cast<int>(firstSlice - Index{item} * work.slicesPerItem);
         slice + work.slicesPerGroup > 0 && item < work.itemCount; ++item, slice -= work.slicesPerItem) {
        const StreamedRange streamedRange = getStreamedRange(item);
        const auto getBoundary = [&](int sliceIndex) {
            if (sliceIndex <= 0 || sliceIndex >= work.slicesPerItem)
                return sliceIndex <= 0 ? streamedRange.begin : streamedRange.end;
            return streamedRange.begin +
                   static_cast<int>(Index{streamedRange.end - streamedRange.begin} * sliceIndex / work.slicesPerItem);
        };
        const int begin = getBoundary(slice);
        const int end = getBoundary(slice + work.slicesPerGroup);
        if (begin < end) process(item, begin, end);
    }
}

template <int kSize, class Math, bool kSavesRegisters>
__device__ __forceinline__ OnChipFft<kSize, Math, kSavesRegisters> makeGroupFft(bool hasTwoBuffers) {
    extern __shared__ float4 sharedBuffers[];
    using Threads = ThreadGroup<kSize / kValuesPerThread>;
    const int groupIndex = Threads::size < kWarpSize ? threadIdx.x / Threads::size : 0;
    return {reinterpret_cast<float2*>(sharedBuffers) + groupIndex * ExchangeBuffer<Threads>::kBufferLength,
            hasTwoBuffers};
}

/// `step` is passed to the source as a compile-time constant, from which it can deduce the ThreadGroup size.
template <class Math, class Source, class Fft>
__device__ __forceinline__ void computeItemSpectrum(const Source& source, int item, Fft& fft, ThreadValues& values) {
    using Threads = typename Fft::Threads;
    source.load(item, Threads::rank(), std::integral_constant<int, Threads::size>(), values);
    fft(values);
#pragma unroll
    for (int r = 0; r < kValuesPerThread; ++r)
        values[r].y = source.isConjugated ? Math::negate(values[r].y) : values[r].y;
}

template <int kSize, class Source>
__global__ __launch_bounds__(getThreadsPerBlock(kSize)) void storeSpectra(Source source, int itemCount,
                                                                          float2* spectra) {
    auto fft = makeGroupFft<kSize, Fp32Math, false>(false);
    const auto item = static_cast<int>(globalThreadIndex() / fft.kThreads);
    if (item >= itemCount) return;
    ThreadValues values;
    computeItemSpectrum<Fp32Math>(source, item, fft, values);
    fft.store(values, spectra + Index{item} * kSize);
}

template <int kSize, class Source, class Sink>
__global__ __launch_bounds__(getThreadsPerBlock(kSize),
                             kThreadsPerMultiprocessor /
                                 getThreadsPerBlock(kSize)) void correlateItems(const __grid_constant__ Source source,
                                                                                const float2* spectra,
                                                                                const __grid_constant__ Sink sink,
                                                                                WorkPartition work) {
    using Threads = ThreadGroup<kSize / kValuesPerThread>;
    using Math = typename Sink::Math;
    if constexpr (requires { sink.isIdle(); }) {
        if (sink.isIdle()) return;
    }
    auto fft = makeGroupFft<kSize, Math, Sink::kHasRegisterPressure>(work.hasTwoBuffers);
    const auto getStreamedRange = [&](int item) { return sink.getStreamedRange(item); };
    forEachItemSlice(work, globalThreadIndex() / Threads::size, getStreamedRange, [&](int item, int begin, int end) {
        ThreadValues resident;
        computeItemSpectrum<Math>(source, item, fft, resident);
        const auto forEachProduct = [&](auto consume) {
            for (int streamed = begin; streamed < end; ++streamed) {
                ThreadValues values;
                fft.computeProductFft(resident, spectra + Index{streamed} * kSize, values);
                consume(streamed, values);
            }
        };
        if constexpr (Sink::kNeedsNeighbours) {
            forEachProduct([&](int streamed, const ThreadValues& values) {
                passSharedRowToSink(fft, values, sink, item, streamed);
            });
        } else {
            typename Sink::template Cursor<Threads> cursor(sink, item, Threads::rank(), Threads::size);
            forEachProduct([&](int streamed, const ThreadValues& values) { cursor.consume(streamed, values); });
        }
    });
}

/// Calls `action` with the size as a constant.
template <int kSize = kMinFftSize, class Action>
void dispatchSize(int size, Action action) {
    if (size == kSize) return action(std::integral_constant<int, kSize>());
    if constexpr (kSize < kMaxFftSize) dispatchSize<2 * kSize>(size, action);
}

inline int getGroupsPerBlock(int size) { return getThreadsPerBlock(size) * kValuesPerThread / size; }

/// Returns the number of thread groups that the device runs concurrently.
inline int getGroupsPerWave(const Device& device, int size) {
    return device.multiprocessorCount() * kThreadsPerMultiprocessor * kValuesPerThread / size;
}

template <class Source>
Spectra computeStreamedSpectra(Device& device, const Source& source, int itemCount, int size) {
    const auto spectra = device.allocate<float2>(Index{itemCount} * size);
    const LaunchConfig launchConfig{dim3(divideRoundingUp(itemCount, getGroupsPerBlock(size))),
                                    getThreadsPerBlock(size), getBufferBytes(size)};
    dispatchSize(size, [&](auto constant) {
        launchKernel(device, storeSpectra<decltype(constant)::value, Source>, launchConfig, source, itemCount,
                     spectra.get());
    });
    return {spectra, itemCount, size};
}

/// The total and the maximum number of streamed spectra per item.
struct Workload {
    Index totalCount = 0;
    int maxCount = 0;
};

template <class StreamedRangeFunction>
Workload measureWorkload(int itemCount, StreamedRangeFunction getStreamedRange) {
    Workload workload;
    for (int item = 0; item < itemCount; ++item) {
        const int count = getStreamedRange(item).end - getStreamedRange(item).begin;
        workload = {workload.totalCount + count, std::max(workload.maxCount, count)};
    }
    return workload;
}

/// More slices per group repeat fewer item FFTs; fewer slices balance the load better.
inline WorkPartition partitionWork(const Device& device, int itemCount, int size, Workload workload,
                                   Index maxSlicesPerGroup) {
    WorkPartition work{.itemCount = itemCount, .slicesPerItem = std::max(workload.maxCount, 1)};
    const Index sliceCount = Index{itemCount} * work.slicesPerItem;
    const Index groupsPerWave = getGroupsPerWave(device, size);
    work.slicesPerGroup = static_cast<int>(
        divideRoundingUp(sliceCount, groupsPerWave * divideRoundingUp(sliceCount, groupsPerWave * maxSlicesPerGroup)));
    // If the items' ranges differ in length, one item per group in many waves balances best.
    if (workload.totalCount < 0.95 * sliceCount)
        work.slicesPerGroup = std::min(work.slicesPerGroup, std::max(work.slicesPerItem, 4));
    return work;
}

template <class Source, class Sink>
void correlate(Device& device, const Source& source, int itemCount, const Spectra& spectra, Workload workload,
               const Sink& sink) {
    constexpr Index kMaxSlicesPerGroup = 64;
    const int size = spectra.size;
    const int blocksPerMultiprocessor = kThreadsPerMultiprocessor / getThreadsPerBlock(size);
    WorkPartition work = partitionWork(device, itemCount, size, workload, kMaxSlicesPerGroup);
    work.hasTwoBuffers = getThreadsPerBlock(size) > kWarpSize &&
                         blocksPerMultiprocessor * (2 * getBufferBytes(size) + kOtherSharedBytes) <=
                             device.sharedBytesPerMultiprocessor();
    const LaunchConfig launchConfig{dim3(divideRoundingUp(work.getGroupCount(), getGroupsPerBlock(size))),
                                    getThreadsPerBlock(size), getBufferBytes(size) * (work.hasTwoBuffers ? 2 : 1)};
    dispatchSize(size, [&](auto constant) {
        launchKernel(device, correlateItems<decltype(constant)::value, Source, Sink>, launchConfig, source,
                     spectra.values.get(), sink, work);
    });
}

}  // namespace laglens::cuda::on_chip
