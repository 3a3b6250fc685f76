#include "app/project/inputs/table_inputs.h"

#include "app/formats/catalog/catalog_reader.h"
#include "app/formats/catalog/station_reader.h"
#include "app/project/inputs/label_windows.h"

namespace laglens::project {
namespace {

template <class Row>
std::vector<Row> readAllRows(const InputStep& step, const std::vector<ListedFile>& files,
                             const std::function<std::vector<Row>(const QString&)>& readFile,
                             std::vector<UnreadableFile>& unreadable) {
    std::vector<Row> rows;
    for (const ListedFile& file : files)
        step.tryRead(file.path, unreadable, [&] { rows.append_range(readFile(file.path)); });
    return rows;
}

/// The result lists only the events that have an origin time.
Catalog readCatalogs(const InputStep& step, const std::vector<ListedFile>& files, formats::CatalogUse use,
                     std::vector<UnreadableFile>& unreadable, Warnings& warnings) {
    formats::CatalogMerger merger;
    std::vector<std::string> texts;
    for (const ListedFile& file : files) {
        step.tryRead(file.path, unreadable,
                     [&] { merger.addCatalog(formats::readCatalog(file.path, use, texts), file.path, texts); });
    }
    appendWarnings(warnings, texts);
    Catalog catalog = merger.takeCatalog();
    std::erase_if(catalog.events, [](const Event& event) { return !event.origin; });
    const bool needsPicks = use == formats::CatalogUse::Picks;
    if (!files.empty() && unreadable.empty() && (needsPicks ? catalog.picks.empty() : catalog.events.empty())) {
        const QString& path = files.front().path;
        step.tryRead(path, unreadable, [&] {
            throw Error(path.toStdString() + (needsPicks ? " lists no picks" : " lists no events with an origin time"));
        });
    }
    return catalog;
}

}  // namespace

template <class Value>
Shared<Value> TableInputs::CachedFiles<Value>::read(
    const InputStep& step, const std::vector<ListedFile>& files,
    const std::function<Value(UnreadableFiles&, Warnings&)>& readFiles) {
    const auto& [value, unreadable] =
        m_value.get({files, step.options.skipInvalidInputs}, step.result.warnings, [&](Warnings& warnings) {
            UnreadableFiles failed;
            Shared<Value> newValue = makeShared(readFiles(failed, warnings));
            return std::pair(std::move(newValue), std::move(failed));
        });
    step.reportUnreadable(unreadable);
    return value;
}

void TableInputs::loadStations(const InputStep& step, const Files& files, const Shared<LoadedTraces>& inputs) {
    const auto listed = m_stationTables.read(step, files.stations, [&](UnreadableFiles& unreadable, Warnings&) {
        return readAllRows<Station>(step, files.stations, formats::readStations, unreadable);
    });
    step.result.stations = m_allStations.get({listed, inputs}, step.result.warnings, [&](Warnings&) {
        std::vector<Station> stations = *listed;
        for (const Station& station : inputs->stations) {
            if (findStation(*listed, station.network, station.code) == nullptr) stations.push_back(station);
        }
        return makeShared(std::move(stations));
    });
}

TableInputs::Windows TableInputs::loadPicksEventsAndWindows(const InputStep& step, const Files& files) {
    Result& result = step.result;
    if (std::exchange(m_labelledRecordings, files.labelledRecordings) != files.labelledRecordings) m_windowTables = {};
    const Windows tableWindows = m_windowTables.read(step, files.windows, [&](UnreadableFiles& unreadable, Warnings&) {
        WindowFileReader reader;
        const auto readFile = [&](const QString& path) {
            return reader.readFile(path, m_labelledRecordings.contains(path) ? m_labelledRecordings.at(path) : "");
        };
        return readAllRows<Window>(step, files.windows, readFile, unreadable);
    });
    const auto loadCatalog = [&](CachedFiles<Catalog>& cache, const std::vector<ListedFile>& list,
                                 formats::CatalogUse use) {
        return cache.read(step, list, [&](UnreadableFiles& unreadable, Warnings& warnings) {
            return readCatalogs(step, list, use, unreadable, warnings);
        });
    };
    Shared<Catalog> pickCatalog = loadCatalog(m_pickCatalog, files.picks, formats::CatalogUse::Picks);
    Shared<Catalog> eventCatalog = loadCatalog(m_eventCatalog, files.events, formats::CatalogUse::Events);
    if (files.picks.empty()) pickCatalog = eventCatalog;
    if (files.events.empty()) eventCatalog = pickCatalog;
    result.picks = {pickCatalog, &pickCatalog->picks};
    result.events = {eventCatalog, &eventCatalog->events};
    const std::vector<Window> documentWindows =
        usesWindows(result.document) ? result.document.kernels.windows : std::vector<Window>();
    return m_combinedWindows.get({tableWindows, documentWindows}, result.warnings, [&](Warnings&) {
        std::vector<Window> windows = *tableWindows;
        windows.insert(windows.end(), documentWindows.begin(), documentWindows.end());
        return makeShared(std::move(windows));
    });
}

}  // namespace laglens::project
