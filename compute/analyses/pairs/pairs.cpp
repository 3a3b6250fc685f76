#include <tbb/parallel_for.h>

#include <deque>

#include "compute/analyses/pairs/pair_table.h"
#include "compute/analyses/pairs/spectrogram_pairs.h"
#include "compute/core/error.h"
#include "compute/correlation/item_trace.h"
#include "compute/correlation/out_of_memory_retry.h"

namespace laglens {
namespace {

void checkItems(std::span<const PairItem> items, const PairsOptions& options) {
    if (options.maxLag && *options.maxLag < 0) throw Error("maxLag must not be negative");
    for (const PairItem& item : items)
        checkItemLength(item.segments.empty() ? item.windowRange().size() : item.windowSamples().size());
}

/// A shard takes whole tables, so the tables of long items are small.
Index getRowsPerTable(Index count, Index length) {
    constexpr Index kCellsPerTable = 1 << 20;
    constexpr Index kScoresPerTable = Index{1} << 33;
    const Index cells = std::min(kCellsPerTable, kScoresPerTable / std::max<Index>(length, 1));
    return std::max<Index>(cells / count / 2 * 2, 16);
}

/// A table that the back end may still be writing to.
class PendingTable {
public:
    PendingTable(Range firsts, Range seconds, Index capacity, Backend& backend)
        : m_backend(backend),
          m_cells(backend.allocateHostBuffer(capacity * sizeof(PairLag))),
          m_table{firsts, seconds, static_cast<PairLag*>(m_cells.get())} {}
    PendingTable(const PendingTable&) = delete;

    ~PendingTable() {
        try {
            if (!m_isDelivered) m_backend.recordCopyEvent()();
        } catch (const DeviceError&) {  // NOLINT(bugprone-empty-catch)
            // A device that has failed writes nothing more.
        }
    }

    void start(const PairTableFiller& fill, const Job& job) {
        retryOnOutOfMemory(m_backend, [&] { fill(m_table, job); });
        m_waitForCopy = m_backend.recordCopyEvent();
    }

    void deliver(const PairsOptions& options, const PairSink& sink, const PairThreshold& getThreshold) {
        m_waitForCopy();
        m_isDelivered = true;
        const std::vector<float> rowMaxima =
            getThreshold && !options.reference ? findRowMaxima(options.polarity) : std::vector<float>();
        for (Index first = m_table.firsts.begin; first < m_table.firsts.end; ++first) {
            if (!rowMaxima.empty() && rowMaxima[first - m_table.firsts.begin] < getThreshold()) continue;
            for (const Range seconds :
                 {Range{0, options.reference ? first : 0}, Range{first + 1, m_table.seconds.end}}) {
                if (!seconds.empty())
                    sink(first, seconds.begin, std::span(&m_table.at(first, seconds.begin), seconds.size()));
            }
        }
    }

private:
    /// Returns each row's highest rectified score, in parallel: one thread reads a table more slowly than a GPU fills
    /// it.
    std::vector<float> findRowMaxima(Polarity polarity) const {
        std::vector<float> rowMaxima(m_table.firsts.size());
        const tbb::blocked_range firsts(m_table.firsts.begin, m_table.firsts.end, 1 + 50'000 / m_table.seconds.size());
        tbb::parallel_for(firsts, [&](const auto& subrange) {
            for (Index first = subrange.begin(); first < subrange.end(); ++first) {
                float highest = -INFINITY;
                for (Index second = first + 1; second < m_table.seconds.end; ++second)
                    highest = std::max(highest, applyPolarity(m_table.at(first, second).score, polarity));
                rowMaxima[first - m_table.firsts.begin] = highest;
            }
        });
        return rowMaxima;
    }

    Backend& m_backend;
    std::shared_ptr<void> m_cells;
    PairTable m_table;
    std::function<void()> m_waitForCopy;
    bool m_isDelivered = false;
};

}  // namespace

double getPairFractionBefore(Index first, Range firsts, Index count) {
    const auto countPairsFrom = [&](Index start) { return std::pow(count - start, 2); };
    return (countPairsFrom(firsts.begin) - countPairsFrom(first)) /
           (countPairsFrom(firsts.begin) - countPairsFrom(firsts.end));
}

Range getShardFirstItems(Index count, Index length, const PairsOptions& options) {
    const Range allFirsts = options.reference ? Range{*options.reference, *options.reference + 1} : Range{0, count - 1};
    const Index batch = getRowsPerTable(count, length);
    Range shardFirsts;
    for (Index begin = allFirsts.begin; begin < allFirsts.end; begin += batch) {
        if (options.shard.contains(getPairFractionBefore(begin, allFirsts, count)))
            shardFirsts = {shardFirsts.empty() ? begin : shardFirsts.begin, std::min(begin + batch, allFirsts.end)};
    }
    return shardFirsts;
}

void correlatePairs(std::span<const PairItem> items, const PairsOptions& options, const PairSink& sink, const Job& job,
                    const PairThreshold& getThreshold) {
    const Index count = std::ssize(items);
    if (count < 2)
        throw Error("pairs needs at least two traces, and there " + std::string(count == 1 ? "is one" : "are none"));
    if (options.reference && !Range{0, count}.contains(*options.reference))
        throw Error("the reference is not among the traces");
    checkItems(items, options);

    const PairTableFiller fill =
        options.spectrogram
            ? makeSpectrogramPairFiller(items, options)
            : (options.sliding ? makeSlidingPairFiller : makeZeroPaddedPairFiller)(items, options, job.backend);
    const Index length = items.front().windowRange().size();
    const Range firsts = getShardFirstItems(count, length, options);
    const Index batch = std::min(getRowsPerTable(count, length), firsts.size());
    const auto getProgressBefore = [&](Index first) { return getPairFractionBefore(first, firsts, count); };
    // The back end fills one table while the sink consumes the previous one.
    std::deque<PendingTable> tables;
    for (Index begin = firsts.begin; begin < firsts.end; begin += batch) {
        const Range subrange{begin, std::min(begin + batch, firsts.end)};
        PendingTable& next =
            tables.emplace_back(subrange, Range{options.reference ? 0 : begin + 1, count}, batch * count, job.backend);
        next.start(fill, job.makeSubJob(getProgressBefore(begin), getProgressBefore(subrange.end)));
        for (; tables.size() > 1; tables.pop_front()) tables.front().deliver(options, sink, getThreshold);
    }
    if (!tables.empty()) tables.front().deliver(options, sink, getThreshold);
}

CorrelationFunctions computePairCorrelations(const PairItem& first, std::span<const PairItem> seconds,
                                             const PairsOptions& options, const Job& job) {
    checkItems({&first, 1}, options);
    checkItems(seconds, options);
    if (seconds.empty()) return {};
    if (options.spectrogram) return computeSpectrogramFunctions(first, seconds, options, job);
    return (options.sliding ? computeSlidingFunctions : computeZeroPaddedFunctions)(first.windowSamples(), seconds,
                                                                                    getAllowedLags(options), job);
}

}  // namespace laglens
