#include "app/formats/catalog/catalog_writer.h"

#include <unordered_map>

#include "app/formats/catalog/event_formatter.h"
#include "app/formats/common/parallel_writer.h"
#include "compute/core/text_format.h"

namespace laglens::formats {
namespace {

std::vector<EventWithPicks> groupPicksByEvent(const Catalog& catalog) {
    std::vector<EventWithPicks> groups;
    std::unordered_map<std::string_view, std::size_t> indexById;
    for (const Event& event : catalog.events) {
        indexById.emplace(event.id, groups.size());
        groups.push_back({&event});
    }
    for (EventWithPicks* group = nullptr; const Pick& pick : catalog.picks) {
        if (group == nullptr || group->event->id != pick.event) group = &groups[indexById.at(pick.event)];
        group->picks.push_back(&pick);
    }
    return groups;
}

EventFormatter makeEventFormatter(const Catalog& catalog, CatalogFormat format) {
    if (format == CatalogFormat::Csv) return makeCatalogCsvFormatter(catalog);
    for (const Pick& pick : catalog.picks) {
        if (std::holds_alternative<UtcTime>(pick.time)) continue;
        throw Error(concatText("The pick of event ", pick.event, " on ", pick.channel,
                               " is in seconds, which only CSV can store. Give pick times in UTC."));
    }
    return format == CatalogFormat::QuakeMl ? makeQuakeMlFormatter(catalog) : makeHypoDdPhaseFormatter(catalog);
}

}  // namespace

CatalogFormat getCatalogFormat(const QString& path) {
    const QString extension = getExtension(path);
    if (extension == "xml" || extension == "qml" || extension == "quakeml") return CatalogFormat::QuakeMl;
    if (extension == "pha") return CatalogFormat::HypoDdPhases;
    if (extension == "csv" || extension.isEmpty()) return CatalogFormat::Csv;
    throw UsageError(path.toStdString() + ": a catalogue must end in .xml (QuakeML), .pha (hypoDD phases) or .csv.");
}

std::vector<std::string> writeCatalog(OutputFile& file, const Catalog& catalog, CatalogFormat format,
                                      const std::function<void(double)>& checkpoint) {
    constexpr Index kRecordsPerBlock = 1024;
    const EventFormatter formatter = makeEventFormatter(catalog, format);
    const std::vector<EventWithPicks> events = groupPicksByEvent(catalog);
    const Index recordsPerEvent = 1 + std::ssize(catalog.picks) / std::max<Index>(std::ssize(events), 1);
    const auto formatBlock = [&](Range block, std::string& text) {
        formatter.appendEvents(std::span(events).subspan(block.begin, block.size()), text);
    };
    file.write(formatter.header);
    writeBlocksInParallel(file, std::ssize(events), divideRoundingUp(kRecordsPerBlock, recordsPerEvent), formatBlock,
                          checkpoint);
    file.write(formatter.footer);
    return formatter.warnings;
}

}  // namespace laglens::formats
