#pragma once

#include "compute/dsp/generators.h"
#include "compute/pipeline/inputs/trace_stage.h"
#include "compute/pipeline/kernels/window_locator.h"

namespace laglens {

/// A kernel before the user's edits, at the common rate, with the samples around it.
struct SourceKernel {
    struct Channel {
        std::string trace;
        Shared<Trace> preprocessed;
        Shared<Trace> raw;  ///< Null if the kernel was supplied already filtered.
        Range positions;
        double offset = 0;
        double weight = 1;
        std::optional<ChannelPick> pick;
    };

    std::string name;
    std::string origin;
    std::vector<Channel> channels;
    std::optional<Index> trace;  ///< See KernelEntry::trace.
    bool isWindow = false;
    double roundingSeconds = 0;  ///< See KernelEntry::roundingSeconds.
    Threshold threshold;
    std::optional<std::pair<double, double>> band;
    std::string errorMessage;  ///< Set if it has no channels.
    Shared<Event> event;
    std::string className;  ///< Empty if the source gives none.
};

using SourceKernels = std::vector<SourceKernel>;

/// A kernel as loaded from a file or an array, or generated from a formula.
struct LoadedKernel {
    KernelEntry entry;
    std::optional<PreprocessingOptions> appliedPreprocessing;  ///< Set if laglens saved its waveforms.
    bool skipPreprocessing = false;
    std::vector<std::optional<double>> channelRates;  ///< If they may differ from the kernel's.
};

using LoadedKernels = std::vector<LoadedKernel>;

/// Returns one kernel with `channels`, whose offsets are the differences of their start times.
LoadedKernel makeKernelFromTraces(std::span<const Trace> channels, std::string name, const std::string& origin,
                                  bool skipPreprocessing);

/// Returns `loadedKernels` and then the kernels of `generators`, resampled and preprocessed.
SourceKernels makeStandaloneKernels(LoadedKernels loadedKernels, const std::vector<Generator>& generators,
                                    const PreprocessingPlan& plan, const RunOptions& options, Warnings& warnings);

/// One kernel for each name. `others` are LocatedWindows::others.
SourceKernels makeWindowKernels(const std::vector<LocatedWindow>& windows, const PreprocessedTraces& inputs,
                                const PreprocessedTraces& others);

/// Assigns ids to the kernels and applies `edits`. Throws Error for an enabled kernel that cannot be built, unless
/// `options.skipInvalidInputs` is set. A kernel cut from a trace starts on a multiple of `hop`, so that its spectrogram
/// frames align with the trace's.
/// `frameLength` is the spectrogram's window in samples, or 0 without one.
KernelSet applyKernelEdits(const std::vector<Shared<SourceKernels>>& sources,
                           const std::map<std::string, KernelEdit>& edits, const PreprocessingPlan& plan, Index hop,
                           Index frameLength, const RunOptions& options, Warnings& warnings);

}  // namespace laglens
