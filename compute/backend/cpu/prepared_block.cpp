#include "compute/backend/cpu/prepared_block.h"

#include <bit>

#include "compute/dsp/vector_math/vectorised.h"

namespace laglens::cpu {
namespace {

/// Writes the sum of the first i terms to `sums[i]`, for i up to `count`.
template <class Sum, class Term>
[[gnu::always_inline]] inline void computeExclusiveScan(int count, Term term, Sum* __restrict sums) {
    Sum total = 0;
#pragma omp simd reduction(inscan, + : total)
    for (int i = 0; i < count; ++i) {
        sums[i] = total;
#pragma omp scan exclusive(total)
        total += term(i);
    }
    sums[count] = total;
}

template <class Value>
LAGLENS_VECTORISED BlockScale normalizeBlock(const Value* samples, int count, Score score, int minKernelLength,
                                             BlockSums& sums, double* __restrict centred,
                                             float* __restrict normalized) {
    const auto isMissing = [&](int i) { return static_cast<int>(!isFinite(samples[i])); };
    const auto isNextSampleChange = [&](int i) {
        return static_cast<int>(isSampleChange(score, samples[i], samples[i + 1]));
    };

    // The bit patterns of absolute values sort like the values, and an integer maximum vectorises without -ffast-math.
    using Bits = std::conditional_t<sizeof(Value) == 4, std::int32_t, std::int64_t>;
    Bits maxMagnitude = 0;
    int missingCount = 0;
    for (int i = 0; i < count; ++i) {
        maxMagnitude = std::max(maxMagnitude, isFinite(samples[i]) ? std::bit_cast<Bits>(std::abs(samples[i])) : 0);
        missingCount += isMissing(i);
    }
    const int firstChange = static_cast<int>(isSampleChange(score, samples[0], samples[0]));
    int changeCount = firstChange;
    for (int i = 0; i < count - 1; ++i) changeCount += isNextSampleChange(i);
    sums.hasOnlyRegularWindows = missingCount == 0 && count - changeCount < minKernelLength;
    if (!sums.hasOnlyRegularWindows) {
        computeExclusiveScan(count, isMissing, sums.missingCounts.data());
        sums.changeCounts[0] = -firstChange;
        computeExclusiveScan(count - 1, isNextSampleChange, &sums.changeCounts[1]);
    }

    const Centring centring = Centring::create(
        std::bit_cast<Value>(maxMagnitude),
        SingleThread().sum(
            count, [&](int i) { return (isFinite(samples[i]) ? static_cast<double>(samples[i]) : 0) * kSumHeadroom; }),
        count - missingCount);
    for (int i = 0; i < count; ++i) centred[i] = centring(samples[i]);
    computeExclusiveScan(count, [&](int i) { return centred[i]; }, sums.sum.data());
    computeExclusiveScan(count, [&](int i) { return centred[i] * centred[i]; }, sums.sumOfSquares.data());
    const BlockScale scale = BlockScale::create(score, centring, sums.sumOfSquares[count]);
    for (int i = 0; i < count; ++i) normalized[i] = static_cast<float>(centred[i] * scale.reciprocalNorm);
    return scale;
}

}  // namespace

PreparedBlock::PreparedBlock(const Correlator& correlator, const KernelBank& bank)
    : m_correlator(correlator),
      m_bank(bank),
      m_sums(correlator.size()),
      m_centred(correlator.size()),
      m_weights(correlator.size()),
      m_spectrum(correlator, 1) {}

void PreparedBlock::load(const Block& block, const Correlator::Buffer& scratch) {
    m_block = block;
    m_windowLength = 0;
    float* normalized = scratch.getComponent(0);
    const auto normalizeSamples = [&](const auto* samples) {
        return normalizeBlock(samples, block.sampleCount, m_bank.score, m_bank.kernels[block.firstKernel].length,
                              m_sums, m_centred.data(), normalized);
    };
    m_scale = block.isDouble ? normalizeSamples(static_cast<const double*>(block.samples))
                             : normalizeSamples(static_cast<const float*>(block.samples));
    m_correlator.computeSpectrum(scratch, block.sampleCount, 0, m_spectrum[0]);
}

void PreparedBlock::setWindowLength(int length) {
    if (length == m_windowLength) return;
    m_windowLength = length;
    m_weights.computeWeights(m_bank, {.length = length}, m_block, m_sums, m_scale);
}

/// A window has at least the energy of its prefixes, and so at most their weights, unless those are constant.
std::optional<float> PreparedBlock::boundWeights(Range lengths) {
    constexpr double kMaxLengthRatio = 1.1;
    const auto minLength = static_cast<int>(lengths.begin);
    if (!m_sums.hasOnlyRegularWindows && lengths.size() > 1) return {};
    if (!m_sums.hasOnlyRegularWindows || m_windowLength > minLength || kMaxLengthRatio * m_windowLength < minLength)
        setWindowLength(minLength);
    return m_weights.maxWeight;
}

}  // namespace laglens::cpu
