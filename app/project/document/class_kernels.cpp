#include "app/project/document/class_kernels.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "app/project/inputs/stable_names.h"
#include "compute/analyses/evaluation/stage/evaluation.h"
#include "compute/analyses/scan/stage/class_matches.h"
#include "compute/dsp/mean_example.h"
#include "compute/pipeline/kernels/mean_kernel.h"

namespace laglens::project {
namespace {

/// The channel of a match.
struct ExampleChannel {
    Index trace = 0;
    Range positions;
    double weight = 1;
};

/// Adds kernels of windows to a document.
class ClassKernelWriter {
public:
    ClassKernelWriter(Document& document, const Result& result) : m_document(document), m_result(result) {
        for (const auto& [id, edit] : document.edits) m_usedNames.insert(id);
        for (const Window& window : document.kernels.windows) m_usedNames.insert(window.name);
        for (const KernelEntry& entry : result.kernels->entries) m_usedNames.insert({entry.id, entry.kernel.name});
        document.parameters.set("best-per-class", true);
    }

    /// Returns `prefix`, or else `prefix 2` and so on.
    std::string makeUniqueId(const std::string& prefix, bool allowsPrefix) {
        std::string id = prefix;
        while ((id == prefix && !allowsPrefix) || !m_usedNames.insert(id).second)
            id = concatText(prefix, ' ', ++m_lastNumbers[prefix] + 1);
        return id;
    }

    void addWindows(const std::string& id, std::span<const ExampleChannel> channels,
                    const std::optional<std::pair<double, double>>& band) {
        for (const auto& [traceIndex, positions, weight] : channels) {
            const Trace& trace = (*m_result.traces)[traceIndex];
            pinTraceName(m_document, m_result, traceIndex);
            m_document.kernels.windows.push_back({id, trace.name, makeTimeSpecAt(trace, positions.begin),
                                                  positions.size() / trace.rate.value_or(1), weight});
            if (band) m_document.kernels.windows.back().band = {band->first, band->second};
        }
    }

    /// Gives the kernel `id` the class and the threshold of `model`.
    void copySettings(const std::string& id, const KernelEntry& model) {
        // A class that follows a kernel's name is fixed, so that renaming that kernel does not split it.
        if (model.className == model.kernel.name) m_document.edits[model.id].className = model.className;
        const auto modelEdit = m_document.edits.find(model.id);
        const bool hasKernelThreshold =
            (modelEdit != m_document.edits.end() && modelEdit->second.threshold != Threshold{}) ||
            !getClassThresholds(m_document.parameters).contains(model.className);
        m_document.edits[id].className = model.className;
        m_document.edits[id].threshold = hasKernelThreshold ? model.threshold : Threshold{};
    }

private:
    Document& m_document;
    const Result& m_result;
    std::set<std::string> m_usedNames;
    std::map<std::string, Index> m_lastNumbers;
};

bool hasSamplesIn(const Trace& trace, Range positions) {
    std::vector<Range> ranges;
    ranges.reserve(trace.segments.size());
    for (const Segment& segment : trace.segments) ranges.push_back(segment.range());
    return anyRangeContains(mergeRanges(std::move(ranges)), positions);
}

/// Returns the channels of the match in `row` that were recorded, in the order of its kernel's.
std::vector<ExampleChannel> listExampleChannels(const Result& result, Index row) {
    const ScanOutput& output = *result.get<ScanOutput>();
    const auto& [kernelIndex, anchor, peak] = output.detections[row];
    if (const Kernel& kernel = result.kernels->dictionary[kernelIndex]; kernel.channels.size() == 1)
        return {{anchor, Range{peak.position, peak.position + kernel.length()}.intersection(
                             {0, (*result.traces)[anchor].length()})}};
    const ScanInput& scanInput = *output.scans[output.details[row].scan].input;
    const Kernel& kernel = (*scanInput.dictionary)[std::ranges::lower_bound(*scanInput.kernelIndices, kernelIndex) -
                                                   scanInput.kernelIndices->begin()];
    const Trace& anchorTrace = (*result.traces)[anchor];
    std::vector<ExampleChannel> channels;
    for (const KernelChannel& channel : kernel.channels) {
        const Trace* alignedTrace = scanInput.signal.findTrace(channel);
        if (alignedTrace == nullptr) continue;
        const Index traceIndex = scanInput.traceIndices[alignedTrace - scanInput.signal.traces().data()];
        const Trace& trace = (*result.traces)[traceIndex];
        const Index begin = std::llround(trace.positionAt(anchorTrace.secondsAt(peak.position) + channel.offset -
                                                          getStartDifference(anchorTrace, trace)));
        if (const Range positions{begin, begin + channel.waveform.size()}; hasSamplesIn(trace, positions))
            channels.push_back({traceIndex, positions, channel.weight});
    }
    return channels;
}

/// Returns the accepted rows, best first, without those that overlap a better one of their class or one of
/// `excludedRanges`.
std::vector<Index> listAcceptedRows(const Result& result, const std::vector<ClassMatch>& excludedRanges) {
    const std::vector<ClassMatch> allMatches = listClassMatches(*result.get<ScanOutput>(), result);
    std::vector<ClassMatch> matches;
    std::vector<Index> rows;
    for (const auto& [row, review] : result.reviewedRows) {
        if (result.document.reviews[review].verdict != Verdict::Accepted) continue;
        matches.push_back(allMatches[row]);
        rows.push_back(row);
    }
    matches.insert(matches.end(), excludedRanges.begin(), excludedRanges.end());
    std::vector<Index> selectedRows;
    for (const Index index : selectBestPerClass(matches)) {
        if (index < std::ssize(rows)) selectedRows.push_back(rows[index]);
    }
    return selectedRows;
}

/// Returns the ranges that the enabled kernels were cut from, with an infinite statistic.
std::vector<ClassMatch> listKernelSourceRanges(const Result& result) {
    const KernelClasses classes = listDictionaryClasses(*result.kernels);
    std::vector<ClassMatch> ranges;
    for (Index kernel = 0; kernel < std::ssize(classes.indices); ++kernel) {
        const KernelEntry& entry = result.kernels->entry(kernel);
        if (!entry.trace) continue;
        const Trace& trace = (*result.traces)[*entry.trace];
        ranges.push_back({*entry.trace, classes.indices[kernel], trace.secondsAt(entry.positions.begin),
                          trace.secondsAt(entry.positions.end), INFINITY});
    }
    return ranges;
}

/// Returns the matches in `rows` as examples of the kernel at index `reference`. Those of other kernels are shifted and
/// cut to it, which only single channels allow.
std::vector<std::vector<ExampleChannel>> alignExamples(const Result& result, std::span<const Index> rows,
                                                       Index reference) {
    constexpr std::size_t kMaxExampleCount = 200;
    const Dictionary& dictionary = result.kernels->dictionary;
    const Kernel& model = dictionary[reference];
    const Parameters parameters = getEffectiveParameters(result);
    const auto spectrogram =
        parameters.text("features") == "spectrogram" ? std::optional(makeSpectrogramOptions(parameters)) : std::nullopt;
    const Range bandRows = spectrogram ? getKernelBandRows(model, *spectrogram) : Range();
    std::map<Index, Index> lagsByKernel{{reference, 0}};
    std::vector<std::vector<ExampleChannel>> examples;
    for (const Index row : rows) {
        const Index kernel = result.get<ScanOutput>()->detections[row].kernel;
        if (kernel != reference && (model.channels.size() > 1 || dictionary[kernel].channels.size() > 1)) continue;
        std::vector<ExampleChannel> channels = listExampleChannels(result, row);
        if (model.channels.size() == 1) {
            const auto [lag, isNew] = lagsByKernel.try_emplace(kernel);
            if (isNew)
                lag->second = findExampleLag(model.waveform(), dictionary[kernel].waveform(), spectrogram, bandRows);
            Range& positions = channels.front().positions;
            positions = Range{0, model.length()}.movedBy(positions.begin + lag->second);
            if (!hasSamplesIn((*result.traces)[channels.front().trace], positions)) continue;
        }
        if (channels.size() == model.channels.size()) examples.push_back(std::move(channels));
        if (examples.size() == kMaxExampleCount) break;
    }
    return examples;
}

}  // namespace

std::vector<std::string> addAcceptedKernels(Document& document, const Result& result) {
    std::vector<Index> rows = listAcceptedRows(result, listKernelSourceRanges(result));
    if (rows.empty()) throw UsageError("Every accepted match is a kernel already. Accept others with A first.");
    std::ranges::sort(rows);
    ClassKernelWriter writer(document, result);
    std::vector<std::string> ids;
    for (const Index row : rows) {
        const KernelEntry& model = result.kernels->entry(result.get<ScanOutput>()->detections[row].kernel);
        ids.push_back(writer.makeUniqueId(model.className, false));
        writer.addWindows(ids.back(), listExampleChannels(result, row), model.kernel.band);
        writer.copySettings(ids.back(), model);
    }
    return ids;
}

std::vector<std::string> addMeanKernels(Document& document, const Result& result) {
    const KernelClasses classes = listDictionaryClasses(*result.kernels);
    std::map<Index, std::vector<Index>> rowsByClass;
    std::map<Index, std::map<Index, Index>> matchCountsByClass;
    for (const Index row : listAcceptedRows(result, {})) {
        const Index kernel = result.get<ScanOutput>()->detections[row].kernel;
        rowsByClass[classes.indices[kernel]].push_back(row);
        ++matchCountsByClass[classes.indices[kernel]][kernel];
    }
    ClassKernelWriter writer(document, result);
    std::vector<std::string> ids;
    for (const auto& [classIndex, rows] : rowsByClass) {
        const Index reference =
            std::ranges::max_element(matchCountsByClass[classIndex], {}, &std::pair<const Index, Index>::second)->first;
        const std::vector<std::vector<ExampleChannel>> examples = alignExamples(result, rows, reference);
        if (examples.size() < 2) continue;
        std::string id = classes.names[classIndex] + " mean";
        if (const auto edit = document.edits.find(id); edit != document.edits.end() && edit->second.exampleCount > 0) {
            std::erase_if(document.kernels.windows, [&](const Window& window) { return window.name == id; });
            edit->second = {.name = edit->second.name};
        } else {
            id = writer.makeUniqueId(id, true);
        }
        const KernelEntry& model = result.kernels->entry(reference);
        for (const std::vector<ExampleChannel>& channels : examples) writer.addWindows(id, channels, model.kernel.band);
        writer.copySettings(id, model);
        document.edits[id].exampleCount = std::ssize(examples);
        ids.push_back(id);
    }
    if (ids.empty())
        throw UsageError("A mean needs at least two accepted matches of one class. Accept some with A first.");
    return ids;
}

std::string addAnnotationKernel(Document& document, const Result& result, const AnnotatedRange& range,
                                const std::string& className) {
    const Trace& trace = (*result.traces)[range.trace];
    const KernelEntry& model = *std::ranges::find(result.kernels->entries, className, &KernelEntry::className);
    const ExampleChannel channel{range.trace,
                                 toPositionRange(trace, range.begin, range.end).intersection({0, trace.length()})};
    ClassKernelWriter writer(document, result);
    std::string id = writer.makeUniqueId(className, false);
    writer.addWindows(id, {&channel, 1}, range.band ? range.band : model.kernel.band);
    writer.copySettings(id, model);
    return id;
}

void setClassThreshold(Document& document, const KernelSet& kernels, const std::string& className,
                       Threshold threshold) {
    ClassThresholds thresholds = getClassThresholds(document.parameters);
    thresholds[className] = threshold;
    setClassThresholds(document.parameters, thresholds);
    for (const KernelEntry& entry : kernels.entries) {
        const auto edit = document.edits.find(entry.id);
        if (entry.className != className || edit == document.edits.end()) continue;
        edit->second.threshold = {};
        if (edit->second == KernelEdit()) document.edits.erase(edit);
    }
}

}  // namespace laglens::project
