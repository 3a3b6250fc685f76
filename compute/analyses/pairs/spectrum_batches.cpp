#include "compute/analyses/pairs/spectrum_batches.h"

#include <tbb/task_arena.h>

#include <functional>
#include <map>
#include <optional>

#include "compute/backend/resident_source.h"

namespace laglens {
namespace {

/// Returns the union of `range` and `next`, if `next` starts in it or at its end and is part of the same buffer.
std::optional<Samples> joinOverlappingSamples(const Samples& range, const Samples& next) {
    if (range.empty() || !range.owner() || range.owner() != next.owner() || range.isDouble() != next.isDouble())
        return {};
    return range.visit([&](auto values) -> std::optional<Samples> {
        const auto nextBegin = static_cast<decltype(values.data())>(next.data());
        const auto end = values.data() + values.size();
        if (std::less()(nextBegin, values.data()) || std::less()(end, nextBegin)) return {};
        return Samples(std::span(values.data(), std::max(end, nextBegin + next.size())), range.owner());
    });
}

}  // namespace

std::vector<SpectrumTile> splitIntoSpectrumTiles(std::span<const SpectrumPair> pairs, Index itemCount,
                                                 Index maxItemCount) {
    const Index edge = itemCount <= maxItemCount ? itemCount : maxItemCount / 2;
    std::map<std::pair<Index, Index>, std::vector<SpectrumTile::Pair>> pairsByTile;
    for (Index index = 0; index < std::ssize(pairs); ++index)
        pairsByTile[{pairs[index].first / edge, pairs[index].second / edge}].push_back({pairs[index], index});
    std::vector<SpectrumTile> tiles;
    std::vector<int> localIndices(itemCount, -1);
    for (auto& [key, tilePairs] : pairsByTile) {
        SpectrumTile& tile = tiles.emplace_back(SpectrumTile{.pairs = std::move(tilePairs)});
        for (SpectrumTile::Pair& pair : tile.pairs) {
            for (int* item : {&pair.items.first, &pair.items.second}) {
                if (localIndices[*item] < 0) {
                    localIndices[*item] = static_cast<int>(tile.items.size());
                    tile.items.push_back(*item);
                }
                *item = localIndices[*item];
            }
        }
        for (const Index item : tile.items) localIndices[item] = -1;
    }
    return tiles;
}

Index getSpectrumCapacity(const CrossSpectraLayout& layout, const Backend& backend) {
    constexpr Index kMaxSpectrumCount = 1 << 20;
    return std::clamp<Index>(backend.crossSpectraCapacity() / layout.getSpectrumBytes(), 2, kMaxSpectrumCount);
}

Index getWindowBatchSize(const CrossSpectraLayout& layout, Index windowLength, const Backend& backend) {
    // A point of a float64 FFT takes as long as this many scores.
    constexpr Index kCostPerPoint = 8;
    constexpr Index kMaxWindowCount = 1 << 16;
    const Index maxSampleCount = std::min<Index>(backend.crossSpectraCapacity() / 32, 1 << 25);
    const Index preferredCount = std::max<Index>(backend.scoresPerBatch() / (kCostPerPoint * layout.weighting.fftSize),
                                                 tbb::this_task_arena::max_concurrency());
    return std::clamp<Index>(maxSampleCount / windowLength, 1, std::min(preferredCount, kMaxWindowCount));
}

Index getPairBatchSize(const CrossSpectraLayout& layout, const Backend& backend) {
    constexpr Index kMaxPairCount = 1 << 16;
    const Index pointCount = Index{layout.weighting.fftSize} * layout.getComponentCount();
    const Index cost = 2 * pointCount + layout.getStoredBinCount() * layout.termCount / 4;
    const Index preferredCount =
        std::max<Index>(backend.scoresPerBatch() / cost, tbb::this_task_arena::max_concurrency());
    const Index scratchBytes = 2 * Index{sizeof(float)} * pointCount;
    return std::clamp<Index>(backend.crossSpectraCapacity() / 4 / scratchBytes, 1,
                             std::min(preferredCount, kMaxPairCount));
}

std::vector<float> computeWindowSpectra(CrossSpectra& spectra, std::span<const SpectrumWindow> windows,
                                        Backend& backend) {
    std::vector<SpectrumInput> inputs;
    std::vector<ResidentSamples> residentRanges;
    for (std::size_t begin = 0, end = 0; begin < windows.size(); begin = end) {
        const SpectrumWindow& first = windows[end++];
        if (isLazy(first.samples)) {
            const ResidentSamples& resident = residentRanges.emplace_back(uploadSamples(first.samples, backend));
            inputs.push_back({{resident.data, static_cast<int>(first.samples.size()), resident.isDouble},
                              first.index,
                              first.isSource});
            continue;
        }
        Samples range = loadSamples(first.samples);
        for (; end < windows.size() && !isLazy(windows[end].samples); ++end) {
            std::optional<Samples> joined = joinOverlappingSamples(range, *windows[end].samples.getIfLoaded());
            if (!joined) break;
            range = std::move(*joined);
        }
        const ResidentSamples& resident =
            residentRanges.emplace_back(range.empty() ? ResidentSamples() : backend.upload(range));
        for (const auto& [samples, index, isSource] : windows.subspan(begin, end - begin)) {
            const Index offset =
                static_cast<const char*>(samples.getIfLoaded()->data()) - static_cast<const char*>(range.data());
            const RowRef row{resident.at(offset / range.bytesPerSample()), static_cast<int>(samples.size()),
                             resident.isDouble};
            inputs.push_back({row, index, isSource});
        }
    }
    return spectra.computeSpectra(inputs);
}

}  // namespace laglens
