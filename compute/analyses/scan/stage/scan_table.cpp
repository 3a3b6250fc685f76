#include "compute/data/recorder_metadata.h"
#include "compute/pipeline/stage.h"
#include "compute/pipeline/table_columns.h"

namespace laglens {
namespace {

void addNetworkColumns(TableBuilder& columns, const AnalysisResult& result, const ScanOutput& scan) {
    columns.add("channels", [&](Index row) {
        return scan.details[row].match.channels.empty() ? 1 : scan.details[row].match.channelCount;
    });
    columns.add("amplitude_ratio", [&](Index row) { return makeScoreCell(scan.details[row].match.amplitudeRatio); });

    // For each column name, each kernel's index of that channel. A second window on one trace, as for S after P, gets a
    // separate column.
    const Dictionary& dictionary = result.kernels->dictionary;
    std::map<std::string, std::vector<int>> channelIndicesByColumn;
    for (std::size_t kernel = 0; kernel < dictionary.size(); ++kernel) {
        const std::vector<KernelChannel>& channels = dictionary[kernel].channels;
        UniqueNames names;
        for (int index = 0; index < std::ssize(channels) && channels.size() > 1; ++index) {
            channelIndicesByColumn
                .try_emplace("score_" + names.makeUnique(channels[index].trace), dictionary.size(), -1)
                .first->second[kernel] = index;
        }
    }
    for (auto& column : channelIndicesByColumn) {
        columns.add(column.first, [&, channels = std::move(column.second)](Index row) {
            const int channel = channels[scan.detections[row].kernel];
            return channel < 0 ? std::nullopt : makeScoreCell(scan.details[row].match.channels[channel].score);
        });
    }
}

}  // namespace

Index addOutputColumns(TableBuilder& columns, const AnalysisResult& result, const ScanOutput& scan) {
    const std::vector<Detection>& rows = scan.detections;
    const Traces& traces = *result.traces;
    const auto getRefinedPosition = [](const Detection& row) {
        return row.peak.position + static_cast<double>(row.peak.offset);
    };
    columns.add("kernel",
                [&](Index row) { return std::string_view(result.kernels->dictionary[rows[row].kernel].name); });
    columns.add("trace", [&](Index row) { return std::string_view(traces[rows[row].trace].name); });
    columns.add("sample", [&](Index row) { return rows[row].peak.position; });
    columns.add("time_s", [&, getRefinedPosition](Index row) {
        return makeSecondsCell(traces[rows[row].trace].secondsAt(getRefinedPosition(rows[row])));
    });
    columns.add("utc", [&, getRefinedPosition](Index row) {
        return getRecordedTimeAt(traces[rows[row].trace], getRefinedPosition(rows[row]));
    });
    columns.add("score", [&](Index row) { return rows[row].peak.score; });
    if (scan.scans.size() > traces.size()) addNetworkColumns(columns, result, scan);
    if (scan.scans.front().input->signal.kind() == Signal::Kind::Spectrogram) {
        columns.add("frame", [&](Index row) { return scan.details[row].position; });
        columns.add("refined_score", [&](Index row) { return makeScoreCell(scan.details[row].refinedScore); });
    }
    if (scan.scans.front().input->pitchVariants)
        columns.add("pitch_percent", [&](Index row) { return rows[row].peak.pitchPercent; });
    if (hasSites(traces)) columns.add("site", [&](Index row) { return getSite(traces[rows[row].trace]); });
    columns.add("class",
                [&](Index row) { return std::string_view(result.kernels->entry(rows[row].kernel).className); });
    return std::ssize(rows);
}

}  // namespace laglens
