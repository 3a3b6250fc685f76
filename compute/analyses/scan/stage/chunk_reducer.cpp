#include "compute/analyses/scan/stage/chunk_reducer.h"

#include <tbb/parallel_for.h>

#include <atomic>
#include <numeric>

#include "compute/analyses/scan/scan_pass.h"
#include "compute/analyses/scan/stage/scan_stage.h"
#include "compute/correlation/out_of_memory_retry.h"

namespace laglens {
namespace {

std::vector<Index> listKernelIndices(const Dictionary& dictionary) {
    std::vector<Index> indices(dictionary.size());
    std::iota(indices.begin(), indices.end(), 0);
    return indices;
}

/// Frees the data that only a display needs, which would otherwise accumulate over the traces. The best peak is kept
/// even if it is below the threshold.
void keepOnlyMatches(KernelScan& scan) {
    scan.movingThreshold = std::vector<std::pair<Index, double>>();
    scan.defaultThreshold = std::vector<std::pair<Index, double>>();
    const Index keptCount = std::max<Index>(scan.matchCount, 1);
    if (std::ssize(scan.peaks) <= keptCount) return;
    scan.candidateThreshold =
        std::max(scan.candidateThreshold, std::nextafter(double{scan.peaks[keptCount].statistic}, HUGE_VAL));
    scan.peaks.resize(keptCount);
    scan.peaks.shrink_to_fit();
}

/// Returns the slice length in positions after which maxima are pruned, or nullopt if every candidate threshold exceeds
/// 6 x MAD. Noise yields millions of maxima below that. Each further MAD of threshold reduces their count by about half
/// or more, and each slice repeats the kernel setup.
std::optional<Index> chooseSliceLength(std::span<const PassThresholds> passThresholds) {
    constexpr double kNoiseLimitInMads = 6;
    constexpr Index kScoresInDensestSlice = 1 << 26;
    double minThresholdInMads = INFINITY;
    for (const PassThresholds& thresholds : passThresholds) {
        if (thresholds.candidateThreshold == INFINITY) continue;
        if (!thresholds.madEstimate || thresholds.candidateThreshold <= thresholds.madEstimate->mad) {
            minThresholdInMads = 1;
        } else if (thresholds.madEstimate->mad > 0) {
            minThresholdInMads =
                std::min<double>(minThresholdInMads, thresholds.candidateThreshold / thresholds.madEstimate->mad);
        }
    }
    if (minThresholdInMads > kNoiseLimitInMads) return {};
    return std::max<Index>(
        (kScoresInDensestSlice << static_cast<int>(minThresholdInMads - 1)) / std::ssize(passThresholds), 1 << 14);
}

/// Returns infinity if a match is certain, or so likely that its peak serves as the best.
float getBestStatistic(const PartialScan& partialScan) {
    float statistic = -INFINITY;
    for (const PartialKernelScan& kernelScan : partialScan) {
        if (!kernelScan.maxima.empty()) return INFINITY;
        if (kernelScan.bestPeak) statistic = std::max(statistic, kernelScan.bestPeak->statistic);
    }
    return statistic;
}

}  // namespace

ChunkReducer::ChunkReducer(const ScanInput& scanInput, Dictionary dictionary, ScanOptions options,
                           const ChunkGrid& grid)
    : m_scanInput(scanInput),
      m_dictionary(std::move(dictionary)),
      m_grid(grid),
      m_driver(scanInput.signal, m_dictionary, listKernelIndices(m_dictionary), std::move(options)) {
    m_networkPlan = addNetworkPlan(makeRegion(scanInput.signal, kUnboundedRange)).networkPlan;
}

void ChunkReducer::warnAboutKernels(const Job& job) const {
    warnAboutKernelsWithoutScores(makeRegion(m_scanInput.signal, kUnboundedRange), job);
}

/// A subchunk of three noise windows holds a whole one, from which it measures the default threshold by itself.
bool ChunkReducer::needsSample() const {
    for (Index kernel = 0; kernel < m_driver.kernelCount(); ++kernel) {
        const DefaultThreshold* threshold = m_driver.getDefaultThreshold(kernel);
        if (threshold == nullptr || 3 * threshold->windows().windowLength() > m_grid.subchunkLength()) return true;
    }
    return m_driver.needsHistograms();
}

std::vector<PassThresholds> ChunkReducer::planFirstPass(const Traces& traces, const Job& job) const {
    std::vector<KernelSample> kernelSamples(m_dictionary.size());
    if (!needsSample()) return m_driver.planFirstPass(kernelSamples, 0);
    const SignalSample sample = m_grid.sampleSignal(m_scanInput, traces, m_driver.options().surface, job.backend);
    const ScoreRegion region{.signal = sample.signal,
                             .dictionary = m_dictionary,
                             .options = sample.surface,
                             .kernels = {0, std::ssize(m_dictionary)},
                             .networkPlan = m_networkPlan};
    const auto measureBank = [&](BankScan& bank, const Job& subJob) {
        // chooseSliceLength needs the MAD even if the threshold does not.
        for (int kernel = 0; KernelSample& kernelSample :
                             BankPass(bank, region, m_driver.options()).measureSample(bank.blocks(), true, subJob))
            kernelSamples[bank.dictionaryIndex(kernel++)] = std::move(kernelSample);
    };
    retryOnOutOfMemory(job.backend, [&] { forEachBank(region, job, measureBank); });
    return m_driver.planFirstPass(kernelSamples, sample.scoreFraction);
}

ScoreRegion ChunkReducer::makeRegion(const Signal& signal, Range positions) const {
    return {.signal = signal,
            .dictionary = m_dictionary,
            .options = m_driver.options().surface,
            .kernels = {0, std::ssize(m_dictionary)},
            .positions = {positions},
            .networkPlan = m_networkPlan};
}

/// Also finds any peak that reaches `bestStatistic`, unless the slice has maxima.
PartialScan ChunkReducer::reduceSlice(const Signal& signal, Range positions,
                                      std::span<const PassThresholds> passThresholds, SurfaceBins* overview,
                                      float bestStatistic, const Job& job) const {
    const ScoreRegion region = makeRegion(signal, {positions.begin - 2, positions.end + 2});
    bool lacksBestPeak = false;
    PartialScan slice = retryOnOutOfMemory(job.backend, [&] {
        PartialScan partialScan = makePartialScan(passThresholds);
        forEachBank(region, job, [&](BankScan& bank, const Job& subJob) {
            BankPass::Outputs outputs;
            for (const Index index : bank.dictionaryIndices()) outputs.push_back(&partialScan[index]);
            BankPass pass(bank, region, m_driver.options(), overview);
            const auto getDefaultThreshold = [&](int kernel) {
                return m_driver.getDefaultThreshold(bank.dictionaryIndex(kernel));
            };
            pass.measureDefaultThresholds(positions, outputs, getDefaultThreshold, subJob.makeSubJob(0, 0.1));
            // A pass that computes every score anyway finds the best peak at no cost.
            const bool findsBestPeak =
                std::isfinite(bestStatistic) && (!bank.hasPruningPass() || m_driver.needsHistograms());
            lacksBestPeak = lacksBestPeak || !findsBestPeak;
            pass.scanRange(positions, outputs, subJob.makeSubJob(0.1, 1), findsBestPeak ? bestStatistic : INFINITY);
        });
        return partialScan;
    });
    if (lacksBestPeak && std::max(bestStatistic, getBestStatistic(slice)) < INFINITY)
        findBestPeaks(slice, signal, positions, bestStatistic, job.makeSubJob(1, 1));
    return slice;
}

/// This is a pass of its own, so that the scores of matches do not depend on the chunks before them.
void ChunkReducer::findBestPeaks(PartialScan& slice, const Signal& signal, Range positions, float minStatistic,
                                 const Job& job) const {
    ScanOptions options = m_driver.options();
    options.selection = {.threshold = {Threshold::Kind::Absolute, minStatistic}, .top = 1};
    options.overviewColumns = 0;
    const ScanResult result = scanRegion(makeRegion(signal, {positions.begin - 1, positions.end + 1}), options, job);
    for (auto kernelScan = slice.begin(); const KernelScan& scan : result.kernels) {
        if (!scan.peaks.empty()) kernelScan->bestPeak = scan.peaks.front();
        ++kernelScan;
    }
}

PartialScan ChunkReducer::reduceChunk(const ChunkGrid::Chunk& chunk, std::span<const PassThresholds> passThresholds,
                                      const SubchunkLoader& load, const PartialScan& previous, SurfaceBins* overview,
                                      const Job& job) const {
    const bool hasThreshold = m_driver.getSelection(0).getThreshold({}).has_value();
    float bestStatistic = hasThreshold ? getBestStatistic(previous) : INFINITY;
    const auto scanRange = [&](Range positions, std::span<const PassThresholds> thresholds, const Job& subJob) {
        const Index sliceLength = chooseSliceLength(thresholds).value_or(positions.size());
        const auto getProgressAt = [&](Index position) {
            return 1.0 * (position - positions.begin) / positions.size();
        };
        PartialScan total;
        for (Index subchunk = 0; subchunk < std::ssize(chunk.subchunks); ++subchunk) {
            const Range overlap = chunk.subchunks[subchunk].intersection(positions);
            for (Index first = overlap.begin; first < overlap.end; first += sliceLength) {
                const Range slice{first, std::min(first + sliceLength, overlap.end)};
                const Job sliceJob = subJob.makeSubJob(getProgressAt(slice.begin), getProgressAt(slice.end));
                PartialScan sliceScan =
                    reduceSlice(load(subchunk), slice, thresholds, overview, bestStatistic, sliceJob);
                bestStatistic = std::max(bestStatistic, getBestStatistic(sliceScan));
                merge(total, std::move(sliceScan));
            }
        }
        return total;
    };
    PartialScan total;
    for (double index = 0; const Range window : chunk.windows) {
        const Job subJob = job.makeSubJob(index / chunk.windows.size(), (index + 1) / chunk.windows.size());
        ++index;
        merge(total, m_driver.usesMadWindows() ? m_driver.scanMadWindow(window, passThresholds, scanRange, subJob)
                                               : scanRange(window, passThresholds, subJob));
    }
    return total;
}

void ChunkReducer::merge(PartialScan& total, PartialScan later) const {
    m_driver.merge(total, std::move(later));
    checkFreeMemory(total);
}

void ChunkReducer::checkFreeMemory(const PartialScan& partialScan) const {
    constexpr Index kCopyCount = 3;  // For vector growth, serialisation and sorting.
    Index count = 0;
    double bytes = 0;
    for (Index kernel = 0; const PartialKernelScan& kernelScan : partialScan) {
        const KernelSelection& selection = m_driver.getSelection(kernel);
        const bool areMatches = !selection.top() && !selection.usesDefaultThreshold() &&
                                (!selection.needsMad() || selection.usesMadWindows()) &&
                                m_driver.options().overviewColumns == 0;
        const Index tableBytes = areMatches ? estimateBytesPerDetection(m_dictionary[kernel]) : 0;
        count += std::ssize(kernelScan.maxima);
        bytes += kernelScan.maxima.size() * (kCopyCount * sizeof(Peak) + tableBytes) +
                 kernelScan.madWindows.size() * kCopyCount * sizeof(PartialKernelScan::MadWindow) +
                 kernelScan.noise.thresholds.size() * kCopyCount * sizeof(float);
        ++kernel;
    }
    checkMemoryForMatches(count, bytes);
}

std::optional<ScanResult> ChunkReducer::finalize(PartialScan& partialScan, int passCount) const {
    ScanResult result{std::vector<KernelScan>(m_dictionary.size())};
    std::atomic<bool> isResolved = true;
    tbb::parallel_for(Index{0}, std::ssize(m_dictionary), [&](Index kernel) {
        std::optional<KernelScan> scan = m_driver.finalize(partialScan[kernel], kernel, passCount);
        if (!scan) return isResolved.store(false);
        m_driver.getSelection(kernel).apply(*scan);
        if (m_driver.options().overviewColumns == 0) keepOnlyMatches(*scan);
        result.kernels[kernel] = std::move(*scan);
    });
    if (!isResolved) return {};
    return result;
}

}  // namespace laglens
