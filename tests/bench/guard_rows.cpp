// Measures the constant of the accuracy guard: max_error is the largest error of an unguarded score, in units of
// 2^-24 * |block| / |window|. It must stay below the 8 of kFftError.
#include "compute/correlation/banks/bank_scan.h"
#include "tests/bench/bench.h"
#include "tests/reference/random.h"
#include "tests/reference/reference.h"

namespace laglens::bench {
namespace {

double computeCentredNorm(std::span<const double> values) {
    return reference::dot(values, reference::standardise(values));
}

/// Alternating loud and quiet intervals. `kind` selects noise (0), a tone (1), a square wave (2) or spikes (3).
std::vector<double> makeEdgeCaseSignal(int kind, Index length, Index intervalLength) {
    std::vector<double> values = reference::Random(kind).makeNoise(length);
    for (Index i = 0; i < length; ++i) {
        const double tone = std::sin(M_PI * i / 8.37);
        const double loudValues[] = {values[i], tone, tone > 0 ? 1.0 : -1.0,
                                     i % intervalLength == 0 ? std::sqrt(intervalLength) : 0};
        values[i] = static_cast<float>((i / intervalLength % 2 == 0 ? loudValues[kind] : 0) + values[i] / 50);
    }
    return values;
}

double measureFp32ErrorConstant(int kind, Index length, Backend& backend) {
    const std::vector<double> values = makeEdgeCaseSignal(kind, 30'000 + 12 * length, 3 * length / 2);
    const Signal signal = Trace::of("signal", Samples::copyLossless(values));
    const Samples waveform = signal.traces().front().samplesIn({0, length});
    const Dictionary kernels{Kernel::of("loud", waveform), Kernel::of("its twin", waveform)};
    const SurfaceOptions options;
    const ScoreRegion unguarded{
        .signal = signal, .dictionary = kernels, .options = options, .kernels = {0, 2}, .tolerance = 1};
    std::vector<float> scores(2 * values.size());
    computeScores(unguarded, 0, std::ssize(values), scores.data(), {backend});
    const std::vector<double> normalizedKernel = reference::standardise(waveform.toDoubles());
    double maxError = 0;
    forEachBank(unguarded, {backend}, [&](BankScan& bank, const Job&) {
        for (const Block& block : bank.blocks()) {
            const double blockNorm = computeCentredNorm(std::span(values).subspan(block.position, block.sampleCount));
            for (Index position = block.ownedRange().begin; position < block.ownedRange().end;
                 position += 1 + length * length / 500'000) {
                const auto window = std::span(values).subspan(position, length);
                const std::vector<double> normalizedWindow = reference::standardise(window);
                const double error = std::abs(scores[position] - reference::dot(normalizedWindow, normalizedKernel));
                maxError = std::max(maxError, error * 0x1p24 * reference::dot(window, normalizedWindow) / blockNorm);
            }
        }
    });
    return maxError;
}

/// Measures the error constant of the float16 pruning pass, from the distance between each bound, minus its margin, and
/// the block's maximum score.
double measureFp16ErrorConstant(int kind, Index length, Backend& backend) {
    constexpr float kThreshold = 0.6F;
    std::vector<double> values = makeEdgeCaseSignal(kind, 60'000 + 40 * length, 3 * length / 2);
    const std::vector<double> noise = reference::Random(9).makeNoise(std::ssize(values));
    for (std::size_t i = 0; i < values.size(); ++i) values[i] += 0.3 * noise[i];
    const Signal signal = Trace::of("signal", Samples::copyLossless(values));
    // The last kernel matches nothing, so that the pass always prunes some cells and is not abandoned.
    Dictionary kernels(4, Kernel::of("loud", signal.traces().front().samplesIn({0, length})));
    kernels.push_back(Kernel::of("flat", Samples(std::vector<float>(length))));
    const SurfaceOptions options;
    const std::vector<float> scores =
        computeScanScores(signal, kernels, options, {0, 1}, {0, std::ssize(values)}, {backend});
    double maxError = 0;
    forEachBank({signal, kernels, options, {0, 5}}, {backend}, [&](BankScan& bank, const Job& job) {
        const auto cells = bank.computeCoarseBounds(bank.blocks(), Polarity::Both, std::vector(5, kThreshold), 1, job);
        for (const Cell& cell : cells.value_or(std::vector<Cell>())) {
            const Block& block = bank.blocks()[cell.block];
            const auto blockSamples = std::span(values).subspan(block.position, block.sampleCount);
            double maxScore = 0;
            double minWindowEnergy = INFINITY;
            double sum = 0;
            double sumOfSquares = 0;
            for (Index i = 0; i < block.sampleCount; ++i) {
                const double outgoingSample = i >= length ? blockSamples[i - length] : 0;
                sum += blockSamples[i] - outgoingSample;
                sumOfSquares += blockSamples[i] * blockSamples[i] - outgoingSample * outgoingSample;
                if (i + 1 < length) continue;
                minWindowEnergy = std::min(minWindowEnergy, sumOfSquares - sum * sum / length);
                maxScore = std::max<double>(maxScore, std::abs(scores[block.position + i + 1 - length]));
            }
            const double errorUnit =
                0x1p-11 * (computeCentredNorm(blockSamples) / std::sqrt(minWindowEnergy) + maxScore);
            const bool usedFp16 = cell.bound < 1 && cell.bound - maxScore > 1e-4;
            if (usedFp16 || cell.bound < maxScore)
                maxError = std::max(maxError, std::abs((cell.bound - maxScore) / errorUnit - 16));
        }
    });
    return maxError;
}

/// The lengths cover every on-chip FFT size, and FFTs with one and two outer passes.
Workload makeErrorConstantWorkload(double (*measureConstant)(int, Index, Backend&)) {
    return [=](Backend& backend) {
        double maxError = 0;
        for (const Index length : {20, 50, 100, 150, 300, 1000, 2500, 9000, 100'000}) {
            for (int kind = 0; kind < 4; ++kind) maxError = std::max(maxError, measureConstant(kind, length, backend));
        }
        return WorkloadMetrics{.maxError = maxError};
    };
}

const bool kGuardWorkloadsRegistered =
    registerWorkload("guard-constant", makeErrorConstantWorkload(measureFp32ErrorConstant), false) &&
    registerWorkload("screen-constant", makeErrorConstantWorkload(measureFp16ErrorConstant), false);

}  // namespace
}  // namespace laglens::bench
