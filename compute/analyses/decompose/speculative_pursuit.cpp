#include "compute/analyses/decompose/speculative_pursuit.h"

#include <utility>

#include "compute/backend/open.h"

namespace laglens {
namespace {

constexpr Index kKernelsInMargin = 6;

/// The relative error allowed in a predicted score: less than the rounding of a float32 score.
constexpr double kSpeculationTolerance = 1e-7;

Index getMaxKernelLength(const Dictionary& kernels) {
    return std::ranges::max_element(kernels, {}, &Kernel::length)->length();
}

/// Returns a length of which the margins are a small fraction, if `maxCachedScores` allows.
Index chooseCopyLength(const Dictionary& kernels, Index maxCachedScores, Index margin) {
    constexpr Index kMinLength = 1 << 15;
    const Index maxLength = maxCachedScores / 2 / std::ssize(kernels);
    return std::max(std::min(std::max(16 * margin, kMinLength), maxLength), 3 * margin);
}

}  // namespace

SpeculativePursuit::SpeculativePursuit(const std::vector<double>& residual, const Dictionary& normalizedKernels,
                                       Index maxCachedScores, Index maxAtomCount, std::function<void()> checkpoint)
    : m_residual(residual),
      m_kernels(normalizedKernels),
      m_remainingAtomCount(maxAtomCount),
      m_checkpoint(std::move(checkpoint)),
      m_maxKernelLength(getMaxKernelLength(normalizedKernels)),
      m_margin(kKernelsInMargin * m_maxKernelLength),
      m_copy(chooseCopyLength(normalizedKernels, maxCachedScores, m_margin)),
      m_scoresOfCopy(m_copy, normalizedKernels, maxCachedScores, {*openCpuBackend()}),
      m_regionLength(std::ssize(m_copy) - 2 * m_margin),
      m_regions(divideRoundingUp(std::ssize(residual), m_regionLength)) {
    for (Index region = 0; region < std::ssize(m_regions); ++region) m_ranking.emplace(-INFINITY, region);
}

SpeculativePursuit::ScoredAtom SpeculativePursuit::findBestAtom() {
    while (true) {
        const Index index = m_ranking.begin()->second;
        const Region& region = m_regions[index];
        if (region.priority == 0) return {};
        if (region.remainingAtomCountAtSpeculation == m_remainingAtomCount) return region.first;
        if (!region.steps.empty()) {
            ScoredAtom atom = region.steps.back().atom;
            atom.score = computeAtomScore(m_residual, m_kernels[atom.kernel], atom.position);
            if (std::abs(atom.score) >= (1 - kSpeculationTolerance) * region.priority) return atom;
        }
        speculate(index);
    }
}

void SpeculativePursuit::onAtomSubtracted(Index kernel, Index position, double coefficient) {
    --m_remainingAtomCount;
    const Range touched = findRegionsTouchedBy(kernel, position);
    for (Index index = touched.begin; index < touched.end; ++index) {
        Region& region = m_regions[index];
        std::vector<Step>& steps = region.steps;
        ++region.subtractedCount;
        const bool isPredicted =
            steps.size() > 1 && steps.back().atom.kernel == kernel && steps.back().atom.position == position;
        if (isPredicted) {
            region.drift += std::abs(coefficient - steps.back().atom.score);
            steps.pop_back();
        }
        if (!isPredicted || region.drift > kSpeculationTolerance * steps.back().bound) steps.clear();
        updatePriority(index);
    }
}

Range SpeculativePursuit::findRegionsTouchedBy(Index kernel, Index position) const {
    return {std::max<Index>(position - m_maxKernelLength + 1, 0) / m_regionLength,
            divideRoundingUp(position + m_kernels[kernel].length(), m_regionLength)};
}

void SpeculativePursuit::speculate(Index index) {
    // This many atoms take about twice as long as computing the scores. With more, errors from the margins would spread
    // into the region.
    constexpr Index kSamplesPerAtom = 32;
    constexpr Index kMinAtomCount = 16;
    m_checkpoint();
    const Index origin = index * m_regionLength - m_margin;
    const Range validRange = Range{origin, origin + std::ssize(m_copy)}.intersection({0, std::ssize(m_residual)});
    std::ranges::fill(m_copy, NAN);
    std::copy_n(&m_residual[validRange.begin], validRange.size(), &m_copy[validRange.begin - origin]);
    m_scoresOfCopy.reloadAllPages();

    Region& region = m_regions[index];
    region.steps.clear();
    region.drift = 0;
    region.remainingAtomCountAtSpeculation = m_remainingAtomCount;
    const Index expectedAtomCount = std::max(
        std::min(m_remainingAtomCount, std::ssize(m_residual)) * 2 / std::ssize(m_regions), region.subtractedCount);
    const Index depth = kMinAtomCount + std::min(expectedAtomCount, std::ssize(m_copy) / kSamplesPerAtom);
    double bound = INFINITY;
    for (Index count = 0;; ++count) {
        const ScoredAtom localAtom = m_scoresOfCopy.findBestAtom();
        const ScoredAtom atom{localAtom.kernel, origin + localAtom.position, localAtom.score};
        if (count == 0) region.first = atom;
        // The neighbouring region gets priority for its own atom, since this copy may lack earlier atoms that affect
        // it.
        const bool isInRegion = atom.position >= 0 && atom.position / m_regionLength == index;
        const double magnitude = std::abs(atom.score);
        bound = isInRegion ? magnitude : std::min(bound, (1 - kSpeculationTolerance) * magnitude);
        const bool isLast = count == depth || magnitude == 0;
        if (isLast || findRegionsTouchedBy(atom.kernel, atom.position).contains(index))
            region.steps.push_back({atom, std::exchange(bound, INFINITY)});
        if (isLast) break;
        subtractAtom(m_copy, m_kernels[localAtom.kernel], localAtom.position, localAtom.score);
        m_scoresOfCopy.onAtomSubtracted(localAtom.kernel, localAtom.position, localAtom.score);
    }
    std::ranges::reverse(region.steps);
    updatePriority(index);
}

void SpeculativePursuit::updatePriority(Index index) {
    Region& region = m_regions[index];
    auto entry = m_ranking.extract({-region.priority, index});
    region.priority = region.steps.empty() ? INFINITY : region.steps.back().bound;
    entry.value().first = -region.priority;
    m_ranking.insert(std::move(entry));
}

}  // namespace laglens
