#include <tbb/parallel_for.h>

#include "compute/backend/cpu/cpu_reducer.h"
#include "compute/backend/cpu/cpu_scanner.h"
#include "compute/core/memory.h"
#include "compute/dsp/vector_math/vectorised.h"

namespace laglens::cpu {
namespace {

/// The accumulators of this many means fit the L1 cache.
constexpr int kMeansPerBatch = 1024;

/// As sumChannels with no channel shift, with a third of the arithmetic. Returns false if any channel lacks a score.
LAGLENS_VECTORISED bool sumCompleteChannels(const ChannelScore* codes, std::span<const ChannelTerm> terms,
                                            int minChannelCount, int count, float* __restrict scores) {
    // Reading several rows at once keeps more cache misses in flight.
    constexpr int kTermsPerPass = 6;
    float sums[kMeansPerBatch] = {};
    float weightSum = 0;
    ChannelScore highestCode = 0;
    for (std::size_t first = 0; first < terms.size(); first += kTermsPerPass) {
        const ChannelScore* rows[kTermsPerPass];
        float weights[kTermsPerPass];
        for (int term = 0; term < kTermsPerPass; ++term) {
            rows[term] = codes + terms[std::min(first + term, terms.size() - 1)].offset;
            weights[term] = first + term < terms.size() ? terms[first + term].weight : 0;
            weightSum += weights[term];
        }
        for (int i = 0; i < count; ++i) {
#pragma GCC unroll 6
            for (int term = 0; term < kTermsPerPass; ++term) {
                // Subtracting in 16 bits takes half as many instructions.
                sums[i] +=
                    weights[term] * static_cast<std::int16_t>(static_cast<int>(kChannelScoreSteps) - rows[term][i]);
                highestCode = std::max(highestCode, rows[term][i]);
            }
        }
        if (highestCode == kNoChannelScore) return false;
    }
    for (int i = 0; i < count; ++i)
        scores[i] = ChannelMean{sums[i], weightSum, static_cast<int>(terms.size())}.computeScore(minChannelCount);
    return true;
}

/// `codes` points to the first score of a term with offset 0.
LAGLENS_VECTORISED void sumChannels(const ChannelScore* codes, std::span<const ChannelTerm> terms, int maxChannelShift,
                                    int minChannelCount, int count, float* __restrict scores) {
    float sums[kMeansPerBatch] = {};
    float weights[kMeansPerBatch] = {};
    int counts[kMeansPerBatch] = {};
    ChannelScore best[kMeansPerBatch];
    for (const ChannelTerm& term : terms) {
        const ChannelScore* termCodes = codes + term.offset;
        if (maxChannelShift > 0) {
            std::copy_n(termCodes - maxChannelShift, count, best);
            for (int shift = 1 - maxChannelShift; shift <= maxChannelShift; ++shift) {
                for (int i = 0; i < count; ++i) best[i] = std::min(best[i], termCodes[i + shift]);
            }
            termCodes = best;
        }
        const float weight = term.weight;
        for (int i = 0; i < count; ++i) {
            ChannelMean mean{sums[i], weights[i], counts[i]};
            mean.add(termCodes[i], weight);
            sums[i] = mean.sum;
            weights[i] = mean.weight;
            counts[i] = mean.count;
        }
    }
    for (int i = 0; i < count; ++i)
        scores[i] = ChannelMean{sums[i], weights[i], counts[i]}.computeScore(minChannelCount);
}

class CpuChannelSums final : public ChannelSums {
public:
    explicit CpuChannelSums(const NetworkBank& bank) : m_bank(bank) {}

    ChannelScore* reserveScores(Index count, std::span<const Range> unscored) override {
        if (count > m_capacity) m_codes = allocateLargeArray<ChannelScore>(m_capacity = count);
        for (const Range range : unscored) std::fill_n(&m_codes[range.begin], range.size(), kNoChannelScore);
        return m_codes.get();
    }

    ReductionResult evaluate(std::span<const Block> blocks, std::span<const Fill> fills,
                             const Reduction& reduction) override {
        const Index kernelCount = std::ssize(m_bank.kernels);
        CpuReducer reducer(static_cast<int>(kernelCount), blocks, fills, reduction);
        tbb::parallel_for(Index{0}, std::ssize(blocks) * kernelCount, [&](Index cell) {
            const Block& block = blocks[cell / kernelCount];
            const auto index = static_cast<int>(cell % kernelCount);
            if (index < block.firstKernel || index >= block.endKernel) return;
            const NetworkKernel& kernel = m_bank.kernels[index];
            const std::span terms =
                std::span(m_bank.terms).subspan(kernel.firstTerm, kernel.endTerm - kernel.firstTerm);
            std::vector<float>& scores = m_scores.local();
            scores.assign(block.scoreCount, NAN);
            const int validCount = std::min(block.sampleCount - kernel.extent + 1, block.scoreCount);
            for (int offset = 0; offset < validCount; offset += kMeansPerBatch) {
                const ChannelScore* codes = &m_codes[block.channelOrigin + block.position + offset];
                const int count = std::min(kMeansPerBatch, validCount - offset);
                if (m_bank.maxChannelShift > 0 ||
                    !sumCompleteChannels(codes, terms, kernel.minChannelCount, count, &scores[offset]))
                    sumChannels(codes, terms, m_bank.maxChannelShift, kernel.minChannelCount, count, &scores[offset]);
            }
            reducer.add(static_cast<int>(cell / kernelCount), index, scores.data());
        });
        return reducer.finalize();
    }

private:
    const NetworkBank& m_bank;
    std::shared_ptr<ChannelScore[]> m_codes;
    Index m_capacity = 0;
    tbb::enumerable_thread_specific<std::vector<float>> m_scores;
};

}  // namespace

std::unique_ptr<ChannelSums> makeCpuChannelSums(const NetworkBank& bank) {
    return std::make_unique<CpuChannelSums>(bank);
}

}  // namespace laglens::cpu
