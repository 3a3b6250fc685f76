#pragma once

#include "app/project/inputs/input_step.h"

namespace laglens::project {

/// Reads and caches a document's tables of windows, picks, events and stations.
class TableInputs {
public:
    using Windows = Shared<std::vector<Window>>;

    struct Files {
        std::vector<ListedFile> windows, picks, events, stations, annotations;
        std::map<QString, std::string> labelledRecordings;  ///< See findLabelledRecordings.
    };

    /// Sets the picks and the events of the step's result. Returns the tables' windows, followed by the document's.
    Windows loadPicksEventsAndWindows(const InputStep& step, const Files& files);

    /// Sets the result's stations: those of the tables, followed by those in the headers of the recordings.
    void loadStations(const InputStep& step, const Files& files, const Shared<LoadedTraces>& inputs);

private:
    using UnreadableFiles = std::vector<UnreadableFile>;

    /// Caches what is read from a list of files, and reports those that are unreadable.
    template <class Value>
    class CachedFiles {
    public:
        Shared<Value> read(const InputStep& step, const std::vector<ListedFile>& files,
                           const std::function<Value(UnreadableFiles&, Warnings&)>& readFiles);

    private:
        Cached<std::pair<std::vector<ListedFile>, bool>, std::pair<Shared<Value>, UnreadableFiles>> m_value;
    };

    CachedFiles<std::vector<Window>> m_windowTables;
    std::map<QString, std::string> m_labelledRecordings;  ///< Those that `m_windowTables` was read with.
    CachedFiles<Catalog> m_pickCatalog, m_eventCatalog;
    CachedFiles<std::vector<Station>> m_stationTables;
    Cached<std::pair<Shared<std::vector<Station>>, Shared<LoadedTraces>>, Shared<std::vector<Station>>> m_allStations;
    Cached<std::pair<Windows, std::vector<Window>>, Windows> m_combinedWindows;
};

}  // namespace laglens::project
