// Sliding pairs: the first item's window slides over the second item's actual samples, computed as a scan.
#include <tbb/parallel_for.h>

#include "compute/analyses/pairs/pair_table.h"
#include "compute/correlation/item_trace.h"
#include "compute/dsp/vector_math/standardisation.h"

namespace laglens {
namespace {

/// Returns the samples of each of `seconds` that windows of `lengths` can cover, and the union of their lags.
std::pair<std::vector<ItemTrace::Item>, Range> extractSlidingRanges(std::span<const PairItem> seconds, Range lengths,
                                                                    Range allowed) {
    std::vector<ItemTrace::Item> items;
    Range lags{0, 1};
    for (const PairItem& second : seconds) {
        const Index origin = second.windowRange().begin;
        const Range slidingRange = Range{origin + allowed.begin, origin + allowed.end + lengths.end - 2}.intersection(
            {0, second.samples.size()});
        std::vector<Segment> segments = cropSegments(second.segments, slidingRange);
        checkItemLength(second.segments.empty() ? slidingRange.size() : std::max<Index>(countSamples(segments), 1));
        items.push_back({second.samples.slice(slidingRange), slidingRange.begin - origin,
                         cropRanges(second.constantRanges, slidingRange, slidingRange.begin), std::move(segments)});
        lags = {std::min(lags.begin, slidingRange.begin - origin),
                std::max(lags.end, slidingRange.end - lengths.begin + 1 - origin)};
    }
    return {std::move(items), lags.intersection(allowed)};
}

/// Merges the best lags of two lag ranges.
PairLag mergeLags(PairLag winner, PairLag loser, Polarity polarity) {
    if (std::isnan(winner.score) || applyPolarity(loser.score, polarity) > applyPolarity(winner.score, polarity))
        std::swap(winner, loser);
    // A peak on a block boundary can be reported by both blocks.
    const bool isSamePeak = std::abs(loser.lag - winner.lag) <= 1;
    const float runnerUpCandidate = isSamePeak ? loser.runnerUpScore : loser.score;
    if (!std::isnan(runnerUpCandidate) &&
        !(applyPolarity(winner.runnerUpScore, polarity) >= applyPolarity(runnerUpCandidate, polarity))) {
        winner.runnerUpScore = runnerUpCandidate;
        winner.runnerUpLag = isSamePeak ? loser.runnerUpLag : loser.lag;
    }
    return winner;
}

void fillByScanning(const ItemTrace& seconds, const std::vector<Samples>& windows, const PairsOptions& options,
                    const PairTable& table, const Job& job) {
    std::fill_n(table.cells, table.firsts.size() * table.seconds.size(),
                PairLag::fromPeaks({}, 0, options.refine, NAN));
    Dictionary kernels;
    std::vector<Index> itemIndices;
    for (Index first = table.firsts.begin; first < table.firsts.end; ++first) {
        if (!allFinite(windows[first])) continue;
        kernels.push_back(Kernel::of("", windows[first]));
        itemIndices.push_back(first);
    }
    const auto scanBank = [&](BankScan& bank, const Job& subJob) {
        const auto onBatch = [&](std::span<const Block> blocks, const ReductionResult& reduced, std::optional<Index>) {
            tbb::parallel_for(0, bank.kernelCount(), [&](int kernel) {
                for (Index index = 0; index < std::ssize(blocks); ++index) {
                    const Index position = blocks[index].position;
                    const PairLag blockLag =
                        PairLag::fromPeaks(reduced.topPeaks[index * bank.kernelCount() + kernel],
                                           static_cast<int>(seconds.getLag(position)), options.refine, 1);
                    PairLag& cell = table.at(itemIndices[bank.dictionaryIndex(kernel)], seconds.getItemIndex(position));
                    cell = mergeLags(cell, blockLag, options.polarity);
                }
            });
        };
        bank.evaluate(bank.blocks(), {.polarity = options.polarity, .needsTopPeaks = true}, onBatch, subJob);
    };
    forEachBank(seconds.makeRegion(kernels, {}, {0, std::ssize(kernels)}, table.seconds.begin), job, scanBank);
}

}  // namespace

PairTableFiller makeSlidingPairFiller(std::span<const PairItem> items, const PairsOptions& options, Backend& backend) {
    std::vector<Samples> windows;
    Range lengths{kUnboundedRange.end, 0};
    for (const PairItem& item : items) {
        const Index length = windows.emplace_back(item.windowSamples()).size();
        lengths = {std::min(lengths.begin, length), std::max(lengths.end, length + 1)};
    }
    const auto [slidingItems, lags] = extractSlidingRanges(items, lengths, getAllowedLags(options));
    return [seconds = ItemTrace(slidingItems, lags, backend), windows = std::move(windows), &options](
               const PairTable& table, const Job& job) { fillByScanning(seconds, windows, options, table, job); };
}

CorrelationFunctions computeSlidingFunctions(const Samples& first, std::span<const PairItem> seconds, Range allowedLags,
                                             const Job& job) {
    const auto [slidingItems, lags] = extractSlidingRanges(seconds, {first.size(), first.size() + 1}, allowedLags);
    return {lags, ItemTrace(slidingItems, lags, job.backend).computeItemScores(first, Score::Pearson, job)};
}

}  // namespace laglens
