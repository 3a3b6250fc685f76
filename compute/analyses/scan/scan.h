#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "compute/core/bins.h"
#include "compute/core/job.h"
#include "compute/correlation/peaks/peaks.h"
#include "compute/correlation/thresholds/median_mad.h"
#include "compute/data/kernel.h"
#include "compute/data/signal.h"
#include "compute/parameters/threshold.h"

namespace laglens {

/// Which scores exist. The score at position j compares a kernel of length L with the samples from j to j + L.
/// Ranges are in samples of the signal, also where its positions are frames.
struct SurfaceOptions {
    Score score = Score::Pearson;
    Range range = kUnboundedRange;                         ///< Only windows wholly inside it have a score.
    std::vector<Range> excluded;                           ///< A window that touches one has no score.
    std::map<Index, std::vector<Range>> excludedByKernel;  ///< The same for single kernels, by their index.

    /// A network's score is the weighted mean of the channels that have one, if there are at least this many (or all of
    /// the kernel's). The default is half of those that the signal has, rounded up.
    std::optional<Index> minChannelCount;

    /// Each channel of a network takes its highest score within this many samples of its moveout. That raises all
    /// scores, so MAD thresholds are then measured from their median.
    Index maxChannelShift = 0;
};

/// Which of a kernel's peaks are matches. Changing it needs no new scan while reselect succeeds.
struct Selection {
    Threshold threshold;
    std::map<Index, Threshold> thresholdByKernel;  ///< Overrides `threshold`, by kernel index.
    std::optional<Index> top;                      ///< The maximum number of matches per kernel.
};

struct ScanOptions {
    SurfaceOptions surface;
    Selection selection;
    Polarity polarity = Polarity::Both;
    Refine refine = Refine::Parabola;
    std::optional<double> separation;  ///< Samples. By default each kernel's length: that of its longest channel.

    /// Samples. Thresholds from the MAD then follow that of each window of this length, instead of the whole record's.
    /// It is also the length of the default threshold's windows.
    std::optional<double> madWindow;

    /// If above 0, the scan also serves a display: it computes an overview of at most this many columns and every
    /// kernel's median and MAD, and keeps peaks below the threshold so that the threshold can move without a new scan.
    Index overviewColumns = 0;

    /// Called periodically with the partial overview, on the scan's thread.
    std::function<void(const SurfaceBins&)> onPartialOverview;

    /// The number of kernels in the dictionary whose matches are reported as those of one. The default threshold rises
    /// so that they have the false-match rate of one kernel together.
    Index variantCount = 1;
};

struct KernelScan {
    /// Every peak whose statistic reaches `candidateThreshold`: the `matchCount` matches, best first, then the others.
    std::vector<Peak> peaks;
    double candidateThreshold = 0;
    Index matchCount = 0;
    std::optional<double> threshold;  ///< The threshold that applied, if any did. Of a default one, its minimum.
    /// If the threshold varied, the one that applied from each of these positions on.
    std::vector<std::pair<Index, double>> movingThreshold;
    /// The default threshold from each of these positions on, if it was measured. `peaks` has all that reach it.
    std::vector<std::pair<Index, double>> defaultThreshold;
    std::optional<MedianMad> medianMad;  ///< Present if it was needed and the kernel has scores.
};

struct ScanResult {
    std::vector<KernelScan> kernels;  ///< In the dictionary's order.
    SurfaceBins overview;             ///< One row per kernel, from position 0.
};

/// Finds each kernel in the signal. Throws Error, before any work, for a kernel that is empty, has missing samples,
/// another rate than the signal, or several channels outside a network. A kernel longer than the signal has no scores
/// and gets a note.
ScanResult scan(const Signal& signal, const Dictionary& dictionary, const ScanOptions& options, const Job& job);

/// Applies `options.selection` to a result of otherwise equal options, setting `matchCount` and `threshold`. Returns
/// false, and changes nothing, if that needs peaks or a MAD that the result lacks.
bool reselect(ScanResult& result, const ScanOptions& options);

/// The extremes of the scores of `kernels` (indices into the dictionary) at `positions`, `width` to a bin.
SurfaceBins computeScanBins(const Signal& signal, const Dictionary& dictionary, const SurfaceOptions& options,
                            Range kernels, Range positions, Index width, const Job& job);

/// Every score of `kernels` at `positions`, kernel after kernel, NaN where there is none.
std::vector<float> computeScanScores(const Signal& signal, const Dictionary& dictionary, const SurfaceOptions& options,
                                     Range kernels, Range positions, const Job& job);

/// The distribution of one kernel's scores, in `binCount` bins (at most 8192) from `low` to `high`.
Histogram computeScanHistogram(const Signal& signal, const Dictionary& dictionary, const SurfaceOptions& options,
                               Index kernel, double low, double high, Index binCount, const Job& job);

}  // namespace laglens
