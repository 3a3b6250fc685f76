// Workloads for network and spectrogram scans.
#include "compute/analyses/scan/scan.h"
#include "compute/core/error.h"
#include "tests/bench/bench.h"
#include "tests/reference/random.h"
#include "tests/reference/reference.h"

namespace laglens::bench {
namespace {

/// Throws Error unless each kernel's best match is at its entry of `sourcePositions`.
WorkloadMetrics timeMultichannelScan(const std::function<Signal(bool isUncached)>& makeSignal,
                                     const Dictionary& kernels, const std::vector<Index>& sourcePositions,
                                     const ScanOptions& options, Backend& backend) {
    ScanResult result;
    const auto run = [&](bool isUncached) { result = scan(makeSignal(isUncached), kernels, options, {backend}); };
    const WorkloadMetrics metrics{measureMedianMs([&] { run(false); }), measureMedianMs([&] { run(true); })};
    for (std::size_t kernel = 0; kernel < kernels.size(); ++kernel) {
        const KernelScan& kernelScan = result.kernels[kernel];
        if (kernelScan.matchCount == 0 || kernelScan.peaks[0].position != sourcePositions[kernel])
            throw Error("a kernel's best match is not at its source position");
    }
    return metrics;
}

const ScanOptions kHalfThresholdOptions{.selection = {.threshold = {Threshold::Kind::Absolute, 0.5}},
                                        .polarity = Polarity::Positive};

Workload makeNetworkWorkload(const ScanOptions& options) {
    return [=](Backend& backend) {
        constexpr Index kChannelCount = 30;
        constexpr Index kKernelLength = 400;
        const Index sampleCount = backend.isGpu() ? 4'320'000 : 270'000;
        reference::Random random(1);
        const Rows channels{Samples(random.makeNoise<float>(kChannelCount * sampleCount)), sampleCount};
        Dictionary kernels(100);
        std::vector<Index> sourcePositions;
        for (Kernel& kernel : kernels) {
            const Index position = sourcePositions.emplace_back(random.nextInt(0, sampleCount - 2000));
            for (Index channel = 0; channel < kChannelCount; ++channel) {
                const Index shift = channel == 0 ? 0 : random.nextInt(0, 999);
                kernel.channels.push_back(
                    {std::to_string(channel),
                     channels.row(channel).slice({position + shift, position + shift + kKernelLength}),
                     static_cast<double>(shift)});
            }
        }
        const auto makeSignal = [&](bool isUncached) {
            std::vector<Trace> traces;
            traces.reserve(kChannelCount);
            for (Index channel = 0; channel < kChannelCount; ++channel) {
                traces.push_back(Trace::of(std::to_string(channel), isUncached
                                                                        ? makeUncachedAlias(channels.row(channel))
                                                                        : channels.row(channel)));
            }
            return Signal::fromNetwork(traces);
        };
        WorkloadMetrics metrics = timeMultichannelScan(makeSignal, kernels, sourcePositions, options, backend);
        const auto scores = computeScanScores(makeSignal(false), kernels, {}, {0, 1}, {0, 300}, {backend});
        metrics.maxError = 0;
        for (Index position = 0; position < 300; ++position) {
            double error = scores[position];
            for (Index channel = 0; channel < kChannelCount; ++channel) {
                const KernelChannel& kernelChannel = kernels[0].channels[channel];
                const Index begin = position + static_cast<Index>(kernelChannel.offset);
                error -= reference::pearson(channels.row(channel).slice({begin, begin + kKernelLength}).toDoubles(),
                                            kernelChannel.waveform.toDoubles()) /
                         kChannelCount;
            }
            metrics.maxError = std::max(metrics.maxError, std::abs(error));
        }
        return metrics;
    };
}

/// An hour at 48 kHz on either back end, and 20 kernels of 0.5 to 1 s, each with its own band of 100 to 157 rows.
WorkloadMetrics benchmarkSpectrogram(Backend& backend) {
    constexpr Index kHop = 256;
    constexpr Index kWindow = 512;
    reference::Random random(1);
    const Samples samples(random.makeNoise<float>(48'000 * 3600));
    Dictionary kernels;
    std::vector<Index> sourcePositions;
    const auto getBandRows = [](Index kernel) { return Range{10 + 4 * kernel, 110 + 7 * kernel}; };
    for (Index kernel = 0; kernel < 20; ++kernel) {
        const Index position = kHop * sourcePositions.emplace_back(random.nextInt(0, 600'000));
        kernels.push_back(Kernel::of("k", samples.slice({position, position + 24'000 + 1200 * kernel})));
        kernels.back().band = {static_cast<double>(getBandRows(kernel).begin) / kWindow,
                               (getBandRows(kernel).end - 1.0) / kWindow};
    }
    const auto makeSignal = [&](bool isUncached) {
        return Signal::fromSpectrogram(Trace::of("signal", isUncached ? makeUncachedAlias(samples) : samples),
                                       {kWindow, kHop});
    };
    WorkloadMetrics metrics =
        timeMultichannelScan(makeSignal, kernels, sourcePositions, kHalfThresholdOptions, backend);
    const auto scores = computeScanScores(makeSignal(false), kernels, {}, {0, 1}, {0, 300}, {backend});
    const auto frames = reference::computeSpectrogram(samples.slice({0, 500 * kHop}).toDoubles(), kWindow, kHop, false);
    const auto templateFrames = reference::computeSpectrogram(kernels[0].waveform().toDoubles(), kWindow, kHop, false);
    metrics.maxError = 0;
    for (Index position = 0; position < 300; ++position) {
        const double expected = reference::pearson(
            reference::flattenRegion(frames, {position, position + std::ssize(templateFrames)}, getBandRows(0)),
            reference::flattenRegion(templateFrames, {0, std::ssize(templateFrames)}, getBandRows(0)));
        metrics.maxError = std::max(metrics.maxError, std::abs(scores[position] - expected));
    }
    return metrics;
}

const bool kChannelWorkloadsRegistered =
    registerWorkload("network", makeNetworkWorkload(kHalfThresholdOptions)) &&
    registerWorkload("network-default", makeNetworkWorkload({.polarity = Polarity::Positive})) &&
    registerWorkload("spectrogram", benchmarkSpectrogram);

}  // namespace
}  // namespace laglens::bench
