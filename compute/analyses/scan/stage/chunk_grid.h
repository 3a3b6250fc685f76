#pragma once

#include "compute/pipeline/analysis_result.h"

namespace laglens {

/// Short ranges sampled from across a record, loaded into memory.
struct SignalSample {
    Signal signal;
    SurfaceOptions surface;    ///< Excludes all positions outside the sampled ranges.
    double scoreFraction = 1;  ///< Fraction of the record's scores that it covers.
};

/// Partitions the positions of one ScanInput into chunks. The partition depends only on the record and the parameters,
/// so each score is computed identically however a scan is sharded or resumed.
class ChunkGrid {
public:
    /// One unit of work: several moving-MAD windows or, with no moving MAD, one subchunk.
    struct Chunk {
        std::vector<Range> windows;
        std::vector<Range> subchunks;  ///< The same positions, in units of loading. Omits those with no samples.
    };

    /// `maxSamplesPerTrace` limits a subchunk, excluding margins. The default is 2^24 samples over all traces, or up to
    /// 2^25 for a large dictionary. Throws Error if the chunks, or the windows of a moving MAD, would not fit in
    /// memory.
    ChunkGrid(const ScanInput& scanInput, const ScanOptions& options, std::optional<double> maxSamplesPerTrace);

    /// Never empty.
    const std::vector<Chunk>& chunks() const { return m_chunks; }

    bool isSingleSubchunk() const { return m_isSingleSubchunk; }

    /// Returns the sample range that the scores at `positions`, and at their neighbours, depend on.
    Range getRequiredSamples(Range positions) const;

    Index subchunkLength() const { return m_subchunkLength; }

    /// `scanInput` and `surface` must be those that the grid was built with. `traces` is AnalysisResult::traces.
    SignalSample sampleSignal(const ScanInput& scanInput, const Traces& traces, SurfaceOptions surface,
                              Backend& backend) const;

private:
    Index countValidPositions() const;
    void addChunk(std::vector<Range> windows);

    Index m_hop;
    Index m_maxKernelExtent = 1;  ///< In positions, of the longest kernel.
    Index m_margin;               ///< In samples, for a frame or for a network.
    Index m_subchunkLength = 0;
    bool m_isSingleSubchunk = true;
    std::vector<Range> m_validRanges;  ///< Positions that may have a score.
    std::vector<Chunk> m_chunks;
};

/// Returns the signal of `scanInput` with the ranges `samples` in memory and gaps elsewhere. `traces` is
/// AnalysisResult::traces. With `backend`, which must outlive the result, that memory may be its device's.
Signal loadSignal(const ScanInput& scanInput, const Traces& traces, std::span<const Range> samples,
                  Backend* backend = nullptr);

/// The same with separate ranges for each trace of the signal.
Signal loadSignalByTrace(const ScanInput& scanInput, const Traces& traces,
                         std::span<const std::vector<Range>> samplesByTrace, Backend* backend = nullptr);

}  // namespace laglens
