#include "compute/backend/cuda/operations.h"
#include "compute/backend/cuda/runtime/thread_group.cuh"
#include "compute/backend/cuda/scan/score_tile.cuh"

namespace laglens::cuda {
namespace {

/// Number of position pairs that each thread sums.
constexpr int kPairsPerThread = 4;
constexpr int kSummingThreads = 256;
constexpr int kPositionsPerBlock = 2 * kPairsPerThread * kSummingThreads;

/// On one multiprocessor.
#if __CUDA_ARCH__ >= 800
constexpr int kMaxResidentThreads = 1536;
#else
constexpr int kMaxResidentThreads = 1024;
#endif

struct NetworkRef {
    const NetworkKernel* kernels;
    const ChannelTerm* terms;
    int maxChannelShift;
    const std::uint32_t* words;
};

/// Two ChannelScores in each word.
using Codes = std::uint32_t[kPairsPerThread];
__device__ __forceinline__ int getCode(const Codes& codes, int i) { return codes[i / 2] >> 16 * (i % 2) & 0xffff; }

/// Reads a term's ChannelScores or QuantizedUpperBounds 32 bits at a time. An unaligned read combines two words.
template <class Code>
struct CodeReader {
    static constexpr int kCodesPerWord = sizeof(std::uint32_t) / sizeof(Code);

    __device__ static int getPosition(int i) {
        return kCodesPerWord * (threadIdx.x + i / kCodesPerWord * kSummingThreads) + i % kCodesPerWord;
    }

    __device__ __forceinline__ static void load(const NetworkRef& network, Index first, Codes& codes) {
        const std::uint32_t* words = network.words + (static_cast<std::uint64_t>(first) / kCodesPerWord + threadIdx.x);
#pragma unroll
        for (int i = 0; i < 2 * kPairsPerThread / kCodesPerWord; ++i) {
            const std::uint32_t word =
                __funnelshift_r(__ldg(words + i * kSummingThreads), __ldg(words + i * kSummingThreads + 1),
                                static_cast<unsigned>(first) * 8 * sizeof(Code));
            if constexpr (kCodesPerWord == 2) {
                codes[i] = word;
            } else {
                codes[2 * i] = __byte_perm(word, 0, 0x1100);
                codes[2 * i + 1] = __byte_perm(word, 0, 0x3322);
            }
        }
    }
};

using ScoreReader = CodeReader<ChannelScore>;

/// Calls `add` with each term's weight and its best codes within +-maxChannelShift.
template <class Reader, bool kHasChannelShift, class Add>
__device__ __forceinline__ void forEachTerm(const NetworkRef& network, const NetworkKernel& kernel, Index origin,
                                            Add add) {
#pragma unroll(kHasChannelShift ? 1 : (Reader::kCodesPerWord == 2 ? 3 : 5))
    for (int term = kernel.firstTerm; term < kernel.endTerm; ++term) {
        const ChannelTerm channelTerm = network.terms[term];
        Codes best;
        Reader::load(network, origin + channelTerm.offset, best);
        for (int shift = -network.maxChannelShift; kHasChannelShift && shift <= network.maxChannelShift; ++shift) {
            Codes codes;
            Reader::load(network, origin + channelTerm.offset + shift, codes);
#pragma unroll
            for (int i = 0; i < kPairsPerThread; ++i) best[i] = __vminu2(best[i], codes[i]);
        }
        add(channelTerm.weight, best);
    }
}

/// The kernel's scores at the thread's positions from `base` on. The buffer is padded for the last reads.
template <class Reader, bool kHasChannelShift>
__device__ __forceinline__ void sumChannelTerms(const NetworkRef& network, const NetworkKernel& kernel,
                                                const Block& block, int base, float (&scores)[2 * kPairsPerThread]) {
    const Index origin = block.channelOrigin + block.position + base;
    const int remainingCount = min(block.sampleCount - kernel.extent + 1, block.scoreCount) - base;

    // Fast path: usually every channel has a score, which halves the arithmetic.
    ChannelMean means[2 * kPairsPerThread];
    float weight = 0;
    Codes highest{};
    forEachTerm<Reader, kHasChannelShift>(network, kernel, origin, [&](float termWeight, const Codes& codes) {
        weight += termWeight;
#pragma unroll
        for (int i = 0; i < 2 * kPairsPerThread; ++i) {
            // Inserting a code into the low mantissa bits of 2^23 avoids an integer-to-float conversion.
            const std::uint32_t bits = __byte_perm(codes[i / 2], 0x4b00, i % 2 == 0 ? 0x5410 : 0x5432);
            means[i].sum += termWeight * (0x1p23F + kChannelScoreSteps - __uint_as_float(bits));
            if (i % 2 == 0) highest[i / 2] = __vmaxu2(highest[i / 2], codes[i / 2]);
        }
    });
    bool hasAllChannels = true;
#pragma unroll
    for (int i = 0; i < 2 * kPairsPerThread; ++i)
        hasAllChannels &= getCode(highest, i) != kNoChannelScore || Reader::getPosition(i) >= remainingCount;
#pragma unroll
    for (ChannelMean& mean : means) {
        const ChannelMean& omittedChannels = kernel.omittedChannels;
        mean = hasAllChannels ? ChannelMean{omittedChannels.sum + mean.sum, omittedChannels.weight + weight,
                                            omittedChannels.count + kernel.endTerm - kernel.firstTerm}
                              : omittedChannels;
    }
    if (!hasAllChannels) {
        forEachTerm<Reader, kHasChannelShift>(network, kernel, origin, [&](float termWeight, const Codes& codes) {
#pragma unroll
            for (int i = 0; i < 2 * kPairsPerThread; ++i) means[i].add(getCode(codes, i), termWeight);
        });
    }
#pragma unroll
    for (int i = 0; i < 2 * kPairsPerThread; ++i)
        scores[i] = Reader::getPosition(i) < remainingCount ? means[i].computeScore(kernel.minChannelCount) : NAN;
}

template <bool kHasChannelShift>
__global__ __launch_bounds__(kSummingThreads) void sumChannels(ScoreTile tile, NetworkRef network) {
    const int index = blockIdx.z;
    if (!tile.hasScores(index, blockIdx.y)) return;
    const Block block = tile.blocks[index];
    const int base = blockIdx.x * kPositionsPerBlock;
    if (base + ScoreReader::getPosition(0) >= block.scoreCount) return;
    float scores[2 * kPairsPerThread];
    sumChannelTerms<ScoreReader, kHasChannelShift>(network, network.kernels[blockIdx.y], block, base, scores);
#pragma unroll
    for (int i = 0; i < 2 * kPairsPerThread; i += 2) {
        const int position = base + ScoreReader::getPosition(i);
        if (position < block.scoreCount)
            *reinterpret_cast<float2*>(tile.getScores(index, blockIdx.y) + position) = {scores[i], scores[i + 1]};
    }
}

/// Stores the maximum mean of each cell, as ordered bits.
template <bool kHasChannelShift>
__global__ __launch_bounds__(kSummingThreads, kMaxResidentThreads / kSummingThreads) void sumUpperBounds(
    const Block* blocks, int threadBlocksPerBlock, int kernelCount, NetworkRef network, std::uint32_t* cells) {
    const int index = blockIdx.x / threadBlocksPerBlock;
    const int base = blockIdx.x % threadBlocksPerBlock * kPositionsPerBlock;
    const int kernel = blockIdx.y;
    const Block block = blocks[index];
    if (base >= block.scoreCount) return;
    float scores[2 * kPairsPerThread];
    sumChannelTerms<CodeReader<QuantizedUpperBound>, kHasChannelShift>(network, network.kernels[kernel], block, base,
                                                                       scores);
    float highest = -INFINITY;
#pragma unroll
    for (const float score : scores) highest = fmaxf(highest, score);
    const std::uint32_t warpResult = Warp::reduceWarpMax(toOrderedBits(highest));
    if (Warp::lane() == 0) atomicMax(&cells[Index{index} * kernelCount + kernel], warpResult);
}

__global__ void listCellsAtThreshold(const std::uint32_t* highest, Index count, int kernelCount,
                                     const float* thresholds, ListWriter<Cell> cells) {
    // Covers the float16 rounding between the FFT output and the 8-bit code.
    constexpr float kFp16RoundingMargin = 0.003F;
    if (globalThreadIndex() >= count) return;
    const Cell cell{static_cast<int>(globalThreadIndex() / kernelCount),
                    static_cast<int>(globalThreadIndex() % kernelCount),
                    fromOrderedBits(highest[globalThreadIndex()]) + kFp16RoundingMargin};
    if (cell.bound >= thresholds[cell.kernel]) cells.append(cell);
}

class DeviceChannelSums final : public ChannelSums {
public:
    DeviceChannelSums(Device& device, const NetworkBank& bank)
        : m_device(device), m_bank(bank), m_kernels(device.upload(bank.kernels)), m_terms(device.upload(bank.terms)) {}

    ChannelScore* reserveScores(Index count, std::span<const Range> unscored) override {
        return reserveCodes<ChannelScore>(count, unscored);
    }
    QuantizedUpperBound* reserveUpperBounds(Index count, std::span<const Range> unscored) override {
        return reserveCodes<QuantizedUpperBound>(count, unscored);
    }

    std::optional<std::vector<Cell>> computeCoarseBounds(const NetworkBank& bank, std::span<const Block> blocks,
                                                         std::span<const float> thresholds,
                                                         Index maxCellCount) override {
        const auto kernelCount = static_cast<int>(m_bank.kernels.size());
        const Index count = std::ssize(blocks) * kernelCount;

        const auto deviceKernels = m_device.upload(bank.kernels);
        const auto deviceTerms = m_device.upload(bank.terms);
        const auto deviceBlocks = m_device.upload(blocks);
        const auto deviceThresholds = m_device.upload(thresholds);
        const auto highest = m_device.allocateZeroed<std::uint32_t>(count);
        const DeviceList<Cell> cells(m_device, std::min(count, maxCellCount));
        const auto threadBlocksPerBlock = static_cast<int>(
            divideRoundingUp(std::ranges::max(blocks, {}, &Block::scoreCount).scoreCount, kPositionsPerBlock));
        launchKernel(m_device, m_bank.maxChannelShift > 0 ? sumUpperBounds<true> : sumUpperBounds<false>,
                     {dim3(blocks.size() * threadBlocksPerBlock, kernelCount), kSummingThreads}, deviceBlocks.get(),
                     threadBlocksPerBlock, kernelCount,
                     NetworkRef{deviceKernels.get(), deviceTerms.get(), m_bank.maxChannelShift, m_words.get()},
                     highest.get());
        launchKernel(m_device, listCellsAtThreshold, makeLinearConfig(count), highest.get(), count, kernelCount,
                     deviceThresholds.get(), cells.writer());
        return cells.download();
    }

    ReductionResult evaluate(std::span<const Block> blocks, std::span<const Fill> fills,
                             const Reduction& reduction) override {
        const NetworkRef network{m_kernels.get(), m_terms.get(), m_bank.maxChannelShift, m_words.get()};
        const auto scoreTile = [&](const ScoreTile& tile, std::span<const Block>, ListWriter<BlockSplitRequest>) {
            const dim3 grid(divideRoundingUp(tile.stride, kPositionsPerBlock), tile.kernelCount, tile.blockCount);
            launchKernel(m_device, network.maxChannelShift > 0 ? sumChannels<true> : sumChannels<false>,
                         {grid, kSummingThreads}, tile, network);
        };
        return evaluateInTiles(m_device, {static_cast<int>(m_bank.kernels.size()), 0}, blocks, fills, reduction,
                               scoreTile);
    }

private:
    /// Both kinds of code are all ones where there is no score.
    template <class Code>
    Code* reserveCodes(Index count, std::span<const Range> unscored) {
        m_words.reset();
        m_words =
            m_device.allocate<std::uint32_t>((count + kPositionsPerBlock + 16) * sizeof(Code) / sizeof(std::uint32_t));
        auto* codes = reinterpret_cast<Code*>(m_words.get());
        for (const Range range : mergeRanges({unscored.begin(), unscored.end()})) {
            checkCuda(cudaMemsetAsync(codes + range.begin, 0xff, range.size() * sizeof(Code), m_device.stream()),
                      "clearing memory");
        }
        return codes;
    }

    Device& m_device;
    const NetworkBank& m_bank;
    DeviceArray<NetworkKernel> m_kernels;
    DeviceArray<ChannelTerm> m_terms;
    DeviceArray<std::uint32_t> m_words;
};

}  // namespace

std::unique_ptr<ChannelSums> makeChannelSums(Device& device, const NetworkBank& bank) {
    return std::make_unique<DeviceChannelSums>(device, bank);
}

}  // namespace laglens::cuda
