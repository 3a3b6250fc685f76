#pragma once

#include "compute/analyses/pairs/pairs.h"
#include "compute/parameters/parameters.h"

namespace laglens {

/// How pairs weights the spectrum. Each item is weighted once, not each pair.
struct Weighting {
    enum class Method {
        Unweighted,
        Phat,        ///< Every bin in `band` at magnitude 1.
        Whiten,      ///< The same in `passband`, with a squared-cosine taper to the ends of `band`.
        OneBit,      ///< The signs of the samples.
        Deconvolve,  ///< Divided by the reference's power, which counts as at least `waterLevel` of its peak.
    };

    Method method = Method::Unweighted;
    std::optional<Interval> band;  ///< Cycles per sample, both ends included. By default all but the mean.
    std::optional<Interval>
        passband;  ///< By default from 1.25 times the lower end of `band` to its upper end over 1.2.
    double waterLevel = 0.001;
    bool picksEnvelope = false;  ///< Scores are the envelope of the correlation function.
};

class CircularCorrelator;
struct BinWeighting;

/// The items and options as they are correlated.
struct WeightedItems {
    std::vector<PairItem> items;
    PairsOptions options;
    Weighting weighting;
    std::shared_ptr<const CircularCorrelator> circular;  ///< Replaces `items` for a spectral method.
};

/// A spectral method pads to the next power of two at or above twice the longest window, and correlates circularly.
/// Deconvolve needs `options.reference`. Throws Error if the padded items would not fit in memory, or the band contains
/// none of their frequencies.
WeightedItems applyWeighting(std::span<const PairItem> items, const PairsOptions& options, const Weighting& weighting);

/// Returns what OneBit correlates. `constantRanges` become 0, or a filter's ringing there would count in full.
Samples computeSigns(const Samples& samples, std::span<const Range> constantRanges);

/// Divides each sample by the mean absolute value of the `length` samples around it, rounded up to an odd count of at
/// least 3 and shortened at the ends. A DC offset and `constantRanges` are treated as by computeSigns.
Samples normalizeByRunningMean(const Samples& samples, std::span<const Range> constantRanges, Index length);

/// Returns the FFT size at which items of up to `maxLength` samples are correlated up to `maxLag`.
Index getCircularSize(Index maxLength, Index maxLag, const Weighting& weighting, const Backend& backend);

/// Throws Error if a spectral method's band contains no frequency of an FFT of `fftSize`.
void checkBandHasBins(const Weighting& weighting, Index fftSize);

BinWeighting makeBinWeighting(const Weighting& weighting, Index fftSize);

/// Like correlatePairs and computePairCorrelations, on the envelope if `picksEnvelope` is set.
void correlateWeightedPairs(const WeightedItems& weightedItems, const PairSink& sink, const Job& job,
                            const PairThreshold& getThreshold = {});
CorrelationFunctions computeWeightedCorrelations(const WeightedItems& weightedItems, Index first,
                                                 std::span<const Index> seconds, const Job& job);

/// The response, at `lags`, that turns `source` into `recording`, at its true amplitude.
Samples deconvolve(const Samples& source, const Samples& recording, const Weighting& weighting, Range lags);

/// Returns the best lag of a correlation function whose first score is at `firstLag`.
PairLag findBestLag(std::span<const float> scores, Index firstLag, Polarity polarity, Refine refine);

}  // namespace laglens
