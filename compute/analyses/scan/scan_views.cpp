// The parts of a scan's surface that displays and exports ask for.
#include "compute/correlation/banks/accumulation.h"
#include "compute/correlation/out_of_memory_retry.h"

namespace laglens {

SurfaceBins computeScanBins(const Signal& signal, const Dictionary& dictionary, const SurfaceOptions& options,
                            Range kernels, Range positions, Index width, const Job& job) {
    SurfaceBins bins = makeEmptyBins(kernels.size(), positions, width);
    const auto addBank = [&](BankScan& bank, const Job& subJob) {
        const auto onBatch = [&](std::span<const Block> batch, const ReductionResult& reduced, std::optional<Index>) {
            addBins(bins, kernels.begin, bank, batch, reduced);
        };
        bank.evaluate(bank.blocks(), {.grid = BinGrid{positions.begin, width}}, onBatch, subJob);
    };
    retryOnOutOfMemory(job.backend,
                       [&] { forEachBank({signal, dictionary, options, kernels, {positions}}, job, addBank); });
    return bins;
}

std::vector<float> computeScanScores(const Signal& signal, const Dictionary& dictionary, const SurfaceOptions& options,
                                     Range kernels, Range positions, const Job& job) {
    std::vector<float> scores(kernels.size() * positions.size(), NAN);
    computeScores({signal, dictionary, options, kernels, {positions}}, positions.begin, positions.size(), scores.data(),
                  job);
    return scores;
}

Histogram computeScanHistogram(const Signal& signal, const Dictionary& dictionary, const SurfaceOptions& options,
                               Index kernel, double low, double high, Index binCount, const Job& job) {
    binCount = std::clamp<Index>(binCount, 1, kMaxHistogramBinCount);
    return retryOnOutOfMemory(job.backend, [&] {
        Histogram histogram = makeEmptyHistogram(low, high, binCount);
        const Reduction reduction{.histograms = {getHistogramScale(histogram)},
                                  .histogramBinCount = static_cast<int>(binCount)};
        const auto onBatch = [&](std::span<const Block>, const ReductionResult& reduced, std::optional<Index>) {
            addCounts(histogram, 0, reduced);
        };
        forEachBank({signal, dictionary, options, {kernel, kernel + 1}}, job, [&](BankScan& bank, const Job& subJob) {
            bank.evaluate(bank.blocks(), reduction, onBatch, subJob);
        });
        return histogram;
    });
}

}  // namespace laglens
