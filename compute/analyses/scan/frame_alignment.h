#pragma once

#include "compute/data/signal.h"

namespace laglens {

/// A kernel of a spectrogram scan, for scoring at positions between those of the frames.
class FrameAligner {
public:
    /// `signal` is a spectrogram on which `kernel` has scores. Its samples are not read.
    FrameAligner(const Signal& signal, const Kernel& kernel);

    /// Returns the samples that computeRefinedScore reads for a match at the sample `position`.
    static Range getRequiredSamples(const Signal& signal, const Kernel& kernel, Index position);

    /// Returns the score of the same sign and the greatest magnitude that a search finds within a hop of the sample
    /// `position` of `trace`, where the score is `score`. It takes about four evaluations. Thread-safe.
    float computeRefinedScore(const Trace& trace, Index position, float score) const;

private:
    Spectrogram m_spectrogram;
    Index m_frameCount;
    Range m_rows;
    std::vector<float> m_cells;  ///< At zero mean and unit norm.
};

}  // namespace laglens
