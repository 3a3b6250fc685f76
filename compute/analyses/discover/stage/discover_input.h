#pragma once

#include "compute/analyses/discover/query_windows.h"
#include "compute/pipeline/stage.h"

namespace laglens {

/// The traces of a run as one record, in which separate recordings lie end to end with a gap between them.
struct DiscoverInput {
    /// Traces that were recorded together. Channel c of every recording lies on trace c of the record.
    struct Recording {
        std::vector<Index> traceIndices;  ///< In AnalysisResult::traces.
        std::vector<double> delays;       ///< For each, the seconds by which its samples lie after the record's grid.
        Index anchorTrace = 0;            ///< The one that starts first, on which positions are reported.
        Range samples;                    ///< On the record. It begins with position 0 of `anchorTrace`.
    };

    struct TracePosition {
        Index trace = 0;  ///< In AnalysisResult::traces.
        Index position = 0;
    };

    DiscoverRecord record;
    DiscoverRecord searchedRecord;  ///< The same without its steady tones, which only the profile keeps.
    std::vector<Recording> recordings;

    /// Returns the last recording that starts at or before `sample` of the record.
    const Recording& findRecording(Index sample) const;
    TracePosition locate(Index sample) const;
};

/// Applies the time range and the exclusions. Throws UsageError if the parameters do not suit the traces.
DiscoverInput makeDiscoverInput(const AnalysisRun& run, Warnings& warnings);

}  // namespace laglens
