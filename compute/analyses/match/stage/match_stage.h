#pragma once

#include "compute/pipeline/stage.h"

namespace laglens {

/// Resamples or folds the queries and the library to one cycle length, and ranks the entries for each query.
class MatchStage {
public:
    void run(AnalysisRun& run);

private:
    using QueriesKey = std::tuple<Shared<Traces>, std::optional<double>, Index>;
    using LibraryKey = std::tuple<Shared<Traces>, Shared<LazyRows>, Index>;
    using Hits = std::pair<std::vector<std::vector<MatchHit>>, std::string>;

    Cached<QueriesKey, LazyRows> m_queries;
    Cached<LibraryKey, LazyRows> m_library;
    Cached<std::tuple<QueriesKey, LibraryKey, Parameters, Index>, Hits> m_hits;
};

}  // namespace laglens
