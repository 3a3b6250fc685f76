#include "compute/analyses/windowed/window_sums.h"

#include <tbb/parallel_for.h>

#include "compute/analyses/pairs/spectrum_batches.h"
#include "compute/core/memory.h"
#include "compute/core/read_ahead.h"
#include "compute/correlation/out_of_memory_retry.h"
#include "compute/dsp/device_preprocessing.h"
#include "compute/dsp/preprocessing.h"
#include "compute/dsp/runs.h"
#include "compute/dsp/vector_math/standardisation.h"

namespace laglens {
namespace {

/// Interpolates linearly across missing samples, and repeats the outermost sample at the ends. Returns `window`
/// unchanged if too many are missing.
Samples bridgeDropouts(const Samples& window) {
    if (allFinite(window)) return window;
    const std::vector<Range> runs = findFiniteRuns(window);
    Index sampleCount = 0;
    for (const Range run : runs) sampleCount += run.size();
    if (!isUsableWindow(sampleCount, window.size())) return window;
    std::vector<double> values = window.toDoubles();
    std::fill_n(values.begin(), runs.front().begin, window[runs.front().begin]);
    std::fill(values.begin() + runs.back().end, values.end(), window[runs.back().end - 1]);
    for (std::size_t run = 1; run < runs.size(); ++run) {
        const Index before = runs[run - 1].end - 1;
        const Index after = runs[run].begin;
        for (Index index = before + 1; index < after; ++index)
            values[index] = std::lerp(values[before], values[after], 1.0 * (index - before) / (after - before));
    }
    return Samples(std::move(values));
}

/// How much later the second's sample at a position is than the first's, in seconds.
double getSampleDelay(const Trace& first, const Trace& second, Index position) {
    constexpr double kTimestampJitter = 0.01;  // samples
    const double rate = first.rate.value_or(1);
    const double samples = getStartDifference(first, second) * rate + second.skewAt(position) - first.skewAt(position);
    return std::abs(samples) < kTimestampJitter ? 0 : samples / rate;
}

/// Correlates in passes, each of which fills a CrossSpectra once for each tile of pairs. A pass has several blocks of
/// up to `termCount` rows, and each block of each trace is an item of the CrossSpectra.
class WindowCorrelator {
public:
    WindowCorrelator(const WindowPlan& plan, Range pairs, Range rows, Index maxBlockSize, Backend& backend)
        : m_plan(plan), m_pairs(pairs), m_backend(backend) {
        const WindowedOptions& options = plan.options;
        const Index fftSize = getCircularSize(options.length, options.maxLag, options.weighting, backend);
        checkBandHasBins(options.weighting, fftSize);
        checkFitsInMemory(48.0 * fftSize, "The spectra of two windows", "Choose a shorter {--length}."_message);
        m_layout = {makeBinWeighting(options.weighting, fftSize), static_cast<int>(options.maxLag)};
        const Index capacity = getSpectrumCapacity(m_layout, backend);
        maxBlockSize = std::min(maxBlockSize, std::ranges::max(plan.chunks, {}, &Range::size).size());
        const Index maxItemCount = planTiles(capacity, maxBlockSize);
        planBlocks(rows, std::min(maxBlockSize, capacity / maxItemCount));
        planPasses(capacity / maxItemCount / m_layout.termCount);
        planLoads();
        m_layout.itemCount = static_cast<int>(maxItemCount * m_blocksPerPass);
        m_spectra = backend.createCrossSpectra(m_layout);
        m_scoreFactors.resize(Index{m_layout.itemCount} * m_layout.termCount);
    }

    void run(const StackBlockConsumer& consume, const Job& job) {
        const double stepCount = std::ssize(m_passes) * std::ssize(m_tiles);
        for (Index step = 0, load = 0; const Range pass : m_passes) {
            const Index valueCount = m_pairs.size() * m_layout.getLagCount();
            const auto means = allocateLargeArray<float>(pass.size() * valueCount);
            std::vector<StackBlock> blocks;
            for (Index block = 0; block < pass.size(); ++block) {
                const Samples values(std::span<const float>(&means[block * valueCount], valueCount), means);
                blocks.push_back({m_blocks[pass.begin + block],
                                  std::vector<StackInfo>(m_pairs.size()),
                                  {values, m_layout.getLagCount()}});
            }
            for (const SpectrumTile& tile : m_tiles) {
                const Job tileJob = job.makeSubJob(step / stepCount, (step + 1) / stepCount);
                const Range loads{load, m_loadEnds[step++]};
                for (; load < loads.end; ++load) {
                    computeLoadSpectra(load, tileJob.makeSubJob(0.5 * (load - loads.begin) / loads.size(),
                                                                0.5 * (load + 1 - loads.begin) / loads.size()));
                }
                clearUnusedTerms(tile, pass);
                for (Index begin = 0; begin < std::ssize(tile.pairs); begin += m_pairBatchSize) {
                    tileJob.checkpoint(0.5 + 0.5 * begin / std::ssize(tile.pairs));
                    const Index count = std::min(m_pairBatchSize, std::ssize(tile.pairs) - begin);
                    computeMeans(std::span(tile.pairs).subspan(begin, count), blocks, means.get());
                }
            }
            consume(std::move(blocks));
        }
    }

    double getSecondsWaited() const { return m_reader ? m_reader->secondsWaited() : 0; }

private:
    /// Windows whose samples are in memory together.
    struct Load {
        std::span<const Index> traces;
        Index firstItem;   ///< The index of `traces.front()` in its tile.
        Index firstBlock;  ///< Of its pass.
        Range rows;
    };

    /// Returns the maximum item count of a tile.
    Index planTiles(Index capacity, Index maxBlockSize) {
        std::vector<SpectrumPair> tracePairs;
        tracePairs.reserve(m_pairs.size());
        for (const WindowedPair& pair : std::span(m_plan.pairs).subspan(m_pairs.begin, m_pairs.size()))
            tracePairs.push_back({static_cast<int>(pair.first), static_cast<int>(pair.second)});
        // Short blocks repeat inverse FFTs, and small tiles repeat forward FFTs. The square root balances their costs.
        const Index minBlockSize = std::clamp<Index>(static_cast<Index>(std::sqrt(capacity) / 4), 1, maxBlockSize);
        m_tiles = splitIntoSpectrumTiles(tracePairs, std::ssize(m_plan.traces), capacity / minBlockSize);
        Index maxItemCount = 0;
        for (SpectrumTile& tile : m_tiles) {
            maxItemCount = std::max(maxItemCount, std::ssize(tile.items));
            std::ranges::stable_sort(tile.pairs, {}, [](const SpectrumTile::Pair& pair) {
                return std::pair(pair.items.first / kPairBlockEdge, pair.items.second / kPairBlockEdge);
            });
        }
        return maxItemCount;
    }

    /// The boundaries of blocks do not depend on `rows`, so neither does the rounding of their sums.
    void planBlocks(Range rows, Index maxBlockSize) {
        for (const Range chunk : m_plan.chunks) appendEvenParts(m_blocks, chunk, maxBlockSize);
        m_layout.termCount = static_cast<int>(std::ranges::max(m_blocks, {}, &Range::size).size());
        m_blocks = cropRanges(m_blocks, rows, 0);
    }

    void planPasses(Index maxBlockCount) {
        // Bounds the pinned memory that receives the functions.
        constexpr Index kMaxValuesPerBatch = 1 << 21;
        constexpr Index kMaxValuesPerPass = 1 << 24;
        constexpr Index kPairsPerProduct = kPairBlockEdge * kPairBlockEdge;
        const Index lagCount = m_layout.getLagCount();
        const Index sumsPerBatch =
            std::min(getPairBatchSize(m_layout, m_backend), std::max(kMaxValuesPerBatch / lagCount, kPairsPerProduct));
        maxBlockCount = std::min({maxBlockCount, sumsPerBatch / std::min(kPairsPerProduct, m_pairs.size()),
                                  kMaxValuesPerPass / (m_pairs.size() * lagCount)});
        appendEvenParts(m_passes, {0, std::ssize(m_blocks)},
                        m_plan.options.chunkLength ? 1 : std::max<Index>(maxBlockCount, 1));
        m_blocksPerPass = m_passes.front().size();
        m_pairBatchSize = sumsPerBatch / m_blocksPerPass;
    }

    /// Returns the row ranges that are loaded separately. Long blocks share none, so that the rounding of their filters
    /// does not depend on where a shard starts.
    std::vector<Range> listLoadedRows(Range pass) const {
        constexpr Index kMinLoadLength = 1 << 16;
        std::vector<Range> ranges;
        for (const Range block : std::span(m_blocks).subspan(pass.begin, pass.size())) {
            if (ranges.empty() || (m_plan.loadTraces && ranges.back().size() * m_plan.options.step >= kMinLoadLength))
                ranges.push_back(block);
            ranges.back().end = block.end;
        }
        return ranges;
    }

    void planLoads() {
        // With fewer rows, most samples would be read twice. More traces than fit beside them are loaded in turn.
        constexpr Index kMinRowsPerLoad = 8;
        constexpr Index kMaxHostSampleCount = 1 << 23;
        constexpr Index kMaxDepth = 8;
        const WindowedOptions& options = m_plan.options;
        const bool isOnDevice = m_backend.isGpu() && options.getEffectiveNormalization() == Normalization::None;
        const Index maxSampleCount = !m_plan.loadTraces ? kUnboundedRange.end
                                     : isOnDevice       ? m_backend.crossSpectraCapacity() / 64
                                                        : kMaxHostSampleCount;
        const auto countRowSamples = [&](Index rowCount) {
            return options.length + (rowCount - 1) * std::min(options.step, options.length);
        };
        Index largestSampleCount = 1;
        for (const Range pass : m_passes) {
            for (const SpectrumTile& tile : m_tiles) {
                const Index itemCount = std::ssize(tile.items);
                const Index rowsPerLoad =
                    std::max(maxSampleCount / itemCount / std::min(options.step, options.length), kMinRowsPerLoad);
                std::vector<Range> rowRanges;
                for (const Range rows : listLoadedRows(pass)) appendEvenParts(rowRanges, rows, rowsPerLoad);
                for (const Range rows : rowRanges) {
                    // The overlap of the last window may exceed the limit, by less than a quarter.
                    const Index maxItemCount = maxSampleCount / 4 * 5 / countRowSamples(rows.size());
                    std::vector<Range> itemRanges;
                    appendEvenParts(itemRanges, {0, itemCount}, std::max<Index>(maxItemCount, 1));
                    for (const Range items : itemRanges) {
                        m_loads.push_back(
                            {std::span(tile.items).subspan(items.begin, items.size()), items.begin, pass.begin, rows});
                        largestSampleCount = std::max(largestSampleCount, items.size() * countRowSamples(rows.size()));
                    }
                }
                m_loadEnds.push_back(std::ssize(m_loads));
            }
        }
        if (!m_plan.loadTraces) return;
        // A GPU consumes a load faster than one load can keep all cores busy.
        const Index depth = (m_backend.isGpu() ? 4 : 1) * maxSampleCount / largestSampleCount;
        m_reader.emplace([this, isOnDevice](Index index) { return readLoad(m_loads[index], isOnDevice); },
                         Range{0, std::ssize(m_loads)}, static_cast<int>(std::clamp<Index>(depth, 1, kMaxDepth)));
    }

    std::vector<Trace> readLoad(const Load& load, bool isOnDevice) const {
        std::vector<const Trace*> traces;
        traces.reserve(load.traces.size());
        for (const Index trace : load.traces) traces.push_back(&m_plan.traces[trace]);
        std::vector<Range> ranges;
        for (Index row = load.rows.begin; row < load.rows.end; ++row) ranges.push_back(m_plan.getRowPositions(row));
        return m_plan.loadTraces(traces, mergeRanges(std::move(ranges)), isOnDevice ? &m_backend : nullptr);
    }

    /// `block` counts from the first of its pass.
    int getItemIndex(Index tileItem, Index block) const { return static_cast<int>(tileItem * m_blocksPerPass + block); }

    /// Returns the windows at `indices` of the load, by trace and then by row. They are empty where they are unusable.
    std::vector<SpectrumWindow> cutWindows(const Load& load, const std::vector<Trace>* loaded, Range indices) const {
        const WindowedOptions& options = m_plan.options;
        const Normalization normalization = options.getEffectiveNormalization();
        // One buffer, so that the normalised windows are uploaded together.
        const auto buffer =
            normalization != Normalization::None ? allocateLargeArray<float>(indices.size() * options.length) : nullptr;
        std::vector<SpectrumWindow> windows(indices.size());
        tbb::parallel_for(Index{0}, indices.size(), [&](Index offset) {
            const Index item = (indices.begin + offset) / load.rows.size();
            const Index row = load.rows.begin + (indices.begin + offset) % load.rows.size();
            const Index block = std::ranges::upper_bound(m_blocks, row, {}, &Range::end) - m_blocks.begin();
            const Index index =
                Index{getItemIndex(load.firstItem + item, block - load.firstBlock)} * m_layout.termCount + row -
                m_blocks[block].begin;
            windows[offset] = {.index = static_cast<int>(index), .isSource = load.traces[item] == options.reference};
            const Trace& trace = loaded != nullptr ? (*loaded)[item] : m_plan.traces[load.traces[item]];
            const Range positions = m_plan.getRowPositions(row);
            if (!hasUsableWindow(trace, positions)) return;
            LazySamples& samples = windows[offset].samples = cutResidentWindow(trace, positions);
            if (!buffer) return;
            const Samples bridged = bridgeDropouts(loadSamples(samples));
            const std::vector<Range> constantRanges = cropRanges(trace.constantRanges, positions, positions.begin);
            const std::span<float> normalized(&buffer[offset * options.length], options.length);
            (normalization == Normalization::OneBit
                 ? computeSigns(bridged, constantRanges)
                 : normalizeByRunningMean(bridged, constantRanges, options.runningMeanLength))
                .visit([&](auto values) { std::ranges::copy(values, normalized.begin()); });
            samples = Samples(normalized, buffer);
        });
        return windows;
    }

    void updateSpectra(std::span<const SpectrumWindow> windows) {
        if (windows.empty()) return;
        const std::vector<float> scoreFactors = computeWindowSpectra(*m_spectra, windows, m_backend);
        for (std::size_t i = 0; i < windows.size(); ++i) m_scoreFactors[windows[i].index] = scoreFactors[i];
    }

    /// The back end finds the windows that have missing samples, so the host reads only those.
    void computeLoadSpectra(Index loadIndex, const Job& job) {
        const Load& load = m_loads[loadIndex];
        const auto* loaded = m_reader ? &m_reader->get(loadIndex, [&] { job.checkpoint(0); }) : nullptr;
        const Index windowCount = std::ssize(load.traces) * load.rows.size();
        const Index batchSize = getWindowBatchSize(m_layout, m_plan.options.length, m_backend);
        for (Index begin = 0; begin < windowCount; begin += batchSize) {
            job.checkpoint(1.0 * begin / windowCount);
            std::vector<SpectrumWindow> windows =
                cutWindows(load, loaded, {begin, std::min(begin + batchSize, windowCount)});
            updateSpectra(windows);
            std::erase_if(windows, [&](const SpectrumWindow& window) {
                return window.samples.empty() || !std::isnan(m_scoreFactors[window.index]);
            });
            tbb::parallel_for(std::size_t{0}, windows.size(), [&](std::size_t i) {
                const Samples bridged = bridgeDropouts(loadSamples(windows[i].samples));
                windows[i].samples = allFinite(bridged) ? bridged : Samples();
            });
            std::erase_if(windows, [](const SpectrumWindow& window) { return window.samples.empty(); });
            updateSpectra(windows);
        }
    }

    /// Sets the spectra past the end of each short block to 0, unless they are missing already.
    void clearUnusedTerms(const SpectrumTile& tile, Range pass) {
        std::vector<SpectrumWindow> windows;
        for (Index item = 0; item < std::ssize(tile.items); ++item) {
            for (Index block = 0; block < pass.size(); ++block) {
                for (auto term = static_cast<int>(m_blocks[pass.begin + block].size()); term < m_layout.termCount;
                     ++term) {
                    const int index = getItemIndex(item, block) * m_layout.termCount + term;
                    if (!std::isnan(m_scoreFactors[index])) windows.push_back({.index = index});
                }
            }
        }
        updateSpectra(windows);
    }

    /// Sets the infos of `pairs` in `blocks`, and their rows of `means`, which the blocks refer to.
    void computeMeans(std::span<const SpectrumTile::Pair> pairs, std::span<StackBlock> blocks, float* means) {
        const Index lagCount = m_layout.getLagCount();
        std::vector<SpectrumPair> itemPairs;
        for (Index block = 0; block < std::ssize(blocks); ++block) {
            for (const SpectrumTile::Pair& pair : pairs)
                itemPairs.push_back({getItemIndex(pair.items.first, block), getItemIndex(pair.items.second, block)});
        }
        const HostArray<float> sums = m_spectra->computeFunctions(itemPairs);
        tbb::parallel_for(Index{0}, std::ssize(itemPairs), [&](Index index) {
            const Index block = index / std::ssize(pairs);
            const Index pair = pairs[index % std::ssize(pairs)].index;
            const StackInfo info = blocks[block].infos[pair] =
                countUsedWindows(m_plan.pairs[m_pairs.begin + pair], itemPairs[index], blocks[block].rows);
            const double scale = info.windowCount > 0 ? 1.0 / info.windowCount : NAN;
            std::ranges::transform(
                sums.subspan(index * lagCount, lagCount), &means[(block * m_pairs.size() + pair) * lagCount],
                [scale](double sum) { return clampMagnitude(static_cast<float>(sum * scale), 1) + 0.0F; });
        });
    }

    StackInfo countUsedWindows(const WindowedPair& pair, SpectrumPair items, Range rows) const {
        const float* firstFactors = &m_scoreFactors[Index{items.first} * m_layout.termCount];
        const float* secondFactors = &m_scoreFactors[Index{items.second} * m_layout.termCount];
        StackInfo info;
        for (Index term = 0; term < rows.size(); ++term) {
            if (std::isnan(firstFactors[term] * secondFactors[term])) continue;
            const Index position = m_plan.rowStarts[rows.begin + term];
            info.add({getSampleDelay(m_plan.traces[pair.first], m_plan.traces[pair.second], position), 1});
        }
        return info;
    }

    const WindowPlan& m_plan;
    Range m_pairs;
    Backend& m_backend;
    CrossSpectraLayout m_layout;
    std::vector<SpectrumTile> m_tiles;
    std::vector<Range> m_blocks;  ///< Of rows.
    std::vector<Range> m_passes;  ///< Of blocks.
    std::vector<Load> m_loads;
    std::vector<Index> m_loadEnds;  ///< For each pass and tile, one past its last load.
    Index m_blocksPerPass = 0;
    Index m_pairBatchSize = 0;
    std::unique_ptr<CrossSpectra> m_spectra;
    std::vector<float> m_scoreFactors;                      ///< By item and term, like the spectra.
    std::optional<ReadAhead<std::vector<Trace>>> m_reader;  ///< Declared last: its threads use the other members.
};

}  // namespace

double correlateWindows(const WindowPlan& plan, Range pairs, Range rows, Index maxBlockSize,
                        const StackBlockConsumer& consume, const Job& job) {
    Index nextRow = rows.begin;
    const auto consumePass = [&](std::vector<StackBlock> blocks) {
        nextRow = blocks.back().rows.end;
        consume(std::move(blocks));
    };
    return retryOnOutOfMemory(job.backend, [&] {
        if (nextRow == rows.end) return 0.0;
        WindowCorrelator correlator(plan, pairs, {nextRow, rows.end}, maxBlockSize, job.backend);
        correlator.run(consumePass, job.makeSubJob(1.0 * (nextRow - rows.begin) / rows.size(), 1));
        return correlator.getSecondsWaited();
    });
}

}  // namespace laglens
