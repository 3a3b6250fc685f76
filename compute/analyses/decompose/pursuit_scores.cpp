#include "compute/analyses/decompose/pursuit_scores.h"

#include <bit>
#include <numeric>

#include "compute/backend/open.h"
#include "compute/core/memory.h"
#include "compute/correlation/banks/bank_scan.h"
#include "compute/dsp/vector_math/score_loops.h"
#include "compute/dsp/vector_math/standardisation.h"

namespace laglens {
namespace {

constexpr Index kChunkLength = kScoresPerChunk;
constexpr Index kMaxTableValues = Index{1} << 27;

/// Correlations of two normalised kernels below this are bounded instead of subtracted.
constexpr float kNegligibleCorrelation = 0.002F;

float getMagnitude(Extremes extremes) { return std::max({0.0F, -extremes.lowest, extremes.highest}); }

Range findSignificantRange(std::span<const float> values) {
    const auto isSignificant = [](float value) { return std::abs(value) >= kNegligibleCorrelation; };
    return {std::ranges::find_if(values, isSignificant) - values.begin(),
            values.rend() - std::find_if(values.rbegin(), values.rend(), isSignificant)};
}

std::vector<float> computeNegligibleBounds(std::span<const float> values) {
    std::vector<float> bounds;
    for (Index first = 0; first < std::ssize(values); first += kChunkLength) {
        const auto valueCount = static_cast<int>(std::min(2 * kChunkLength, std::ssize(values) - first));
        bounds.push_back(std::min(getMagnitude(findScoreExtremes(&values[first], valueCount)), kNegligibleCorrelation));
    }
    return bounds;
}

}  // namespace

double computeAtomScore(const std::vector<double>& residual, const Kernel& normalizedKernel, Index position) {
    return computeDotProduct(&residual[position], static_cast<const double*>(normalizedKernel.waveform().data()),
                             static_cast<int>(normalizedKernel.length()));
}

void subtractAtom(std::vector<double>& residual, const Kernel& normalizedKernel, Index position, double coefficient) {
    const auto* values = static_cast<const double*>(normalizedKernel.waveform().data());
    const Index length = normalizedKernel.length();
    for (Index i = 0; i < length; ++i) residual[position + i] -= coefficient * values[i];
}

PursuitScores::PursuitScores(const std::vector<double>& residual, const Dictionary& normalizedKernels,
                             Index maxCachedScores, const Job& job)
    : m_residual(residual),
      m_kernels(normalizedKernels),
      m_cpu(openCpuBackend()),
      m_correlations(normalizedKernels.size()) {
    const Index count = std::ssize(m_kernels);
    std::vector<Index> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(),
                     [&](Index a, Index b) { return m_kernels[a].length() < m_kernels[b].length(); });
    m_laneCount = std::min<Index>(getSimdKernels().laneCount, std::bit_ceil(order.size()));
    for (auto first = order.begin(); first != order.end();) {
        const auto end = first + std::min(m_laneCount, order.end() - first);
        m_maxKernelLength = m_kernels[end[-1]].length();
        m_groups.push_back({{first, end}, m_maxKernelLength});
        first = end;
    }
    const Index maxPageLength = std::max(maxCachedScores / 8 / count, kChunkLength);
    m_pageLength = std::min(std::max<Index>(3072, 3 * m_maxKernelLength), maxPageLength) / kChunkLength * kChunkLength;

    const Range allPositions{0, std::ssize(residual)};
    const SurfaceBins bins = computeScanBins(makeResidualTrace(allPositions), m_kernels, {Score::Dot}, {0, count},
                                             allPositions, m_pageLength, job);
    m_pages.resize(bins.columnCount);
    for (Index page = 0; page < bins.columnCount; ++page) {
        float peak = 0;
        for (Index row = 0; row < count; ++row) {
            peak = std::max(peak, getMagnitude({bins.row(row)[page].minimum, bins.row(row)[page].maximum}));
        }
        setPagePeak(page, peak);
    }

    m_maxLoadedPages = std::min(std::max<Index>(maxCachedScores / pageSize(), 2), bins.columnCount);
    m_pageMemory = allocateLargeArray<float>(m_maxLoadedPages * (pageSize() + 2 * pageSize() / kChunkLength));
    Index maxTableSize = 0;
    for (const Group& group : m_groups) maxTableSize += getTableSize(order.back(), group);
    m_tableCapacity = std::max(std::min(maxTableSize * count, kMaxTableValues), maxTableSize);
    m_tableMemory = allocateLargeArray<float>(m_tableCapacity);
}

PursuitScores::ScoredAtom PursuitScores::findBestAtom() {
    while (true) {
        const Index index = m_ranking.begin()->second;
        Page& page = m_pages[index];
        if (page.scores == nullptr) {
            loadPage(index);
            continue;
        }
        if (page.peak == 0) return {};
        const Index chunk = findScoreIndex(page.peaks, static_cast<int>(pageSize() / kChunkLength), page.peak);
        const std::optional<ScoredAtom> atom = findBestAtomInChunk(index, chunk);
        if (!atom) {
            loadPage(index);
            continue;
        }
        const auto peak = static_cast<float>(std::abs(atom->score));
        if (page.errorBounds[chunk] == 0 || peak >= page.peak) return *atom;
        page.peaks[chunk] = peak;
        updatePagePeak(index);
        if (m_ranking.begin()->second == index && page.peak == peak && peak > 0) return *atom;
    }
}

std::optional<PursuitScores::ScoredAtom> PursuitScores::findBestAtomInChunk(Index index, Index chunk) {
    // The maximum relative error that incremental updates may add to a cached score.
    constexpr double kMaxRelativeDrift = 1e-4;
    constexpr Index kProductsPerLoadedScore = 6;
    constexpr Index kProductsPerSum = 100;
    Page& page = m_pages[index];
    const float* scores = page.scores + chunk * kChunkLength;
    const float errorBound = page.errorBounds[chunk];
    const Index perGroup = m_pageLength * m_laneCount;
    const Group& group = m_groups[chunk * kChunkLength / perGroup];
    const Index firstPosition = index * m_pageLength + chunk * kChunkLength % perGroup / m_laneCount;
    int indices[kChunkLength];
    const float minMagnitude = getMagnitude(findScoreExtremes(scores, kChunkLength)) - 2 * errorBound;
    const int count = getSimdKernels().findIndicesAtLeast(scores, kChunkLength, getPolarityMasks(Polarity::Both),
                                                          minMagnitude, indices);
    // The largest goes first, since its true score rules out most of the others.
    if (count > 1)
        std::iter_swap(indices, std::ranges::max_element(indices, indices + count, {},
                                                         [&](int scoreIndex) { return std::abs(scores[scoreIndex]); }));
    ScoredAtom bestAtom;
    for (const int scoreIndex : std::span(indices, count)) {
        const Index lane = scoreIndex & (m_laneCount - 1);
        if (lane >= std::ssize(group.kernels) || std::abs(scores[scoreIndex]) + errorBound < std::abs(bestAtom.score))
            continue;
        const Kernel& normalizedKernel = m_kernels[group.kernels[lane]];
        const Index position = firstPosition + scoreIndex / m_laneCount;
        const double score = computeAtomScore(m_residual, normalizedKernel, position);
        if (bestAtom.score != 0) page.directSumCost += normalizedKernel.length() + kProductsPerSum;
        const bool hasDrifted =
            std::abs(score - scores[scoreIndex]) > errorBound + kMaxRelativeDrift * std::abs(scores[scoreIndex]);
        if (!page.isFresh && (hasDrifted || page.directSumCost > kProductsPerLoadedScore * pageSize()))
            return std::nullopt;
        if (std::abs(score) > std::abs(bestAtom.score)) bestAtom = {group.kernels[lane], position, score};
    }
    return bestAtom;
}

/// The first of `chunks` corresponds to the table's values from `firstValue` on.
void PursuitScores::subtractFrom(Page& page, Range chunks, const Table& table, Index firstValue, float coefficient) {
    const Index count = chunks.size();
    const Index begin = std::clamp<Index>((table.significantRange.begin - firstValue) / kChunkLength, 0, count);
    const Index end =
        table.significantRange.empty()
            ? begin
            : std::clamp(divideRoundingUp(table.significantRange.end - firstValue, kChunkLength), begin, count);
    float* peaks = page.peaks + chunks.begin;
    float* errorBounds = page.errorBounds + chunks.begin;
    getSimdKernels().subtractScaled(page.scores + (chunks.begin + begin) * kChunkLength,
                                    table.values + firstValue + begin * kChunkLength, coefficient,
                                    static_cast<int>(end - begin), peaks + begin);
    for (Index i = begin; i < end; ++i) peaks[i] += errorBounds[i];
    const float* bounds = &table.negligibleBounds[firstValue / kChunkLength];
    for (const Range negligibleRange : {Range{0, begin}, Range{end, count}}) {
#pragma omp simd
        for (Index i = negligibleRange.begin; i < negligibleRange.end; ++i) {
            const float change = std::abs(coefficient) * bounds[i];
            errorBounds[i] += change;
            peaks[i] += change;
        }
    }
}

void PursuitScores::onAtomSubtracted(Index kernel, Index position, double coefficient) {
    const Index end = position + m_kernels[kernel].length();
    for (Index index = std::max<Index>(position - m_maxKernelLength + 1, 0) / m_pageLength; index * m_pageLength < end;
         ++index) {
        Page& page = m_pages[index];
        if (page.scores == nullptr) {
            loadPage(index);
            continue;
        }
        const std::vector<Table>& tables = getCorrelationTables(kernel);
        for (Index group = 0; group < std::ssize(m_groups); ++group) {
            // In scores from the start of the group's part of the page.
            const Range touched{(position - m_groups[group].maxKernelLength + 1 - index * m_pageLength) * m_laneCount,
                                (end - index * m_pageLength) * m_laneCount};
            const Range inside = touched.intersection({0, m_pageLength * m_laneCount});
            if (inside.empty()) continue;
            const Range chunks{inside.begin / kChunkLength, divideRoundingUp(inside.end, kChunkLength)};
            const Index before = group * m_pageLength * m_laneCount / kChunkLength;
            subtractFrom(page, {before + chunks.begin, before + chunks.end}, tables[group],
                         kChunkLength + chunks.begin * kChunkLength - touched.begin, static_cast<float>(coefficient));
        }
        page.isFresh = false;
        updatePagePeak(index);
    }
}

void PursuitScores::reloadAllPages() {
    for (Index page = 0; page < std::ssize(m_pages); ++page) loadPage(page);
}

bool PursuitScores::wouldThrash(Index atomCount) const {
    return m_evictionCount > 0 && atomCount > 2 * std::ssize(m_pages);
}

/// Returns a view with a new owner, so that no back end reuses a cached copy of an earlier residual.
Trace PursuitScores::makeResidualTrace(Range samples) const {
    return Trace::of("residual", Samples(std::span(m_residual), std::make_shared<char>()).slice(samples));
}

Index PursuitScores::getTableSize(Index kernel, const Group& group) const {
    return (group.maxKernelLength - 1 + m_kernels[kernel].length()) * m_laneCount + 2 * kChunkLength;
}

std::vector<float> PursuitScores::computeDotScores(const Signal& signal, Index positions) const {
    const SurfaceOptions dot{Score::Dot};
    // Only the largest scores matter, so the error bound of quiet windows is not checked.
    const ScoreRegion region{signal, m_kernels, dot, {0, std::ssize(m_kernels)}, {{0, positions}}, INFINITY};
    std::vector<float> scores(m_kernels.size() * positions, NAN);
    computeScores(region, 0, positions, scores.data(), {*m_cpu});
    return scores;
}

/// Lanes without a kernel get 0.
void PursuitScores::interleave(const Group& group, const std::vector<float>& rows, Range columns, float* lanes) const {
    const Index rowLength = std::ssize(rows) / std::ssize(m_kernels);

    const SimdKernels& simd = getSimdKernels();
    alignas(64) float laneRows[kMaxLaneCount][kChunkLength] = {};
    alignas(64) float strip[kChunkLength * kMaxLaneCount];
    for (Index first = columns.begin; first < columns.end; first += kChunkLength, lanes += kChunkLength * m_laneCount) {
        const Index count = std::min(kChunkLength, columns.end - first);
        for (Index lane = 0; lane < std::ssize(group.kernels); ++lane)
            std::copy_n(&rows[group.kernels[lane] * rowLength + first], count, laneRows[lane]);
        if (m_laneCount == simd.laneCount) {
            simd.packPanel(laneRows[0], kChunkLength, static_cast<int>(count), strip);
            std::copy_n(strip, count * m_laneCount, lanes);
            continue;
        }
        for (Index column = 0; column < count; ++column) {
            for (Index lane = 0; lane < m_laneCount; ++lane)
                lanes[column * m_laneCount + lane] = laneRows[lane][column];
        }
    }
}

const std::vector<PursuitScores::Table>& PursuitScores::getCorrelationTables(Index kernel) {
    if (!m_correlations[kernel].empty()) return m_correlations[kernel];
    Index size = 0;
    for (const Group& group : m_groups) size += getTableSize(kernel, group);
    if (m_tableUsed + size > m_tableCapacity) {
        m_correlations.assign(m_kernels.size(), {});
        m_tableUsed = 0;
    }

    std::fill_n(&m_tableMemory[m_tableUsed], size, 0);
    std::vector<double> padded = m_kernels[kernel].waveform().toDoubles();
    const Index positions = m_maxKernelLength - 1 + std::ssize(padded);
    padded.insert(padded.begin(), m_maxKernelLength - 1, 0);
    padded.resize(positions + m_maxKernelLength - 1);

    const std::vector<float> rows = computeDotScores(Trace::of("atom", Samples(std::move(padded))), positions);
    for (const Group& group : m_groups) {
        interleave(group, rows, {m_maxKernelLength - group.maxKernelLength, positions},
                   &m_tableMemory[m_tableUsed + kChunkLength]);
        const std::span<const float> values(&m_tableMemory[m_tableUsed], getTableSize(kernel, group));
        m_correlations[kernel].push_back(
            {values.data(), findSignificantRange(values), computeNegligibleBounds(values)});
        m_tableUsed += std::ssize(values);
    }
    return m_correlations[kernel];
}

void PursuitScores::loadPage(Index index) {
    Page& page = m_pages[index];
    const Index perGroup = m_pageLength * m_laneCount;
    const Index size = pageSize();
    if (page.scores == nullptr) {
        if (std::ssize(m_loaded) < m_maxLoadedPages) {
            page.scores = &m_pageMemory[std::ssize(m_loaded) * size];
            page.peaks = &m_pageMemory[m_maxLoadedPages * size + std::ssize(m_loaded) * (2 * size / kChunkLength)];
        } else {
            std::swap(page.scores, m_pages[m_loaded.front()].scores);
            std::swap(page.peaks, m_pages[m_loaded.front()].peaks);
            m_loaded.pop_front();
            ++m_evictionCount;
        }
        page.errorBounds = page.peaks + size / kChunkLength;
        m_loaded.push_back(index);
    }
    const Index first = index * m_pageLength;
    const auto rows =
        computeDotScores(makeResidualTrace({first, first + m_pageLength + m_maxKernelLength - 1}), m_pageLength);
    for (Index group = 0; group < std::ssize(m_groups); ++group) {
        interleave(m_groups[group], rows, {0, m_pageLength}, &page.scores[group * perGroup]);
    }
    for (Index chunk = 0; chunk < size / kChunkLength; ++chunk) {
        page.peaks[chunk] = getMagnitude(findScoreExtremes(&page.scores[chunk * kChunkLength], kChunkLength));
    }
    std::fill_n(page.errorBounds, size / kChunkLength, 0);
    page.isFresh = true;
    page.directSumCost = 0;
    updatePagePeak(index);
}

void PursuitScores::setPagePeak(Index page, float peak) {
    auto entry = m_ranking.extract({-m_pages[page].peak, page});
    m_pages[page].peak = peak;
    if (entry.empty()) return void(m_ranking.emplace(-peak, page));
    entry.value().first = -peak;
    m_ranking.insert(std::move(entry));
}

void PursuitScores::updatePagePeak(Index page) {
    setPagePeak(page, findMaxScore(m_pages[page].peaks, static_cast<int>(pageSize() / kChunkLength)));
}

}  // namespace laglens
