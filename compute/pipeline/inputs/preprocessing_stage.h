#pragma once

#include "compute/pipeline/kernels/kernel_sources.h"

namespace laglens {

/// The inputs of kernel and item construction. Members that keep their addresses are not processed again.
struct KernelInputs {
    Shared<LoadedKernels> loadedKernels = getSharedEmpty<LoadedKernels>();
    std::vector<Generator> generators;
    Shared<std::vector<Window>> windows = getSharedEmpty<std::vector<Window>>();
    OtherTraces others;
    std::map<std::string, KernelEdit> edits;  ///< By the kernel's id.
    CaseFoldFunction foldCase = foldAsciiCase;
    GpuSelector selectGpu;  ///< Set if the analysis can use traces that are on a device.
};

/// Resamples traces and kernels to a common rate, and applies the same preprocessing to both.
class PreprocessingStage {
public:
    /// Sets `result.traces` from `result.rawTraces`, and then `result.kernels`. Adds to `result.droppedChannels`.
    void run(AnalysisResult& result, const KernelInputs& kernelInputs, const Parameters& parameters,
             const RunOptions& options);

private:
    using DroppedChannels = Shared<std::vector<DroppedChannel>>;

    void applyPlan(const PreprocessingPlan& plan, AnalysisResult& result, const KernelInputs& kernelInputs,
                   const Shared<LocatedWindows>& located, const Parameters& parameters, const RunOptions& options);

    TraceStage m_inputStage, m_otherStage;
    Index m_minConstantLength = kMinConstantLength;
    Cached<std::tuple<Shared<LoadedKernels>, std::vector<Generator>, PreprocessingPlan, bool>, Shared<SourceKernels>>
        m_standaloneKernels;
    Cached<std::tuple<Shared<std::vector<Window>>, Shared<Traces>, OtherTraces>, Shared<LocatedWindows>>
        m_locatedWindows;
    Cached<std::tuple<Shared<LocatedWindows>, Shared<Traces>, Shared<Traces>, std::optional<double>, DroppedChannels>,
           std::pair<Shared<SourceKernels>, DroppedChannels>>
        m_windowKernels;
    Cached<std::tuple<std::vector<Shared<SourceKernels>>, std::map<std::string, KernelEdit>, PreprocessingPlan, Index,
                      Index, bool>,
           Shared<KernelSet>>
        m_editedKernels;
    Cached<std::pair<Shared<KernelSet>, ParameterValue>, Shared<KernelSet>> m_thresholdedKernels;
};

}  // namespace laglens
