#include "compute/backend/cpu/cpu_products.h"

#include <tbb/enumerable_thread_specific.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include "compute/dsp/vector_math/aligned_buffer.h"
#include "compute/dsp/vector_math/score_loops.h"
#include "compute/dsp/vector_math/standardisation.h"
#include "compute/dsp/vector_math/vectorised.h"

namespace laglens::cpu {
namespace {

/// The edge length of a thread's block of sums is a multiple of kMinBlockSize, which suits every SIMD width.
constexpr Index kMinBlockSize = Index{3} * kMaxLaneCount;
constexpr Index kMaxBlockSize = 4 * kMinBlockSize;

LAGLENS_VECTORISED void addSums(const float* sums, Index count, float* __restrict totals) {
    for (Index i = 0; i < count; ++i) totals[i] += sums[i];
}

LAGLENS_VECTORISED void convertToCoefficients(std::span<float> products) {
    for (float& product : products) product = toCoefficient(product, false);
}

/// Computes a tile one slab (range of terms) at a time. Only the current slab of the rows is standardised and packed,
/// so that it fits the last-level cache.
class CpuProducts final : public RowProducts {
public:
    explicit CpuProducts(RowsRef rows) : m_items(rows), m_standardisers(rows.count) {
        tbb::parallel_for(0, rows.count, [&](int row) {
            m_standardisers[row] = makeStandardiser(makeSamplesView(rows[row]), Score::Pearson);
        });
    }

    void computeTile(Range rows, Range columns) override {
        constexpr Index kValuesPerSlab = 1 << 21;
        m_rows = rows;
        m_columns = columns;
        const Index cellCount = rows.size() * columns.size();
        if (cellCount > m_tileCapacity) m_tile = allocateLargeArray<float>(m_tileCapacity = cellCount);
        const Index length = m_items.first.length;
        const Index slabLength =
            std::clamp<Index>(kValuesPerSlab / (rows.size() + columns.size()) / 256 * 256, 256, kMaxFloatSumLength / 2);
        std::vector<double> total(length > kMaxFloatSumLength ? cellCount : 0);
        for (Index first = 0; first < length; first += slabLength) {
            const Range terms{first, std::min(first + slabLength, length)};
            standardiseSlab(terms);
            multiplySlab(static_cast<int>(terms.size()), first == 0, total);
        }
        std::copy(total.begin(), total.end(), m_tile.get());
    }

    const float* fetchTile() override {
        tbb::parallel_for(m_rows.begin, m_rows.end, [&](Index row) {
            convertToCoefficients(getRowCells(row, row));
            if (m_columns.contains(row)) getRowCells(row, row)[0] = toCoefficient(getRowCells(row, row)[0], true);
        });
        return m_tile.get();
    }

    std::vector<Hit> findCellsOutside(float low, float high) override {
        tbb::enumerable_thread_specific<std::vector<Hit>> threadHits;
        tbb::parallel_for(m_rows.begin, m_rows.end, [&](Index row) {
            const std::span<const float> cells = getRowCells(row, row + 1);
            const auto [lowest, highest] = findScoreExtremes(cells.data(), static_cast<int>(cells.size()));
            if (!(lowest < low || highest > high)) return;
            std::vector<Hit>& hits = threadHits.local();
            for (auto column = static_cast<int>(m_columns.end - std::ssize(cells)); const float product : cells) {
                const float score = toCoefficient(product, false);
                if (score < low || score > high) hits.push_back({static_cast<int>(row), column, 0, score});
                ++column;
            }
        });
        std::vector<Hit> hits;
        for (const std::vector<Hit>& localHits : threadHits)
            hits.insert(hits.end(), localHits.begin(), localHits.end());
        return hits;
    }

private:
    bool isOnDiagonal() const { return m_columns.begin == m_rows.begin; }
    Index getPanelCount(Range rows) const { return divideRoundingUp(rows.size(), m_simd.laneCount); }

    /// The columns' panels come first. A diagonal tile reuses them for its rows.
    Index getFirstRowPanel() const { return isOnDiagonal() ? 0 : getPanelCount(m_columns); }

    /// Returns the cells of `row` from `column` on.
    std::span<float> getRowCells(Index row, Index column) const {
        return std::span(&m_tile[(row - m_rows.begin) * m_columns.size()], m_columns.size())
            .subspan(std::clamp<Index>(column - m_columns.begin, 0, m_columns.size()));
    }

    void standardiseSlab(Range terms) {
        // Each row is read in runs long enough for the prefetcher.
        constexpr Index kTermsPerTask = 1024;
        const Index panelCount = std::max(getPanelCount(m_columns), getFirstRowPanel() + getPanelCount(m_rows));
        // An odd number of cache lines, so that panels map to different cache sets.
        m_panelStride = (divideRoundingUp(terms.size(), kMaxLaneCount) * m_simd.laneCount + 1) * kMaxLaneCount;
        if (panelCount * m_panelStride > m_panelCapacity)
            m_panels = allocateLargeArray<float>(m_panelCapacity = panelCount * m_panelStride);
        const Index tasksPerPanel = divideRoundingUp(terms.size(), kTermsPerTask);
        tbb::parallel_for(Index{0}, panelCount * tasksPerPanel, [&](Index task) {
            const Index panel = task / tasksPerPanel;
            const bool isRowPanel = panel >= getPanelCount(m_columns);
            const Range itemRange = isRowPanel ? m_rows : m_columns;
            const Index top = itemRange.begin + (panel - (isRowPanel ? getFirstRowPanel() : 0)) * m_simd.laneCount;
            const Index first = task % tasksPerPanel * kTermsPerTask;
            const Range termRange = Range{terms.begin + first, terms.begin + first + kTermsPerTask}.intersection(terms);
            alignas(64) float normalized[kMaxLaneCount][kTermsPerTask];
            for (Index lane = 0; lane < m_simd.laneCount; ++lane) {
                if (itemRange.contains(top + lane)) {
                    standardise(makeSamplesView(m_items[top + lane]).slice(termRange), m_standardisers[top + lane],
                                normalized[lane]);
                } else {
                    std::fill_n(normalized[lane], termRange.size(), 0);
                }
            }
            m_simd.packPanel(normalized[0], kTermsPerTask, static_cast<int>(termRange.size()),
                             &m_panels[panel * m_panelStride + first * m_simd.laneCount]);
        });
    }

    /// Adds to `total` unless that is empty, and otherwise to the tile.
    void multiplySlab(int termCount, bool isFirst, std::vector<double>& total) {
        const Index minTaskCount = Index{8} * tbb::this_task_arena::max_concurrency();
        Index blockSize = kMaxBlockSize;
        while (blockSize > kMinBlockSize && m_rows.size() * m_columns.size() < minTaskCount * blockSize * blockSize)
            blockSize -= kMinBlockSize;
        const Index blockColumnCount = divideRoundingUp(m_columns.size(), blockSize);
        const auto multiplyBlock = [&](Index block) {
            const Index top = block / blockColumnCount * blockSize;
            const Index left = block % blockColumnCount * blockSize;
            if (isOnDiagonal() && left < top) return;
            const auto getPanels = [&](Index firstPanel, Index first, Range itemRange) {
                return PackedPanels{&m_panels[(firstPanel + first / m_simd.laneCount) * m_panelStride], m_panelStride,
                                    static_cast<int>(std::min(blockSize, itemRange.size() - first))};
            };
            const PackedPanels rows = getPanels(getFirstRowPanel(), top, m_rows);
            const PackedPanels columns = getPanels(0, left, m_columns);
            float* sums = m_sums.local().data();
            std::fill_n(sums, blockSize * blockSize, 0);
            m_simd.accumulateProducts(rows, columns, termCount, isOnDiagonal() && left == top, sums,
                                      static_cast<int>(blockSize));
            for (Index row = top; row < top + rows.rowCount; ++row, sums += blockSize) {
                const Index cell = row * m_columns.size() + left;
                if (!total.empty()) {
                    std::transform(sums, sums + columns.rowCount, &total[cell], &total[cell], std::plus());
                } else if (isFirst) {
                    std::copy_n(sums, columns.rowCount, &m_tile[cell]);
                } else {
                    addSums(sums, columns.rowCount, &m_tile[cell]);
                }
            }
        };
        tbb::parallel_for(Index{0}, divideRoundingUp(m_rows.size(), blockSize) * blockColumnCount, multiplyBlock,
                          tbb::simple_partitioner());
    }

    const SimdKernels& m_simd = getSimdKernels();
    RowsRef m_items;
    std::vector<Standardiser> m_standardisers;
    Range m_rows;
    Range m_columns;
    std::shared_ptr<float[]> m_tile;
    Index m_tileCapacity = 0;
    std::shared_ptr<float[]> m_panels;
    Index m_panelCapacity = 0;
    Index m_panelStride = 0;
    tbb::enumerable_thread_specific<AlignedBuffer<float>> m_sums{
        [] { return AlignedBuffer<float>(kMaxBlockSize * kMaxBlockSize); }};
};

}  // namespace

std::unique_ptr<RowProducts> makeCpuProducts(RowsRef rows) { return std::make_unique<CpuProducts>(rows); }

}  // namespace laglens::cpu
