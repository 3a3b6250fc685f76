// dt.cc, and the lists of events and stations beside it.
#include <ranges>

#include "app/formats/catalog/dt_cc.h"
#include "app/formats/text/csv_writer.h"
#include "app/project/export/exports.h"
#include "app/project/export/output_writers.h"
#include "app/project/inputs/kernel_files.h"
#include "compute/analyses/differential_times/stage/differential_times.h"

namespace laglens::project {
namespace {

// They follow the name of dt.cc, so that a relocator's own event.dat and station.dat are never replaced.
constexpr const char* kEventListSuffix = ".events";
constexpr const char* kStationListSuffix = ".stations";
constexpr const char* kIdTableSuffix = ".ids.csv";

formats::Relocator getRelocator(const Result& result) {
    return getEffectiveParameters(result).choice<formats::Relocator>("dt-format");
}

formats::DtCcWriter makeDtCcWriter(const Result& result, const DifferentialTimes& times) {
    const Parameters parameters = getEffectiveParameters(result);
    std::vector<formats::DtCcWriter::Observation> observations;
    observations.reserve(times.phases.size());
    for (const DifferentialTimes::Phase& phase : times.phases)
        observations.push_back({(*result.traces)[phase.trace].name, phase.name});
    const bool weighsByScore = parameters.isDefault("dt-weight") ? getRelocator(result) == formats::Relocator::GrowClust
                                                                 : parameters.text("dt-weight") == "cc";
    return {formats::makeIntegerEventIds(*result.events), observations, getRelocator(result),
            weighsByScore ? formats::DtCcWriter::Weight::Score : formats::DtCcWriter::Weight::ScoreSquared,
            *parameters.integer("min-links")};
}

void writeIdTable(const Result& result, std::span<const std::string> ids, const QString& path) {
    std::string text;
    formats::CsvWriter csv(text);
    csv.writeHeader({"id", "event"});
    for (const auto& [id, event] : std::views::zip(ids, *result.events)) csv.text(id).text(event.id).endRow();
    csv.flush();
    writeOutput(result.document, path, text);
}

void writeEventList(const Result& result, const QString& dtCcPath, const Job& job) {
    const std::vector<Event>& events = *result.events;
    const std::vector<std::string> ids = formats::makeIntegerEventIds(events);
    if (!std::ranges::equal(ids, events, {}, {}, &Event::id)) {
        const QString path = formats::appendPathSuffix(dtCcPath, kIdTableSuffix);
        writeIdTable(result, ids, path);
        job.warn("dt.cc needs integer ids, so the events are numbered from 1 as in " + path.toStdString() + '.');
    }
    const Index omittedCount = std::ranges::count_if(events, std::not_fn(formats::isRelocatable));
    if (omittedCount == std::ssize(events))
        return job.warn("No event list is written beside dt.cc, since no event has a latitude and a longitude.");
    writeOutput(result.document, formats::appendPathSuffix(dtCcPath, kEventListSuffix),
                formats::formatEventList(events, ids, getRelocator(result)));
    if (omittedCount > 0) {
        job.warn("The event list leaves out " + formatCount(omittedCount, "event") +
                 " with no origin time or no latitude and longitude.");
    }
}

void writeStationList(const Result& result, const QString& dtCcPath, const Job& job) {
    if (result.stations->empty()) return job.warn("No station list is written beside dt.cc without --stations.");
    formats::StationNames names(getRelocator(result));
    std::map<std::string, std::optional<UtcTime>> timeByStation;  // Selects the epoch.
    for (const DifferentialTimes::Phase& phase : result.get<DifferentialTimes>()->phases) {
        const Trace& trace = (*result.traces)[phase.trace];
        timeByStation.emplace(names.addChannel(trace.name), trace.utcAt(phase.windows.begin()->second.begin));
    }
    std::vector<Station> stations;
    std::vector<std::string> missingCodes;
    for (const auto& [code, network] : names.networkByStation()) {
        if (const Station* station = findStation(*result.stations, network, code, timeByStation[code])) {
            stations.push_back({network, code, station->position});
        } else {
            missingCodes.push_back(code);
        }
    }
    writeOutput(result.document, formats::appendPathSuffix(dtCcPath, kStationListSuffix),
                formats::formatStationList(stations));
    if (!missingCodes.empty()) {
        job.warn("The station list leaves out " + formatFirstAndOthers(missingCodes.front(), std::ssize(missingCodes)) +
                 ", for which there are no coordinates.");
    }
}

}  // namespace

void writeDtCc(const Result& result, const QString& path, const Job& job) {
    const DifferentialTimes& times = *result.get<DifferentialTimes>();
    formats::DtCcWriter writer = makeDtCcWriter(result, times);
    formats::OutputFile file = openOutput(result.document, path);
    for (const auto& [index, row] : std::views::enumerate(times.rows)) {
        if (index % (1 << 18) == 0) job.checkpoint(1.0 * index / times.rows.size());
        if (!row.atEdge && !isTimeRejected(result, index))
            writer.add(file, row.first, row.second, row.phase, row.seconds, row.score);
    }
    writer.flush(file);
    file.commit();
    if (!isRegularFilePath(path)) return;
    writeEventList(result, path, job);
    writeStationList(result, path, job);
}

void checkDtCc(const Result& prepared, const QString& /*path*/) {
    Warnings ignoredWarnings;
    makeDtCcWriter(prepared, planDifferentialTimes(*prepared.picks, *prepared.events, *prepared.traces,
                                                   getEffectiveParameters(prepared), foldTraceName, ignoredWarnings));
}

void checkDtCcCompanionFiles(const Result& prepared, const QString& path) {
    if (!isRegularFilePath(path)) return;
    for (const char* suffix : {kEventListSuffix, kStationListSuffix, kIdTableSuffix})
        checkOutput(prepared.document, formats::appendPathSuffix(path, suffix));
}

}  // namespace laglens::project
