#pragma once

#include <cmath>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "compute/backend/rows.h"
#include "compute/core/job.h"
#include "compute/core/shard.h"
#include "compute/data/signal.h"
#include "compute/data/trace.h"

namespace laglens {

/// A trace, or a window of one with the samples around it.
struct PairItem {
    LazySamples samples;
    Range window = kUnboundedRange;     ///< The part of `samples` that is the item. Only sliding looks beyond it.
    std::vector<Range> constantRanges;  ///< As in Trace, for the windows that sliding visits.

    /// Set only if the item is mostly gap. `samples` is then not in memory, and these hold its values.
    std::vector<Segment> segments;

    /// Cycles per sample: the rows of a spectrogram that the item is compared on, both ends included. By default all.
    std::optional<std::pair<double, double>> band;

    /// The item as a trace whose samples are in memory.
    Trace toTrace() const { return segments.empty() ? Trace::of({}, samples) : Trace{.segments = segments}; }

    /// The intersection of `window` with the samples.
    Range windowRange() const { return window.intersection({0, samples.size()}); }

    /// Zeros if they were flat as stored, so that a filter's ringing there scores 0. If the window has a gap between
    /// `segments`, and hence no score, two NaNs.
    Samples windowSamples() const {
        if (!segments.empty() && !anyRangeContains(constantRanges, windowRange())) {
            const Trace trace = toTrace();
            return trace.findSegmentContaining(windowRange()) != nullptr ? trace.samplesIn(windowRange())
                                                                         : Samples(std::vector<float>(2, NAN));
        }
        if (!anyRangeContains(constantRanges, windowRange())) return loadSamples(samples.slice(window));
        return Samples(std::vector<float>(windowRange().size()));
    }
};

/// Lags are in samples, between the starts of the two windows. A positive lag means that the second is later.
struct PairsOptions {
    Polarity polarity = Polarity::Both;
    Refine refine = Refine::Parabola;
    std::optional<Index> maxLag;

    /// False: c(t) = sum of first[n] * second[n + t], each at zero mean and unit norm, with zeros outside.
    /// True: the first's window slides over the second's samples, and each lag is a Pearson score.
    bool sliding = false;

    /// Pairs this item, as the first, with each of the others, instead of every i < j.
    std::optional<Index> reference;

    Shard shard = {};  ///< Only this shard's first items are paired.

    /// If set, the items are compared as spectrograms, each in its band. See spectrogram_pairs.h.
    std::optional<Spectrogram> spectrogram;
};

/// Returns the number of samples from one lag that has a score to the next.
inline Index getLagStep(const PairsOptions& options) { return options.spectrogram ? options.spectrogram->hop : 1; }

/// Receives the results of `first` with the items from `firstSecond` on, in order. `lags` is valid during the call.
using PairSink = std::function<void(Index first, Index firstSecond, std::span<const PairLag> lags)>;

/// Returns the rectified score that a pair must reach to matter to the sink from now on. Rows with no such pair may be
/// skipped.
using PairThreshold = std::function<double()>;

/// The best lag of every pair, ordered by first and then second, in bounded memory. Throws Error for under two items.
void correlatePairs(std::span<const PairItem> items, const PairsOptions& options, const PairSink& sink, const Job& job,
                    const PairThreshold& getThreshold = {});

/// Whole correlation functions on one axis of lags.
struct CorrelationFunctions {
    Range lags;                 ///< In units of getLagStep.
    std::vector<float> scores;  ///< One row per second item; NaN at lags that the pair does not have.
};

CorrelationFunctions computePairCorrelations(const PairItem& first, std::span<const PairItem> seconds,
                                             const PairsOptions& options, const Job& job);

}  // namespace laglens
