#include "compute/correlation/banks/device_scores.h"

#include <utility>

#include "compute/backend/device_memory.h"
#include "compute/correlation/banks/bank_scan.h"
#include "compute/correlation/out_of_memory_retry.h"

namespace laglens {

void writeDeviceScores(const ScoreRegion& region, std::span<const Index> rowIndices, float* rows, Index rowCount,
                       const Job& job) {
    const Range positions = region.positions.front();
    const Range columns{0, positions.size()};
    bool isInitialized = false;
    const auto initializeExcept = [&](const std::vector<Range>& scoredColumns) {
        if (std::exchange(isInitialized, true)) return;
        job.backend.getDeviceMemory()->fillWithNan(rows, rowCount, columns.size(),
                                                   subtractRanges({&columns, 1}, columns, scoredColumns));
    };
    const auto writeBank = [&](BankScan& bank, const Job& subJob) {
        // Filling all values would take a third as long as computing them.
        std::vector<Range> scoredColumns;
        if (bank.kernelCount() == rowCount) {
            for (const Block& block : bank.blocks())
                scoredColumns.push_back(block.ownedRange().movedBy(-positions.begin));
        }
        initializeExcept(scoredColumns);
        Reduction reduction{.firstScorePosition = positions.begin, .areScoreRowsOnDevice = true};
        for (const Index kernel : bank.dictionaryIndices())
            reduction.scoreRows.push_back(rows + rowIndices[kernel] * columns.size());
        bank.evaluate(bank.blocks(), reduction, [](auto&&...) {}, subJob);
    };
    retryOnOutOfMemory(job.backend, [&] { forEachBank(region, job, writeBank); });
    initializeExcept({});
}

}  // namespace laglens
