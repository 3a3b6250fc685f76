#include <cmath>
#include <set>

#include "compute/analyses/scan/stage/scan_stage.h"
#include "compute/pipeline/inputs/trace_matcher.h"
#include "compute/pipeline/kernels/stereo_kernels.h"

namespace laglens {
namespace {

struct KernelSubset {
    Dictionary dictionary;
    std::vector<Index> kernelIndices;

    void add(Kernel kernel, Index index) {
        dictionary.push_back(std::move(kernel));
        kernelIndices.push_back(index);
    }
};

/// Returns whether the channels come from one audio file, and so match those of any other file by index.
bool matchesChannelsByIndex(const Kernel& kernel) {
    const auto getStem = [](const KernelChannel& channel) { return channel.trace.substr(0, channel.trace.rfind(':')); };
    return std::ranges::all_of(kernel.channels, [&](const KernelChannel& channel) {
        return parseChannelIndex(channel.trace) && getStem(channel) == getStem(kernel.channels.front());
    });
}

/// Gives each channel of `templates` the exact name of its trace. A channel with no unique trace keeps its name.
/// Returns a sentence about the ambiguous channels, if there are any.
std::optional<Message> matchTemplateChannels(Dictionary& templates, const Traces& traces, Warnings& warnings) {
    if (templates.empty()) return {};
    TraceMatcher matcher(traces);
    std::map<std::string, std::string> ambiguities;
    for (Kernel& kernel : templates) {
        std::vector<std::string> names;
        names.reserve(kernel.channels.size());
        for (const KernelChannel& channel : kernel.channels) names.push_back(channel.trace);
        for (std::size_t index = 0; const TraceMatch& match : matcher.matchNames(names)) {
            std::string& name = kernel.channels[index++].trace;
            if (match.channels.size() == 1) {
                name = traces[match.channels.front().front()].name;
            } else if (!match.channels.empty()) {
                ambiguities[name] = "matches " + matcher.listChannelNames(match.channels);
            } else if (!match.ambiguity.empty()) {
                ambiguities[name] = match.ambiguity;
            }
        }
    }
    matcher.appendWarnings(warnings);
    if (ambiguities.empty()) return {};
    const auto& [name, ambiguity] = *ambiguities.begin();
    return concatText("Left out ", formatCount(std::ssize(ambiguities), "template channel"),
                      " whose id is ambiguous, such as ", name, ", which ", ambiguity) +
           ". Select one of those with {--channels}."_message;
}

/// Adds the network of the traces at `indices`, with those of `kernels` that have a channel on any of them.
void addNetwork(ScanInputs& scanInputs, const Traces& allTraces, const std::vector<Index>& indices,
                const KernelSubset& kernels, bool matchByIndex) {
    Traces traces;
    std::set<std::string> names;
    std::map<double, std::string> namesByIndex;
    for (const Index index : indices) {
        traces.push_back(allTraces[index]);
        names.insert(allTraces[index].name);
        namesByIndex.try_emplace(parseChannelIndex(allTraces[index].name).value_or(std::ssize(traces) - 1),
                                 allTraces[index].name);
    }
    KernelSubset matchedKernels;
    for (std::size_t row = 0; row < kernels.dictionary.size(); ++row) {
        Kernel kernel = kernels.dictionary[row];
        for (KernelChannel& channel : kernel.channels) {
            if (matchByIndex) channel.trace = namesByIndex[*parseChannelIndex(channel.trace)];
        }
        const auto isMatched = [&](const KernelChannel& channel) { return names.contains(channel.trace); };
        if (std::ranges::any_of(kernel.channels, isMatched))
            matchedKernels.add(std::move(kernel), kernels.kernelIndices[row]);
    }
    if (matchedKernels.dictionary.empty()) return;
    scanInputs.push_back(
        makeShared(ScanInput{Signal::fromNetwork(std::move(traces)), makeShared(std::move(matchedKernels.dictionary)),
                             makeShared(std::move(matchedKernels.kernelIndices)), indices}));
}

void warnAboutUnmatchedKernels(const AnalysisResult& result, const ScanInputs& scanInputs, Warnings& warnings) {
    const Dictionary& dictionary = result.kernels->dictionary;
    std::vector<char> isMatched(dictionary.size());
    for (std::size_t index = result.traces->size() - 1; index < scanInputs.size(); ++index) {
        for (const Index kernel : *scanInputs[index]->kernelIndices) isMatched[kernel] = 1;
    }
    const auto first = std::ranges::find(isMatched, 0);
    if (first == isMatched.end()) return;
    const Kernel& kernel = dictionary[first - isMatched.begin()];
    const Index count = std::ranges::count(isMatched, 0);
    const std::string message = "No channel of " + formatFirstAndOthers(kernel.name, count) + ", such as " +
                                kernel.channels.front().trace +
                                ", is among the traces: " + formatTraceNames(*result.traces) + '.';
    if (count == std::ssize(dictionary)) throw Error(message);
    warnings.push_back(message);
}

void warnAboutAbsentChannels(const ScanInputs& scanInputs, Warnings& warnings) {
    for (const Shared<ScanInput>& scanInput : scanInputs) {
        const auto isAbsent = [&](const KernelChannel& channel) {
            return channel.weight > 0 && scanInput->signal.findTrace(channel) == nullptr;
        };
        const auto hasAbsentChannel = [&](const Kernel& kernel) {
            return std::ranges::any_of(kernel.channels, isAbsent);
        };
        if (scanInput->signal.kind() != Signal::Kind::Network) continue;
        const auto first = std::ranges::find_if(*scanInput->dictionary, hasAbsentChannel);
        if (first == scanInput->dictionary->end()) continue;
        return warnings.push_back(
            concatText(
                "The traces lack channels of ",
                formatFirstAndOthers(first->name, std::ranges::count_if(*scanInput->dictionary, hasAbsentChannel)),
                ": ", std::ranges::count_if(first->channels, isAbsent), " of the first's ", std::ssize(first->channels),
                ", such as ", std::ranges::find_if(first->channels, isAbsent)->trace) +
            ". Scores are those of the rest, and {--min-channels} says how many there must be."_message);
    }
}

}  // namespace

Spectrogram makeSpectrogramOptions(const Parameters& parameters) {
    const auto window = static_cast<Index>(*parseFiniteNumber(*parameters.text("frame")));
    return {window, parameters.integer("hop").value_or(window / 2), parameters.choice<Spectrogram::Scale>("scale")};
}

ScanInputs makeScanInputs(const AnalysisResult& result, std::span<const Index> sourceIndices,
                          const Parameters& parameters, Warnings& warnings) {
    const Traces& traces = *result.traces;
    const bool usesSpectrogram = parameters.text("features") == "spectrogram";
    KernelSubset singleChannelKernels;
    KernelSubset kernelsMatchedByName;
    KernelSubset kernelsMatchedByIndex;
    for (Index index = 0; Kernel kernel : result.kernels->dictionary) {
        if (const auto band = parameters.interval("band"); usesSpectrogram && band && !kernel.band)
            kernel.band = {band->low, band->high};
        if (usesSpectrogram && isStereoKernel(kernel)) kernel.channels = {findStrongestChannel(kernel, parameters)};
        if (usesSpectrogram && kernel.channels.size() > 1) {
            throw Error(
                kernel.name +
                " has several channels, and a spectrogram is scanned with one. See {--mix} and {--channels}."_message);
        }
        KernelSubset& subset = kernel.channels.size() == 1      ? singleChannelKernels
                               : matchesChannelsByIndex(kernel) ? kernelsMatchedByIndex
                                                                : kernelsMatchedByName;
        subset.add(std::move(kernel), index++);
    }

    ScanInputs scanInputs;
    const auto dictionary = makeShared(std::move(singleChannelKernels.dictionary));
    const auto kernelIndices = makeShared(std::move(singleChannelKernels.kernelIndices));
    std::map<Index, std::vector<Index>> tracesByFile;
    std::vector<Index> allTraceIndices;
    for (Index index = 0; index < std::ssize(traces); ++index) {
        const Signal signal = usesSpectrogram
                                  ? Signal::fromSpectrogram(traces[index], makeSpectrogramOptions(parameters))
                                  : traces[index];
        scanInputs.push_back(makeShared(ScanInput{signal, dictionary, kernelIndices, {index}}));
        tracesByFile[sourceIndices[index]].push_back(index);
        allTraceIndices.push_back(index);
    }
    const std::optional<Message> ambiguity = matchTemplateChannels(kernelsMatchedByName.dictionary, traces, warnings);
    if (!kernelsMatchedByName.dictionary.empty())
        addNetwork(scanInputs, traces, allTraceIndices, kernelsMatchedByName, false);
    if (ambiguity) {
        const bool hasNetwork = scanInputs.size() > traces.size();
        if (!hasNetwork && dictionary->empty() && kernelsMatchedByIndex.dictionary.empty()) throw Error(*ambiguity);
        warnings.push_back(*ambiguity);
    }
    for (const auto& [file, indices] : tracesByFile) {
        if (!kernelsMatchedByIndex.dictionary.empty())
            addNetwork(scanInputs, traces, indices, kernelsMatchedByIndex, true);
    }
    warnAboutUnmatchedKernels(result, scanInputs, warnings);
    warnAboutAbsentChannels(scanInputs, warnings);
    return scanInputs;
}

double estimateScanCoreSeconds(const ScanInput& scanInput, Range samples) {
    double sampleCount = 0;
    double channelCount = 0;
    for (const Segment& segment : scanInput.signal.traces().front().segments)
        sampleCount += segment.range().intersection(samples).size();
    for (const Kernel& kernel : *scanInput.dictionary) channelCount += std::ssize(kernel.channels);
    return sampleCount * channelCount / kScoresPerCoreSecond;
}

AnchorTrace findAnchorTrace(const ScanInput& scanInput, const Traces& traces, Index row) {
    const Signal& signal = scanInput.signal;
    const Kernel& kernel = (*scanInput.dictionary)[row];
    const Trace* earliestTrace =
        signal.findTrace(*std::ranges::min_element(kernel.channels, {}, &KernelChannel::offset));
    const Index signalTraceIndex = earliestTrace ? earliestTrace - signal.traces().data() : 0;
    const Index trace = scanInput.traceIndices[signalTraceIndex];
    return {trace, signal.traces()[signalTraceIndex].length() - traces[trace].length(), earliestTrace != nullptr};
}

Detection makeDetection(const ScanInput& scanInput, const Traces& traces, Index row, Peak peak) {
    const Signal& signal = scanInput.signal;
    const auto [trace, startPosition, isEarliestChannel] = findAnchorTrace(scanInput, traces, row);
    if (!isEarliestChannel) {
        const Trace& other = signal.traces().front();
        const double seconds = signal.secondsAt((*scanInput.dictionary)[row], peak.position) - signal.getDelay(other);
        const double position = other.positionAt(seconds);
        peak.position = std::llround(position);
        peak.offset += position - peak.position;
    } else if (const Index tracePosition = peak.position - startPosition;
               signal.kind() == Signal::Kind::Network &&
               !traces[trace].findSegmentContaining({tracePosition, tracePosition + 1})) {
        // The other channels were aligned on the network's grid, which includes the trace's initial skew.
        peak.offset += traces[trace].skewAt(0) - traces[trace].skewAt(tracePosition);
    }
    peak.position = peak.position * signal.samplesPerPosition() - startPosition;
    peak.offset *= signal.samplesPerPosition();
    return {static_cast<std::int32_t>((*scanInput.kernelIndices)[row]), static_cast<std::int32_t>(trace), peak};
}

}  // namespace laglens
