#pragma once

#include "compute/correlation/banks/bank_scan.h"
#include "compute/correlation/thresholds/default_threshold.h"

namespace laglens {

/// One kernel of a bank whose noise is to be measured.
struct NoiseMeasurement {
    int kernel = 0;
    const DefaultThreshold* defaultThreshold = nullptr;
    NoiseProfile* profile = nullptr;
};

/// Returns the scores of `kernels` that the sorted `ranges` of `windows` sample, or null if they have no positions. The
/// first kernel must be even.
std::unique_ptr<SampledScoreBuffer> sampleScores(BankScan& bank, std::span<const SampledRange> ranges, Range windows,
                                                 Range kernels, Index stride, const Job& job);

/// Computes the sampled scores at `positions`, and adds them to each profile. `measurements` are sorted by kernel.
void measureNoise(BankScan& bank, Range positions, std::vector<NoiseMeasurement> measurements, const Job& job);

}  // namespace laglens
