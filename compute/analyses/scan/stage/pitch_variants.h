#pragma once

// A pitch range is scanned as a larger dictionary, with a resampled copy of each kernel for each pitch. These functions
// convert between the rows of that dictionary and those of the original.

#include "compute/analyses/scan/stage/scan_stage.h"

namespace laglens {

struct PitchVariants {
    Dictionary dictionary;             ///< By original kernel, which is the first of its own variants.
    std::vector<float> percents;       ///< For each variant, its shift in pitch.
    std::vector<Index> kernelIndices;  ///< For each variant, its original's index in KernelSet::dictionary.
    std::vector<Index> firstRows;      ///< For each original, the index of its first variant. Then their count.
    Polarity polarity = Polarity::Both;

    /// Returns the variants of the originals at `rows`.
    Range getVariantRows(Range rows) const { return {firstRows[rows.begin], firstRows[rows.end]}; }
};

/// Returns the shifts in percent that the parameters ask for: 0, then the others by rising magnitude.
std::vector<double> listPitchPercents(const Parameters& parameters);

/// Sets ScanInput::pitchVariants, if `run` has a pitch range.
void addPitchVariants(ScanInputs& scanInputs, const AnalysisRun& run);

/// Returns the input whose dictionary holds the variants of `scanInput`, or a copy if it has none.
ScanInput makeVariantInput(const ScanInput& scanInput);

/// Returns the rows of that dictionary that belong to the kernel at `row`.
Range getVariantRows(const ScanInput& scanInput, Index row);

/// Returns the one of those rows that has the shift `percent`.
Index findVariantRow(const ScanInput& scanInput, Index row, float percent);

/// Returns the options for makeVariantInput(scanInput): each variant has the settings of its original.
SurfaceOptions makeVariantSurface(const ScanInput& scanInput, SurfaceOptions surface);
ScanOptions makeVariantOptions(const ScanInput& scanInput, ScanOptions options);

/// Each takes the rows of all variants of the originals at `rows`, and returns the best of each original's.
SurfaceBins mergeVariantBins(const PitchVariants& variants, Range rows, const SurfaceBins& bins);
std::vector<float> mergeVariantScores(const PitchVariants& variants, Range rows, std::span<const float> scores);

}  // namespace laglens
