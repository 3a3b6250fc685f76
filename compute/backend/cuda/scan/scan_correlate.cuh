#pragma once

// Code shared by the fused passes of a scan: a block's spectrum stays resident, and the kernels' spectra are streamed,
// two (float32) or four (float16) per FFT.

#include "compute/backend/cuda/fft/correlate.cuh"
#include "compute/backend/cuda/scan/scan_tile.cuh"

namespace laglens::cuda {

/// Scale of the values in a float16 FFT. Unscaled, none exceeds sqrt(2) in any pass, so none overflows.
inline constexpr float kFp16Gain = 0x1p13F;

/// Returns the factor of kFp16Gain that is applied to the kernels' spectra. The rest is applied to the blocks, so that
/// both avoid float16 subnormals.
inline float getSpectraGain(int size) { return 2 * std::sqrt(static_cast<float>(size)); }
inline float getBlockGain(int size) { return kFp16Gain / getSpectraGain(size); }

template <class Math>
struct NormalizedBlocks {
    static constexpr bool isConjugated = true;
    const float* normalized;
    int size;
    float scale;

    __device__ __forceinline__ void load(int block, int first, int step, ThreadValues& values) const {
#pragma unroll
        for (int r = 0; r < kValuesPerThread; ++r)
            values[r] = {Math::fromFloat(scale * __ldcs(normalized + Index{block} * size + first + r * step)), 0};
    }
};

template <class Math>
__host__ __device__ StreamedRange getSpectrumRange(const Block& block) {
    constexpr int kKernelsPerSpectrum = 2 * Math::kPackedCount;
    return {block.firstKernel / kKernelsPerSpectrum, (block.endKernel + kKernelsPerSpectrum - 1) / kKernelsPerSpectrum};
}

/// A Sink that passes each kernel's values and weights to `Consumer`. The weights stay in registers while the kernel
/// length is unchanged. With Fp16Math, the second packed value belongs to kernel + 2.
template <class Consumer>
struct WeightingSink {
    using Math = typename Consumer::Math;
    static constexpr bool kNeedsNeighbours = false;
    static constexpr bool kSupportsAnySize = false;
    static constexpr bool kHasRegisterPressure = Consumer::kHasRegisterPressure;
    ScanTile tile;
    Consumer consumer;

    __device__ StreamedRange getStreamedRange(int block) const {
        return consumer.acceptsBlock(tile, block) ? getSpectrumRange<Math>(tile.blocks[block]) : StreamedRange{0, 0};
    }

    __device__ bool isIdle() const
        requires requires { consumer.isIdle(); }
    {
        return consumer.isIdle();
    }

    template <class Threads>
    struct Cursor {
        const WeightingSink& sink;
        int block;
        int first;
        int step;
        int endKernel;
        int lengthIndices = -1;
        bool hasMultipleLengths;
        float weights[kValuesPerThread];
        typename Consumer::template Epilogue<Threads> epilogue;

        __device__ __forceinline__ Cursor(const WeightingSink& sink, int block, int first, int step)
            : sink(sink),
              block(block),
              first(first),
              step(step),
              endKernel(sink.tile.blocks[block].endKernel),
              hasMultipleLengths(sink.tile.bank.lengthCount > 1 && !sink.tile.scaleInfo[block].sharesWeights),
              epilogue(sink.consumer, sink.tile, block, first, step) {
            loadWeights(sink.tile.blocks[block].firstKernel);
        }

        __device__ __forceinline__ void loadWeights(int kernel) {
            const BankKernel* kernels = sink.tile.bank.kernels;
            const int firstLengthIndex = kernels[kernel].lengthIndex;
            const int lastLengthIndex =
                Math::kPackedCount > 1 ? kernels[min(kernel + 2, endKernel - 1)].lengthIndex : firstLengthIndex;
            if (firstLengthIndex + (lastLengthIndex << 16) == lengthIndices) return;
            lengthIndices = firstLengthIndex + (lastLengthIndex << 16);
            const float* firstRow = sink.tile.getWeights(block, firstLengthIndex) + first;
            const float* lastRow = sink.tile.getWeights(block, lastLengthIndex) + first;
#pragma unroll
            for (int r = 0; r < kValuesPerThread; ++r)
                weights[r] = Consumer::packWeights(__ldg(firstRow + r * step), __ldg(lastRow + r * step));
        }

        __device__ __forceinline__ void consume(int streamed, const ThreadValues& values) {
#pragma unroll
            for (int component = 0; component < 2; ++component) {
                const int kernel = 2 * Math::kPackedCount * streamed + component;
                if (component == 1 && kernel == endKernel) return;
                if (hasMultipleLengths) loadWeights(kernel);
                epilogue.consume(sink.consumer, sink.tile, kernel, values, component, weights);
            }
        }
    };
};

/// Calls store(r) for each of a thread's values with r * step < `remainingCount`. Sixteen conditions exceed the
/// predicate registers, so four values that are all in range share one condition.
template <class Store>
__device__ __forceinline__ void forEachValueInRange(int remainingCount, int step, Store store) {
#pragma unroll
    for (int first = 0; first < kValuesPerThread; first += 4) {
        if ((first + 3) * step < remainingCount) {
#pragma unroll
            for (int r = first; r < first + 4; ++r) store(r);
        } else if (first * step < remainingCount) {
#pragma unroll
            for (int r = first; r < first + 3; ++r) {
                if (r * step < remainingCount) store(r);
            }
        }
    }
}

template <class Consumer>
void correlateBlocks(Device& device, const ScanTile& tile, std::span<const Block> blocks, const Spectra& spectra,
                     Consumer consumer) {
    using Math = typename Consumer::Math;
    const float scale = Math::kPackedCount > 1 ? getBlockGain(tile.bank.fftSize) : 1;
    correlate(
        device, NormalizedBlocks<Math>{tile.normalized, tile.bank.fftSize, scale}, tile.blockCount, spectra,
        [&](int block) { return getSpectrumRange<Math>(blocks[block]); }, WeightingSink<Consumer>{tile, consumer});
}

}  // namespace laglens::cuda
