#include <tbb/parallel_for.h>

#include <cmath>

#include "compute/analyses/pairs/spectrogram_pairs.h"
#include "compute/analyses/pairs/stage/pair_parameters.h"
#include "compute/core/binary_archive.h"
#include "compute/core/memory.h"
#include "compute/correlation/item_trace.h"
#include "compute/pipeline/inputs/item_stages.h"

namespace laglens {
namespace {

constexpr Index kPairRowsPerBatch = Index{1} << 18;

/// With a threshold or a top N, a run for display keeps every pair only up to this count.
constexpr Index kMaxDisplayedPairCount = Index{1} << 25;

/// Keeps the rows that pass the threshold and the top N.
class PairFilter {
public:
    PairFilter(const Parameters& parameters, Polarity polarity)
        : m_threshold(parameters.threshold("threshold")),
          m_top(parameters.integer("top")),
          m_polarity(polarity),
          m_minScore(m_threshold == Threshold{} ? -INFINITY : m_threshold.value),
          m_acceptsAll(m_threshold == Threshold{} && !m_top) {}

    bool acceptsAll() const { return m_acceptsAll; }
    bool isRanked() const { return m_top.has_value(); }
    Index size() const { return std::ssize(m_rows); }
    PairThreshold makeThresholdGetter() const {
        return m_acceptsAll ? PairThreshold() : [this] { return m_minScore; };
    }

    /// Page faults cost more than writing the rows, so the pages are touched in parallel first.
    void reserve(Index count) {
        constexpr Index kPageSize = 4096;
        const Index bytes = count * sizeof(PairRow);
        m_rows.reserve(count);
        preferHugePages(m_rows.data(), bytes);
        char* buffer = reinterpret_cast<char*>(m_rows.data());
        tbb::parallel_for(tbb::blocked_range<Index>(0, bytes / kPageSize, 1024), [buffer](const auto& pages) {
            for (Index page = pages.begin(); page < pages.end(); ++page) buffer[page * kPageSize] = 0;
        });
    }

    /// Adds the lags of item `first` with the consecutive items that start at `second`.
    void add(std::int32_t first, std::int32_t second, std::span<const PairLag> lags) {
        if (m_acceptsAll) {
            m_rows.resize(m_rows.size() + lags.size());
            PairRow* row = m_rows.data() + m_rows.size() - lags.size();
            for (const PairLag& lag : lags) *row++ = {first, second++, lag};
            return;
        }
        for (const PairLag& lag : lags) {
            if (applyPolarity(lag.score, m_polarity) >= m_minScore) add({first, second, lag});
            ++second;
        }
    }

    void add(const PairRow& row) {
        if (!acceptsAll() && !(applyPolarity(row.lag.score, m_polarity) >= m_minScore)) return;
        m_rows.push_back(row);
        if (m_top && size() > 2 * *m_top + 1024) {
            truncateToTop();
            m_minScore = applyPolarity(m_rows.back().lag.score, m_polarity);
        }
    }

    std::vector<PairRow> takeRows() {
        if (m_top) truncateToTop();
        return std::exchange(m_rows, {});
    }

private:
    void truncateToTop() {
        std::ranges::stable_sort(m_rows, std::greater(),
                                 [&](const PairRow& row) { return applyPolarity(row.lag.score, m_polarity); });
        m_rows.resize(std::min(size(), *m_top));
    }

    Threshold m_threshold;
    std::optional<Index> m_top;
    Polarity m_polarity;
    double m_minScore;
    bool m_acceptsAll;
    std::vector<PairRow> m_rows;
};

PairsOptions makePairsOptions(const Parameters& parameters, const Items& items, Polarity polarity) {
    PairsOptions options{
        .polarity = polarity, .refine = parameters.choice<Refine>("refine"), .sliding = parameters.flag("sliding")};
    if (const auto seconds = parameters.number("max-lag")) {
        options.maxLag = std::min(*seconds * items.rate.value_or(1) + 1e-6, 2e9);
    }
    options.reference = findReferenceIndex(items.names, parameters);
    if (parameters.text("method") == "deconvolve") options.reference = options.reference.value_or(0);
    if (parameters.text("features") == "spectrogram") options.spectrogram = makeSpectrogramOptions(parameters);
    return options;
}

/// Throws Error if no item has a template on `spectrogram`, and warns if some have none.
void checkSpectrogramItems(const Items& items, const Spectrogram& spectrogram, Warnings& warnings) {
    std::string firstMessage;
    Index count = 0;
    for (std::size_t item = 0; item < items.names.size(); ++item) {
        const std::string reason = findSpectrogramItemError(items.samples[item], spectrogram, items.rate.value_or(1));
        if (!reason.empty() && count++ == 0) firstMessage = items.names[item] + ' ' + reason;
    }
    if (count == std::ssize(items.names)) throw Error(firstMessage + '.');
    if (count > 0) warnings.push_back("No scores for " + formatCount(count, "item") + ": " + firstMessage + '.');
}

bool needsClosures(const Parameters& parameters, const PairsOutput& output) {
    constexpr Index kMaxItemsForDefaultClosure = 200;
    constexpr Index kMaxItemsForClosure = 2000;
    const Index count = std::ssize(output.items->names);
    const bool canComputeClosures = count >= 3 && count <= kMaxItemsForClosure && !output.options.reference;
    if (parameters.flag("closure") && !canComputeClosures)
        throw UsageError("{--closure} takes all pairs of 3 to "_message + concatText(kMaxItemsForClosure, " items."));
    return parameters.flag("closure") ||
           (canComputeClosures && count <= kMaxItemsForDefaultClosure && parameters.text("method") == "phat");
}

Index countPairs(const PairsOutput& output) {
    const Index count = std::ssize(output.items->names);
    return output.options.reference ? count - 1 : count * (count - 1) / 2;
}

void warnAboutOutliers(const PairsOutput& output, Warnings& warnings) {
    Index endpointCount = 0;
    for (const Arrival& arrival : output.arrivals) endpointCount += arrival.outlierCount;
    if (endpointCount == 0) return;
    const auto worst = std::ranges::max_element(output.arrivals, {}, &Arrival::outlierCount);
    warnings.push_back(concatText("The arrival times leave out ", formatCount(endpointCount / 2, "outlying pair"), ", ",
                                  worst->outlierCount, " of them with ",
                                  output.items->names[worst - output.arrivals.begin()], "."));
}

/// Passes every pair to `filter` exactly once, even if the job restarts on another back end.
std::string computePairs(AnalysisRun& run, const PairsOutput& output, PairFilter& filter, Warnings& warnings,
                         const std::function<void()>& afterBatch) {
    if (const auto& readSavedWork = run.options.shardIo.readSavedWork) {
        readSavedWork([&](std::string_view block) {
            std::vector<PairRow> rows;
            BinaryArchive archive(block);
            archive(rows);
            for (const PairRow& row : rows) filter.add(row);
            afterBatch();
        });
        return {};
    }
    const std::vector<PairItem>& items = output.weightedItems->items;
    double length = 0;
    for (const PairItem& item : items)
        length += 1.0 * (item.segments.empty() ? item.samples.size() : countSamples(item.segments)) / std::ssize(items);
    std::pair<Index, Index> firstUndeliveredPair{0, 0};
    return run.runOnBackend(2 * length * countPairs(output) / kScoresPerCoreSecond, warnings, [&](const Job& job) {
        const auto sink = [&](Index first, Index second, std::span<const PairLag> lags) {
            if (first < firstUndeliveredPair.first) return;
            const Index repeatedCount =
                first > firstUndeliveredPair.first
                    ? 0
                    : std::clamp<Index>(firstUndeliveredPair.second - second, 0, std::ssize(lags));
            filter.add(static_cast<std::int32_t>(first), static_cast<std::int32_t>(second + repeatedCount),
                       lags.subspan(repeatedCount));
            firstUndeliveredPair = std::max(firstUndeliveredPair, {first, second + std::ssize(lags)});
            afterBatch();
        };
        correlateWeightedPairs(*output.weightedItems, sink, job, filter.makeThresholdGetter());
    });
}

/// Calls `emitRows` with batches of rows as they are computed, and at least once.
std::string streamPairs(AnalysisRun& run, const PairsOutput& output, PairFilter filter,
                        const std::function<void(std::vector<PairRow>)>& emitRows) {
    std::string backend = computePairs(run, output, filter, run.result.warnings, [&] {
        if (!filter.isRanked() && filter.size() >= kPairRowsPerBatch) emitRows(filter.takeRows());
    });
    emitRows(filter.takeRows());
    return backend;
}

}  // namespace

double PairsOutput::getLagSeconds(const PairRow& row) const {
    double lag = row.lag.lag + static_cast<double>(row.lag.offset);
    if (!items->origins.empty()) {
        const auto& [trace, begin] = items->origins[row.second];
        lag += trace->skewAt(begin + row.lag.lag) - trace->skewAt(begin);
    }
    return lag / items->rate.value_or(1) + (items->starts[row.second] - items->starts[row.first]);
}

void PairsStage::computeDerivedReports(AnalysisRun& run, PairsOutput& output, bool withClosures) {
    const Parameters& parameters = run.parameters;
    Warnings& warnings = run.result.warnings;
    if (parameters.report() == Report::Families) {
        const auto linkage = parameters.choice<Linkage>("linkage");
        output.tree = m_tree.get({output.allRows, linkage}, warnings,
                                 [&](Warnings&) { return makeShared(buildFamilyTree(output.getAllPairs(), linkage)); });
        output.families = assignFamilies(output.getAllPairs(), *output.tree, *parameters.number("cut"));
    } else if (parameters.report() == Report::Arrivals) {
        output.arrivals =
            solveRelativeArrivals(output.getAllPairs(), output.items->starts, output.items->rate.value_or(1));
        warnAboutOutliers(output, warnings);
    } else if (withClosures) {
        output.closures = m_closures.get(output.allRows, warnings,
                                         [&](Warnings&) { return makeShared(computeClosures(output.getAllPairs())); });
    }
}

void PairsStage::run(AnalysisRun& run, const Shared<Items>& items) {
    AnalysisResult& result = run.result;
    PairsOutput output{items, makePairsOptions(run.parameters, *items, result.polarity)};
    const ShardIo& shardIo = run.options.shardIo;
    output.options.shard = shardIo.shard.value_or(Shard());
    const bool withClosures = needsClosures(run.parameters, output);
    const bool needsAll = withClosures || run.parameters.report() != Report::Lags;
    output.weightedItems =
        m_weightedItems.get({items, run.getScoreParameters()}, result.warnings, [&](Warnings& warnings) {
            if (output.options.spectrogram) checkSpectrogramItems(*items, *output.options.spectrogram, warnings);
            return makeShared(
                applyWeighting(items->samples, output.options, makeWeighting(run.parameters, items->rate)));
        });
    PairFilter filter(run.parameters, result.polarity);
    const Index count = countPairs(output);
    if (shardIo.shard) {
        const PairFilter shardFilter(needsAll ? run.getScoreParameters() : run.parameters, result.polarity);
        result.backend = streamPairs(run, output, shardFilter, [&](std::vector<PairRow> rows) {
            BinaryArchive archive;
            archive(rows);
            shardIo.write(archive.bytes());
        });
        return;
    }
    if (run.options.onRows && !needsAll) {
        result.backend = streamPairs(run, output, filter, [&](std::vector<PairRow> rows) {
            AnalysisResult batchResult = result;
            output.rows = makeShared(std::move(rows));
            batchResult.output = makeShared(output);
            batchResult.isComplete = true;
            run.options.onRows(makeResultTable(batchResult));
        });
        output.rows = makeShared(std::vector<PairRow>());
        result.output = makeShared(std::move(output));
        return;
    }

    const bool keepsAll =
        needsAll || filter.acceptsAll() || (run.options.forDisplay && count <= kMaxDisplayedPairCount);
    const Parameters appliedParameters = keepsAll ? run.getScoreParameters() : run.parameters;
    const RowsAndBackend& rowsAndBackend =
        m_rows.get({items, appliedParameters}, result.warnings, [&](Warnings& warnings) {
            const auto checkTableFits = [&](Index rowCount) {
                checkFitsInMemory(
                    1.0 * sizeof(PairRow) * rowCount, "The table of " + formatCount(rowCount, "pair"),
                    "Keep the best with {--top} or {--threshold}, or stream it with laglens pairs --out."_message);
            };
            PairFilter collector(appliedParameters, result.polarity);
            checkTableFits(keepsAll ? count : std::min(count, 2 * appliedParameters.integer("top").value_or(0)));
            if (keepsAll) collector.reserve(count);
            const std::string backend = computePairs(run, output, collector, warnings, [&] {
                if (!keepsAll && collector.size() > kMaxDisplayedPairCount) checkTableFits(2 * collector.size());
            });
            return RowsAndBackend(makeShared(collector.takeRows()), backend);
        });
    output.rows = rowsAndBackend.first;
    if (keepsAll) output.allRows = rowsAndBackend.first;
    if (keepsAll && !filter.acceptsAll()) {
        for (const PairRow& row : *output.allRows) filter.add(row);
        output.rows = makeShared(filter.takeRows());
    }
    computeDerivedReports(run, output, withClosures);
    result.backend = rowsAndBackend.second;
    result.output = makeShared(std::move(output));
}

}  // namespace laglens
