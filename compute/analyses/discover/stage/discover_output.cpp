#include "compute/analyses/discover/stage/discover_output.h"

#include "compute/data/recorder_metadata.h"
#include "compute/dsp/preprocessing.h"
#include "compute/pipeline/table_columns.h"

namespace laglens {

std::string getFamilyKernelName(Index family) { return concatText("family ", family + 1); }

KernelSet makeDiscoveredKernels(const AnalysisResult& result, const Parameters& parameters,
                                std::optional<Index> family) {
    const DiscoverOutput& output = *result.get<DiscoverOutput>();
    const Signal& signal = output.input->record.signal;
    const bool isRaw = PreprocessingOptions::fromParameters(parameters).isIdentity();
    KernelSet kernelSet;
    for (Index index = 0; index < std::ssize(output.discovery.families); ++index) {
        if (family.value_or(index) != index) continue;
        const DiscoveredFamily& discovered = output.discovery.families[index];
        const DiscoverInput::Recording& recording = output.input->findRecording(discovered.medoidPosition);
        KernelEntry entry{.kernel = {getFamilyKernelName(index), discovered.stack.rate, {}, discovered.stack.band}};
        for (const KernelChannel& channel : discovered.stack.channels) {
            const Index channelIndex = signal.findTrace(channel) - signal.traces().data();
            if (channelIndex >= std::ssize(recording.delays)) continue;
            entry.kernel.channels.push_back({(*result.traces)[recording.traceIndices[channelIndex]].name,
                                             channel.waveform, recording.delays[channelIndex]});
            entry.raw.push_back({isRaw ? channel.waveform : Samples()});
        }
        entry.id = entry.className = entry.kernel.name;
        kernelSet.entryIndices.push_back(std::ssize(kernelSet.entries));
        kernelSet.dictionary.push_back(entry.kernel);
        kernelSet.entries.push_back(std::move(entry));
    }
    return kernelSet;
}

Index addOutputColumns(TableBuilder& columns, const AnalysisResult& result, const DiscoverOutput& output) {
    const std::vector<Occurrence>& rows = output.discovery.occurrences;
    const auto locate = [&](Index row) { return output.input->locate(rows[row].position); };
    const auto getTrace = [&result, locate](Index row) -> const Trace& { return (*result.traces)[locate(row).trace]; };
    const auto getPosition = [&rows, locate](Index row) { return locate(row).position + double{rows[row].offset}; };
    columns.add("family", [&](Index row) { return rows[row].family + 1; });
    columns.add("trace", [=](Index row) { return std::string_view(getTrace(row).name); });
    columns.add("sample", [=](Index row) { return locate(row).position; });
    columns.add("time_s", [=](Index row) { return makeSecondsCell(getTrace(row).secondsAt(getPosition(row))); });
    columns.add("utc", [=](Index row) { return getRecordedTimeAt(getTrace(row), getPosition(row)); });
    columns.add("score", [&](Index row) { return rows[row].score; });
    if (hasSites(*result.traces)) columns.add("site", [=](Index row) { return getSite(getTrace(row)); });
    return std::ssize(rows);
}

ResultTable makeProfileTable(const AnalysisResult& result, const Job& job) {
    const Shared<DiscoverOutput>& output = result.get<DiscoverOutput>();
    const Shared<SelfSimilarity> similarity =
        output->similarity ? output->similarity : makeShared(computeSelfSimilarity(output->input->record, job));
    const auto locate = [input = output->input, similarity](Index row, Index ProfilePoint::* window) {
        return input->locate(similarity->profile[row].*window);
    };
    const auto getScore = [similarity](Index row) { return similarity->profile[row].score; };
    const auto getName = [traces = result.traces, locate](Index row, Index ProfilePoint::* window) {
        return std::string_view((*traces)[locate(row, window).trace].name);
    };
    TableBuilder columns;
    columns.add("sample", [=](Index row) { return locate(row, &ProfilePoint::query).position; });
    columns.add("best_sample",
                [=](Index row) { return makeCellIfScored(getScore(row), locate(row, &ProfilePoint::match).position); });
    columns.add("score", [=](Index row) { return makeScoreCell(getScore(row)); });
    if (output->input->recordings.size() > 1) {
        columns.add("trace", [=](Index row) { return getName(row, &ProfilePoint::query); });
        columns.add("best_trace", [=](Index row) {
            return std::isnan(getScore(row)) ? std::string_view() : getName(row, &ProfilePoint::match);
        });
    }
    return columns.build({}, std::ssize(similarity->profile));
}

}  // namespace laglens
