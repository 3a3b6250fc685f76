#include "compute/analyses/discover/self_similarity.h"

#include <tbb/parallel_for.h>

#include "compute/correlation/banks/accumulation.h"

namespace laglens {
namespace {

void mergeBinRow(std::span<const Bin> source, Bin* total) {
    for (const Bin& bin : source) {
        if (bin.maximum > total->maximum)
            std::tie(total->maximum, total->maximumOffset) = std::tie(bin.maximum, bin.maximumOffset);
        if (bin.minimum < total->minimum)
            std::tie(total->minimum, total->minimumOffset) = std::tie(bin.minimum, bin.minimumOffset);
        ++total;
    }
}

ProfilePoint findBestMatch(const DiscoverRecord& record, const SurfaceBins& bins, Index row, Index query) {
    const std::span<const Bin> scores = bins.row(row);
    const auto best = std::ranges::max_element(scores, {}, &Bin::maximum);
    if (best->empty()) return {query};
    const Index position = bins.first + (best - scores.begin()) * bins.width + best->maximumOffset;
    return {query, position * record.signal.samplesPerPosition(), best->maximum};
}

}  // namespace

SurfaceBins computeSimilarityBins(const DiscoverRecord& record, Range queryIndices, Range positions, Index width,
                                  const Job& job) {
    SurfaceBins total = makeEmptyBins(queryIndices.size(), positions, width);
    const Range starts{queryIndices.begin * record.step, queryIndices.end * record.step};
    const Signal loaded = record.load({QueryCutter::getRangeToLoad(record, starts)});
    const Queries queries = QueryCutter(record, loaded, starts).cut(queryIndices);
    const Index kernelCount = std::ssize(queries.kernels);
    if (kernelCount == 0) return total;

    const Index maxSeparation = std::min(record.maxSeparation, record.getEnd());
    SurfaceOptions surface;
    for (Index kernel = 0; const Index query : queries.positions) {
        surface.excludedByKernel[kernel++] = {{0, query - maxSeparation},
                                              {query, query + record.length},
                                              {query + maxSeparation + record.length, record.getEnd()}};
    }
    const Index hop = record.signal.samplesPerPosition();
    const Range targets = Range{starts.begin - maxSeparation, starts.end + maxSeparation}.intersection(
        {positions.begin * hop, positions.end * hop});
    const std::vector<Range> chunks = cropRanges(record.listChunks(), targets, 0);
    for (double index = 0; const Range chunk : chunks) {
        surface.range = {chunk.begin, chunk.end + record.length - 1};
        const SurfaceBins bins =
            computeScanBins(record.load({surface.range}), queries.kernels, surface, {0, kernelCount}, positions, width,
                            job.makeSubJob(index / chunks.size(), (index + 1) / chunks.size()));
        tbb::parallel_for(Index{0}, kernelCount, [&](Index kernel) {
            const Index row = queries.positions[kernel] / record.step - queryIndices.begin;
            mergeBinRow(bins.row(kernel), &total.bins[row * total.columnCount]);
        });
        ++index;
    }
    return total;
}

SelfSimilarity computeSelfSimilarity(const DiscoverRecord& record, const Job& job, Index overviewSize) {
    // Enough queries to outweigh the loading of a long record, in a few hundred megabytes at most.
    constexpr Index kMaxQueryCount = 4096;
    constexpr Index kMaxQuerySampleCount = Index{1} << 25;
    const Index queryCount = record.getEnd() / record.step + 1;
    const Range positions{0, std::max<Index>(record.signal.length(), 1)};
    const Index width = std::min<Index>(divideRoundingUp(positions.size(), overviewSize), INT32_MAX);
    SelfSimilarity similarity{.queriesPerRow = divideRoundingUp(queryCount, overviewSize)};
    SurfaceBins& overview = similarity.overview =
        makeEmptyBins(divideRoundingUp(queryCount, similarity.queriesPerRow), positions, width);

    const std::vector<Range> starts = record.findWindowStarts();
    const std::vector<Range> batches = listQueryBatches(
        record, kUnboundedRange,
        std::clamp<Index>(kMaxQuerySampleCount / record.step / std::ssize(record.signal.traces()), 1, kMaxQueryCount));
    for (double index = 0; const Range batch : batches) {
        const SurfaceBins bins = computeSimilarityBins(
            record, batch, positions, width, job.makeSubJob(index / batches.size(), (index + 1) / batches.size()));
        for (Index query = batch.begin; query < batch.end; ++query) {
            const Index row = query - batch.begin;
            const Index start = query * record.step;
            if (!anyRangeContains(starts, {start, start + 1})) continue;
            similarity.profile.push_back(findBestMatch(record, bins, row, start));
            mergeBinRow(bins.row(row), &overview.bins[query / similarity.queriesPerRow * overview.columnCount]);
        }
        ++index;
    }
    return similarity;
}

}  // namespace laglens
