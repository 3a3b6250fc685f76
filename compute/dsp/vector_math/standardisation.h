#pragma once

#include "compute/backend/rows.h"
#include "compute/backend/standardise.h"
#include "compute/data/samples.h"

namespace laglens {

/// Writes the samples at unit norm, and for Pearson at zero mean, to `normalized`: all 0 if they are constant, all NaN
/// if one is missing. Returns the norm that was removed.
double standardise(const Samples& samples, Score score, double* normalized);
double standardise(const Samples& samples, Score score, float* normalized);

/// The same in two steps. The second can be applied to a slice of the samples.
Standardiser makeStandardiser(const Samples& samples, Score score);
void standardise(const Samples& samples, const Standardiser& standardiser, float* normalized);

/// Returns a non-owning view of a row in host memory.
Samples makeSamplesView(RowRef row);

bool allFinite(const Samples& samples);
double sumSamples(const Samples& samples);
double computeDotProduct(const double* a, const double* b, int count);
double computeDotProduct(const double* a, const float* b, int count);

}  // namespace laglens
