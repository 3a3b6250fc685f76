#include "app/project/export/match_summary.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_map>
#include <utility>

#include "app/project/export/exports.h"
#include "app/project/export/output_writers.h"
#include "app/project/inputs/file_set.h"
#include "compute/analyses/scan/stage/class_matches.h"
#include "compute/core/utc.h"
#include "compute/correlation/banks/block_layout.h"
#include "compute/data/recorder_metadata.h"
#include "compute/pipeline/table_columns.h"

namespace laglens::project {
namespace {

constexpr Index kMicrosecondsPerHour = 3'600'000'000;
constexpr Index kHoursPerDay = 24;

Index divideRoundingDown(Index value, Index unit) { return value / unit - (value % unit < 0 ? 1 : 0); }

/// Numbers names in order of first appearance.
class NameIndex {
public:
    explicit NameIndex(std::vector<std::string>& names) : m_names(names) {}

    /// `name` must outlive this object.
    Index getIndex(std::string_view name) {
        const auto [entry, isNew] = m_indices.try_emplace(name, std::ssize(m_names));
        if (isNew) m_names.emplace_back(name);
        return entry->second;
    }

private:
    std::vector<std::string>& m_names;
    std::unordered_map<std::string_view, Index> m_indices;
};

class SummaryBuilder {
public:
    explicit SummaryBuilder(const Result& result)
        : m_result(result),
          m_parameters(getEffectiveParameters(result)),
          m_summary{m_parameters.choice<SummaryPeriod>("summary-by"), m_parameters.number("utc-offset").value_or(0)},
          m_periodLength(std::llround(m_summary.getPeriodSeconds() * 1e6)) {
        NameIndex classes(m_summary.classes);
        for (Index kernel = 0; kernel < std::ssize(result.kernels->dictionary); ++kernel)
            m_classByKernel.push_back(classes.getIndex(result.kernels->entry(kernel).className));
        NameIndex sites(m_summary.sites);
        for (const Trace& trace : *result.traces) m_siteByTrace.push_back(sites.getIndex(getSite(trace)));
    }

    MatchSummary build() {
        addRecordedTime();
        countMatches();
        for (auto& [key, cell] : m_cells) m_summary.cells.push_back(std::move(cell));
        return std::move(m_summary);
    }

private:
    /// Returns local microseconds since 1970, or since the start of an undated trace.
    Index getLocalTime(const Trace& trace, double position) const {
        constexpr double kMaxSeconds = 1e10;
        const Index elapsed = std::llround(std::clamp(trace.secondsAt(position), 0.0, kMaxSeconds) * 1e6);
        const std::optional<UtcTime> start = getRecordedStart(trace);
        if (!start) return elapsed;
        return std::chrono::round<std::chrono::microseconds>(start->time_since_epoch()).count() + elapsed +
               std::llround(m_summary.utcOffsetHours * kMicrosecondsPerHour);
    }

    MatchSummary::Cell& getCell(Index trace, Index localTime) {
        std::optional<Index> period;
        if (getRecordedStart((*m_result.traces)[trace])) {
            const Index index = divideRoundingDown(localTime, m_periodLength);
            const bool isHourOfDay = m_summary.periodKind == SummaryPeriod::HourOfDay;
            period = isHourOfDay ? index - kHoursPerDay * divideRoundingDown(index, kHoursPerDay) : index;
        }
        const auto [entry, isNew] = m_cells.try_emplace({m_siteByTrace[trace], period});
        if (isNew) entry->second = {m_siteByTrace[trace], period, 0, std::vector<Index>(m_summary.classes.size())};
        return entry->second;
    }

    /// The positions with samples that `from`, `to` and the exclusions for all kernels leave.
    std::vector<Range> listScannedRanges(const Trace& trace) const {
        std::vector<Range> segments;
        segments.reserve(trace.segments.size());
        for (const Segment& segment : trace.segments) segments.push_back(segment.range());
        std::vector<Range> excluded;
        for (const Exclusion& exclusion : m_result.document.exclusions) {
            if (exclusion.kernel.empty()) excluded.push_back(toPositionRange(trace, exclusion.start, exclusion.end));
        }
        return subtractRanges(segments, getTimeRange(trace, m_parameters), excluded);
    }

    /// The channels of a file overlap in time, and so do a site's traces on a common clock. Two recorders add up.
    void addRecordedTime() {
        struct Recorder {
            Index trace = 0;  ///< Any of its traces.
            std::vector<Range> localTimes;
        };
        std::map<std::pair<Index, Index>, Recorder> recorders;  // By site and file.
        for (Index index = 0; index < std::ssize(*m_result.traces); ++index) {
            const Trace& trace = (*m_result.traces)[index];
            Recorder& recorder =
                recorders[{m_siteByTrace[index], trace.start ? -1 : m_result.inputs->sourceIndices[index]}];
            recorder.trace = index;
            for (const Range positions : listScannedRanges(trace))
                recorder.localTimes.push_back(
                    {getLocalTime(trace, positions.begin), getLocalTime(trace, positions.end)});
        }
        for (auto& [key, recorder] : recorders) {
            for (const Range times : mergeRanges(std::move(recorder.localTimes))) {
                for (Index begin = times.begin, end = 0; begin < times.end; begin = end) {
                    end = std::min(times.end, (divideRoundingDown(begin, m_periodLength) + 1) * m_periodLength);
                    getCell(recorder.trace, begin).recordedSeconds += (end - begin) / 1e6;
                }
            }
        }
    }

    /// Several kernels of a class may match one call, which counts once.
    std::vector<bool> findCountedRows() const {
        const ScanOutput& output = *m_result.get<ScanOutput>();
        std::vector<bool> isCounted(output.detections.size());
        std::vector<Index> rejectedRows;
        for (Index row = 0; row < std::ssize(isCounted); ++row) {
            isCounted[row] = !isMatchRejected(m_result, row);
            if (!isCounted[row]) rejectedRows.push_back(row);
        }
        const bool hasSharedClass = m_summary.classes.size() < m_classByKernel.size();
        return hasSharedClass ? findBestRowsPerClass(output, m_result, rejectedRows) : isCounted;
    }

    void countMatches() {
        const std::vector<Detection>& detections = m_result.get<ScanOutput>()->detections;
        const std::vector<bool> isCounted = findCountedRows();
        for (Index row = 0; row < std::ssize(detections); ++row) {
            if (!isCounted[row]) continue;
            const Detection& detection = detections[row];
            const Index time = getLocalTime((*m_result.traces)[detection.trace],
                                            detection.peak.position + double{detection.peak.offset});
            ++getCell(detection.trace, time).counts[m_classByKernel[detection.kernel]];
        }
    }

    const Result& m_result;
    Parameters m_parameters;
    MatchSummary m_summary;
    Index m_periodLength;  ///< Microseconds
    std::vector<Index> m_classByKernel;
    std::vector<Index> m_siteByTrace;
    std::map<std::pair<Index, std::optional<Index>>, MatchSummary::Cell> m_cells;
};

/// A summary with the text of its cells' local dates, which a table's cells refer to.
struct SummaryRows {
    MatchSummary summary;
    std::vector<std::string> dates;

    Index getClass(Index row) const { return row / std::ssize(summary.cells); }
    Index getCellIndex(Index row) const { return row % std::ssize(summary.cells); }
    const MatchSummary::Cell& getCell(Index row) const { return summary.cells[getCellIndex(row)]; }
    Index getCount(Index row) const { return getCell(row).counts[getClass(row)]; }
};

}  // namespace

UtcTime MatchSummary::getPeriodStart(Index period) const {
    return addSeconds({}, period * getPeriodSeconds() - std::round(3600 * utcOffsetHours)).value_or(UtcTime());
}

MatchSummary summarizeMatches(const Result& result) { return SummaryBuilder(result).build(); }

ResultTable makeSummaryTable(MatchSummary summary) {
    constexpr std::size_t kDateLength = 10;
    const SummaryPeriod kind = summary.periodKind;
    std::vector<std::string> dates;
    for (const MatchSummary::Cell& cell : summary.cells) {
        const auto localStart = cell.period && kind != SummaryPeriod::HourOfDay
                                    ? addSeconds({}, *cell.period * summary.getPeriodSeconds())
                                    : std::nullopt;
        dates.push_back(localStart ? formatUtc(*localStart).substr(0, kDateLength) : "");
    }
    const auto rows = makeShared(SummaryRows{std::move(summary), std::move(dates)});
    TableBuilder columns;
    columns.add("class", [rows](Index row) { return std::string_view(rows->summary.classes[rows->getClass(row)]); });
    columns.add("site", [rows](Index row) { return std::string_view(rows->summary.sites[rows->getCell(row).site]); });
    columns.add("utc", [rows, kind](Index row) -> std::optional<UtcTime> {
        const std::optional<Index> period = rows->getCell(row).period;
        if (!period || kind == SummaryPeriod::HourOfDay) return {};
        return rows->summary.getPeriodStart(*period);
    });
    columns.add("date", [rows](Index row) { return std::string_view(rows->dates[rows->getCellIndex(row)]); });
    columns.add("hour", [rows, kind](Index row) -> std::optional<Index> {
        const std::optional<Index> period = rows->getCell(row).period;
        if (!period || kind == SummaryPeriod::Day) return {};
        return *period - kHoursPerDay * divideRoundingDown(*period, kHoursPerDay);
    });
    columns.add("count", [rows](Index row) { return rows->getCount(row); });
    columns.add("recorded_s", [rows](Index row) { return makeSecondsCell(rows->getCell(row).recordedSeconds); });
    columns.add("count_per_hour", [rows](Index row) -> std::optional<float> {
        const double seconds = rows->getCell(row).recordedSeconds;
        if (seconds == 0) return {};
        return static_cast<float>(3600 * rows->getCount(row) / seconds);
    });
    return columns.build(nullptr, std::ssize(rows->summary.classes) * std::ssize(rows->summary.cells));
}

void writeMatchSummary(const Result& result, const QString& path, const Job& job) {
    exportCsv(result.document, makeSummaryTable(summarizeMatches(result)), path, job);
}

}  // namespace laglens::project
