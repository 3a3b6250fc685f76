#pragma once

#include "compute/pipeline/stage.h"

// Measures where each channel of a template fits best around a match. detection_catalog.h makes picks of that.
namespace laglens {

struct ChannelLag {
    std::int32_t trace = -1;  ///< In AnalysisResult::traces. Negative if the channel has no trace.
    float score = NAN;        ///< At the best lag, times the sign of the match. NaN if no lag has a score.
    float amplitudeRatio = NAN;
    bool isAtEdge = false;  ///< A neighbour of the best lag is beyond the search range or has no score.

    /// In the trace, the start of the window at the best lag, refined to a fraction of a sample. Without a score, that
    /// at the template's moveout.
    double position = 0;
};

struct ChannelLags {
    Index maxLag = 0;            ///< In samples.
    double minScore = 0;         ///< The parameter `pick-threshold`.
    bool isDeclustered = false;  ///< The parameter `best-per-event` is set.

    /// For each detection, the channels of its kernel. Empty if the kernel was not cut at picks, or if it has one
    /// channel and the match is on another trace.
    std::vector<std::vector<ChannelLag>> rows;
};

/// Returns ChannelLags::maxLag, or nullopt unless the run needs the lags and a kernel was cut at picks.
std::optional<Index> getMaxPickLag(const AnalysisRun& run);

/// Returns storage for the lags of the detections, or null if getMaxPickLag returns nullopt.
std::shared_ptr<ChannelLags> createChannelLags(const ScanOutput& output, const AnalysisRun& run);

/// Returns a row of ChannelLags for the match `peak` of the network template at `row` of the input's dictionary.
/// `signal` is that of `scanInput`, with the samples up to `maxLag` around the match in memory.
std::vector<ChannelLag> measureNetworkLags(const ScanInput& scanInput, Index row, const Peak& peak,
                                           const Signal& signal, Index maxLag, const AnalysisResult& result);

/// Fills the rows of all kernels with one channel, and loads the samples for them.
void measureSingleChannelLags(ScanOutput& output, const AnalysisRun& run);

}  // namespace laglens
