#pragma once

// The loop of correlate.cuh for FFT sizes that exceed one thread group but fit a multiprocessor's shared memory. It is
// correlate_in_passes.cuh with the rows of a product kept in shared memory: each thread group computes the FFTs of two
// rows.

#include "compute/backend/cuda/fft/correlate_on_chip.cuh"
#include "compute/backend/cuda/fft/fft_column.cuh"

namespace laglens::cuda::joined {

constexpr int getSharedBytes(int size) { return size / kValuesPerThread * (kValuesPerThread + 2) * sizeof(float2); }
constexpr int getThreadsPerBlock(int size) { return size / kValuesPerThread / 2; }

constexpr int getBlocksPerMultiprocessor(int size) { return size == 10'240 ? 2 : 1; }

/// A task is an item (x) and a streamed spectrum (y).
template <int kRadix, int kRowLength, class Sink>
__global__ __launch_bounds__(
    getThreadsPerBlock(kRadix* kRowLength),
    getBlocksPerMultiprocessor(kRadix* kRowLength)) void correlateTasks(const float2* resident, int itemCount,
                                                                        const float2* streamed, int streamedCount,
                                                                        const int2* tasks, int taskCount,
                                                                        const __grid_constant__ Sink sink) {
    constexpr int kSize = kRadix * kRowLength;
    using Fft = OnChipFft<kRowLength, Fp32Math, true>;
    using Threads = ThreadGroup<getThreadsPerBlock(kSize)>;
    constexpr int kBufferLength = ExchangeBuffer<typename Fft::Threads>::kBufferLength;
    constexpr int kCombiningThreadCount = kRowLength / 4;
    extern __shared__ float4 sharedBuffers[];
    auto* rows = reinterpret_cast<float2*>(sharedBuffers);
    const int groupIndex = threadIdx.x / Fft::kThreads;
    // A thread group uses its second row as its exchange buffer until it writes that row.
    Fft fft(rows + (groupIndex + kRadix / 2) * kBufferLength, false);
    float2 firstRoot;
    sincospif(2.0F * threadIdx.x / kSize, &firstRoot.y, &firstRoot.x);
    for (int index = blockIdx.x; index < taskCount; index += gridDim.x) {
        const int2 task = tasks[index];
#pragma unroll 1
        for (int row = groupIndex; row < kRadix; row += kRadix / 2) {
            ThreadValues residentValues;
            ThreadValues values;
            Fft::load(resident + (Index{row} * itemCount + task.x) * kRowLength, residentValues);
            fft.computeProductFft(residentValues, streamed + (Index{row} * streamedCount + task.y) * kRowLength,
                                  values);
            if (row != groupIndex) Threads::sync();
            float2* first = rows + row * kBufferLength + getPaddedIndex(Fft::Threads::rank());
#pragma unroll
            for (int r = 0; r < kValuesPerThread; ++r) first[r * getPaddedIndex(Fft::kThreads)] = values[r];
        }
        Threads::sync();
        constexpr auto kRoots = computeRootsOfUnity<4 * kRadix>();
#pragma unroll
        for (int quarter = 0; quarter < 4 && threadIdx.x < kCombiningThreadCount; ++quarter) {
            float2* first = rows + getPaddedIndex(threadIdx.x) + quarter * getPaddedIndex(kCombiningThreadCount);
            ThreadValues values;
#pragma unroll
            for (int r = 0; r < kRadix; ++r) values[r] = first[r * kBufferLength];
            float2 root = firstRoot;
            asm volatile("" : "+f"(root.x), "+f"(root.y));
            FftColumn<Fp32Math, kRadix>(ComplexMath<Fp32Math>::multiply(root, kRoots[quarter])).applyDitPass(values);
#pragma unroll
            for (int r = 0; r < kRadix; ++r) first[r * kBufferLength] = values[r];
        }
        Threads::sync();
        sink.template consume<Threads>(task.x, task.y, SharedRow<ContiguousLayout<kSize / kValuesPerThread>>{{}, rows});
    }
}

/// Whether a CUDA kernel exists for `size` and fits shared memory, and `spectrumCount` spectra and a temporary copy of
/// each fit the tile memory.
inline bool isSupported(const Device& device, int size, Index spectrumCount) {
    // The sink stores two words per run.
    const int bytes = getSharedBytes(size) + size / 2 + 2048;
    return size > on_chip::kMaxFftSize && size <= 20'480 && bytes <= device.sharedBytesPerBlock() &&
           2 * spectrumCount * size * Index{sizeof(float2)} <= device.tileBytes();
}

/// `resident` are the items' spectra. The Sink must have kNeedsNeighbours.
template <class Sink>
void correlate(Device& device, const Spectra& resident, const Spectra& streamed, const Sink& sink) {
    std::vector<int2> tasks;
    for (int item = 0; item < resident.count; ++item) {
        for (int index = sink.getStreamedRange(item).begin; index < sink.getStreamedRange(item).end; ++index)
            tasks.push_back({item, index});
    }
    const auto deviceTasks = device.upload(tasks);
    const int size = resident.size;
    const auto launchTasks = [&](auto kernel) {
        const Index blockCount =
            std::min<Index>(std::ssize(tasks), device.multiprocessorCount() * getBlocksPerMultiprocessor(size));
        launchKernel(device, kernel, {dim3(blockCount), getThreadsPerBlock(size), getSharedBytes(size)},
                     resident.values.get(), resident.count, streamed.values.get(), streamed.count, deviceTasks.get(),
                     static_cast<int>(tasks.size()), sink);
    };
    if (size == 10'240) launchTasks(correlateTasks<10, 1024, Sink>);
    if (size == 12'288) launchTasks(correlateTasks<12, 1024, Sink>);
    if (size == 16'384) launchTasks(correlateTasks<16, 1024, Sink>);
    if (size == 20'480) launchTasks(correlateTasks<10, 2048, Sink>);
}

}  // namespace laglens::cuda::joined
