#pragma once

// Accumulates the reductions of a scan's batches into overview bins and histograms.

#include "compute/correlation/banks/bank_scan.h"

namespace laglens {

/// Bins without scores for `rows` kernels. Throws Error for a width that a Bin cannot address.
SurfaceBins makeEmptyBins(Index rows, Range positions, Index width);

/// Row 0 of `total` is that of the dictionary's kernel `firstKernel`.
void addBins(SurfaceBins& total, Index firstKernel, const BankScan& bank, std::span<const Block> blocks,
             const ReductionResult& reduced);

/// Returns an empty histogram whose range is [low, high) rounded to what a float32 HistogramScale describes.
Histogram makeEmptyHistogram(double low, double high, Index binCount);
HistogramScale getHistogramScale(const Histogram& histogram);

void addCounts(Histogram& total, int kernel, const ReductionResult& reduced);

}  // namespace laglens
