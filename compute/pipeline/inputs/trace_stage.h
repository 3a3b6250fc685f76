#pragma once

#include "compute/dsp/preprocessing.h"
#include "compute/pipeline/stage.h"

namespace laglens {

/// The resampling and preprocessing that are applied to both signals and kernels.
struct PreprocessingPlan {
    std::optional<double> rate;  ///< The common rate, if any input has a rate.
    PreprocessingOptions options;
    Index minConstantLength = kMinConstantLength;
    std::optional<double> defaultRate;  ///< For inputs that declare none. Set if `rate` is.
    bool keepsRates = false;            ///< Traces that declare a rate are not resampled.

    bool operator==(const PreprocessingPlan&) const = default;
};

/// Traces before and after preprocessing, both at the common rate.
struct PreprocessedTraces {
    Shared<Traces> raw;
    Shared<Traces> preprocessed;
};

/// Returns the GPU that the analysis will run on, once it has started, or null.
using GpuSelector = std::function<std::shared_ptr<Backend>()>;

/// Resamples and preprocesses traces. Changing the band does not repeat the resampling, and a no-op step copies
/// nothing.
class TraceStage {
public:
    /// Large traces in host memory are uploaded once to the GPU of `selectGpu`, if there is one, and filtered there.
    /// With `readsInChunks`, a large record that the GPU does not filter stays raw in memory, and is filtered lazily.
    PreprocessedTraces preprocess(const Shared<Traces>& rawTraces, const PreprocessingPlan& plan,
                                  const RunOptions& options, Warnings& warnings, const GpuSelector& selectGpu = {},
                                  bool readsInChunks = false);

private:
    /// Returns `traces` on the device of `gpu`, or unchanged if that is null or lacks the memory.
    Shared<Traces> uploadIfFits(const Shared<Traces>& traces, const std::shared_ptr<Backend>& gpu);

    Cached<std::pair<Shared<Traces>, const Backend*>, Shared<Traces>> m_uploaded;
    Cached<std::pair<Shared<Traces>, PreprocessingPlan>, Shared<Traces>> m_resampled;
    Cached<std::tuple<Shared<Traces>, PreprocessingPlan, const Backend*>, Shared<Traces>> m_preprocessed;
};

Index countTraceSamples(const Traces& traces);
std::optional<double> findMaxRate(const Traces& traces);

/// Collects the resampled inputs, and reports them in one warning per source rate.
class ResamplingWarnings {
public:
    explicit ResamplingWarnings(std::optional<double> rate) : m_rate(rate) {}

    /// Does nothing if `rate` agrees with the target rate.
    void add(const std::string& name, std::optional<double> rate, Index length);
    void appendTo(Warnings& warnings) const;

private:
    std::optional<double> m_rate;
    std::map<double, std::pair<std::string, Index>> m_firstAndCount;
};

}  // namespace laglens
