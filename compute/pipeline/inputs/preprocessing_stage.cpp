#include "compute/pipeline/inputs/preprocessing_stage.h"

#include "compute/pipeline/kernels/kernel_classes.h"
#include "compute/pipeline/kernels/snr_selection.h"

namespace laglens {
namespace {

PreprocessingPlan makePreprocessingPlan(const AnalysisResult& result, const KernelInputs& kernelInputs,
                                        const Traces& others, const Parameters& parameters, const RunOptions& options) {
    const Report report = parameters.report();
    std::optional<double> kernelRate;
    for (const LoadedKernel& loadedKernel : *kernelInputs.loadedKernels)
        kernelRate = std::max(kernelRate, loadedKernel.entry.kernel.rate);
    PreprocessingPlan plan{parameters.number("resample"), PreprocessingOptions::fromParameters(parameters)};
    for (const auto& rate :
         {findMaxRate(*result.rawTraces), findMaxRate(others), kernelRate, parameters.number("rate")}) {
        if (!plan.defaultRate) plan.defaultRate = rate;
    }
    if (plan.rate && !plan.defaultRate && !(result.rawTraces->empty() && kernelInputs.loadedKernels->empty())) {
        throw UsageError("{--resample} needs the present rate, and the files state none. Give {--rate}."_message);
    }
    plan.keepsRates = !plan.rate && report == Report::DifferentialTimes;
    if (!plan.rate && report == Report::Sync && !result.rawTraces->empty()) {
        const auto referenceEntry =
            std::ranges::find(*result.rawTraces, parameters.text("reference").value_or(""), &Trace::name);
        plan.rate = (referenceEntry != result.rawTraces->end() ? *referenceEntry : result.rawTraces->front()).rate;
    }
    if (!plan.rate) plan.rate = plan.defaultRate;
    if (!plan.defaultRate) plan.defaultRate = plan.rate;
    if (!plan.rate && result.rawTraces->empty() && options.skipInvalidInputs) plan.options = {};
    return plan;
}

}  // namespace

void PreprocessingStage::applyPlan(const PreprocessingPlan& plan, AnalysisResult& result,
                                   const KernelInputs& kernelInputs, const Shared<LocatedWindows>& located,
                                   const Parameters& parameters, const RunOptions& options) {
    Warnings& warnings = result.warnings;
    const PreprocessedTraces inputs =
        m_inputStage.preprocess(result.rawTraces, plan, options, warnings, kernelInputs.selectGpu,
                                parameters.usesMovingWindows() && !options.forDisplay);
    result.traces = inputs.preprocessed;
    const PreprocessedTraces otherTraces = m_otherStage.preprocess(located->others, plan, options, warnings);

    const bool skipInvalidInputs = options.skipInvalidInputs;
    const auto computeStandaloneKernels = [&](Warnings& newWarnings) {
        return makeShared(
            makeStandaloneKernels(*kernelInputs.loadedKernels, kernelInputs.generators, plan, options, newWarnings));
    };
    const std::optional<double> minSnr = parameters.number("min-snr");
    const auto computeWindowKernels = [&](Warnings& newWarnings) {
        if (!minSnr)
            return std::pair(makeShared(makeWindowKernels(located->windows, inputs, otherTraces)),
                             result.droppedChannels);
        std::vector<DroppedChannel> dropped = *result.droppedChannels;
        const std::vector<LocatedWindow> selected = selectWindowsBySnr(
            located->windows, *inputs.preprocessed, *otherTraces.preprocessed, *minSnr, options, dropped, newWarnings);
        return std::pair(makeShared(makeWindowKernels(selected, inputs, otherTraces)), makeShared(std::move(dropped)));
    };
    std::vector sources{
        m_standaloneKernels.get({kernelInputs.loadedKernels, kernelInputs.generators, plan, skipInvalidInputs},
                                warnings, computeStandaloneKernels)};
    std::tie(sources.emplace_back(), result.droppedChannels) =
        m_windowKernels.get({located, inputs.preprocessed, otherTraces.preprocessed, minSnr, result.droppedChannels},
                            warnings, computeWindowKernels);
    const bool usesSpectrogram = parameters.text("features") == "spectrogram";
    const Index hop = usesSpectrogram ? makeSpectrogramOptions(parameters).hop : 1;
    const Index frameLength = usesSpectrogram ? makeSpectrogramOptions(parameters).window : 0;
    result.kernels = m_editedKernels.get(
        {sources, kernelInputs.edits, plan, hop, frameLength, skipInvalidInputs}, warnings, [&](Warnings& newWarnings) {
            return makeShared(
                applyKernelEdits(sources, kernelInputs.edits, plan, hop, frameLength, options, newWarnings));
        });
}

void PreprocessingStage::run(AnalysisResult& result, const KernelInputs& kernelInputs, const Parameters& parameters,
                             const RunOptions& options) {
    const Shared<LocatedWindows> located = m_locatedWindows.get(
        {kernelInputs.windows, result.rawTraces, kernelInputs.others}, result.warnings, [&](Warnings& newWarnings) {
            if (kernelInputs.windows->empty()) return getSharedEmpty<LocatedWindows>();
            return makeShared(locateWindows(*kernelInputs.windows, result.rawTraces, kernelInputs.others,
                                            kernelInputs.foldCase, newWarnings));
        });
    PreprocessingPlan plan = makePreprocessingPlan(result, kernelInputs, *located->others, parameters, options);
    plan.minConstantLength = m_minConstantLength;
    const Warnings warnings = result.warnings;
    const DroppedChannels droppedChannels = result.droppedChannels;
    applyPlan(plan, result, kernelInputs, located, parameters, options);
    const auto isShort = [&](const Kernel& kernel) {
        return std::ranges::any_of(kernel.channels, [&](const KernelChannel& element) {
            return element.waveform.size() < m_minConstantLength;
        });
    };
    if (result.traces != result.rawTraces && m_minConstantLength > 2 &&
        std::ranges::any_of(result.kernels->dictionary, isShort)) {
        plan.minConstantLength = m_minConstantLength = 2;
        result.warnings = warnings;
        result.droppedChannels = droppedChannels;
        applyPlan(plan, result, kernelInputs, located, parameters, options);
    }
    if (parameters.isDefault("class-thresholds")) return;
    result.kernels = m_thresholdedKernels.get(
        {result.kernels, parameters["class-thresholds"]}, result.warnings, [&](Warnings& newWarnings) {
            return makeShared(
                applyClassThresholds(*result.kernels, getClassThresholds(parameters), kernelInputs.edits, newWarnings));
        });
}

}  // namespace laglens
