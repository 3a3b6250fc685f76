#pragma once

#include <map>

#include "compute/analyses/scan/stage/scan_stage.h"

namespace laglens {

/// Computes DetectionDetail::refinedScore in one run of a scan.
class ScoreRefiner {
public:
    /// `refinedScores` holds those of earlier runs with the same inputs and scores, so that a new threshold refines
    /// only the new matches. It must outlive this object.
    explicit ScoreRefiner(RefinedScores& refinedScores) : m_refinedScores(refinedScores) {}

    /// Copies the samples around the matches in `scan`, up to a limit, so that they need not be decoded again. `signal`
    /// is that of `variantInput`, which is input `index`, as it was loaded for the scan.
    void retainSamples(Index index, const ScanInput& variantInput, const Signal& signal, const ScanResult& scan);

    /// Does nothing unless the scans of `output` are of spectrograms.
    void refineScores(ScanOutput& output, AnalysisRun& run);

private:
    /// Returns the traces of the detections `rows`, which are sorted by scan, with the samples that they require.
    std::map<Index, Trace> loadMatches(const ScanOutput& output, std::span<const Index> rows) const;

    RefinedScores& m_refinedScores;
    std::map<Index, Trace> m_retainedTraces;  ///< By the index of their input.
    Index m_retainedBytes = 0;
};

}  // namespace laglens
