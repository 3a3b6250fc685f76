#include <numeric>

#include "compute/backend/device_memory.h"
#include "compute/core/error.h"
#include "compute/correlation/banks/device_scores.h"
#include "tests/bench/bench.h"
#include "tests/reference/random.h"
#include "tests/reference/reference.h"

namespace laglens::bench {
namespace {

enum class SignalKind { Noise, Bursts, Silences };

struct ScanShape {
    Index sampleCount;
    Index kernelCount;
    Index maxLength;
    Index minLength = maxLength;  ///< Kernel lengths decrease linearly from `maxLength` to this.
    SignalKind signalKind = SignalKind::Noise;
};

struct ScanInputs {
    Trace signal;
    Dictionary kernels;
    std::vector<std::pair<Index, Index>> expectedMatches;  ///< Kernel and position.
};

ScanInputs makeScanInputs(const ScanShape& shape, const Backend& backend) {
    constexpr Index kMatchCount = 8;
    reference::Random random(1);
    const Index sampleCount = backend.isGpu() ? shape.sampleCount : shape.sampleCount / 16;
    std::vector<float> signal = random.makeNoise<float>(sampleCount);
    ScanInputs inputs;
    for (Index index = 0; index < shape.kernelCount; ++index) {
        const Index length = shape.maxLength - (shape.maxLength - shape.minLength) * index / shape.kernelCount;
        inputs.kernels.push_back(Kernel::of("k", Samples(random.makeNoise<float>(length))));
    }
    for (Index copy = 0; copy < kMatchCount; ++copy) {
        const auto [kernel, position] = inputs.expectedMatches.emplace_back(random.nextInt(0, shape.kernelCount - 1),
                                                                            sampleCount / kMatchCount * copy);
        const Samples& waveform = inputs.kernels[kernel].waveform();
        for (Index i = 0; i < waveform.size(); ++i) signal[position + i] += static_cast<float>(3 * waveform[i]);
    }
    // Every 100,000 samples: a decaying event 100 dB above the noise, or 10,000 zero samples.
    for (Index start = 60'000; shape.signalKind != SignalKind::Noise && start + 10'000 < sampleCount;
         start += 100'000) {
        for (Index i = 0; i < 10'000; ++i) {
            signal[start + i] *= shape.signalKind == SignalKind::Bursts ? 1 + 1e5F * std::exp(-i / 800.0F) : 0;
        }
    }
    inputs.signal = Trace::of("signal", Samples(std::move(signal)));
    return inputs;
}

/// Returns the maximum score error at 500 random positions; for dot, relative to the product of the norms.
double measureSampledScanError(const ScanInputs& inputs, Score score, const Job& job) {
    reference::Random random(2);
    const Range kernels{0, std::ssize(inputs.kernels)};
    const Index end = inputs.signal.length() - inputs.kernels.front().length();
    const Range positions = Range{0, end}.intersection({std::min<Index>(55'000, end / 2), 65'000});
    const std::vector<float> scores =
        computeScanScores(inputs.signal, inputs.kernels, {score}, kernels, positions, job);
    double maxError = 0;
    for (int trial = 0; trial < 500; ++trial) {
        const Index row = random.nextInt(0, kernels.end - 1);
        const Index position = random.nextInt(positions.begin, positions.end - 1);
        const auto kernel = inputs.kernels[row].waveform().toDoubles();
        const auto window = inputs.signal.samplesIn({position, position + std::ssize(kernel)}).toDoubles();
        const double error = scores[row * positions.size() + position - positions.begin] -
                             reference::computeScanScores(window, kernel, score).front();
        const double scale = score == Score::Dot ? reference::norm(window) * reference::norm(kernel) : 1;
        maxError = std::max(maxError, std::abs(error) / scale);
    }
    return maxError;
}

WorkloadMetrics timeScan(const ScanInputs& inputs, const std::function<void(const Trace&)>& run) {
    return {measureMedianMs([&] { run(inputs.signal); }), measureMedianMs([&] {
                run(Trace::of("signal", makeUncachedAlias(loadSamples(inputs.signal.segments[0].samples))));
            })};
}

Workload makeScanWorkload(ScanShape shape, const ScanOptions& options) {
    return [=](Backend& backend) {
        const ScanInputs inputs = makeScanInputs(shape, backend);
        const Job job{backend};
        ScanResult result;
        WorkloadMetrics metrics =
            timeScan(inputs, [&](const Trace& signal) { result = scan(signal, inputs.kernels, options, job); });
        metrics.maxError = measureSampledScanError(inputs, Score::Pearson, job);
        for (const auto& [kernel, expectedPosition] : inputs.expectedMatches) {
            const std::span matches = std::span(result.kernels[kernel].peaks).first(result.kernels[kernel].matchCount);
            const auto match =
                std::find_if(matches.begin(), matches.end(),
                             [position = expectedPosition](const Peak& peak) { return peak.position == position; });
            if (match == matches.end()) throw Error("an inserted kernel copy was not detected");
            const auto waveform = inputs.kernels[kernel].waveform().toDoubles();
            const double expected = reference::pearson(
                inputs.signal.samplesIn({expectedPosition, expectedPosition + std::ssize(waveform)}).toDoubles(),
                waveform);
            metrics.maxError = std::max(metrics.maxError, std::abs(match->score - expected));
        }
        return metrics;
    };
}

/// Computes every dot score. The result is one new array in the back end's memory, as Python returns it.
Workload makeSurfaceWorkload(ScanShape shape) {
    return [=](Backend& backend) {
        const ScanInputs inputs = makeScanInputs(shape, backend);
        const Job job{backend};
        const SurfaceOptions dotOptions{Score::Dot};
        const Range kernels{0, shape.kernelCount};
        const Range positions{0, inputs.signal.length() - shape.maxLength + 1};
        std::vector<Index> rowIndices(shape.kernelCount);
        std::iota(rowIndices.begin(), rowIndices.end(), 0);
        WorkloadMetrics metrics = timeScan(inputs, [&](const Trace& signal) {
            if (!backend.isGpu())
                return void(computeScanScores(signal, inputs.kernels, dotOptions, kernels, positions, job));
            const auto scores = backend.getDeviceMemory()->allocate(kernels.size() * positions.size() * sizeof(float));
            writeDeviceScores({signal, inputs.kernels, dotOptions, kernels, {positions}}, rowIndices,
                              static_cast<float*>(scores.get()), kernels.size(), job);
        });
        metrics.maxError = measureSampledScanError(inputs, Score::Dot, job);
        return metrics;
    };
}

bool registerScanWorkloads() {
    constexpr Index kSamplesPerHour = 28'800'000;
    constexpr ScanShape kStandardShape{kSamplesPerHour, 64, 500};
    const auto makeThresholdOptions = [](double threshold) {
        return ScanOptions{.selection = {.threshold = {Threshold::Kind::Absolute, threshold}}};
    };
    registerWorkload("surface", makeSurfaceWorkload({480'000, 64, 500}));
    registerWorkload("surface-hour", makeSurfaceWorkload(kStandardShape));
    registerWorkload("scan", makeScanWorkload(kStandardShape, makeThresholdOptions(0.5)));
    registerWorkload("scan-short", makeScanWorkload({4'800'000, 1024, 32}, makeThresholdOptions(0.5)));
    registerWorkload("scan-long", makeScanWorkload({kSamplesPerHour, 16, 48'000}, makeThresholdOptions(0.5)));

    registerWorkload("scan-short-sparse", makeScanWorkload({4'800'000, 1024, 32}, makeThresholdOptions(0.8)));
    registerWorkload("scan-default", makeScanWorkload(kStandardShape, {}));
    registerWorkload("scan-top", makeScanWorkload(kStandardShape, {.selection = {.top = 100}}));
    registerWorkload("scan-overview", makeScanWorkload(kStandardShape, {.overviewColumns = 4096}));
    registerWorkload("scan-low", makeScanWorkload(kStandardShape, makeThresholdOptions(0.13)));
    registerWorkload("scan-ragged", makeScanWorkload({kSamplesPerHour, 64, 500, 250}, makeThresholdOptions(0.5)));
    registerWorkload("scan-bursts",
                     makeScanWorkload({kSamplesPerHour, 64, 500, 500, SignalKind::Bursts}, makeThresholdOptions(0.5)));
    registerWorkload("scan-silences", makeScanWorkload({kSamplesPerHour, 64, 500, 500, SignalKind::Silences},
                                                       makeThresholdOptions(0.5)));
    registerWorkload("scan-one", makeScanWorkload({kSamplesPerHour, 1, 500}, makeThresholdOptions(0.5)));
    registerWorkload("scan-one-low", makeScanWorkload({kSamplesPerHour, 1, 32}, makeThresholdOptions(0.4)), false);
    registerWorkload("scan-lowest", makeScanWorkload({kSamplesPerHour, 8, 500}, makeThresholdOptions(0.05)), false);
    registerWorkload("scan-hours", makeScanWorkload({8 * kSamplesPerHour, 64, 500}, makeThresholdOptions(0.5)), false);
    for (const Index length : {50, 100, 200, 300, 700, 1000, 2000, 3000, 5000, 10'000, 100'000}) {
        registerWorkload("scan-" + std::to_string(length),
                         makeScanWorkload({kSamplesPerHour, 64, length}, makeThresholdOptions(0.8)), false);
    }
    return true;
}

const bool kScanWorkloadsRegistered = registerScanWorkloads();

}  // namespace
}  // namespace laglens::bench
