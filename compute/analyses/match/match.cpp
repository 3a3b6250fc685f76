#include "compute/analyses/match/match.h"

#include "compute/backend/resident_source.h"
#include "compute/core/error.h"
#include "compute/correlation/item_trace.h"
#include "compute/correlation/out_of_memory_retry.h"
#include "compute/correlation/peaks/top_hits.h"

namespace laglens {
namespace {

void checkPeriods(Index queryLength, const LazyRows& library) {
    if (library.count() == 0) throw Error("the library is empty");
    checkItemLength(queryLength);
    if (queryLength != library.length) {
        throw Error("a query has " + std::to_string(queryLength) + " samples, but the library's entries have " +
                    std::to_string(library.length));
    }
}

std::vector<TopHits> findTopEntries(RowsRef queries, RowsRef library, Index top, const Job& job) {
    constexpr Index kMaxHitCount = 1 << 22;
    const Index scoresPerEntry = Index{queries.count + 1} * std::max(library.first.length, 128);
    const Index maxBatchEntries =
        std::clamp<Index>(job.backend.scoresPerBatch() / scoresPerEntry, 2, kMaxHitCount / queries.count) / 2 * 2;
    std::vector<TopHits> best(queries.count, TopHits(top));
    std::vector<float> thresholds(queries.count);
    for (Range entries; entries.end < library.count;) {
        job.checkpoint(static_cast<double>(entries.end) / library.count);
        entries = {entries.end, std::min<Index>(entries.end + maxBatchEntries, library.count)};
        std::transform(best.begin(), best.end(), thresholds.begin(), std::mem_fn(&TopHits::getThreshold));
        for (Hit hit : job.backend.findBestShifts(queries, library.slice(entries), thresholds, top)) {
            hit.column += static_cast<int>(entries.begin);
            best[hit.row].add(hit);
        }
    }
    return best;
}

}  // namespace

std::vector<std::vector<MatchHit>> matchCircularly(const LazyRows& queries, const LazyRows& library, Index top,
                                                   const Job& job) {
    checkPeriods(queries.length, library);
    const ResidentSamples residentQueries = uploadSamples(queries.samples, job.backend);
    const ResidentSamples residentLibrary = uploadSamples(library.samples, job.backend);
    const Index count = queries.count();
    const Index batch = std::clamp<Index>((1 << 18) / library.length, 1, 64);
    std::vector<std::vector<MatchHit>> results;
    for (Index first = 0; first < count; first += batch) {
        const Range subrange{first, std::min(first + batch, count)};
        const Job subJob =
            job.makeSubJob(static_cast<double>(subrange.begin) / count, static_cast<double>(subrange.end) / count);
        const auto search = [&] {
            return findTopEntries(residentQueries.asRows(library.length, count).slice(subrange),
                                  residentLibrary.asRows(library.length, library.count()), top, subJob);
        };
        for (TopHits& best : retryOnOutOfMemory(job.backend, search)) {
            results.emplace_back();
            for (const Hit& hit : best.takeSorted()) results.back().push_back({hit.column, hit.shift, hit.score});
        }
    }
    return results;
}

std::vector<float> computeMatchScores(const Samples& query, const Rows& entries, const Job& job) {
    checkPeriods(query.size(), entries);
    const Index period = entries.length;
    std::vector<ItemTrace::Item> repeated;
    for (Index entry = 0; entry < entries.count(); ++entry) {
        std::vector<float> normalized = normalizeAndPad(entries.row(entry), 0, period - 1);
        std::copy_n(normalized.begin(), period - 1, normalized.begin() + period);
        repeated.push_back({Samples(std::move(normalized))});
    }
    return ItemTrace(repeated, {0, period}, job.backend)
        .computeItemScores(Samples(normalizeAndPad(query, 0, 0)), Score::Dot, job);
}

}  // namespace laglens
