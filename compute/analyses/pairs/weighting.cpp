#include "compute/analyses/pairs/weighting.h"

#include <tbb/parallel_for.h>
#include <tbb/parallel_invoke.h>
#include <tbb/task_arena.h>

#include <array>
#include <bit>

#include "compute/analyses/pairs/pair_table.h"
#include "compute/analyses/pairs/spectrum_batches.h"
#include "compute/core/error.h"
#include "compute/core/memory.h"
#include "compute/correlation/circular_correlator.h"
#include "compute/correlation/item_trace.h"
#include "compute/correlation/out_of_memory_retry.h"
#include "compute/dsp/spectrum.h"
#include "compute/dsp/vector_math/score_loops.h"
#include "compute/dsp/vector_math/standardisation.h"
#include "compute/dsp/vector_math/weighted_spectrum.h"

namespace laglens {
namespace {

using Method = Weighting::Method;

Index getPaddedSize(Index length) { return static_cast<Index>(std::bit_ceil<std::uint64_t>(2 * length)); }

/// The bins of a transform of `size` that lie in the band.
Range getBandBins(const std::optional<Interval>& band, Index size) {
    const Range allBins{0, size / 2 + 1};
    if (!band) return allBins;
    return allBins.intersection({static_cast<Index>(std::ceil(std::min(band->low, 1.0) * (1 - 1e-12) * size)),
                                 static_cast<Index>(std::min(band->high, 1.0) * (1 + 1e-12) * size) + 1});
}

/// Sets the tapers between the passband and the ends of the band.
void setTapers(BinWeighting& binWeighting, Interval band, const std::optional<Interval>& passband) {
    const auto [low, high] = band;
    const double middle = (low + high) / 2;
    const Interval flat = passband.value_or(Interval{std::min(1.25 * low, middle), std::max(high / 1.2, middle)});
    binWeighting.lowTaper = {low, flat.low};
    binWeighting.highTaper = {high, flat.high};
    Range& bins = binWeighting.flatBins;
    while (!bins.empty() && bins.begin < flat.low * binWeighting.fftSize) ++bins.begin;
    while (!bins.empty() && bins.end - 1 > flat.high * binWeighting.fftSize) --bins.end;
}

/// Returns 0, or the median if a DC offset gives three quarters of the samples one sign. Zeros, which fill gaps, are
/// ignored, and pulses of one height count as having no offset.
double findSignThreshold(std::span<const double> values) {
    const Index above = std::ranges::count_if(values, [](double value) { return value > 0; });
    const Index below = std::ranges::count_if(values, [](double value) { return value < 0; });
    if (4 * std::max(above, below) <= 3 * (above + below)) return 0;
    std::vector<double> signedValues;
    std::ranges::copy_if(values, std::back_inserter(signedValues), [](double value) { return std::abs(value) > 0; });
    if (std::ranges::min(signedValues) == std::ranges::max(signedValues)) return 0;
    std::ranges::nth_element(signedValues, signedValues.begin() + std::ssize(signedValues) / 2);
    return signedValues[signedValues.size() / 2];
}

std::vector<double> zeroConstantRanges(const Samples& samples, std::span<const Range> constantRanges) {
    std::vector<double> values = samples.toDoubles();
    for (const Range constantRange : cropRanges(constantRanges, {0, samples.size()}, 0))
        std::fill_n(&values[constantRange.begin], constantRange.size(), 0);
    return values;
}

bool isSpectral(const Weighting& weighting) {
    return weighting.picksEnvelope || (weighting.method != Method::Unweighted && weighting.method != Method::OneBit);
}

PairLag makePairLag(const TopPeaks& peaks, Index firstLag, Refine refine) {
    return PairLag::fromPeaks(peaks, static_cast<int>(firstLag), refine, std::isnan(peaks.score) ? NAN : 1);
}

std::vector<Samples> getWindowSamples(std::span<const PairItem> items) {
    std::vector<Samples> windows;
    std::ranges::transform(items, std::back_inserter(windows), std::mem_fn(&PairItem::windowSamples));
    return windows;
}

std::shared_ptr<const CircularCorrelator> makeCircularCorrelator(std::vector<Samples> windows,
                                                                 const PairsOptions& options,
                                                                 const Weighting& weighting) {
    Index maxLength = 0;
    for (const Samples& window : windows) maxLength = std::max(maxLength, window.size());
    const Index count = std::ssize(windows);
    const Index maxLag = std::min(options.maxLag.value_or(maxLength), maxLength - 1);
    const Index size = getPaddedSize(maxLength);
    checkItemLength(maxLength);
    checkFitsInMemory(CircularCorrelator::estimateBytes(count, size), "The weighted items",
                      "Use fewer or shorter ones.");
    if (std::ranges::any_of(windows, allFinite)) checkBandHasBins(weighting, size);
    auto writePeriod = [windows = std::move(windows), binWeighting = makeBinWeighting(weighting, size),
                        source = options.reference](Index item, float* period, float* quadrature) {
        WeightedSpectrum spectrum(binWeighting);
        const double energy = spectrum.compute(windows[item], item == source);
        return CircularCorrelator::writeNormalizedPeriod(spectrum.bins(), energy, period, quadrature);
    };
    return std::make_shared<CircularCorrelator>(count, std::move(writePeriod), size, maxLag, weighting.picksEnvelope);
}

/// The items that `first` is paired with.
std::array<Range, 2> getSecondItems(Index first, Index count, const PairsOptions& options) {
    return {Range{0, options.reference ? first : 0}, Range{first + 1, count}};
}

/// Has `fill` compute tables of up to `rowCount` first items, and passes their rows to `sink`.
void deliverCircularLags(const WeightedItems& weightedItems, Index rowCount, const PairTableFiller& fill,
                         const PairSink& sink, const Job& job) {
    const Index count = weightedItems.circular->count();
    const Range firsts = getShardFirstItems(count, weightedItems.circular->size(), weightedItems.options);
    std::vector<PairLag> cells(std::min(rowCount, firsts.size()) * count);
    for (Index top = firsts.begin; top < firsts.end; top += rowCount) {
        const PairTable table{{top, std::min(top + rowCount, firsts.end)}, {0, count}, cells.data()};
        fill(table, job.makeSubJob(getPairFractionBefore(top, firsts, count),
                                   getPairFractionBefore(table.firsts.end, firsts, count)));
        for (Index first = top; first < table.firsts.end; ++first) {
            for (const Range seconds : getSecondItems(first, count, weightedItems.options)) {
                if (!seconds.empty())
                    sink(first, seconds.begin, std::span(&table.at(first, seconds.begin), seconds.size()));
            }
        }
    }
}

/// Picks the best lag of each correlation function on the CPU.
void pickCircularLags(const WeightedItems& weightedItems, const PairSink& sink, const Job& job) {
    const CircularCorrelator& circular = *weightedItems.circular;
    const PairsOptions& options = weightedItems.options;
    const Index count = circular.count();
    const Polarity polarity = circular.picksEnvelope() ? Polarity::Positive : options.polarity;
    CircularCorrelator::Workspaces workspaces;
    const auto fill = [&](const PairTable& table, const Job& tableJob) {
        tableJob.checkpoint(0);
        circular.prepare();
        forEachPairGroup(table.firsts, count, options.reference.has_value(), [&](Index first, Range seconds) {
            circular.computeFunctions(first, seconds, workspaces, [&](Index second, std::span<float> scores) {
                table.at(first, second) =
                    makePairLag(findTopPeaks(scores, polarity), -circular.maxLag(), options.refine);
            });
        });
    };
    const Index rowCount = std::max<Index>((Index{1} << 27) / std::max<Index>(circular.size(), 256) / count, 1);
    deliverCircularLags(weightedItems, rowCount, fill, sink, job);
}

/// Fills the cells of `table` that belong to `tile`.
void fillEnvelopeTile(const SpectrumTile& tile, CrossSpectraLayout layout, std::span<const Samples> windows,
                      const PairsOptions& options, const PairTable& table, const Job& job) {
    layout.itemCount = static_cast<int>(tile.items.size());
    const auto spectra = job.backend.createCrossSpectra(layout);
    std::vector<SpectrumWindow> tileWindows;
    tileWindows.reserve(tile.items.size());
    for (int index = 0; const Index item : tile.items)
        tileWindows.push_back({windows[item], index++, item == options.reference});
    std::vector<float> scoreFactors;
    const Index windowBatchSize = getWindowBatchSize(layout, layout.weighting.fftSize / 2, job.backend);
    for (Index begin = 0; begin < layout.itemCount; begin += windowBatchSize) {
        job.checkpoint(0);
        const auto batch = std::span(tileWindows).subspan(begin, std::min(windowBatchSize, layout.itemCount - begin));
        std::ranges::copy(computeWindowSpectra(*spectra, batch, job.backend), std::back_inserter(scoreFactors));
    }
    const Index pairCount = std::ssize(tile.pairs);
    const Index pairBatchSize = getPairBatchSize(layout, job.backend);
    for (Index begin = 0; begin < pairCount; begin += pairBatchSize) {
        job.checkpoint(1.0 * begin / pairCount);
        std::vector<SpectrumPair> pairs(std::min(pairBatchSize, pairCount - begin));
        for (Index index = begin; SpectrumPair& pair : pairs) pair = tile.pairs[index++].items;
        const HostArray<PairLag> lags = spectra->findBestLags(pairs, options.refine);
        for (Index index = 0; const auto [first, second] : pairs) {
            const float scoreFactor = scoreFactors[first] * scoreFactors[second];
            table.at(tile.items[first], tile.items[second]) =
                scoreFactor == 1 ? lags[index] : PairLag::fromPeaks({}, 0, options.refine, scoreFactor);
            ++index;
        }
    }
}

/// Picks the best lag of each envelope in the back end, which also weights the items.
void pickEnvelopeLags(const WeightedItems& weightedItems, const PairSink& sink, const Job& job) {
    constexpr Index kCellsPerTable = 1 << 20;
    const PairsOptions& options = weightedItems.options;
    const std::vector<Samples> windows = getWindowSamples(weightedItems.items);
    const Index count = std::ssize(windows);
    const CrossSpectraLayout layout{makeBinWeighting(weightedItems.weighting, weightedItems.circular->size()),
                                    static_cast<int>(weightedItems.circular->maxLag()), true};
    const auto fill = [&](const PairTable& table, const Job& tableJob) {
        std::vector<SpectrumPair> pairs;
        for (Index first = table.firsts.begin; first < table.firsts.end; ++first) {
            for (const Range seconds : getSecondItems(first, count, options)) {
                for (Index second = seconds.begin; second < seconds.end; ++second)
                    pairs.push_back({static_cast<int>(first), static_cast<int>(second)});
            }
        }
        retryOnOutOfMemory(job.backend, [&] {
            const auto tiles = splitIntoSpectrumTiles(pairs, count, getSpectrumCapacity(layout, job.backend));
            for (std::size_t index = 0; index < tiles.size(); ++index) {
                fillEnvelopeTile(tiles[index], layout, windows, options, table,
                                 tableJob.makeSubJob(1.0 * index / tiles.size(), (index + 1.0) / tiles.size()));
            }
        });
    };
    deliverCircularLags(weightedItems, std::max<Index>(kCellsPerTable / count, 1), fill, sink, job);
}

}  // namespace

Samples normalizeByRunningMean(const Samples& samples, std::span<const Range> constantRanges, Index length) {
    std::vector<double> values = zeroConstantRanges(samples, constantRanges);
    const double offset = findSignThreshold(values);
    std::vector<double> prefixSums(values.size() + 1);
    for (std::size_t i = 0; i < values.size(); ++i) {
        if (values[i] != 0) values[i] -= offset;
        prefixSums[i + 1] = prefixSums[i] + std::abs(values[i]);
    }
    const Index halfLength = std::max<Index>(length / 2, 1);
    std::vector<float> normalized(values.size());
    for (Index i = 0; i < samples.size(); ++i) {
        const Range range = Range{i - halfLength, i + halfLength + 1}.intersection({0, samples.size()});
        const double sum = prefixSums[range.end] - prefixSums[range.begin];
        normalized[i] = sum == 0 ? 0 : static_cast<float>(values[i] * range.size() / sum);
    }
    return Samples(std::move(normalized));
}

Samples computeSigns(const Samples& samples, std::span<const Range> constantRanges) {
    const std::vector<double> values = zeroConstantRanges(samples, constantRanges);
    std::vector<float> signs(values.size());
    std::ranges::transform(values, signs.begin(), [signThreshold = findSignThreshold(values)](double value) -> float {
        if (!std::isfinite(value)) return NAN;
        return value == 0 ? 0 : (value > signThreshold) - (value < signThreshold);
    });
    return Samples(std::move(signs));
}

Index getCircularSize(Index maxLength, Index maxLag, const Weighting& weighting, const Backend& backend) {
    return isSpectral(weighting) ? getPaddedSize(maxLength) : backend.selectCrossSpectraFftSize(maxLength + maxLag);
}

void checkBandHasBins(const Weighting& weighting, Index fftSize) {
    const std::optional<Interval>& band = weighting.band;
    if (isSpectral(weighting) && band && std::max(std::ceil(band->low * fftSize), 1.0) > band->high * fftSize)
        throw Error("the band is too narrow to hold a frequency of items this short; widen it");
}

BinWeighting makeBinWeighting(const Weighting& weighting, Index fftSize) {
    using enum BinWeighting::Gain;
    const Method method = weighting.method;
    const bool whitens = method == Method::Phat || method == Method::Whiten;
    const BinWeighting::Gain gain = whitens ? Whiten : (method == Method::Deconvolve ? Deconvolve : Unit);
    Range bins = getBandBins(gain == Unit ? std::nullopt : weighting.band, fftSize);
    // The Nyquist bin has no quadrature.
    bins = bins.intersection({whitens ? 1 : 0, fftSize / 2 + (weighting.picksEnvelope ? 0 : 1)});
    if (bins.empty()) bins = {1, 1};
    BinWeighting binWeighting{.fftSize = static_cast<int>(fftSize),
                              .gain = gain,
                              .bins = bins,
                              .flatBins = bins,
                              .waterLevel = weighting.waterLevel,
                              .keepsSmallOffset = method == Method::Phat || method == Method::Deconvolve};
    if (method == Method::Whiten && weighting.band) setTapers(binWeighting, *weighting.band, weighting.passband);
    return binWeighting;
}

WeightedItems applyWeighting(std::span<const PairItem> items, const PairsOptions& options, const Weighting& weighting) {
    WeightedItems result{{items.begin(), items.end()}, options, weighting};
    if (weighting.method == Method::OneBit) {
        tbb::parallel_for(std::size_t{0}, items.size(), [&](std::size_t index) {
            PairItem& item = result.items[index];
            if (item.segments.empty()) item.samples = computeSigns(loadSamples(item.samples), item.constantRanges);
            for (Segment& segment : item.segments)
                segment.samples = computeSigns(loadSamples(segment.samples),
                                               cropRanges(item.constantRanges, segment.range(), segment.position));
        });
    }
    if (isSpectral(weighting)) {
        result.circular = makeCircularCorrelator(getWindowSamples(result.items), options, weighting);
        result.options.sliding = true;
        result.options.maxLag = result.circular->maxLag();
    }
    return result;
}

CorrelationFunctions computeWeightedCorrelations(const WeightedItems& weightedItems, Index first,
                                                 std::span<const Index> seconds, const Job& job) {
    if (!weightedItems.circular) {
        std::vector<PairItem> items;
        for (const Index second : seconds) items.push_back(weightedItems.items[second]);
        return computePairCorrelations(weightedItems.items[first], items, weightedItems.options, job);
    }
    if (seconds.empty()) return {};
    const CircularCorrelator& circular = *weightedItems.circular;
    const Range lags{-circular.maxLag(), circular.maxLag() + 1};
    const Index rows = std::ssize(seconds);
    const Index batch = std::max<Index>((1 << 25) / circular.size(), 2);
    CorrelationFunctions functions{lags, std::vector<float>(rows * lags.size())};
    CircularCorrelator::Workspaces workspaces;
    circular.prepare();
    for (Index begin = 0; begin < rows; begin += batch) {
        job.checkpoint(1.0 * begin / rows);
        tbb::parallel_for(begin, std::min(begin + batch, rows), [&](Index row) {
            circular.computeFunctions(first, {seconds[row], seconds[row] + 1}, workspaces,
                                      [&](Index, std::span<float> scores) {
                                          std::ranges::copy(scores, &functions.scores[row * lags.size()]);
                                      });
        });
    }
    return functions;
}

void correlateWeightedPairs(const WeightedItems& weightedItems, const PairSink& sink, const Job& job,
                            const PairThreshold& getThreshold) {
    // Preparing and uploading one period takes as long as one thread needs for about this many pairs.
    constexpr Index kPairsPerUpload = 2;
    const PairsOptions& options = weightedItems.options;
    const CircularCorrelator* circular = weightedItems.circular.get();
    const Index count = std::ssize(weightedItems.items);
    if (circular == nullptr || count < 2) return correlatePairs(weightedItems.items, options, sink, job, getThreshold);
    const bool isUploadWorthwhile =
        !options.reference && count / 2 >= kPairsPerUpload * tbb::this_task_arena::max_concurrency();
    if (job.backend.isGpu() && circular->picksEnvelope()) return pickEnvelopeLags(weightedItems, sink, job);
    if (job.backend.isGpu() && isUploadWorthwhile)
        return correlatePairs(circular->makePaddedPeriods(), options, sink, job, getThreshold);
    pickCircularLags(weightedItems, sink, job);
}

Samples deconvolve(const Samples& source, const Samples& recording, const Weighting& weighting, Range lags) {
    const Index size = getPaddedSize(std::max(source.size(), recording.size()));
    Weighting withNyquistBin = weighting;
    withNyquistBin.picksEnvelope = false;
    const BinWeighting binWeighting = makeBinWeighting(withNyquistBin, size);
    WeightedSpectrum inverse(binWeighting);
    WeightedSpectrum recorded(binWeighting);
    double energies[2] = {};
    tbb::parallel_invoke([&] { energies[0] = inverse.compute(source, true); },
                         [&] { energies[1] = recorded.compute(recording, false); });
    const double scale = std::isnan(energies[0] + energies[1]) ? NAN : inverse.inputScale() / recorded.inputScale();
    Spectrum quotient = recorded.bins();
    for (std::size_t bin = 0; bin < quotient.size(); ++bin) quotient[bin] *= scale * std::conj(inverse.bins()[bin]);
    const std::vector<double> period = computeInverseRfft(std::move(quotient), size);
    std::vector<double> response(lags.size());
    const Range validLags = lags.intersection({-size / 2, size / 2});
    for (Index lag = validLags.begin; lag < validLags.end; ++lag) response[lag - lags.begin] = period[lag & (size - 1)];
    return Samples(std::move(response));
}

PairLag findBestLag(std::span<const float> scores, Index firstLag, Polarity polarity, Refine refine) {
    thread_local std::vector<float> scratch;
    return makePairLag(findTopPeaks(scores, {0, std::ssize(scores)}, polarity, scratch), firstLag, refine);
}

}  // namespace laglens
