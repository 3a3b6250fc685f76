// Pairs of whole items, with zeros outside them.
#include "compute/analyses/pairs/pair_table.h"
#include "compute/backend/device_samples.h"
#include "compute/backend/resident_source.h"
#include "compute/correlation/item_trace.h"

namespace laglens {
namespace {

Index getMaxRowLength(std::span<const RowRef> rows) {
    Index maxLength = 0;
    for (const RowRef& row : rows) maxLength = std::max<Index>(maxLength, row.length);
    return maxLength;
}

Range getOverlappingLags(Index firstLength, Index secondLength) { return {1 - firstLength, secondLength}; }

LagSearch makeLagSearch(std::span<const RowRef> firsts, std::span<const RowRef> seconds, const PairsOptions& options) {
    const Index first = getMaxRowLength(firsts);
    const Index second = getMaxRowLength(seconds);
    const Range lags = getOverlappingLags(first, second).intersection(getAllowedLags(options));
    return {lags, std::max(second - lags.begin, first + lags.end - 1), options.polarity, options.refine};
}

void fillInTiles(std::span<const RowRef> rows, const PairsOptions& options, const PairTable& table, const Job& job) {
    // Bounds the memory for spectra, whatever the speed of the back end.
    constexpr Index kMaxPointsPerSide = 1 << 24;
    const auto getRows = [&](Range range) { return rows.subspan(range.begin, range.size()); };
    const Index span = makeLagSearch(getRows(table.firsts), getRows(table.seconds), options).minFftSize;
    const Index maxRowsPerSide = std::max<Index>(kMaxPointsPerSide / span, 2);
    const Index pairsPerTile = std::max<Index>(job.backend.scoresPerBatch() / std::max<Index>(span, 256), 64);
    const Index height =
        std::min({table.firsts.size(), maxRowsPerSide, static_cast<Index>(std::sqrt(2 * pairsPerTile))});
    const Index width = std::min(pairsPerTile / height, maxRowsPerSide);
    for (Index top = table.firsts.begin; top < table.firsts.end; top += height) {
        const Range firsts{top, std::min(top + height, table.firsts.end)};
        for (Index left = options.reference ? 0 : top + 1; left < table.seconds.end; left += width) {
            const double columnProgress = static_cast<double>(left - table.seconds.begin) / table.seconds.size();
            job.checkpoint((top - table.firsts.begin + columnProgress * firsts.size()) / table.firsts.size());
            const Range seconds{left, std::min(left + width, table.seconds.end)};
            LagSearch search = makeLagSearch(getRows(firsts), getRows(seconds), options);
            search.diagonal = options.reference ? 1 : left - top;
            job.backend.findBestLags(
                {getRows(firsts), getRows(seconds), search, &table.at(top, left), table.seconds.size()});
        }
    }
}

}  // namespace

PairTableFiller makeZeroPaddedPairFiller(std::span<const PairItem> items, const PairsOptions& options,
                                         Backend& backend) {
    std::vector<LazySamples> windows(items.size());
    std::ranges::transform(items, windows.begin(), [](const PairItem& item) {
        return isOnDevice(item.samples) && !anyRangeContains(item.constantRanges, item.windowRange())
                   ? item.samples.slice(item.window)
                   : item.windowSamples();
    });
    const ResidentSamples resident = uploadSamples(gatherSamples(windows), backend);
    std::vector<RowRef> rows;
    Index offset = 0;
    for (const LazySamples& window : windows) {
        rows.push_back({resident.at(offset), static_cast<int>(window.size()), resident.isDouble});
        offset += window.size();
    }
    return [owner = resident.owner, rows = std::move(rows), &options](const PairTable& table, const Job& job) {
        fillInTiles(rows, options, table, job);
    };
}

CorrelationFunctions computeZeroPaddedFunctions(const Samples& first, std::span<const PairItem> seconds,
                                                Range allowedLags, const Job& job) {
    Range lags{0, 1};
    std::vector<ItemTrace::Item> padded;
    for (const PairItem& item : seconds) {
        const Samples second = item.windowSamples();
        const Range itemLags = getOverlappingLags(first.size(), second.size()).intersection(allowedLags);
        lags = {itemLags.begin, std::max(lags.end, itemLags.end)};
        const Index paddedEnd = itemLags.end - 1 + first.size();
        const Samples normalized(
            normalizeAndPad(second, -itemLags.begin, std::max<Index>(paddedEnd - second.size(), 0)));
        padded.push_back({normalized.slice({0, paddedEnd - itemLags.begin}), itemLags.begin});
    }
    return {
        lags,
        ItemTrace(padded, lags, job.backend).computeItemScores(Samples(normalizeAndPad(first, 0, 0)), Score::Dot, job)};
}

}  // namespace laglens
