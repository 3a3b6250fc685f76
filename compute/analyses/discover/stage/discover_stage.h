#pragma once

#include "compute/analyses/discover/stage/discover_output.h"

namespace laglens {

/// Caches the links and the self-similarity, so that a new cut or threshold only clusters again.
class DiscoverStage {
public:
    void run(AnalysisRun& run);

private:
    Cached<std::tuple<Shared<Traces>, Parameters, std::vector<Exclusion>>, Shared<DiscoverInput>> m_input;
    Cached<Shared<DiscoverInput>, LinkSearch> m_links;
    Cached<Shared<DiscoverInput>, Shared<SelfSimilarity>> m_similarity;
    Cached<std::tuple<Shared<DiscoverInput>, Parameters, bool>, std::pair<Shared<DiscoverOutput>, std::string>>
        m_output;
};

}  // namespace laglens
