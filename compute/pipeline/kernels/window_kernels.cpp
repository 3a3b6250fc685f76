#include "compute/pipeline/kernels/kernel_sources.h"

namespace laglens {
namespace {

/// Throws Error with a message that the caller prefixes with the kernel's name.
void addWindowChannel(SourceKernel& kernel, const LocatedWindow& located, const PreprocessedTraces& traces) {
    if (!located.errorMessage.empty()) throw Error(located.errorMessage);
    const Window& window = located.window;
    const Trace& trace = (*traces.preprocessed)[located.traceIndex];
    const std::optional<Range> positions = computeWindowPositions(trace, window.start, window.length);
    if (!positions)
        throw Error("starts at a date, but " + trace.name + " has no start time (give seconds into the trace)");
    if (kernel.channels.empty()) {
        kernel.origin = trace.name;
        kernel.roundingSeconds = trace.secondsAt(positions->begin) - toTraceSeconds(trace, window.start);
        if (located.isOnInput) kernel.trace = located.traceIndex;
    }
    kernel.channels.push_back({.trace = trace.name,
                               .preprocessed = {traces.preprocessed, &trace},
                               .raw = {traces.raw, &(*traces.raw)[located.traceIndex]},
                               .positions = *positions,
                               .weight = window.weight});
    if (const auto& pick = window.pick) {
        const auto* utc = std::get_if<UtcTime>(&pick->time);
        const double seconds = toTraceSeconds(trace, pick->time);
        kernel.event = pick->event;
        kernel.channels.back().pick = {pick->phase, utc != nullptr ? *utc : trace.utcAt(trace.positionAt(seconds)),
                                       seconds - trace.secondsAt(positions->begin)};
    }
    if (window.band) kernel.band = {window.band->low, window.band->high};
}

/// Sets each channel's offset from the earliest.
void setMoveouts(SourceKernel& kernel) {
    const Trace& first = *kernel.channels.front().raw;
    for (SourceKernel::Channel& channel : kernel.channels) {
        channel.offset = getStartDifference(first, *channel.raw) + channel.raw->secondsAt(channel.positions.begin);
    }
    const double earliest = std::ranges::min_element(kernel.channels, {}, &SourceKernel::Channel::offset)->offset;
    for (SourceKernel::Channel& channel : kernel.channels) channel.offset -= earliest;
}

}  // namespace

SourceKernels makeWindowKernels(const std::vector<LocatedWindow>& windows, const PreprocessedTraces& inputs,
                                const PreprocessedTraces& others) {
    SourceKernels kernels;
    std::unordered_map<std::string, std::size_t> kernelIndices;
    for (const LocatedWindow& located : windows) {
        const Window& window = located.window;
        const auto [entry, isNew] = kernelIndices.try_emplace(window.name, kernels.size());
        if (isNew) kernels.push_back({.name = window.name, .isWindow = true, .className = window.className});
        try {
            addWindowChannel(kernels[entry->second], located, located.isOnInput ? inputs : others);
        } catch (const Error& error) {
            kernels[entry->second].errorMessage = error.what();
        }
    }
    for (SourceKernel& kernel : kernels) {
        if (kernel.channels.size() > 1) setMoveouts(kernel);
    }
    return kernels;
}

}  // namespace laglens
