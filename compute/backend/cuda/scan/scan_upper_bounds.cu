// The pruning pass over a network's channels: writes a QuantizedUpperBound for every score, from a float16 FFT.
#include "compute/backend/cuda/scan/scan_tensor_correlate.cuh"

namespace laglens::cuda {
namespace {

struct UpperBoundWriter {
    using Math = Fp16Math;
    static constexpr bool kHasRegisterPressure = true;

    /// A float16 from 1024 to 2047 is an integer, and its low byte is that of value - 1024. The low byte of NaN is all
    /// ones.
    static constexpr float kIntegerBias = 1024;

    __device__ static bool acceptsBlock(const ScanTile&, int) { return true; }
    __device__ static float packWeights(float first, float second) {
        constexpr float kFactor = -kUpperBoundSteps / kFp16Gain;
        return Math::fromFloat(kFactor * fabsf(first), kFactor * fabsf(second));
    }

    /// Returns two codes, in bytes 0 and 2. A score is at least -1, so with the error margin added its code is never
    /// kNoUpperBound.
    __device__ __forceinline__ static std::uint32_t encode(float values, float weights) {
        const float upperBound = Math::add(values, Math::fromFloat(2 * kFp16FftError * kFp16Gain));
        const float code = Math::multiplyAdd(upperBound, weights, Math::fromFloat(kIntegerBias + kZeroUpperBound));
        return __float_as_uint(Math::clampBelow(code, Math::fromFloat(kIntegerBias)));
    }

    template <class Threads>
    struct Epilogue {
        Index origin;  ///< Offset of this thread's first upper bound for kernel 0.
        int step;
        int remainingCount;

        __device__ Epilogue(const UpperBoundWriter&, const ScanTile& tile, int block, int first, int step)
            : origin(first + tile.getChannelRowOffset(block, 0)),
              step(step),
              remainingCount(tile.blocks[block].scoreCount - first) {}

        __device__ __forceinline__ void consume(const UpperBoundWriter&, const ScanTile& tile, int kernel,
                                                const ThreadValues& values, int component,
                                                const float (&weights)[kValuesPerThread]) const {
            QuantizedUpperBound* firstRow = tile.channelUpperBounds + (origin + kernel * tile.channelStride);
            QuantizedUpperBound* lastRow = firstRow + 2 * tile.channelStride;
            forEachValueInRange(remainingCount, step, [&](int r) {
                const std::uint32_t packedCodes = encode(getComponent(values[r], component), weights[r]);
                __stcs(firstRow + r * step, static_cast<QuantizedUpperBound>(packedCodes));
                __stcs(lastRow + r * step, static_cast<QuantizedUpperBound>(packedCodes >> 16));
            });
        }
    };

    struct TensorEpilogue {
        Index origin;  ///< Offset of this thread's first upper bound for kernel 0.
        int remainingCount;

        __device__ TensorEpilogue(const ScanTile& tile, int block)
            : origin(TensorFft::getOutputIndex(0) + tile.getChannelRowOffset(block, 0)),
              remainingCount(tile.blocks[block].scoreCount - TensorFft::getOutputIndex(0)) {}

        __device__ __forceinline__ void consume(const ScanTile& tile, int kernel, const TensorWords& values,
                                                const TensorWords& weights) const {
            constexpr int kRunLength = 2 * TensorFft::kWordsPerRun;
            const Index rowOffset = origin + kernel * tile.channelStride;
#pragma unroll
            for (int run = 0; run < 2; ++run) {
                const auto encodeFour = [&](int word) {
                    return __byte_perm(encode(values[word], weights[word]), encode(values[word + 1], weights[word + 1]),
                                       0x6420);
                };
                const int first = run * TensorFft::kSize / 2;
                const uint2 codes{encodeFour(run * TensorFft::kWordsPerRun),
                                  encodeFour(run * TensorFft::kWordsPerRun + 2)};
                QuantizedUpperBound* output = tile.channelUpperBounds + rowOffset + first;
                if (rowOffset % kRunLength == 0 && first + kRunLength <= remainingCount) {
                    __stcs(reinterpret_cast<uint2*>(output), codes);
                    continue;
                }
#pragma unroll 1
                for (int i = 0; i < min(kRunLength, remainingCount - first); ++i)
                    output[i] = static_cast<QuantizedUpperBound>(__byte_perm(codes.x, codes.y, i));
            }
        }

        __device__ static void finishPair(const UpperBoundWriter&, int, bool) {}
    };
};

}  // namespace

void computeChannelUpperBounds(Device& device, const ScanTile& tile, std::span<const Block> blocks,
                               const Spectra& fp16Spectra) {
    if (TensorFft::isSupported(device, fp16Spectra.size))
        return correlateBlocksOnTensorCores(device, tile, blocks, fp16Spectra, UpperBoundWriter());
    correlateBlocks(device, tile, blocks, fp16Spectra, UpperBoundWriter());
}

}  // namespace laglens::cuda
