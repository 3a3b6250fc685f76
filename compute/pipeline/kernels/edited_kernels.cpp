#include <cmath>
#include <unordered_map>

#include "compute/backend/device_samples.h"
#include "compute/correlation/banks/kernel_checks.h"
#include "compute/data/lazy_samples.h"
#include "compute/dsp/vector_math/standardisation.h"
#include "compute/pipeline/inputs/trace_loading.h"
#include "compute/pipeline/inputs/trace_matcher.h"
#include "compute/pipeline/kernels/kernel_sources.h"
#include "compute/pipeline/kernels/mean_kernel.h"

namespace laglens {
namespace {

/// Raw samples kept on either side of a kernel, in kernel lengths, so that a later filter with a corner down to about
/// one cycle per kernel can settle.
constexpr Index kMarginInKernels = 5;
constexpr Index kMarginInSettlingTimes = 3;

/// A kernel that is not deleted, and the positions of its channels after trimming.
struct PlannedKernel {
    const SourceKernel* source = nullptr;
    std::string id;
    KernelEdit edit;
    std::vector<Range> positions;
    Index frameShift = 0;  ///< Samples by which the first channel's start was moved to a frame.
};

std::vector<PlannedKernel> planKernels(const std::vector<Shared<SourceKernels>>& sources,
                                       const std::map<std::string, KernelEdit>& edits, std::optional<double> rate,
                                       Index hop) {
    const auto toSampleCount = [&](double seconds) {
        return std::llround(std::clamp(seconds * rate.value_or(1), -1e17, 1e17));
    };
    std::vector<PlannedKernel> plannedKernels;
    UniqueNames ids;
    for (const Shared<SourceKernels>& kernels : sources) {
        for (const SourceKernel& source : *kernels) {
            PlannedKernel planned{&source, ids.makeUnique(source.name)};
            if (edits.contains(planned.id)) planned.edit = edits.at(planned.id);
            if (planned.edit.deleted) continue;
            for (const SourceKernel::Channel& channel : source.channels) {
                Range positions{channel.positions.begin + toSampleCount(planned.edit.trimStart),
                                channel.positions.end - toSampleCount(planned.edit.trimEnd)};
                const Index unalignedBegin = positions.begin;
                if (source.isWindow && positions.begin > 0 && positions.size() > hop / 2)
                    positions.begin = (positions.begin + hop / 2) / hop * hop;
                if (planned.positions.empty()) planned.frameShift = positions.begin - unalignedBegin;
                planned.positions.push_back(positions);
            }
            plannedKernels.push_back(std::move(planned));
        }
    }
    return plannedKernels;
}

/// For each lazy trace, a trace that has the windows of all kernels in memory.
using LoadedWindows = std::unordered_map<const Trace*, Trace>;

LoadedWindows loadLazyWindows(std::span<const PlannedKernel> plannedKernels, const RunOptions& options) {
    std::vector<TraceRanges> requests;
    std::unordered_map<const Trace*, std::size_t> requestIndices;
    for (const PlannedKernel& planned : plannedKernels) {
        for (std::size_t index = 0; const Range positions : planned.positions) {
            const Trace* trace = planned.source->channels[index++].preprocessed.get();
            const auto [entry, isNew] = requestIndices.try_emplace(trace, requests.size());
            if (isNew) requests.push_back({trace});
            if (positions.size() <= kMaxLazyKernelLength || !needsReading(*trace))
                requests[entry->second].ranges.push_back(positions);
        }
    }
    std::erase_if(requests, [](const TraceRanges& request) { return !isLazy(*request.trace); });
    for (TraceRanges& request : requests) request.ranges = mergeRanges(std::move(request.ranges));
    std::vector<Trace> traces =
        loadTraceRanges(requests, [&](double progress) { options.checkpoint("Cutting kernels", progress); });
    LoadedWindows loadedWindows;
    for (std::size_t index = 0; index < requests.size(); ++index)
        loadedWindows[requests[index].trace] = std::move(traces[index]);
    return loadedWindows;
}

/// Throws Error with a message that the caller prefixes with the kernel's name.
void checkPositions(const Trace& trace, Range positions) {
    const auto formatSeconds = [&](Index position) { return formatRounded(trace.secondsAt(position), 9); };
    if (positions.end < positions.begin) throw Error("ends before it starts");
    if (positions.empty()) throw Error("is under one sample long");
    if (positions.intersection({0, trace.length()}) != positions) {
        throw Error("goes from " + formatSeconds(positions.begin) + " to " + formatSeconds(positions.end) + " s, but " +
                    (trace.name.empty() ? "its samples" : "those of " + trace.name) + " go from 0 to " +
                    formatSeconds(trace.length()) + " s");
    }
    for (Index position = positions.begin; position < positions.end;) {
        const Segment* segment = trace.findSegmentContaining({position, position + 1});
        if (!segment) throw Error("has a gap at " + formatSeconds(position) + " s");
        position = segment->range().end;
    }
    if (positions.size() > kMaxLazyKernelLength && needsReading(trace))
        throw Error(concatText("has over ", kMaxLazyKernelLength, " samples, too many to cut from a long record"));
}

RawWaveform extractRawWaveform(const Trace& raw, Range positions, Index settlingLength) {
    const Index margin = std::max(kMarginInKernels * positions.size(), kMarginInSettlingTimes * settlingLength);
    const Segment* first = raw.findSegmentContaining({positions.begin, positions.begin + 1});
    const Segment* last = raw.findSegmentContaining({positions.end - 1, positions.end});
    if (!first || !last) return {};
    const Range paddedRange =
        Range{positions.begin - margin, positions.end + margin}.intersection({first->position, last->range().end});
    return {LazySamples::concatenate(getSlicesIn(raw, paddedRange)), positions.begin - paddedRange.begin};
}

void cutChannels(KernelEntry& entry, const PlannedKernel& planned, const LoadedWindows& loadedWindows,
                 Index settlingLength) {
    const SourceKernel& source = *planned.source;
    if (!source.errorMessage.empty()) throw Error(source.errorMessage);
    for (std::size_t index = 0; const SourceKernel::Channel& channel : source.channels) {
        const Range positions = planned.positions[index++];
        checkPositions(*channel.preprocessed, positions);
        const auto loaded = loadedWindows.find(channel.preprocessed.get());
        const Trace& trace = loaded != loadedWindows.end() ? loaded->second : *channel.preprocessed;
        if (!allFinite(trace.samplesIn(positions))) throw Error("has missing samples");
        if (entry.kernel.channels.empty()) {
            entry.positions = positions;
            entry.sourceTrace = channel.preprocessed;
        }
        entry.kernel.channels.push_back({channel.trace, cutWindow(trace, positions), channel.offset, channel.weight});
        entry.raw.push_back(channel.raw ? extractRawWaveform(*channel.raw, positions, settlingLength) : RawWaveform());
        if (std::optional<ChannelPick> pick = channel.pick) {
            pick->offsetSeconds -= (positions.begin - channel.positions.begin) / trace.rate.value_or(1);
            entry.picks.resize(source.channels.size());
            entry.picks[index - 1] = std::move(pick);
        }
    }
    entry.event = source.event;
    entry.trace = source.trace;
    entry.roundingSeconds = source.roundingSeconds + planned.frameShift / entry.kernel.rate.value_or(1);
}

/// Throws Error with a message that the caller prefixes with the kernel's name.
void applyChannelWeights(Kernel& kernel, const std::map<std::string, double>& weights) {
    if (weights.empty()) return;
    const std::vector<std::string> names = getChannelNames(kernel);
    Traces namedChannels;
    for (const std::string& name : names) namedChannels.push_back({.name = name});
    TraceMatcher matcher(namedChannels);
    for (const auto& [name, weight] : weights) {
        const TraceMatch match = matcher.matchNames({&name, 1}).front();
        auto channel = std::ranges::find(names, name);
        if (channel == names.end() && match.channels.size() == 1) channel = names.begin() + match.channels[0][0];
        if (channel == names.end())
            throw Error("has a weight for " + name + ", but its channels are " +
                        formatFirstAndOthers(names.front(), std::ssize(names)));
        if (!(weight > 0)) throw Error("needs a weight above 0 for " + name);
        kernel.channels[channel - names.begin()].weight = weight;
    }
}

/// Throws Error, whose message continues a sentence about the kernel.
void checkSpectrogramKernel(const Kernel& kernel, Index frameLength) {
    Trace trace;
    trace.rate = kernel.rate;
    const std::string reason =
        findEmptyTemplateError(Signal::fromSpectrogram(std::move(trace), {.window = frameLength}), kernel);
    if (!reason.empty()) throw Error(reason);
}

}  // namespace

std::vector<std::string> getChannelNames(const Kernel& kernel) {
    UniqueNames uniqueNames;
    std::vector<std::string> names;
    names.reserve(kernel.channels.size());
    for (const KernelChannel& channel : kernel.channels) names.push_back(uniqueNames.makeUnique(channel.trace));
    return names;
}

KernelSet applyKernelEdits(const std::vector<Shared<SourceKernels>>& sources,
                           const std::map<std::string, KernelEdit>& edits, const PreprocessingPlan& plan, Index hop,
                           Index frameLength, const RunOptions& options, Warnings& warnings) {
    const Index settlingLength = plan.options.getSettlingLength(plan.rate);
    const std::vector<PlannedKernel> plannedKernels = planKernels(sources, edits, plan.rate, hop);
    const LoadedWindows loadedWindows = loadLazyWindows(plannedKernels, options);
    KernelSet kernelSet;
    kernelSet.entries.resize(plannedKernels.size());
    const auto cutKernel = [&](Index index) {
        const PlannedKernel& planned = plannedKernels[index];
        const SourceKernel& source = *planned.source;
        const KernelEdit& edit = planned.edit;
        KernelEntry& entry = kernelSet.entries[index];
        entry = {.id = planned.id,
                 .kernel = {edit.name.empty() ? planned.id : edit.name,
                            plan.rate,
                            {},
                            edit.band ? std::pair(edit.band->low, edit.band->high) : source.band},
                 .enabled = !edit.disabled,
                 .origin = source.origin,
                 .threshold = edit.threshold != Threshold{} ? edit.threshold : source.threshold};
        entry.className = !edit.className.empty()     ? edit.className
                          : !source.className.empty() ? source.className
                                                      : entry.kernel.name;
        try {
            cutChannels(entry, planned, loadedWindows, settlingLength);
            if (edit.exampleCount > 0) {
                averageExamples(entry, edit.exampleCount,
                                frameLength > 0 ? std::optional(Spectrogram{frameLength, hop}) : std::nullopt);
            }
            applyChannelWeights(entry.kernel, edit.weights);
            if (source.isWindow && frameLength > 0) checkSpectrogramKernel(entry.kernel, frameLength);
        } catch (const Error& error) {
            entry.errorMessage = '"' + entry.kernel.name + "\" " + error.what() + '.';
        }
    };
    constexpr Index kChannelsPerBatch = 1 << 16;
    parallelForInBatches(
        std::ssize(plannedKernels), [&](Index index) { return std::ssize(plannedKernels[index].positions) + 1; },
        kChannelsPerBatch, cutKernel, [](double) {});

    std::string firstErrorMessage;
    for (Index index = 0; KernelEntry& entry : kernelSet.entries) {
        const SourceKernel& source = *plannedKernels[index].source;
        const KernelEdit& edit = plannedKernels[index].edit;
        if (!entry.errorMessage.empty()) {
            if (entry.enabled && !options.skipInvalidInputs) {
                // A window that cannot be cut from its trace is skipped, and does not fail the other kernels.
                if (!source.isWindow || !source.errorMessage.empty() || edit != KernelEdit())
                    throw Error(entry.errorMessage);
                if (firstErrorMessage.empty()) firstErrorMessage = entry.errorMessage;
            }
            if (std::exchange(entry.enabled, false)) warnings.push_back(entry.errorMessage + " It is left out.");
            entry.kernel.channels = {{.waveform = Samples(std::vector<float>(1))}};
            entry.picks.clear();
        }
        if (entry.enabled) {
            kernelSet.dictionary.push_back(entry.kernel);
            kernelSet.entryIndices.push_back(index);
        }
        ++index;
    }
    if (kernelSet.dictionary.empty() && !firstErrorMessage.empty()) throw Error(firstErrorMessage);
    return kernelSet;
}

}  // namespace laglens
