#include "compute/analyses/discover/links.h"

#include <array>

#include "compute/analyses/discover/link_thresholds.h"
#include "compute/correlation/out_of_memory_retry.h"

namespace laglens {
namespace {

/// The queries of a batch share their local noise window. It is the most that one waveform bank holds.
constexpr Index kQueriesPerBatch = 512;

/// A query's surroundings extend this many window lengths to either side.
constexpr Index kSurroundingLengthCount = 4;

/// The best scores of a query in its surroundings: before and after it, in each half window length of lag but the
/// first.
class SurroundingScores {
public:
    void add(Index lag, Index length, float score) {
        const Index index = 2 * std::abs(lag) / length - 1;
        auto& scores = m_scores[lag > 0 ? 1 : 0];
        if (Range{0, std::ssize(scores)}.contains(index)) scores[index] = std::max(scores[index], score);
    }

    /// Returns the score that all but `exceptionCount` of the nearest `intervalCount` intervals on one side reach.
    float getSustainedScore(int intervalCount, int exceptionCount) const {
        float sustainedScore = 0;
        for (auto scores : m_scores) {
            std::fill(scores.begin() + intervalCount, scores.end(), INFINITY);
            std::ranges::nth_element(scores, scores.begin() + exceptionCount);
            sustainedScore = std::max(sustainedScore, scores[exceptionCount]);
        }
        return sustainedScore;
    }

    static constexpr int kIntervalCount = 2 * kSurroundingLengthCount - 1;

private:
    std::array<std::array<float, kIntervalCount>, 2> m_scores{};
};

/// Searches for the links of one batch of queries, one range of the record at a time.
class BatchSearch {
public:
    BatchSearch(const DiscoverRecord& record, Range queryIndices)
        : m_record(record),
          m_queryIndices(queryIndices),
          m_starts{queryIndices.begin * record.step, (queryIndices.end - 1) * record.step + 1} {}

    Range starts() const { return m_starts; }
    Index getCentre() const { return (m_starts.begin + m_starts.end) / 2; }

    /// Scans the windows of `loaded` that start in `chunk`. The first chunk must be that of the queries.
    void scanChunk(const QueryCutter& cutter, const LinkThresholds& thresholds, const Signal& loaded, Range chunk,
                   const Job& job) {
        const Range laterStarts = chunk.intersection({m_starts.begin, m_starts.end + m_record.maxSeparation});
        const bool isFirstChunk = chunk.contains(m_starts.begin);
        if (!isFirstChunk && laterStarts.empty()) return;
        const Queries queries = cutter.cut(m_queryIndices);
        if (queries.kernels.empty()) return;
        const auto scanBank = [&](BankScan& bank, const Job& subJob) {
            if (isFirstChunk) {
                scanSurroundings(bank, thresholds.measure(bank, getCentre(), subJob.makeSubJob(0, 0)),
                                 subJob.makeSubJob(0, 0));
            }
            scanLaterWindows(bank, laterStarts, subJob);
        };
        retryOnOutOfMemory(job.backend, [&] {
            if (isFirstChunk) {
                m_states.clear();
                for (const Index position : queries.positions)
                    m_states.push_back({.link = {.query = position}, .isAtEdge = cutter.isAtEdge(position)});
            }
            const SurfaceOptions surface;
            forEachBank({loaded, queries.kernels, surface, {0, std::ssize(queries.kernels)}}, job, scanBank);
        });
    }

    void appendTo(LinkSearch& search) const {
        for (const QueryState& state : m_states) {
            const float threshold = state.getThreshold();
            if (state.link.score > 0 && state.link.score >= threshold) search.links.push_back(state.link);
            if (threshold > state.link.threshold) search.raisedThresholds.push_back({state.link.query, threshold});
            if (state.isSteady) ++search.steadyQueryCount;
        }
    }

private:
    struct QueryState {
        Link link;
        bool isAtEdge = false;
        bool isSteady = false;
        float burstThreshold = 0;

        float getThreshold() const {
            return isAtEdge || isSteady ? INFINITY : std::max(link.threshold, burstThreshold);
        }
    };

    /// Calls `onMatch` with the bank's kernel, its link, and the first sample and the detection statistic of each
    /// candidate.
    template <class OnMatch>
    void forEachCandidate(BankScan& bank, std::span<const Block> blocks, const std::vector<float>& thresholds,
                          const Job& job, OnMatch onMatch) {
        const Index hop = m_record.signal.samplesPerPosition();
        const auto onBatch = [&](std::span<const Block>, const ReductionResult& reduced, std::optional<Index>) {
            if (reduced.peakLists.waitForCopy) reduced.peakLists.waitForCopy();
            for (int kernel = 0; kernel < bank.kernelCount(); ++kernel) {
                for (const Candidate& candidate : reduced.peakLists.candidates.getKernelValues(kernel)) {
                    const float statistic = bank.correctForChannelCount(kernel, candidate.position, candidate.score);
                    if (statistic >= thresholds[kernel])
                        onMatch(kernel, m_states[bank.dictionaryIndex(kernel)].link, candidate.position * hop,
                                statistic);
                }
            }
        };
        bank.evaluate(blocks, {.polarity = Polarity::Positive, .candidateThresholds = thresholds}, onBatch, job);
    }

    /// Returns the blocks within `maxLag` samples of a query of `bank`, each narrowed to those queries.
    std::vector<Block> makeSurroundingBlocks(const BankScan& bank, Index maxLag) const {
        const Index hop = m_record.signal.samplesPerPosition();
        std::vector<Block> blocks =
            bank.makeBlocksIn(m_record.toPositions({m_starts.begin - maxLag, m_starts.end + maxLag}));
        std::vector<Cell> cells;
        for (int index = 0; index < std::ssize(blocks); ++index) {
            const Range owned = blocks[index].ownedRange();
            const Range starts{owned.begin * hop - maxLag, owned.end * hop + maxLag};
            for (int kernel = 0; kernel < bank.kernelCount(); ++kernel) {
                if (starts.contains(m_states[bank.dictionaryIndex(kernel)].link.query))
                    cells.push_back({index, kernel});
            }
        }
        return bank.selectBlocksCovering(blocks, cells, std::vector<float>(bank.kernelCount()));
    }

    /// Sets each query's thresholds from `measurements` and from its scores in its surroundings.
    void scanSurroundings(BankScan& bank, const std::vector<LinkThresholds::Measurement>& measurements,
                          const Job& job) {
        // These factors scale atanh(score). Against the typical threshold, a tone sustains the first, and ordinary
        // noise does not sustain the second. The scores of a spectrogram are not centred on 0, so it has no such test.
        constexpr double kSteadyFactor = 0.85;
        constexpr double kNarrowBandFactor = 0.4;
        constexpr double kThresholdPerSustainedScore = 3;
        const bool isSpectrogram = m_record.signal.kind() == Signal::Kind::Spectrogram;
        std::vector<float> thresholds;
        thresholds.reserve(measurements.size());
        for (const LinkThresholds::Measurement& measurement : measurements)
            thresholds.push_back(
                scaleThreshold(measurement.typical, isSpectrogram ? kSteadyFactor : kNarrowBandFactor));

        std::vector<SurroundingScores> surroundings(bank.kernelCount());
        const auto onMatch = [&](int kernel, const Link& link, Index match, float score) {
            surroundings[kernel].add(match - link.query, m_record.length, score);
        };
        forEachCandidate(bank, makeSurroundingBlocks(bank, kSurroundingLengthCount * m_record.length), thresholds, job,
                         onMatch);

        for (int kernel = 0; kernel < bank.kernelCount(); ++kernel) {
            QueryState& state = m_states[bank.dictionaryIndex(kernel)];
            const float sustainedScore = surroundings[kernel].getSustainedScore(SurroundingScores::kIntervalCount, 0);
            state.isSteady =
                sustainedScore > 0 && sustainedScore >= scaleThreshold(measurements[kernel].typical, kSteadyFactor);
            // A burst of narrow-band noise is too short for the noise windows, and resembles every other such burst.
            state.burstThreshold = isSpectrogram ? 0
                                                 : scaleThreshold(surroundings[kernel].getSustainedScore(4, 1),
                                                                  kThresholdPerSustainedScore);
            state.link.threshold = measurements[kernel].link;
        }
    }

    void scanLaterWindows(BankScan& bank, Range starts, const Job& job) {
        std::vector<float> thresholds;
        for (const Index query : bank.dictionaryIndices()) {
            const QueryState& state = m_states[query];
            thresholds.push_back(std::max(state.getThreshold(), state.link.score));
        }
        std::vector<Block> blocks = bank.makeBlocksIn(m_record.toPositions(starts));
        if (blocks.empty() || std::isinf(std::ranges::min(thresholds))) return;
        const auto cells = bank.computeCoarseBounds(blocks, Polarity::Positive, thresholds, bank.maxCellFraction(),
                                                    job.makeSubJob(0, 0.9));
        if (cells) blocks = bank.selectBlocksCovering(blocks, *cells, thresholds);
        const auto updateLink = [&](int, Link& link, Index match, float score) {
            const Index lag = match - link.query;
            if (lag < m_record.length || lag > m_record.maxSeparation) return;
            if (score > link.score || (score == link.score && match < link.match))
                link = {link.query, match, score, link.threshold};
        };
        forEachCandidate(bank, blocks, thresholds, job.makeSubJob(cells ? 0.9 : 0, 1), updateLink);
    }

    const DiscoverRecord& m_record;
    Range m_queryIndices;
    Range m_starts;
    std::vector<QueryState> m_states;  ///< In the order of QueryCutter::cut.
};

/// Takes `batches`, which lie in the first of `chunks`, through every chunk that they can link to.
void scanBatches(const DiscoverRecord& record, const LinkThresholds& thresholds, std::span<BatchSearch> batches,
                 std::span<const Range> chunks, const Job& job) {
    const Range starts{batches.front().starts().begin, batches.back().starts().end};
    const Range targets{starts.begin, std::min(starts.end + record.maxSeparation, chunks.back().end)};
    const auto getTargetSamples = [&](Range chunk) {
        const Range range = chunk.intersection(targets);
        return Range{range.begin, range.end + record.length};
    };
    std::vector<Range> ranges{QueryCutter::getRangeToLoad(record, starts), getTargetSamples(chunks.front())};
    for (const BatchSearch& batch : batches) thresholds.appendRangesToLoad(batch.getCentre(), ranges);
    const Signal queryChunk = record.load(std::move(ranges));
    const QueryCutter cutter(record, queryChunk, starts);

    const auto countTargets = [&](const BatchSearch& batch, Range chunk) -> double {
        const Index end = batch.starts().end + record.maxSeparation;
        return chunk.intersection(targets).intersection({batch.starts().begin, end}).size();
    };
    double totalCount = 0;
    for (const BatchSearch& batch : batches) totalCount += countTargets(batch, targets);
    double progress = 0;
    for (const Range chunk : chunks) {
        if (chunk.begin >= targets.end) break;
        const Signal loaded = chunk == chunks.front() ? queryChunk : record.load({getTargetSamples(chunk)});
        for (BatchSearch& batch : batches) {
            const double next = progress + countTargets(batch, chunk) / totalCount;
            batch.scanChunk(cutter, thresholds, loaded, chunk, job.makeSubJob(progress, next));
            progress = next;
        }
    }
}

}  // namespace

void LinkSearch::append(const LinkSearch& later) {
    links.insert(links.end(), later.links.begin(), later.links.end());
    raisedThresholds.insert(raisedThresholds.end(), later.raisedThresholds.begin(), later.raisedThresholds.end());
    steadyQueryCount += later.steadyQueryCount;
}

std::vector<Link> LinkSearch::selectValidLinks(const DiscoverRecord& record) const {
    const Index radius = record.length / 4;
    const auto isBelowThresholdAt = [&](Index position, float score) {
        return std::any_of(std::ranges::lower_bound(raisedThresholds, position - radius, {}, &RaisedThreshold::query),
                           std::ranges::upper_bound(raisedThresholds, position + radius, {}, &RaisedThreshold::query),
                           [score](const RaisedThreshold& raised) { return score < raised.threshold; });
    };
    std::vector<Link> validLinks = links;
    std::erase_if(validLinks, [&](const Link& link) {
        return isBelowThresholdAt(link.query, link.score) || isBelowThresholdAt(link.match, link.score);
    });
    return validLinks;
}

LinkSearch findLinks(const DiscoverRecord& record, Shard shard, const Job& job) {
    const std::vector<Range> chunks = record.listChunks();
    if (chunks.empty()) return {};
    const LinkThresholds thresholds(record);
    const double totalCount = countLaterScores(record);
    const auto getFractionBefore = [&](Index sample) { return countLaterScores(record, {0, sample}) / totalCount; };
    const auto getProgressAt = [&](Index sample) {
        return std::clamp(getFractionBefore(sample) * shard.count - shard.index, 0.0, 1.0);
    };
    LinkSearch search;
    for (std::span remaining(chunks); !remaining.empty(); remaining = remaining.subspan(1)) {
        std::vector<BatchSearch> batches;
        for (const Range indices : listQueryBatches(record, remaining.front(), kQueriesPerBatch)) {
            if (shard.count == 1 || shard.contains(getFractionBefore(indices.begin * record.step)))
                batches.emplace_back(record, indices);
        }
        if (batches.empty()) continue;
        scanBatches(
            record, thresholds, batches, remaining,
            job.makeSubJob(getProgressAt(batches.front().starts().begin), getProgressAt(batches.back().starts().end)));
        for (const BatchSearch& batch : batches) batch.appendTo(search);
    }
    return search;
}

}  // namespace laglens
