#include "compute/backend/cpu/cpu_rows.h"

#include <tbb/blocked_range2d.h>
#include <tbb/enumerable_thread_specific.h>
#include <tbb/parallel_for.h>

#include <array>

#include "compute/dsp/vector_math/correlator.h"
#include "compute/dsp/vector_math/score_loops.h"
#include "compute/dsp/vector_math/standardisation.h"

namespace laglens::cpu {
namespace {

/// Per-thread buffers for computing the spectra of standardised rows. Both methods return each row's getRowScoreFactor.
class RowWorkspace {
public:
    explicit RowWorkspace(const Correlator& correlator) : values(correlator), m_correlator(correlator) {}

    /// The row starts at index `offset`, is extended periodically to `extent` samples, and is divided by the FFT size.
    float computeSingleSpectrum(RowRef row, int offset, int extent, float* spectrum) const {
        float* normalized = std::fill_n(values.getComponent(0), offset, 0);
        const float scoreFactor = standardiseRow(row, normalized);
        for (const float scale = 1.0F / m_correlator.size(); float& value : std::span(normalized, row.length))
            value *= scale;
        std::copy_n(normalized, extent - row.length, normalized + row.length);
        m_correlator.computeSpectrum(values, scoreFactor == 1 ? offset + extent : 0, 0, spectrum);
        return scoreFactor;
    }

    /// Packs two rows into one complex FFT. `imaginary` may be empty.
    std::array<float, 2> computePairSpectrum(RowRef real, RowRef imaginary, float* spectrum) const {
        const std::array scoreFactors{standardiseRow(real, values.getComponent(0)),
                                      standardiseRow(imaginary, values.getComponent(1))};
        m_correlator.computeSpectrum(values, scoreFactors[0] == 1 ? real.length : 0,
                                     scoreFactors[1] == 1 ? imaginary.length : 0, spectrum);
        return scoreFactors;
    }

    Correlator::Buffer values;
    std::vector<Hit> hits;

private:
    static float standardiseRow(RowRef row, float* normalized) {
        return row.length > 0 ? getRowScoreFactor(standardise(makeSamplesView(row), Score::Pearson, normalized)) : NAN;
    }

    const Correlator& m_correlator;
};

}  // namespace

std::vector<Hit> findBestShiftsOnCpu(RowsRef queries, RowsRef entries, std::span<const float> thresholds) {
    const int period = queries.first.length;
    const Correlator correlator(Correlator::isSupportedSize(period) ? period
                                                                    : Correlator::selectFftSize(2 * period - 1));
    tbb::enumerable_thread_specific<RowWorkspace> workspaces(std::cref(correlator));
    const Correlator::Spectra querySpectra(correlator, queries.count);
    std::vector<float> queryScoreFactors(queries.count);
    tbb::parallel_for(0, queries.count, [&](int query) {
        const int extent = std::min(correlator.size(), 2 * period - 1);
        queryScoreFactors[query] =
            workspaces.local().computeSingleSpectrum(queries[query], 0, extent, querySpectra[query]);
    });

    const auto matchTwoEntries = [&](RowWorkspace& workspace, int entry, float* spectrum) {
        const RowRef next = entry + 1 < entries.count ? entries[entry + 1] : RowRef();
        const auto scoreFactors = workspace.computePairSpectrum(entries[entry], next, spectrum);
        for (int query = 0; query < queries.count; ++query) {
            correlator.correlate(querySpectra[query], spectrum, workspace.values);
            for (int component = 0; component < 2; ++component) {
                const float* scores = workspace.values.getComponent(component);
                const float best = findMaxScore(scores, period);
                const auto makeHit = [&](int index) {
                    return makeCircularHit(query, entry + component, period, index, best,
                                           scoreFactors[component] * queryScoreFactors[query]);
                };
                if (makeHit(0).score > thresholds[query])
                    workspace.hits.push_back(makeHit(findScoreIndex(scores, period, best)));
            }
        }
    };
    tbb::enumerable_thread_specific<Correlator::Spectra> entrySpectra(std::cref(correlator), 1);
    tbb::parallel_for(tbb::blocked_range<int>(0, (entries.count + 1) / 2),
                      [&](const tbb::blocked_range<int>& pairRange) {
                          RowWorkspace& workspace = workspaces.local();
                          float* spectrum = entrySpectra.local()[0];
                          for (int pair = pairRange.begin(); pair < pairRange.end(); ++pair)
                              matchTwoEntries(workspace, 2 * pair, spectrum);
                      });
    std::vector<Hit> hits;
    for (const RowWorkspace& workspace : workspaces)
        hits.insert(hits.end(), workspace.hits.begin(), workspace.hits.end());
    return hits;
}

void findBestLagsOnCpu(const PairTile& tile) {
    const LagSearch& search = tile.search;
    const Correlator correlator(Correlator::selectFftSize(search.minFftSize));
    tbb::enumerable_thread_specific<RowWorkspace> workspaces(std::cref(correlator));
    const int firstCount = static_cast<int>(tile.firsts.size());
    const int secondCount = static_cast<int>(tile.seconds.size());
    const int pairCount = (firstCount + 1) / 2;
    const Correlator::Spectra spectra(correlator, pairCount + secondCount);
    std::vector<std::array<float, 2>> scoreFactors(pairCount + secondCount);
    tbb::parallel_for(0, pairCount + secondCount, [&](int index) {
        if (index < pairCount) {
            const RowRef next = 2 * index + 1 < firstCount ? tile.firsts[2 * index + 1] : RowRef();
            scoreFactors[index] = workspaces.local().computePairSpectrum(tile.firsts[2 * index], next, spectra[index]);
        } else {
            const RowRef second = tile.seconds[index - pairCount];
            scoreFactors[index][0] =
                workspaces.local().computeSingleSpectrum(second, -search.lags.begin, second.length, spectra[index]);
        }
    });

    const auto searchPair = [&](RowWorkspace& workspace, int first, int second) {
        if (first >= std::min<Index>(firstCount, second + search.diagonal)) return;
        if (first % 2 == 0) correlator.correlate(spectra[pairCount + second], spectra[first / 2], workspace.values);
        const Range validRange = search.getValidRange(tile.firsts[first].length, tile.seconds[second].length);
        const TopPeaks peaks = findTopPeaks(
            std::span(workspace.values.getComponent(first % 2) + validRange.begin, validRange.size()), search.polarity);
        tile.table[first * tile.stride + second] =
            PairLag::fromPeaks(peaks, search.lags.begin + validRange.begin, search.refine,
                               scoreFactors[first / 2][first % 2] * scoreFactors[pairCount + second][0]);
    };
    // A batch of spectra of `tile.firsts` stays in the L2 cache during the loop over `tile.seconds`.
    const int pairsPerBatch = std::max((1 << 15) / correlator.size(), 1);
    tbb::parallel_for(
        tbb::blocked_range2d<int>(0, secondCount, 0, pairCount), [&](const tbb::blocked_range2d<int>& subrange) {
            RowWorkspace& workspace = workspaces.local();
            for (int pair = subrange.cols().begin(); pair < subrange.cols().end(); pair += pairsPerBatch) {
                const int end = 2 * std::min(pair + pairsPerBatch, subrange.cols().end());
                for (int second = subrange.rows().begin(); second < subrange.rows().end(); ++second) {
                    for (int first = 2 * pair; first < end; ++first) searchPair(workspace, first, second);
                }
            }
        });
}

}  // namespace laglens::cpu
