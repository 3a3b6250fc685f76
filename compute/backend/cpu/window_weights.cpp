#include "compute/backend/cpu/window_weights.h"

#include <bit>

#include "compute/dsp/vector_math/standardisation.h"
#include "compute/dsp/vector_math/vectorised.h"

namespace laglens::cpu {
namespace {

struct WeightSummary {
    float maxWeight;
    int illConditionedCount;
};

template <Score kScore, bool kHasOnlyRegularWindows>
LAGLENS_VECTORISED WeightSummary computeWindowWeights(const BlockSums& sums, int count, const BankKernel& kernel,
                                                      int changeCountOffset, BlockScale scale, float maxNormRatio,
                                                      float* __restrict weights) {
    const double* sum = sums.sum.data();
    const double* sumOfSquares = sums.sumOfSquares.data();
    const int* changeCounts = sums.changeCounts.data();
    const int* missingCounts = sums.missingCounts.data();
    const int length = kernel.length;
    const double cellCount = kernel.cellCount();
    const double reciprocalCellCount = 1 / cellCount;
    // The bit patterns of absolute values sort like the values, and an integer maximum vectorises without -ffast-math.
    int maxWeight = 0;
    int illConditionedCount = 0;
    for (int j = 0; j < count; ++j) {
        const RunningSums window{
            sum[j + length] - sum[j], sumOfSquares[j + length] - sumOfSquares[j],
            kHasOnlyRegularWindows ? 1 : changeCounts[j + length] - changeCounts[j + changeCountOffset],
            kHasOnlyRegularWindows ? 0 : missingCounts[j + length] - missingCounts[j]};
        const float weight = weights[j] =
            computeWindowWeight(kScore, window, reciprocalCellCount, cellCount, scale, maxNormRatio);
        maxWeight = std::max(maxWeight, window.missingCount > 0 ? 0 : std::bit_cast<int>(weight) & INT32_MAX);
        illConditionedCount += static_cast<int>(weight < 0);
    }
    return {std::bit_cast<float>(maxWeight), illConditionedCount};
}

}  // namespace

void WindowWeights::computeWeights(const KernelBank& bank, const BankKernel& kernel, const Block& block,
                                   const BlockSums& sums, const BlockScale& scale) {
    const int validCount = std::clamp(block.sampleCount - kernel.length + 1, 0, block.scoreCount);
    const auto computeSpecialised = bank.score == Score::Pearson
                                        ? (sums.hasOnlyRegularWindows ? computeWindowWeights<Score::Pearson, true>
                                                                      : computeWindowWeights<Score::Pearson, false>)
                                        : (sums.hasOnlyRegularWindows ? computeWindowWeights<Score::Dot, true>
                                                                      : computeWindowWeights<Score::Dot, false>);
    const WeightSummary summary =
        computeSpecialised(sums, validCount, kernel, bank.spectrogram ? 0 : getChangeCountOffset(bank.score), scale,
                           computeMaxNormRatio(bank.tolerance), values.data());
    std::fill(values.data() + validCount, values.data() + block.scoreCount, NAN);
    maxWeight = summary.maxWeight;
    illConditioned = {.count = summary.illConditionedCount, .last = validCount - 1};
    if (illConditioned.count == 0) return;
    while (!(values[illConditioned.first] < 0)) ++illConditioned.first;
    while (!(values[illConditioned.last] < 0)) --illConditioned.last;
}

void WindowWeights::recomputeInFloat64(const KernelBank& bank, const BankKernel& kernel,
                                       const std::function<Samples(int)>& getWindow, float* scores) const {
    if (illConditioned.count == 0) return;
    std::vector<double> window(kernel.cellCount());
    for (int position = illConditioned.first; position <= illConditioned.last; ++position) {
        if (!(values[position] < 0)) continue;
        const double norm = standardise(getWindow(position), bank.score, window.data());
        scores[position] = computeExactScore(
            bank.score, computeDotProduct(window.data(), &bank.waveforms[kernel.firstSample], kernel.cellCount()), norm,
            kernel);
    }
}

}  // namespace laglens::cpu
