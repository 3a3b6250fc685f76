#include "compute/correlation/banks/accumulation.h"

#include <tbb/parallel_for.h>

#include "compute/core/error.h"

namespace laglens {

SurfaceBins makeEmptyBins(Index rows, Range positions, Index width) {
    if (width < 1 || width > UINT32_MAX) throw Error("the recording spans too long a time to be drawn");
    const Index columns = divideRoundingUp(positions.size(), width);
    return {positions.begin, width, rows, columns, std::vector<Bin>(rows * columns)};
}

void addBins(SurfaceBins& total, Index firstKernel, const BankScan& bank, std::span<const Block> blocks,
             const ReductionResult& reduced) {
    const Range columns = BinGrid{total.first, total.width}.getColumnRange(blocks);
    tbb::parallel_for(0, bank.kernelCount(), [&](int kernel) {
        const PackedBin* batchBin = &reduced.bins[kernel * columns.size()];
        Bin* row = &total.bins[(bank.dictionaryIndex(kernel) - firstKernel) * total.columnCount];
        for (Index column = columns.begin; column < std::min(columns.end, total.columnCount); ++column, ++batchBin) {
            if (batchBin->maximum == 0) continue;
            Bin& bin = row[column];
            const PackedArgMax low = std::max(batchBin->negatedMinimum, packArgMax(-bin.minimum, bin.minimumOffset));
            const PackedArgMax high = std::max(batchBin->maximum, packArgMax(bin.maximum, bin.maximumOffset));
            bin = {-unpackValue(low), unpackValue(high), unpackIndex(low), unpackIndex(high)};
        }
    });
}

Histogram makeEmptyHistogram(double low, double high, Index binCount) {
    const HistogramScale scale{static_cast<float>(low), static_cast<float>(binCount / (high - low))};
    return {.low = scale.low,
            .high = scale.low + binCount / static_cast<double>(scale.binsPerUnit),
            .counts = std::vector<Index>(binCount)};
}

HistogramScale getHistogramScale(const Histogram& histogram) {
    return {static_cast<float>(histogram.low),
            static_cast<float>(histogram.counts.size() / (histogram.high - histogram.low))};
}

void addCounts(Histogram& total, int kernel, const ReductionResult& reduced) {
    const std::size_t binCount = total.counts.size();
    const std::uint32_t* counts = &reduced.histogramCounts[kernel * (binCount + kExtraCounterCount)];
    total.below += counts[0];
    for (std::size_t binIndex = 0; binIndex < binCount; ++binIndex) total.counts[binIndex] += counts[binIndex + 1];
    total.above += counts[binCount + 1];
}

}  // namespace laglens
