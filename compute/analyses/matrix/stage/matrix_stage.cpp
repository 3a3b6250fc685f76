#include <numeric>
#include <set>

#include "compute/pipeline/inputs/item_stages.h"

namespace laglens {
namespace {

/// With a top N, a run for display also computes the full matrix if it has at most this many items.
constexpr Index kMaxDisplayedItemCount = 8192;

std::vector<ItemPair> mergeExtremePairs(const ExtremePairs& extremes) {
    std::vector<ItemPair> rows = extremes.highest;
    std::set<std::pair<Index, Index>> listedPairKeys;
    for (const ItemPair& pair : rows) listedPairKeys.emplace(pair.first, pair.second);
    std::ranges::copy_if(extremes.lowest, std::back_inserter(rows),
                         [&](const ItemPair& pair) { return !listedPairKeys.contains({pair.first, pair.second}); });
    return rows;
}

}  // namespace

void MatrixStage::run(AnalysisRun& run, const Shared<Items>& items) {
    AnalysisResult& result = run.result;
    const LazyRows& rows = items->rows;
    const double coreSeconds = 0.5 * rows.count() * rows.samples.size() / kProductsPerCoreSecond;
    const Key key{items, run.getScoreParameters()};
    const auto top = run.parameters.integer("top");

    MatrixOutput output{.items = items, .order = std::vector<Index>(rows.count())};
    std::iota(output.order.begin(), output.order.end(), 0);
    if (!top && run.options.keepsMatrixOnDevice && !run.parameters.flag("by-similarity")) {
        result.backend = run.runOnBackend(coreSeconds, result.warnings, [&](const Job& job) {
            output.deviceMatrix = computeDeviceMatrix(rows, job);
        });
    } else if (!top || (run.options.forDisplay && rows.count() <= kMaxDisplayedItemCount)) {
        std::tie(output.correlationMatrix, result.backend) =
            m_correlationMatrix.get(key, result.warnings, [&](Warnings& warnings) {
                Rows matrix;
                const std::string backend = run.runOnBackend(
                    coreSeconds, warnings, [&](const Job& job) { matrix = computeCorrelationMatrix(rows, job); });
                return std::pair(matrix, backend);
            });
        if (run.parameters.flag("by-similarity")) {
            output.order = m_similarityOrder.get(
                key, result.warnings, [&](Warnings&) { return computeSimilarityOrder(output.correlationMatrix); });
        }
    }
    if (top) {
        const auto& [extremes, backend] = m_extremes.get({key, *top}, result.warnings, [&](Warnings& warnings) {
            ExtremePairs pairs;
            const std::string usedBackend = run.runOnBackend(
                coreSeconds, warnings, [&](const Job& job) { pairs = findExtremePairs(rows, *top, job); });
            return std::pair(std::move(pairs), usedBackend);
        });
        output.extremes = mergeExtremePairs(extremes);
        output.highestCount = std::ssize(extremes.highest);
        result.backend = backend;
    }
    result.output = makeShared(std::move(output));
}

}  // namespace laglens
