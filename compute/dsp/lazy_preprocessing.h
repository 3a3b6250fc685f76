#pragma once

// Resampling, filtering and mixing of lazy samples. Each returns lazy samples of which any slice equals, to rounding,
// that slice of the step applied to the whole: it is read with margins in which filters settle, and is detrended with
// the mean or line of its whole run.

#include <functional>

#include "compute/backend/upload_batch.h"
#include "compute/core/error.h"
#include "compute/dsp/preprocessing.h"

namespace laglens {

/// A step that cannot be applied chunk by chunk. `reason` completes the message.
struct ChunkingError : Error {
    explicit ChunkingError(const Message& reason)
        : Error("This record is too long for memory, so it is read in chunks, and " + reason) {}
};

struct Resampling {
    double fromRate = 1;
    double toRate = 1;
    Index periodIn = 1;  ///< Input samples per `periodOut` output samples.
    Index periodOut = 1;
    Index margin = 0;        ///< Periods that cover the resampler's filter length.
    Index inputOffset = 0;   ///< The index of the run's first sample, counted from where the two grids meet.
    Index outputOffset = 0;  ///< The same for the result.
};

/// `run` has no missing samples, and `size` is that of the result.
LazySamples makeLazyResampledSamples(const LazySamples& run, const Resampling& resampling, Index size,
                                     Index minConstantLength);

/// Throws ChunkingError if the filter or the taper needs too long a margin.
LazySamples makeLazyFilteredSamples(const LazySamples& samples, std::optional<double> rate,
                                    const PreprocessingOptions& options, Index minConstantLength);

/// If `run` continues beyond a slice, returns the statistics of the whole run, with positions relative to `run.begin`.
using EnclosingRunFinder = std::function<std::optional<BlockStatistics>(Range run)>;

/// Preprocesses an in-memory slice of longer samples. The result is inaccurate near the ends of the slice, and
/// unspecified outside the sorted `requestedRanges`.
Samples preprocessSlice(const Samples& part, std::optional<double> rate, const PreprocessingOptions& options,
                        const EnclosingRunFinder& findEnclosingRun, std::span<const Range> requestedRanges);

/// Returns the filter of `options`, without runs, or nullopt if an UploadBatch cannot apply them.
std::optional<FilterSpecification> designDeviceFilter(std::optional<double> rate, const PreprocessingOptions& options);

/// Returns the trend and taper of a run without missing samples. It is loaded only if `enclosingRun` is not given.
DetrendTaper makeDetrendTaper(const LazySamples& run, const std::optional<BlockStatistics>& enclosingRun,
                              std::optional<double> rate, const PreprocessingOptions& options);

/// Returns the runs of `part`, each with the trend and taper that preprocessSlice applies.
std::vector<FilterRun> listFilterRuns(const Samples& part, std::optional<double> rate,
                                      const PreprocessingOptions& options, const EnclosingRunFinder& findEnclosingRun);

/// What a device needs to compute a range of filtered samples.
struct FilterInput {
    SampleBlock block;  ///< The unfiltered range, with margins.
    Index origin = 0;   ///< The index of the block's first sample.
    FilterSpecification filter;
};

/// Returns nullopt, and reads nothing, unless `samples` come from makeLazyFilteredSamples with a filter that an
/// UploadBatch can apply.
std::optional<FilterInput> loadFilterInput(const LazySamples& samples, Range range);

/// Loads the samples from the first to the last of the sorted `ranges`. Values between the ranges are unspecified,
/// since a filter skips them.
SampleBlock loadSparseBlock(const LazySamples& samples, std::span<const Range> ranges);

/// The mean of the traces at `positions`.
LazySamples makeLazyMixedSamples(std::span<const Trace> channels, Range positions);

}  // namespace laglens
