#include "compute/analyses/scan/scan_pass.h"

#include <tbb/parallel_for.h>

#include "compute/analyses/scan/noise_pass.h"
#include "compute/correlation/banks/accumulation.h"
#include "compute/correlation/peaks/maxima.h"
#include "compute/correlation/peaks/peak_collector.h"
#include "compute/correlation/peaks/radix_sort.h"

namespace laglens {
namespace {

/// A peak that is too low for its own window can suppress a match of the next one, so a lower bound must cover both.
Range addSeparation(Range positions, Index separation) {
    return {positions.begin - separation, positions.end + separation};
}

void storePeaks(PeakCollector& peaks, const BankPass::Outputs& outputs) {
    for (auto output = outputs.begin(); std::vector<Peak>& kernelPeaks : peaks.takePeaks()) {
        if (!kernelPeaks.empty() && std::isinf(kernelPeaks.front().score)) throwScoreOverflow();
        (*output++)->maxima = std::move(kernelPeaks);
    }
}

}  // namespace

BankPass::Outputs getOutputs(PartialScan& partialScan) {
    BankPass::Outputs outputs;
    for (PartialKernelScan& kernelScan : partialScan) outputs.push_back(&kernelScan);
    return outputs;
}

SurfaceBins makeEmptyOverview(const Signal& signal, Index kernelCount, const ScanOptions& options) {
    if (options.overviewColumns <= 0) return {};
    return makeEmptyBins(kernelCount, {0, signal.length()},
                         std::max<Index>(1, divideRoundingUp(signal.length(), options.overviewColumns)));
}

BankPass::BankPass(BankScan& bank, const ScoreRegion& region, const ScanOptions& options, SurfaceBins* overview)
    : m_bank(bank),
      m_region(region),
      m_options(options),
      m_overview(options.overviewColumns > 0 ? overview : nullptr) {}

Index BankPass::getSeparation(int kernel) const {
    return getPeakSeparation(m_region.signal, m_region.dictionary[m_bank.dictionaryIndex(kernel)], m_options);
}

std::vector<std::vector<float>> BankPass::sortBoundsByKernel(std::span<const Cell> cells) const {
    std::vector<std::vector<float>> bounds(m_bank.kernelCount());
    for (const Cell& cell : cells) bounds[cell.kernel].push_back(cell.bound);
    tbb::parallel_for(0, m_bank.kernelCount(), [&](int kernel) { std::ranges::sort(bounds[kernel], std::greater()); });
    return bounds;
}

std::vector<KernelSample> BankPass::measureSample(std::span<const Block> blocks, bool needsMad, const Job& job) {
    constexpr double kMinSampleBinsPerMad = 20;
    constexpr int kMaxRoundCount = 100;
    const int kernelCount = m_bank.kernelCount();
    const Score score = m_options.surface.score;
    std::vector<KernelSample> samples(kernelCount, {.blockLength = m_bank.blockLength()});
    const auto computeBounds = [&](Polarity polarity) {
        return sortBoundsByKernel(
            m_bank.computeBounds(blocks, polarity, std::vector<float>(kernelCount, -INFINITY), job.makeSubJob(0, 0)));
    };
    if (m_options.overviewColumns > 0 || m_options.selection.top || score == Score::Dot) {
        for (auto sample = samples.begin(); std::vector<float>& bounds : computeBounds(m_options.polarity))
            sample++->bounds = std::move(bounds);
    }
    if (!needsMad) return samples;
    if (score == Score::Dot) {
        for (auto sample = samples.begin(); const std::vector<float>& bounds : computeBounds(Polarity::Both)) {
            const double magnitude = bounds.empty() ? 1 : std::max<double>(bounds.front(), 1e-25);
            if (std::isinf(magnitude)) throwScoreOverflow();
            sample++->magnitude = std::exp2(std::ceil(std::log2(magnitude)));
        }
    }

    std::vector<PassThresholds> thresholds;
    thresholds.reserve(kernelCount);
    for (const KernelSample& sample : samples)
        thresholds.push_back({.needsHistogram = true, .madEstimator = makeMadEstimator(score, sample.magnitude)});
    PartialScan partialScan = makePartialScan(thresholds);
    const Outputs outputs = getOutputs(partialScan);
    BankPass histogramPass(m_bank, m_region, m_options);
    for (int round = 0; histogramPass.needsEveryScore(outputs); ++round) {
        if (round == kMaxRoundCount) throwScoreOverflow();
        histogramPass.evaluateAll(blocks, {}, outputs, nullptr, job.makeSubJob(round > 0 ? 1 : 0, 1));
        tbb::parallel_for(0, kernelCount, [&](int kernel) {
            PassThresholds next = partialScan[kernel].thresholds;
            if (!next.needsHistogram) return;
            next.needsHistogram = next.madEstimator.update(partialScan[kernel].histogram) < kMinSampleBinsPerMad;
            samples[kernel].medianMad = next.madEstimator.estimate();
            partialScan[kernel] = PartialKernelScan(next);
        });
    }
    return samples;
}

std::vector<std::vector<float>> BankPass::computeAllBounds(std::span<const PassThresholds> thresholds, const Job& job) {
    m_cellThresholds.resize(thresholds.size());
    std::ranges::transform(thresholds, m_cellThresholds.begin(), &PassThresholds::candidateThreshold);
    m_cells = m_bank.computeBounds(m_bank.blocks(), m_options.polarity, m_cellThresholds, job);
    return sortBoundsByKernel(m_cells);
}

void BankPass::measureDefaultThresholds(Range positions, const Outputs& outputs,
                                        const std::function<const DefaultThreshold*(int)>& getDefaultThreshold,
                                        const Job& job) {
    std::vector<NoiseMeasurement> measurements;
    for (int kernel = 0; kernel < m_bank.kernelCount(); ++kernel) {
        if (outputs[kernel]->thresholds.measuresNoise)
            measurements.push_back({kernel, getDefaultThreshold(kernel), &outputs[kernel]->noise});
    }
    measureNoise(m_bank, positions, measurements, job);
    tbb::parallel_for(std::size_t{0}, measurements.size(), [&](std::size_t index) {
        const DefaultThreshold& defaultThreshold = *measurements[index].defaultThreshold;
        PartialKernelScan& output = *outputs[measurements[index].kernel];
        if (positions == kUnboundedRange) {
            defaultThreshold.closeWindows(output.noise);
            output.noiseCandidateThreshold = defaultThreshold.getMinThreshold(output.noise);
        } else {
            output.noiseCandidateThreshold = defaultThreshold.getLowerBound(
                output.noise, addSeparation(positions, getSeparation(measurements[index].kernel)),
                output.thresholds.assumedMinThreshold, output.usesAssumedThreshold);
        }
    });
}

bool BankPass::needsEveryScore(const Outputs& outputs) const {
    return m_overview != nullptr ||
           std::ranges::any_of(outputs, &PassThresholds::needsHistogram, &PartialKernelScan::thresholds);
}

Reduction BankPass::makeReduction(const Outputs& outputs, bool suppressesNonMaxima) const {
    Reduction reduction{.polarity = m_options.polarity, .refine = m_options.refine};
    for (int kernel = 0; kernel < m_bank.kernelCount(); ++kernel) {
        const PartialKernelScan& output = *outputs[kernel];
        reduction.candidateThresholds.push_back(
            std::min(output.thresholds.candidateThreshold,
                     output.thresholds.measuresNoise ? output.noiseCandidateThreshold : INFINITY));
        if (suppressesNonMaxima && !m_bank.hasChannelCountCorrection())
            reduction.separations.push_back(getSeparation(kernel));
    }
    return reduction;
}

std::shared_ptr<PeakCollector> BankPass::makePeakCollector(const Reduction& reduction, Range positions,
                                                           bool suppressesNonMaxima) const {
    std::vector<PeakPicker> pickers;
    for (int kernel = 0; kernel < m_bank.kernelCount(); ++kernel) {
        const auto computeStatistic = [&bank = m_bank, kernel, threshold = reduction.candidateThresholds[kernel]](
                                          Index position, float rectifiedScore) {
            const float statistic = bank.correctForChannelCount(kernel, position, rectifiedScore);
            return statistic >= threshold ? statistic : NAN;
        };
        pickers.emplace_back(m_options.polarity, m_options.refine, suppressesNonMaxima ? getSeparation(kernel) : 1,
                             m_bank.hasChannelCountCorrection() ? computeStatistic : PeakPicker::StatisticFunction());
    }
    return std::make_shared<PeakCollector>(std::move(pickers), m_options.polarity, positions);
}

/// Adds the histograms and the overview to `reduction`, and evaluates every cell.
void BankPass::evaluateAll(std::span<const Block> blocks, Reduction reduction, const Outputs& outputs,
                           PeakCollector* peaks, const Job& job) {
    using namespace std::chrono_literals;
    if (m_overview != nullptr) reduction.grid = BinGrid{m_overview->first, m_overview->width};
    if (std::ranges::any_of(outputs, &PassThresholds::needsHistogram, &PartialKernelScan::thresholds)) {
        for (const PartialKernelScan* output : outputs)
            reduction.histograms.push_back(output->thresholds.needsHistogram ? getHistogramScale(output->histogram)
                                                                             : HistogramScale{2, 1});
    }
    const auto onBatch = [&](std::span<const Block> batch, const ReductionResult& reduced,
                             std::optional<Index> frontier) {
        if (peaks != nullptr) peaks->add(reduced.peakLists, frontier);
        tbb::parallel_for(0, static_cast<int>(reduction.histograms.size()), [&](int kernel) {
            PartialKernelScan& output = *outputs[kernel];
            if (output.thresholds.needsHistogram) addCounts(output.histogram, kernel, reduced);
        });
        if (m_overview == nullptr) return;
        addBins(*m_overview, 0, m_bank, batch, reduced);
        const auto now = std::chrono::steady_clock::now();
        if (!m_options.onPartialOverview || now - m_lastOverviewTime < 100ms) return;
        m_options.onPartialOverview(*m_overview);
        m_lastOverviewTime = now;
    };
    m_bank.evaluate(blocks, reduction, onBatch, job);
}

void BankPass::evaluateCandidates(std::span<const Block> blocks, const Reduction& reduction, PeakCollector& peaks,
                                  const Job& job) {
    const auto onBatch = [&](auto, const ReductionResult& reduced, std::optional<Index> frontier) {
        peaks.add(reduced.peakLists, frontier);
    };
    m_bank.evaluate(blocks, reduction, onBatch, job);
}

/// Bounds the scores, then evaluates only the cells that can hold a candidate.
void BankPass::evaluatePruned(std::span<const Block> blocks, const Reduction& reduction, PeakCollector& peaks,
                              const Job& job) {
    const std::vector<float>& thresholds = reduction.candidateThresholds;
    if (std::ranges::max(thresholds) <= 0) return evaluateCandidates(blocks, reduction, peaks, job);
    const auto cells = m_bank.computeCoarseBounds(blocks, m_options.polarity, thresholds, m_bank.maxCellFraction(),
                                                  job.makeSubJob(0, 0.7));
    if (!cells) return evaluateCandidates(blocks, reduction, peaks, job.makeSubJob(0.7, 1));
    evaluateCandidates(m_bank.selectBlocksCovering(blocks, *cells, thresholds), reduction, peaks,
                       job.makeSubJob(0.7, 1));
}

Finalizer BankPass::scanAll(const Outputs& outputs, const Job& job) {
    const Reduction reduction = makeReduction(outputs, true);
    const std::vector<float>& thresholds = reduction.candidateThresholds;
    const auto peaks = makePeakCollector(reduction, m_bank.positions(), true);
    if (needsEveryScore(outputs)) {
        evaluateAll(m_bank.blocks(), reduction, outputs, peaks.get(), job);
    } else if (std::ranges::equal(thresholds, m_cellThresholds, std::greater_equal())) {
        evaluateCandidates(m_bank.selectBlocksCovering(m_bank.blocks(), m_cells, thresholds), reduction, *peaks, job);
    } else {
        evaluatePruned(m_bank.blocks(), reduction, *peaks, job);
    }
    peaks->close();
    for (PartialKernelScan* output : outputs) output->isSuppressed = true;
    if (!m_bank.hasChannelCountCorrection()) return [peaks, outputs] { storePeaks(*peaks, outputs); };
    // The pickers call back into the bank, so they must finish now.
    storePeaks(*peaks, outputs);
    return [] {};
}

void BankPass::scanRange(Range positions, const Outputs& outputs, const Job& job, float bestPeakThreshold) {
    Reduction reduction = makeReduction(outputs, false);
    const std::vector<float> candidateThresholds = reduction.candidateThresholds;
    for (float& threshold : reduction.candidateThresholds) threshold = std::min(threshold, bestPeakThreshold);
    const auto peaks = makePeakCollector(reduction, positions, false);
    if (needsEveryScore(outputs)) {
        evaluateCandidates(m_bank.makeBlocksIn({positions.begin - 1, positions.begin}), reduction, *peaks,
                           {job.backend});
        evaluateAll(m_bank.makeBlocksIn(positions), reduction, outputs, peaks.get(), job);
        evaluateCandidates(m_bank.makeBlocksIn({positions.end, positions.end + 1}), reduction, *peaks, {job.backend});
    } else {
        evaluatePruned(m_bank.makeBlocksIn({positions.begin - 1, positions.end + 1}), reduction, *peaks, job);
    }
    peaks->close();
    storePeaks(*peaks, outputs);
    tbb::parallel_for(0, m_bank.kernelCount(), [&](int kernel) {
        PartialKernelScan& output = *outputs[kernel];
        if (output.maxima.empty()) return;
        output.bestPeak = output.maxima.front();
        std::erase_if(output.maxima, [&](const Peak& peak) { return peak.statistic < candidateThresholds[kernel]; });
        radixSort(output.maxima, [](const Peak& peak) { return peak.position; });
        pruneSuppressedMaxima(output.maxima, positions, getSeparation(kernel));
    });
}

}  // namespace laglens
