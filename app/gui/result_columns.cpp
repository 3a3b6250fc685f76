#include "app/gui/result_columns.h"

#include <utility>

#include "app/figures/channel_image.h"
#include "compute/analyses/windowed/stage/windowed_table.h"
#include "compute/data/recorder_metadata.h"
#include "compute/pipeline/kernels/kernel_classes.h"

namespace laglens::gui {
namespace {

/// Returns the columns that identify a row and those that hold its main result.
QStringList listLeadingColumns(AnalysisKind kind) {
    switch (kind) {
        case AnalysisKind::Scan: return {"kernel", "utc", "score", "site", "trace", "time_s", "review", "note"};
        case AnalysisKind::Discover: return {"family", "utc", "score", "site", "trace", "time_s"};
        case AnalysisKind::Match: return {"query", "entry", "score", "shift", "phase"};
        case AnalysisKind::Decompose: return {"atom", "kernel", "time_s", "coefficient", "snr_db"};
        case AnalysisKind::Lags: return {"first", "second", "lag_s", "score", "lag_samples", "runner_up_score"};
        case AnalysisKind::Families: return {"item", "family", "score", "family_size"};
        case AnalysisKind::Sync: return {"recording", "offset_s", "verdict", "drift_ppm", "score"};
        case AnalysisKind::DifferentialTimes: return {"event1", "event2", "dt_s", "score", "phase", "trace", "review"};
        case AnalysisKind::Windowed: return {"first", "second", "peak_lag_s", "peak_score"};
        case AnalysisKind::VelocityChange: return {"first", "second", "min_%", "max_%", "score"};
        case AnalysisKind::Arrivals:
        case AnalysisKind::Matrix: return {};
    }
    std::unreachable();
}

/// Returns the columns that are hidden because they are constant or redundant.
QStringList listRedundantColumns(const project::Result& result) {
    if (result.get<SyncOutput>()) return {"reference", "sample"};
    if (result.get<DifferentialTimes>()) return {"lag_samples"};
    const Shared<ScanOutput>& scan = result.get<ScanOutput>();
    if (!scan && !result.get<DiscoverOutput>()) return {};
    const bool hasUtc = std::ranges::all_of(*result.traces, [](const Trace& trace) { return trace.start.has_value(); });
    QStringList names{result.traces->front().rate ? "sample" : "time_s", "frame", hasUtc ? "time_s" : "utc"};
    // A recorder's date adds to the time within its file.
    if (!hasUtc &&
        std::ranges::any_of(*result.traces, [](const Trace& trace) { return trace.recorder && trace.recorder->start; }))
        names.removeAll("utc");
    if (result.traces->size() == 1 || (scan && scan->scans.front().input->kernelIndices->empty())) names << "trace";
    if (!hasNamedClasses(*result.kernels)) names << "class";
    return names;
}

/// Removes the column of each channel's score if the kernels are those of an array.
ResultTable omitChannelColumns(ResultTable table, const project::Result& result) {
    if (!result.get<ScanOutput>() || std::ranges::none_of(result.kernels->dictionary, figures::isArrayKernel))
        return table;
    std::vector<Index> sourceColumns;
    for (Index column = 0; std::string& name : std::exchange(table.columns, {})) {
        if (!name.starts_with("score_")) {
            table.columns.push_back(std::move(name));
            sourceColumns.push_back(column);
        }
        ++column;
    }
    table.cell = [getCell = table.cell, sourceColumns](Index row, Index column) {
        return getCell(row, sourceColumns[column]);
    };
    return table;
}

}  // namespace

ResultTable makeDisplayedTable(const project::Result& result) {
    return findWindowedPairs(result) ? makePairSummaryTable(result)
                                     : omitChannelColumns(project::makeResultTable(result), result);
}

widgets::TableView::ColumnLayout makeColumnLayout(const project::Result& result) {
    return {listLeadingColumns(project::getAnalysisKind(result.document)), listRedundantColumns(result)};
}

}  // namespace laglens::gui
