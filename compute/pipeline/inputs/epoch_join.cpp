#include "compute/pipeline/inputs/epoch_join.h"

#include <set>

#include "compute/data/lazy_samples.h"
#include "compute/data/splice.h"
#include "compute/dsp/resample.h"

namespace laglens {
namespace {

bool canJoinEpochs(const Traces& epochs) {
    for (std::size_t index = 0; index < epochs.size(); ++index) {
        const Trace& epoch = epochs[index];
        const auto isConcurrent = [&](const Trace& other) { return areConcurrent(epoch, other); };
        if (!epoch.start || !epoch.rate || std::ranges::any_of(std::span(epochs).first(index), isConcurrent))
            return false;
    }
    return true;
}

/// `workingRate` applies only if the rates of `epochs` differ.
Trace spliceEpochs(Traces epochs, double workingRate, Warnings& warnings) {
    const bool haveOneRate = std::ranges::count(epochs, epochs.front().rate, &Trace::rate) == std::ssize(epochs);
    std::vector<RawSegment> rawSegments;
    for (Trace& epoch : epochs) {
        if (!haveOneRate && epoch.rate != workingRate) {
            checkFitsInMemory(isLazy(epoch) ? 0 : 8 * workingRate * computeRecordedSeconds(epoch),
                              concatText(epoch.name, " at ", workingRate, " Hz"),
                              "Choose a lower rate with {--resample}."_message);
            epoch = resample(epoch, workingRate);
        }
        rawSegments.push_back({&epoch, std::ssize(rawSegments), *epoch.start, *epoch.rate});
    }
    warnings.push_back(concatText("Joined ", formatTraceNames(epochs), " into one trace at ",
                                  formatRounded(*epochs.front().rate, 10),
                                  " Hz, since they are consecutive parts of one channel."));
    const SourceName getEpochName = [&](Index index) { return epochs[index].name; };
    std::vector<std::string> spliceWarnings;
    Trace joined = std::move(spliceSegments(std::move(rawSegments), getEpochName, spliceWarnings).front().trace);
    appendWarnings(warnings, spliceWarnings);
    return joined;
}

}  // namespace

bool needsJoinedEpochs(Analysis analysis, const Parameters& parameters, const LoadedKernels& kernels,
                       std::span<const Window> windows, bool hasPicks) {
    if (analysis == Analysis::Discover) return true;
    if (analysis != Analysis::Scan) return parameters.report() == Report::DifferentialTimes;
    std::set<std::string_view> kernelNames;
    const auto mayHaveSeveralChannels = [&](const Window& window) {
        return !kernelNames.insert(window.name).second || parseSeismicId(window.trace).channel.value_or("").size() < 3;
    };
    return hasPicks || std::ranges::any_of(windows, mayHaveSeveralChannels) ||
           std::ranges::any_of(kernels,
                               [](const LoadedKernel& element) { return element.entry.kernel.channels.size() > 1; });
}

std::optional<JoinedEpochs> joinChannelEpochs(const Traces& traces, const Parameters& parameters, Warnings& warnings) {
    if (std::ranges::none_of(traces, [](const Trace& trace) { return trace.start.has_value(); })) return {};
    std::vector<const Trace*> pointers;
    appendTracePointers(pointers, traces);
    std::vector<std::vector<Index>> channels = groupChannelEpochs(pointers);
    if (channels.size() == traces.size()) return {};

    const bool keepsRates = parameters.report() == Report::DifferentialTimes;
    std::map<Index, Trace> tracesByIndex;
    for (std::vector<Index>& indices : channels) {
        std::ranges::stable_sort(indices, {}, [&](Index index) { return traces[index].start; });
        Traces epochs;
        for (const Index index : indices) epochs.push_back(traces[index]);
        if (epochs.size() == 1 || !canJoinEpochs(epochs)) {
            for (const Index index : indices) tracesByIndex[index] = traces[index];
            continue;
        }
        const double rate = parameters.number("resample").value_or(*findMaxRate(keepsRates ? epochs : traces));
        tracesByIndex[indices.front()] = spliceEpochs(std::move(epochs), rate, warnings);
    }
    Traces joined;
    std::vector<Index> originalIndices;
    for (auto& [index, trace] : tracesByIndex) {
        joined.push_back(std::move(trace));
        originalIndices.push_back(index);
    }
    return JoinedEpochs{makeShared(std::move(joined)), std::move(originalIndices)};
}

}  // namespace laglens
