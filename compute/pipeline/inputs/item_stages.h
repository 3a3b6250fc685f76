#pragma once

#include "compute/pipeline/stage.h"

namespace laglens {

/// Cuts and caches the items of pairs or of matrix. Each of those analyses needs a separate instance.
class ItemStage {
public:
    /// Calls `analyse` with the items, and concurrently checks them for gaps to warn about. Throws IncompleteDocument
    /// if there are fewer than two.
    void run(AnalysisRun& run, const std::function<void(const Shared<Items>&)>& analyse);

private:
    using Sources = std::tuple<Shared<Traces>, Shared<KernelSet>, Shared<LazyRows>>;
    Cached<std::tuple<Sources, std::vector<ParameterValue>>, Shared<Items>> m_items;
    Shared<Items> m_gapCheckedItems;
    Warnings m_gapWarnings;  ///< For m_gapCheckedItems.
};

class PairsStage {
public:
    void run(AnalysisRun& run, const Shared<Items>& items);

private:
    using RowsAndBackend = std::pair<Shared<std::vector<PairRow>>, std::string>;
    using AllRows = Shared<std::vector<PairRow>>;

    void computeDerivedReports(AnalysisRun& run, PairsOutput& output, bool withClosures);

    Cached<std::pair<Shared<Items>, Parameters>, Shared<WeightedItems>> m_weightedItems;
    Cached<std::pair<Shared<Items>, Parameters>, RowsAndBackend> m_rows;
    Cached<std::pair<AllRows, Linkage>, Shared<std::vector<Merge>>> m_tree;
    Cached<AllRows, Shared<std::vector<Closure>>> m_closures;
};

class MatrixStage {
public:
    void run(AnalysisRun& run, const Shared<Items>& items);

private:
    using Key = std::pair<Shared<Items>, Parameters>;

    Cached<Key, std::pair<Rows, std::string>> m_correlationMatrix;
    Cached<Key, std::vector<Index>> m_similarityOrder;
    Cached<std::pair<Key, Index>, std::pair<ExtremePairs, std::string>> m_extremes;
};

}  // namespace laglens
