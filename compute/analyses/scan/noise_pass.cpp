#include "compute/analyses/scan/noise_pass.h"

#include <tbb/parallel_for.h>

namespace laglens {
namespace {

/// Measures the range `windows` for kernels that share their NoiseWindows.
void measureWindows(BankScan& bank, Range positions, Range windows, std::span<const NoiseMeasurement> measurements,
                    const Job& job) {
    const NoiseWindows& noiseWindows = measurements.front().defaultThreshold->windows();
    const int firstKernel = measurements.front().kernel / 2 * 2;
    const int kernelCount = measurements.back().kernel + 1 - firstKernel;
    std::vector<SampledRange> ranges;
    std::vector<Index> completeWindows;
    std::vector<Index> openWindows;
    for (Index window = windows.begin; window < windows.end; ++window) {
        const std::size_t previousCount = ranges.size();
        // The host computes the threshold of a record of one window, which has a rule of its own.
        const bool isComplete =
            noiseWindows.appendSampledRanges(window, positions, ranges) && noiseWindows.windowCount() > 1;
        if (ranges.size() > previousCount) (isComplete ? completeWindows : openWindows).push_back(window);
    }
    const std::unique_ptr<SampledScoreBuffer> sample =
        sampleScores(bank, ranges, windows, Range{0, kernelCount}.movedBy(firstKernel), noiseWindows.stride(), job);
    if (!sample) return;

    const Index valuesPerWindow = Index{kernelCount} * kScoresPerNoiseWindow;
    for (const Index window : openWindows) {
        const std::vector<float> values =
            sample->download(Range{0, valuesPerWindow}.movedBy((window - windows.begin) * valuesPerWindow));
        for (const NoiseMeasurement& measurement : measurements) {
            const auto row = values.begin() + Index{measurement.kernel - firstKernel} * kScoresPerNoiseWindow;
            measurement.profile->openWindows.push_back({window, {row, row + kScoresPerNoiseWindow}});
        }
    }
    if (completeWindows.empty()) return;
    std::vector<NoiseRule> rules(kernelCount, {.minScoreCount = kScoresPerNoiseWindow + 1});
    for (const NoiseMeasurement& measurement : measurements)
        rules[measurement.kernel - firstKernel] = measurement.defaultThreshold->rule();
    const std::vector<float> thresholds = sample->computeThresholds(rules);
    tbb::parallel_for(std::size_t{0}, measurements.size(), [&](std::size_t index) {
        const auto& [kernel, defaultThreshold, profile] = measurements[index];
        for (const Index window : completeWindows)
            defaultThreshold->addWindow(*profile, window,
                                        thresholds[(window - windows.begin) * kernelCount + kernel - firstKernel]);
    });
}

}  // namespace

std::unique_ptr<SampledScoreBuffer> sampleScores(BankScan& bank, std::span<const SampledRange> ranges, Range windows,
                                                 Range kernels, Index stride, const Job& job) {
    std::vector<Range> sampledPositions(ranges.size());
    std::ranges::transform(ranges, sampledPositions.begin(), &SampledRange::positions);
    std::vector<Block> blocks;
    for (const Range range : mergeRanges(std::move(sampledPositions)))
        std::ranges::copy(bank.makeBlocksIn(range), std::back_inserter(blocks));
    if (blocks.empty()) return nullptr;
    const auto firstKernel = static_cast<int>(kernels.begin);
    const auto kernelCount = static_cast<int>(kernels.size());
    for (Block& block : blocks)
        std::tie(block.firstKernel, block.endKernel) = std::pair(firstKernel, firstKernel + kernelCount);

    std::unique_ptr<SampledScoreBuffer> sample =
        job.backend.createSampledScoreBuffer(windows.size() * kernelCount * kScoresPerNoiseWindow);
    bank.evaluate(
        blocks,
        {.sampledRanges = ranges, .sampling = {sample->getValues(), windows.begin, firstKernel, kernelCount, stride}},
        [](auto&&...) {}, job);
    return sample;
}

void measureNoise(BankScan& bank, Range positions, std::vector<NoiseMeasurement> measurements, const Job& job) {
    // The sample takes as much memory as a buffer of channel scores may, or stays near the size of a processor's cache.
    const Index maxValueCount = job.backend.isGpu() ? job.backend.channelScoreCapacity() / 4 : Index{1} << 20;
    const double totalCount = std::ssize(measurements);
    for (std::span remaining(measurements); !remaining.empty();) {
        const NoiseWindows& noiseWindows = remaining.front().defaultThreshold->windows();
        const auto others = std::ranges::stable_partition(remaining, [&](const NoiseMeasurement& measurement) {
            return &measurement.defaultThreshold->windows() == &noiseWindows;
        });
        const std::span group = remaining.first(remaining.size() - others.size());
        const Job groupJob = job.makeSubJob(1 - remaining.size() / totalCount, 1 - others.size() / totalCount);
        const Range windows = noiseWindows.findWindows(positions);
        const Index step = std::max<Index>(
            maxValueCount / kScoresPerNoiseWindow / (group.back().kernel - group.front().kernel + 2), 1);
        const auto getProgressAt = [&](Index window) { return 1.0 * (window - windows.begin) / windows.size(); };
        for (Index first = windows.begin; first < windows.end; first += step) {
            const Index end = std::min(first + step, windows.end);
            measureWindows(bank, positions, {first, end}, group,
                           groupJob.makeSubJob(getProgressAt(first), getProgressAt(end)));
        }
        remaining = remaining.subspan(group.size());
    }
}

}  // namespace laglens
