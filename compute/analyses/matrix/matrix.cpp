#include "compute/analyses/matrix/matrix.h"

#include <tbb/blocked_range2d.h>
#include <tbb/parallel_for.h>

#include "compute/analyses/matrix/matrix_tiles.h"
#include "compute/backend/device_samples.h"
#include "compute/backend/resident_source.h"
#include "compute/core/memory.h"
#include "compute/core/text_format.h"
#include "compute/correlation/clustering.h"
#include "compute/correlation/item_trace.h"
#include "compute/correlation/out_of_memory_retry.h"
#include "compute/correlation/peaks/top_hits.h"

namespace laglens {

void forEachMatrixTile(const LazyRows& items, Index firstHeight, const Job& job,
                       const std::function<void(RowProducts&, Range, Range)>& onTile) {
    constexpr Index kMaxTileCells = 1 << 23;
    // Smaller tiles would spend their time loading rows, so with long rows a batch exceeds its time budget.
    constexpr Index kMinTileCells = 1 << 20;
    checkItemLength(items.length);
    const Index count = items.count();
    const ResidentSamples resident = uploadSamples(items.samples, job.backend);
    const auto products = job.backend.createRowProducts(resident.asRows(items.length, count));
    const Index tileCellCount = std::clamp(job.backend.productsPerBatch() / items.length, kMinTileCells, kMaxTileCells);
    const Index width = tileCellCount / kMaxMatrixTileHeight / 256 * 256;
    double completedCells = 0;
    Index height = firstHeight;
    for (Range rows; rows.end < count; height = std::min(4 * height, kMaxMatrixTileHeight)) {
        rows = {rows.end, std::min(rows.end + height, count)};
        for (Index firstColumn = rows.begin; firstColumn < count; firstColumn += width) {
            job.checkpoint(std::min(2 * completedCells / count / count, 1.0));
            const Range columns{firstColumn, std::min(firstColumn + width, count)};
            products->computeTile(rows, columns);
            onTile(*products, rows, columns);
            completedCells += static_cast<double>(rows.size() * columns.size());
        }
    }
}

Rows computeCorrelationMatrix(const LazyRows& items, const Job& job) {
    const Index count = items.count();
    checkFitsInMemory(1.0 * sizeof(float) * count * count, "The matrix of " + formatCount(count, "item"),
                      "Ask for the most and least correlated pairs with {--top}."_message);
    const std::shared_ptr<float[]> matrix = allocateLargeArray<float>(count * count);
    const auto copyTile = [&](RowProducts& products, Range rows, Range columns) {
        const float* tile = products.fetchTile();
        const auto mirror = [&](const tbb::blocked_range2d<Index>& block) {
            for (Index row = block.rows().begin(); row < block.rows().end(); ++row) {
                for (Index column = std::max(block.cols().begin(), row); column < block.cols().end(); ++column) {
                    matrix[row * count + column] = matrix[column * count + row] =
                        tile[(row - rows.begin) * columns.size() + column - columns.begin];
                }
            }
        };
        tbb::parallel_for(tbb::blocked_range2d<Index>(rows.begin, rows.end, 256, columns.begin, columns.end, 8), mirror,
                          tbb::simple_partitioner());
    };
    retryOnOutOfMemory(job.backend, [&] { forEachMatrixTile(items, kMaxMatrixTileHeight, job, copyTile); });
    return {Samples(std::span<const float>(matrix.get(), count * count), matrix), count};
}

LazyRows computeDeviceMatrix(const LazyRows& items, const Job& job) {
    const Index count = items.count();
    const std::shared_ptr<void> matrix = job.backend.getDeviceMemory()->allocate(count * count * sizeof(float));
    const auto storeTile = [&](RowProducts& products, Range, Range) {
        products.storeTileOnDevice(static_cast<float*>(matrix.get()));
    };
    retryOnOutOfMemory(job.backend, [&] { forEachMatrixTile(items, kMaxMatrixTileHeight, job, storeTile); });
    return {makeDeviceSamples({&job.backend, {matrix.get(), false, matrix}, count * count}), count};
}

ExtremePairs findExtremePairs(const LazyRows& items, Index top, const Job& job) {
    // A short first tile gives thresholds that keep most later scores from being copied off the device.
    constexpr Index kFirstHeight = 16;
    return retryOnOutOfMemory(job.backend, [&] {
        TopHits highest(top);
        TopHits negatedLowest(top);
        forEachMatrixTile(items, kFirstHeight, job, [&](RowProducts& products, Range, Range) {
            for (const Hit& hit : products.findCellsOutside(-negatedLowest.getThreshold(), highest.getThreshold())) {
                highest.add(hit);
                negatedLowest.add({hit.row, hit.column, 0, -hit.score});
            }
        });
        ExtremePairs extremes;
        for (const Hit& hit : highest.takeSorted()) extremes.highest.push_back({hit.row, hit.column, hit.score});
        for (const Hit& hit : negatedLowest.takeSorted()) extremes.lowest.push_back({hit.row, hit.column, -hit.score});
        return extremes;
    });
}

std::vector<Index> computeSimilarityOrder(const Rows& matrix) {
    return getLeafOrder(clusterHierarchically(matrix, Linkage::Average));
}

}  // namespace laglens
