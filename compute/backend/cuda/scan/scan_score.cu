// The pass of a scan that writes every score.
#include "compute/backend/cuda/scan/scan_correlate.cuh"

namespace laglens::cuda {
namespace {

template <bool kForChannels>
struct ScoreWriter {
    using Math = Fp32Math;
    static constexpr bool kHasRegisterPressure = true;

    __device__ static bool acceptsBlock(const ScanTile& tile, int block) { return !tile.needsSplit[block]; }
    __device__ static float packWeights(float weight, float) { return weight; }

    /// Each lane preloads the ScoreMap of one of the next kernels, so that no FFT ends with a memory stall.
    template <class Threads>
    struct Epilogue {
        int block;
        Index origin;  ///< Offset of this thread's first score for kernel 0.
        int step;
        int remainingCount;
        float gain = NAN;
        float offset = 0;

        __device__ Epilogue(const ScoreWriter&, const ScanTile& tile, int block, int first, int step)
            : block(block),
              origin(first +
                     (kForChannels ? tile.getChannelRowOffset(block, 0) : tile.getScores(block, 0) - tile.scores)),
              step(step),
              remainingCount((kForChannels ? tile.blocks[block].scoreCount : tile.stride) - first) {}

        __device__ __forceinline__ void consume(const ScoreWriter&, const ScanTile& tile, int kernel,
                                                const ThreadValues& values, int component,
                                                const float (&weights)[kValuesPerThread]) {
            const int lane = kernel % Threads::kLaneCount;
            if (component == 0 && (lane == 0 || isnan(gain))) {
                const BankKernel& bankKernel =
                    tile.bank.kernels[min(kernel - lane + Threads::lane(), tile.bank.kernelCount - 1)];
                const ScoreMap map = ScoreMap::create(tile.bank.score, tile.scaleInfo[block].scale, bankKernel);
                gain = map.gain;
                offset = map.offset;
            }
            const ScoreMap map{__shfl_sync(Threads::mask(), gain, lane, Threads::kLaneCount),
                               __shfl_sync(Threads::mask(), offset, lane, Threads::kLaneCount),
                               ScoreMap::getScoreLimit(tile.bank.score)};
            const Index outputOffset = origin + kernel * (kForChannels ? tile.channelStride : Index{tile.stride});
            const auto store = [&](int r) {
                const float value = getComponent(values[r], component);
                if constexpr (kForChannels) {
                    __stcs(tile.channelScores + outputOffset + r * step,
                           encodeScore(clampMagnitude(value * fabsf(weights[r]), 1), map.gain));
                } else {
                    __stcs(tile.scores + outputOffset + r * step, map(value, weights[r]));
                }
            };
            forEachValueInRange(remainingCount, step, store);
        }
    };
};

}  // namespace

void scoreBlocks(Device& device, const ScanTile& tile, std::span<const Block> blocks, const Spectra& spectra) {
    if (tile.scores == nullptr) return correlateBlocks(device, tile, blocks, spectra, ScoreWriter<true>());
    correlateBlocks(device, tile, blocks, spectra, ScoreWriter<false>());
}

}  // namespace laglens::cuda
