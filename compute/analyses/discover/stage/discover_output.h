#pragma once

#include "compute/analyses/discover/discover.h"
#include "compute/analyses/discover/self_similarity.h"
#include "compute/analyses/discover/stage/discover_input.h"

namespace laglens {

struct DiscoverOutput {
    Shared<DiscoverInput> input;
    Discovery discovery;                ///< Its occurrences are the table's rows.
    Shared<SelfSimilarity> similarity;  ///< Null unless the run is for display.
};

/// Returns the name of the kernel of `family`, an index. Users count families from 1.
std::string getFamilyKernelName(Index family);

/// Returns the stack of `family`, or else of each family, on the traces of the recording of its medoid.
KernelSet makeDiscoveredKernels(const AnalysisResult& result, const Parameters& parameters,
                                std::optional<Index> family = {});

/// Returns each query's best match. It computes every score, unless the run was for display.
ResultTable makeProfileTable(const AnalysisResult& result, const Job& job);

}  // namespace laglens
