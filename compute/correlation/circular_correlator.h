#pragma once

#include <tbb/enumerable_thread_specific.h>

#include <mutex>

#include "compute/analyses/pairs/pairs.h"
#include "compute/dsp/spectrum.h"
#include "compute/dsp/vector_math/correlator.h"

namespace laglens {

/// Circular cross-correlation of items with a period of `size` samples, for lags up to `maxLag` < size / 2, on the CPU.
class CircularCorrelator {
public:
    /// Writes an item's period at unit norm, and its quadrature if that is not null, and returns its getRowScoreFactor.
    /// It is called on several threads.
    using PeriodWriter = std::function<float(Index item, float* period, float* quadrature)>;

    /// Receives the scores from lag -maxLag on, and may overwrite them and one value on either side.
    using FunctionSink = std::function<void(Index second, std::span<float> scores)>;

    /// Per-thread buffers, which correlators of equal size can share.
    using Workspaces = tbb::enumerable_thread_specific<std::optional<Correlator::Buffer>>;

    /// `size` is a power of two, or another size that Correlator supports.
    CircularCorrelator(Index count, PeriodWriter writePeriod, Index size, Index maxLag, bool picksEnvelope);

    /// Implements PeriodWriter for an item with the given `spectrum`, without its DC bin. `energy` is the result of
    /// WeightedSpectrum::compute. For a quadrature, the Nyquist bin must be 0.
    static float writeNormalizedPeriod(const Spectrum& spectrum, double energy, float* period, float* quadrature);

    static double estimateBytes(Index count, Index size) { return 16.0 * size * count + 40.0 * size; }

    Index count() const { return m_count; }
    Index size() const { return m_size; }
    Index maxLag() const { return m_maxLag; }
    bool picksEnvelope() const { return m_picksEnvelope; }

    /// Returns each period with `maxLag` samples of its periodic extension on either side, so that sliding correlation
    /// over them is circular.
    std::vector<PairItem> makePaddedPeriods() const;

    /// Computes the spectra on the first call. Must not be called from two tasks at once.
    void prepare() const;

    /// Correlates item `first` with each item in `seconds`, after prepare(). Items 2i and 2i + 1 may share an FFT.
    void computeFunctions(Index first, Range seconds, Workspaces& workspaces, const FunctionSink& sink) const;

private:
    struct ItemSpectra {
        Correlator correlator;
        Correlator::Spectra firsts;
        Correlator::Spectra seconds;  ///< Each packs two items, or one and its quadrature.
        std::vector<float> states;
    };

    Index itemsPerFft() const { return m_picksEnvelope ? 1 : 2; }

    Index m_count;
    PeriodWriter m_writePeriod;
    Index m_size;
    Index m_maxLag;
    bool m_picksEnvelope;

    mutable std::once_flag m_once;
    mutable std::optional<ItemSpectra> m_spectra;
};

/// Calls `callback(first, seconds)` in parallel for each of `firsts`, with up to two second items that start at an even
/// index. The second items are the later ones, or with `includesEarlier` all the others.
void forEachPairGroup(Range firsts, Index count, bool includesEarlier,
                      const std::function<void(Index, Range)>& callback);

}  // namespace laglens
