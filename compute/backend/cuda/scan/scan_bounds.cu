// The pruning pass of a scan, which stores only an upper bound per block and kernel.
#include "compute/backend/cuda/scan/scan_tensor_correlate.cuh"

namespace laglens::cuda {
namespace {

struct ExtremesOutput {
    bool isMagnitudeOnly;
    float fp16WeightLimit;         ///< Blocks whose weights are all below this use the float16 FFT.
    std::uint32_t* cells;          ///< As ordered bits: the maximum, then the negated minimum.
    std::uint32_t* hasFp32Blocks;  ///< Set by the float16 pass. Null if there is none.

    __device__ bool usesFp16(const ScanTile& tile, int block) const {
        return tile.scaleInfo[block].maxWeight < fp16WeightLimit;
    }
};

/// Calls store(slot, highest) with the extremes of getProduct(r) for r below kCount, as ExtremesOutput::cells has them.
template <class Math, int kCount, class GetProduct, class Store>
__device__ __forceinline__ void reduceProducts(bool isMagnitudeOnly, GetProduct getProduct, Store store) {
    const auto reduceMax = [&](int slot, auto rectify) {
        float highest = Math::fromFloat(-INFINITY);
#pragma unroll
        for (int r = 0; r < kCount; ++r) highest = Math::selectMax(highest, rectify(getProduct(r)));
        store(slot, highest);
    };
    if (isMagnitudeOnly) return reduceMax(0, Math::getMagnitude);
    reduceMax(0, [](float value) { return value; });
    reduceMax(1, Math::negate);
}

template <class Precision>
struct ExtremesReducer : ExtremesOutput {
    using Math = Precision;
    static constexpr bool kHasRegisterPressure = false;

    __device__ bool acceptsBlock(const ScanTile& tile, int block) const {
        const bool isAccepted = usesFp16(tile, block) == (Math::kPackedCount > 1);
        if (Math::kPackedCount > 1 && !isAccepted) *hasFp32Blocks = 1;
        return isAccepted;
    }
    __device__ bool isIdle() const {
        return Math::kPackedCount == 1 && hasFp32Blocks != nullptr && *hasFp32Blocks == 0;
    }
    __device__ static float packWeights(float first, float second) {
        return Math::fromFloat(fabsf(first), fabsf(second));
    }

    template <class Threads>
    struct Epilogue {
        int firstCell;

        __device__ Epilogue(const ExtremesReducer&, const ScanTile& tile, int block, int, int)
            : firstCell(block * tile.bank.kernelCount) {}

        __device__ __forceinline__ void consume(const ExtremesReducer& consumer, const ScanTile& tile, int kernel,
                                                const ThreadValues& values, int component,
                                                const float (&weights)[kValuesPerThread]) const {
            const auto getProduct = [&](int r) {
                return Math::multiply(getComponent(values[r], component), weights[r]);
            };
            reduceProducts<Math, kValuesPerThread>(consumer.isMagnitudeOnly, getProduct, [&](int slot, float highest) {
                if (Threads::size < kWarpSize) highest = Threads::reduceLanes(highest, Math::selectMax);
                std::uint32_t laneBits = 0;
#pragma unroll
                for (int row = 0; row < Math::kPackedCount; ++row) {
                    const std::uint32_t bits = toOrderedBits(Math::unpackFloat(highest, row));
                    const std::uint32_t warpResult = Threads::size < kWarpSize ? bits : Threads::reduceWarpMax(bits);
                    laneBits = Threads::lane() == row ? warpResult : laneBits;
                }
                const int laneKernel = kernel + 2 * Threads::lane();
                if (Threads::lane() < Math::kPackedCount && laneKernel < tile.bank.kernelCount)
                    atomicMax(consumer.cells + 2 * (firstCell + laneKernel) + slot, laneBits);
            });
        }
    };
};

template <bool kIsMagnitudeOnly>
struct TensorExtremesReducer : ExtremesReducer<Fp16Math> {
    /// Each lane keeps the warp's extremes for one of 32 kernels, so that they need only one atomic instruction.
    struct TensorEpilogue {
        int firstCell;
        int endKernel;
        std::uint32_t extremes[2] = {};

        __device__ TensorEpilogue(const ScanTile& tile, int block)
            : firstCell(block * tile.bank.kernelCount), endKernel(tile.blocks[block].endKernel) {}

        __device__ __forceinline__ void consume(const ScanTile&, int kernel, const TensorWords& values,
                                                const TensorWords& weights) {
            const auto getProduct = [&](int word) { return Math::multiply(values[word], weights[word]); };
            reduceProducts<Math, TensorFft::kWordCount>(kIsMagnitudeOnly, getProduct, [&](int slot, float highest) {
                const std::uint32_t warpResult = Warp::reduceWarpMax(
                    toOrderedBits(fmaxf(Math::unpackFloat(highest, 0), Math::unpackFloat(highest, 1))));
                extremes[slot] = Warp::lane() == (kernel & (kWarpSize - 1)) ? warpResult : extremes[slot];
            });
        }

        __device__ __forceinline__ void finishPair(const TensorExtremesReducer& consumer, int pair, bool isLast) {
            constexpr int kPairsPerWarp = kWarpSize / 2;
            if (!isLast && (pair & (kPairsPerWarp - 1)) != kPairsPerWarp - 1) return;
            const int kernel = pair / kPairsPerWarp * kWarpSize + Warp::lane();
            for (int slot = 0; slot < (kIsMagnitudeOnly ? 1 : 2); ++slot) {
                if (kernel < endKernel) atomicMax(consumer.cells + 2 * (firstCell + kernel) + slot, extremes[slot]);
                extremes[slot] = 0;
            }
        }
    };
};

__global__ void listCells(ScanTile tile, ExtremesOutput extremes, Polarity polarity, const float* thresholds,
                          ListWriter<Cell> cells) {
    const Index cell = globalThreadIndex();
    const auto block = static_cast<int>(cell / tile.bank.kernelCount);
    const auto kernel = static_cast<int>(cell % tile.bank.kernelCount);
    if (block >= tile.blockCount || !tile.hasScores(block, kernel)) return;
    const bool usesFp16 = extremes.usesFp16(tile, block);
    const float scale = usesFp16 ? 1 / kFp16Gain : 1;
    const float highest = scale * fromOrderedBits(extremes.cells[2 * cell]);
    const float lowest = extremes.isMagnitudeOnly ? -highest : -scale * fromOrderedBits(extremes.cells[2 * cell + 1]);
    const BlockScaleInfo& scaleInfo = tile.scaleInfo[block];
    const float bound =
        ScoreMap::create(tile.bank.score, scaleInfo.scale, tile.bank.kernels[kernel])
            .computeUpperBound(lowest, highest, scaleInfo.maxWeight, polarity, usesFp16 ? kFp16FftError : kFftError);
    if (bound >= thresholds[kernel]) cells.append({tile.firstBlock + block, kernel, bound});
}

}  // namespace

Spectra makePruningSpectra(Device& device, const Spectra& spectra) {
    return convertSpectraToFp16(device, spectra, getSpectraGain(spectra.size));
}

void computeBlockBounds(Device& device, const ScanTile& tile, std::span<const Block> blocks,
                        const PruningOptions& pruning) {
    const Index cellCount = Index{tile.blockCount} * tile.bank.kernelCount;
    const auto cells = device.allocateZeroed<std::uint32_t>(2 * cellCount + 1);
    const ExtremesOutput extremes{tile.bank.score == Score::Pearson && pruning.polarity == Polarity::Both,
                                  pruning.fp16Spectra.values ? pruning.maxBoundMargin / (2 * kFp16FftError) : -1,
                                  cells.get(), pruning.fp16Spectra.values ? &cells[2 * cellCount] : nullptr};
    if (const Spectra& spectra = pruning.fp16Spectra; spectra.values) {
        const ExtremesReducer<Fp16Math> reducer{extremes};
        if (!TensorFft::isSupported(device, spectra.size)) {
            correlateBlocks(device, tile, blocks, spectra, reducer);
        } else if (extremes.isMagnitudeOnly) {
            correlateBlocksOnTensorCores(device, tile, blocks, spectra, TensorExtremesReducer<true>{reducer});
        } else {
            correlateBlocksOnTensorCores(device, tile, blocks, spectra, TensorExtremesReducer<false>{reducer});
        }
    }
    correlateBlocks(device, tile, blocks, pruning.spectra, ExtremesReducer<Fp32Math>{extremes});
    launchKernel(device, listCells, makeLinearConfig(cellCount), tile, extremes, pruning.polarity, pruning.thresholds,
                 pruning.cells);
}

}  // namespace laglens::cuda
