#pragma once

// The definitions of docs/accuracy.md by direct summation in float64. It shares no code with the engine.

#include <optional>
#include <span>
#include <vector>

#include "compute/core/types.h"

namespace laglens::reference {

using Values = std::span<const double>;

/// Returns `values` scaled to zero mean and unit norm; all 0 if they are constant, all NaN if one is not finite.
std::vector<double> standardise(Values values);

double dot(Values a, Values b);
double pearson(Values a, Values b);
double norm(Values values);

/// One score per position at which the kernel fits. Missing samples are NaN in `signal`.
std::vector<double> computeScanScores(Values signal, Values kernel, Score score);

/// Returns the positions of the peaks whose rectified score is at least `threshold`, in descending order of it.
std::vector<Index> findPeaks(Values scores, Polarity polarity, double threshold, Index separation);

/// Both ignore NaN values.
double median(Values values);
double mad(Values values);

/// Returns the circular cross-correlation C(j) for every shift j.
std::vector<double> computeCircularScores(Values query, Values entry);

/// Returns the cross-correlation c(lag). `first` and `second` must already be standardised.
double computePairScore(Values first, Values second, Index lag);

/// Indexed by frame, then by frequency bin (windowLength / 2 + 1 per frame).
using Frames = std::vector<std::vector<double>>;
Frames computeSpectrogram(Values signal, Index windowLength, Index hop, bool inDecibels);

/// Returns the cells of `frameRange` x `rows` as one vector, in frame-major order.
std::vector<double> flattenRegion(const Frames& frames, Range frameRange, Range rows);

}  // namespace laglens::reference
