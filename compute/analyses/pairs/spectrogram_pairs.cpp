#include "compute/analyses/pairs/spectrogram_pairs.h"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <bit>
#include <map>
#include <numbers>
#include <random>

#include "compute/analyses/pairs/weighting.h"
#include "compute/analyses/scan/scan.h"
#include "compute/core/median.h"
#include "compute/core/text_format.h"
#include "compute/correlation/banks/kernel_checks.h"
#include "compute/correlation/banks/spectrogram_template.h"
#include "compute/dsp/vector_math/standardisation.h"

namespace laglens {
namespace {

struct SpectrogramItem {
    Kernel kernel;  ///< At zero mean and unit norm, with its band in cycles per sample.
    Index frameCount = 0;
    Range rows;
    float scoreFactor = NAN;    ///< As getRowScoreFactor. The other members are set only if it is 1.
    float backgroundSigma = 0;  ///< In decibels only: that of white noise with the item's median cell.
};

/// Indices of items.
using ItemGroup = std::span<const Index>;

float estimateBackgroundSigma(const Kernel& kernel, Index window) {
    const Signal signal = Signal::fromSpectrogram({}, {.window = window, .hop = window});
    std::vector<double> cells = computeTemplateCells(signal, kernel).toDoubles();
    // The cells of white noise under a Hann window have a Rayleigh distribution with a mean square of 3/8 per sample.
    return static_cast<float>(std::max(computeMedian(cells) / std::sqrt(0.375 * window * std::numbers::ln2), 1e-12));
}

SpectrogramItem makeSpectrogramItem(const PairItem& item, Index index, const Spectrogram& spectrogram) {
    const Samples samples = item.windowSamples();
    if (!findSpectrogramItemError(item, spectrogram, 1).empty() || !allFinite(samples)) return {};
    std::vector<float> normalized(samples.size());
    if (standardise(samples, Score::Pearson, normalized.data()) == 0) return {.scoreFactor = 0};
    SpectrogramItem result{.kernel = Kernel::of(concatText("of item ", index), Samples(std::move(normalized))),
                           .scoreFactor = 1};
    result.kernel.band = item.band;
    const Signal signal = Signal::fromSpectrogram({}, spectrogram);
    result.frameCount = signal.getExtent(result.kernel);
    result.rows = getBandRows(signal, result.kernel);
    if (spectrogram.scale == Spectrogram::Scale::Decibel)
        result.backgroundSigma = estimateBackgroundSigma(result.kernel, spectrogram.window);
    return result;
}

std::vector<SpectrogramItem> makeSpectrogramItems(std::span<const PairItem> items, const Spectrogram& spectrogram) {
    std::vector<SpectrogramItem> result(items.size());
    tbb::parallel_for(Index{0}, std::ssize(items),
                      [&](Index index) { result[index] = makeSpectrogramItem(items[index], index, spectrogram); });
    return result;
}

/// The scores of some items as templates on others, from one scan of a signal that holds those others in a row.
class TemplateScores {
public:
    TemplateScores(std::span<const SpectrogramItem> items, ItemGroup templates, ItemGroup targets,
                   const Spectrogram& spectrogram, const Job& job) {
        const Index hop = spectrogram.hop;
        Dictionary dictionary;
        Index padding = 0;  // In frames.
        for (const Index item : templates) {
            dictionary.push_back(items[item].kernel);
            padding = std::max(padding, divideRoundingUp(dictionary.back().length(), hop));
        }
        // Silence has no value in decibels, so each item has noise around it instead, which it cannot share.
        const bool padsWithNoise = spectrogram.scale == Spectrogram::Scale::Decibel;
        m_positionCount = padding;
        for (const Index item : targets) {
            m_origins.push_back(m_positionCount);
            m_positionCount += divideRoundingUp(items[item].kernel.length(), hop) + (padsWithNoise ? 2 : 1) * padding;
        }
        const std::vector<float> noise = makeNoise(padsWithNoise ? padding * hop : 0);
        std::vector<float> samples(m_positionCount * hop);
        tbb::parallel_for(std::size_t{0}, targets.size(), [&](std::size_t index) {
            const SpectrogramItem& item = items[targets[index]];
            float* begin = &samples[m_origins[index] * hop];
            float* end =
                std::copy_n(static_cast<const float*>(item.kernel.waveform().data()), item.kernel.length(), begin);
            for (const float value : noise) *--begin = *end++ = item.backgroundSigma * value;
        });
        const Signal signal = Signal::fromSpectrogram(Trace::of({}, Samples(std::move(samples))), spectrogram);
        m_scores = computeScanScores(signal, dictionary, {}, {0, std::ssize(dictionary)}, {0, m_positionCount}, job);
    }

    /// Returns the address of the score at lag 0. The arguments index `templates` and `targets`.
    const float* getFunction(Index templateIndex, Index targetIndex) const {
        return &m_scores[templateIndex * m_positionCount + m_origins[targetIndex]];
    }

private:
    /// Returns the start of one fixed sequence of white noise with a variance of 1.
    static std::vector<float> makeNoise(Index length) {
        std::minstd_rand generator;  // NOLINT(bugprone-random-generator-seed): scores must be reproducible.
        std::vector<float> noise(length);
        for (float& value : noise)
            value = static_cast<float>(std::numbers::sqrt3 * (2.0 * generator() / std::minstd_rand::modulus - 1));
        return noise;
    }

    Index m_positionCount = 0;
    std::vector<Index> m_origins;  ///< The first frame of each target.
    std::vector<float> m_scores;
};

/// The lags, in hops, at which two items overlap by a frame or more.
Range getFrameLags(Index firstFrameCount, Index secondFrameCount, const PairsOptions& options) {
    const Index maxLag = (getAllowedLags(options).end - 1) / getLagStep(options);
    return Range{1 - firstFrameCount, secondFrameCount}.intersection({-maxLag, maxLag + 1});
}

/// Computes the correlation functions of pairs in tiles of bounded memory.
class SpectrogramPairTiles {
public:
    /// Receives the scores of two items at the lags from `firstLag` on, in hops. Any thread may call it.
    using FunctionSink = std::function<void(Index first, Index second, Index firstLag, std::span<const float> scores)>;

    /// The arguments must outlive this object.
    SpectrogramPairTiles(std::span<const SpectrogramItem> items, const PairsOptions& options)
        : m_items(items), m_options(options), m_spectrogram(options.spectrogram.value_or(Spectrogram())) {}

    /// Adds each item of `firsts` with each of `seconds`. The ranges are disjoint, or else equal to add each pair once.
    void addPairs(Range firsts, Range seconds) {
        constexpr Index kMaxValueCount = 1 << 23;
        constexpr Index kMaxTileSize = 256;
        const LengthClasses secondClasses = groupByLength(seconds);
        for (const auto& [firstLimit, firstItems] : groupByLength(firsts)) {
            for (const auto& [secondLimit, secondItems] : secondClasses) {
                if (firsts == seconds && secondLimit < firstLimit) continue;
                // Bounds both the scores and the samples of a tile.
                const Index capacity = kMaxValueCount / std::max(firstLimit, secondLimit);
                const Index size = std::clamp<Index>(
                    std::min(static_cast<Index>(std::sqrt(capacity)), capacity / m_spectrogram.hop), 1, kMaxTileSize);
                addTiles(firstItems, secondItems, size, firsts == seconds);
            }
        }
    }

    void computeFunctions(const FunctionSink& sink, const Job& job) const {
        double totalCost = 0;
        for (const Tile& tile : m_tiles) totalCost += tile.cost;
        for (double cost = 0; const Tile& tile : m_tiles) {
            computeTile(tile, sink, job.makeSubJob(cost / totalCost, (cost + tile.cost) / totalCost));
            cost += tile.cost;
        }
    }

private:
    struct Tile {
        std::vector<Index> firsts;
        std::vector<Index> seconds;
        bool isUnordered = false;  ///< Of each pair, the item with the lower index is the first.
        double cost = 0;
    };

    /// Items by their frame count, rounded up to a power of two. The longest template of a tile sets its padding.
    using LengthClasses = std::map<Index, std::vector<Index>>;

    LengthClasses groupByLength(Range items) const {
        LengthClasses classes;
        for (Index item = items.begin; item < items.end; ++item) {
            if (m_items[item].scoreFactor == 1)
                classes[static_cast<Index>(std::bit_ceil<std::uint64_t>(m_items[item].frameCount))].push_back(item);
        }
        return classes;
    }

    void addTiles(const std::vector<Index>& firsts, const std::vector<Index>& seconds, Index size, bool isUnordered) {
        const auto copyGroup = [size](const std::vector<Index>& items, Index begin) {
            return std::vector(items.begin() + begin, items.begin() + std::min(begin + size, std::ssize(items)));
        };
        for (Index top = 0; top < std::ssize(firsts); top += size) {
            for (Index left = firsts == seconds ? top : 0; left < std::ssize(seconds); left += size) {
                Tile& tile = m_tiles.emplace_back(Tile{copyGroup(firsts, top), copyGroup(seconds, left), isUnordered});
                tile.cost = 1.0 * std::ssize(tile.firsts) * std::ssize(tile.seconds) *
                            (m_items[firsts[top]].frameCount + m_items[seconds[left]].frameCount);
            }
        }
    }

    void computeTile(const Tile& tile, const FunctionSink& sink, const Job& job) const {
        const bool isDiagonal = tile.firsts == tile.seconds;
        const TemplateScores forward(m_items, tile.firsts, tile.seconds, m_spectrogram, job.makeSubJob(0, 0.5));
        std::optional<TemplateScores> transposed;
        if (!isDiagonal) transposed.emplace(m_items, tile.seconds, tile.firsts, m_spectrogram, job.makeSubJob(0.5, 1));
        const TemplateScores& backward = transposed ? *transposed : forward;
        tbb::parallel_for(Index{0}, std::ssize(tile.firsts), [&](Index row) {
            std::vector<float> scores;
            for (Index column = isDiagonal ? row + 1 : 0; column < std::ssize(tile.seconds); ++column) {
                Index first = tile.firsts[row];
                Index second = tile.seconds[column];
                const float* firstOnSecond = forward.getFunction(row, column);
                const float* secondOnFirst = backward.getFunction(column, row);
                if (tile.isUnordered && first > second) {
                    std::swap(first, second);
                    std::swap(firstOnSecond, secondOnFirst);
                }
                const Range lags = getFrameLags(m_items[first].frameCount, m_items[second].frameCount, m_options);
                const bool sharesRows = !m_items[first].rows.intersection(m_items[second].rows).empty();
                scores.assign(lags.size(), 0);
                for (Index lag = lags.begin; sharesRows && lag < lags.end; ++lag) {
                    const float a = firstOnSecond[lag];
                    const float b = secondOnFirst[-lag];
                    scores[lag - lags.begin] = std::isnan(a + b) ? NAN : clampMagnitude(std::min(a, b), 1);
                }
                sink(first, second, lags.begin, scores);
            }
        });
    }

    std::span<const SpectrogramItem> m_items;
    const PairsOptions& m_options;
    Spectrogram m_spectrogram;
    std::vector<Tile> m_tiles;
};

void fillSpectrogramTable(std::span<const SpectrogramItem> items, const PairsOptions& options, const PairTable& table,
                          const Job& job) {
    for (Index first = table.firsts.begin; first < table.firsts.end; ++first) {
        for (Index second = table.seconds.begin; second < table.seconds.end; ++second)
            table.at(first, second) = {items[first].scoreFactor * items[second].scoreFactor * 0, 0, NAN, 0, 0, false};
    }
    SpectrogramPairTiles tiles(items, options);
    tiles.addPairs(table.firsts, {table.firsts.end, table.seconds.end});
    if (options.reference) {
        tiles.addPairs(table.firsts, {0, table.firsts.begin});
    } else {
        tiles.addPairs(table.firsts, table.firsts);
    }
    const auto hop = static_cast<std::int32_t>(getLagStep(options));
    const auto storeBestLag = [&](Index first, Index second, Index firstLag, std::span<const float> scores) {
        PairLag& lag = table.at(first, second) = findBestLag(scores, firstLag, options.polarity, options.refine);
        lag.lag *= hop;
        lag.runnerUpLag *= hop;
        lag.offset *= static_cast<float>(hop);
    };
    tiles.computeFunctions(storeBestLag, job);
}

}  // namespace

std::string findSpectrogramItemError(const PairItem& item, const Spectrogram& spectrogram, double rate) {
    Kernel kernel = Kernel::of({}, item.windowSamples(), rate);
    if (item.band) kernel.band = {item.band->first * rate, item.band->second * rate};
    return findEmptyTemplateError(Signal::fromSpectrogram({.rate = rate}, spectrogram), kernel);
}

PairTableFiller makeSpectrogramPairFiller(std::span<const PairItem> items, const PairsOptions& options) {
    return [spectrogramItems = makeSpectrogramItems(items, options.spectrogram.value_or(Spectrogram())), &options](
               const PairTable& table, const Job& job) { fillSpectrogramTable(spectrogramItems, options, table, job); };
}

CorrelationFunctions computeSpectrogramFunctions(const PairItem& first, std::span<const PairItem> seconds,
                                                 const PairsOptions& options, const Job& job) {
    const Spectrogram spectrogram = options.spectrogram.value_or(Spectrogram());
    const Index count = std::ssize(seconds);
    std::vector<SpectrogramItem> items = makeSpectrogramItems(seconds, spectrogram);
    const Index maxFrameCount = std::ranges::max_element(items, {}, &SpectrogramItem::frameCount)->frameCount;
    items.push_back(makeSpectrogramItem(first, count, spectrogram));
    const Range lags =
        getFrameLags(std::max<Index>(items.back().frameCount, 1), std::max<Index>(maxFrameCount, 1), options);
    CorrelationFunctions functions{lags, std::vector<float>(count * lags.size(), NAN)};
    for (Index second = 0; second < count; ++second) {
        if (items.back().scoreFactor * items[second].scoreFactor == 0)
            std::fill_n(&functions.scores[second * lags.size()], lags.size(), 0);
    }
    SpectrogramPairTiles tiles(items, options);
    tiles.addPairs({count, count + 1}, {0, count});
    const auto storeFunction = [&](Index, Index second, Index firstLag, std::span<const float> scores) {
        std::ranges::copy(scores, &functions.scores[second * lags.size() + firstLag - lags.begin]);
    };
    tiles.computeFunctions(storeFunction, job);
    return functions;
}

}  // namespace laglens
