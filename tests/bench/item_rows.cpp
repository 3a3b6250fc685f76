// Workloads for match, pairs, matrix and decompose.
#include "compute/analyses/decompose/decompose.h"
#include "compute/analyses/match/match.h"
#include "compute/analyses/matrix/matrix.h"
#include "compute/analyses/pairs/pairs.h"
#include "compute/dsp/generators.h"
#include "tests/bench/bench.h"
#include "tests/reference/random.h"
#include "tests/reference/reference.h"

namespace laglens::bench {
namespace {

Rows makeNoiseRows(Index count, Index length, unsigned seed = 1) {
    return {Samples(reference::Random(seed).makeNoise<float>(count * length)), length};
}

WorkloadMetrics timeRows(const Rows& rows, const std::function<void(const Rows&)>& run) {
    return {measureMedianMs([&] { run(rows); }),
            measureMedianMs([&] { run({makeUncachedAlias(rows.samples), rows.length}); }), 0};
}

/// The pair count is quadratic in `count`, so the CPU's `count` / 4 is 1/16 of the work.
Index scaleItemCount(const Backend& backend, Index count) { return backend.isGpu() ? count : count / 4; }

Workload makeMatchWorkload(Index queryCount, Index entryCount, Index period) {
    return [=](Backend& backend) {
        const Rows queries = makeNoiseRows(queryCount, period, 2);
        const Rows library = makeNoiseRows(backend.isGpu() ? entryCount : entryCount / 16, period);
        std::vector<MatchHit> hits;
        WorkloadMetrics metrics =
            timeRows(library, [&](const Rows& rows) { hits = matchCircularly(queries, rows, 5, {backend}).front(); });
        for (const MatchHit& hit : hits) {
            const auto expected =
                reference::computeCircularScores(queries.row(0).toDoubles(), library.row(hit.entry).toDoubles());
            metrics.maxError = std::max(metrics.maxError, std::abs(hit.score - expected[hit.shift]));
        }
        return metrics;
    };
}

Workload makePairsWorkload(Index count, Index length, const PairsOptions& options, Range window = kUnboundedRange) {
    return [=](Backend& backend) {
        const Rows traces = makeNoiseRows(scaleItemCount(backend, count), length);
        std::vector<PairLag> lagsToLastItem(traces.count() - 1);
        WorkloadMetrics metrics = timeRows(traces, [&](const Rows& rows) {
            std::vector<PairItem> items(rows.count());
            for (Index row = 0; row < rows.count(); ++row) items[row] = {rows.row(row), window};
            const auto sink = [&](Index first, Index, std::span<const PairLag> lags) {
                lagsToLastItem[first] = lags.back();
            };
            correlatePairs(items, options, sink, {backend});
        });
        const Samples last = traces.row(traces.count() - 1);
        for (Index first = 0; first < std::ssize(lagsToLastItem); ++first) {
            const Index lag = lagsToLastItem[first].lag;
            const auto normalized = reference::standardise(traces.row(first).slice(window).toDoubles());
            const double expected =
                options.sliding
                    ? reference::pearson(normalized, last.slice({window.begin + lag, window.end + lag}).toDoubles())
                    : reference::computePairScore(normalized, reference::standardise(last.toDoubles()), lag);
            metrics.maxError = std::max(metrics.maxError, std::abs(lagsToLastItem[first].score - expected));
        }
        return metrics;
    };
}

double computePairError(const Rows& items, const ItemPair& pair) {
    return std::abs(pair.score -
                    reference::pearson(items.row(pair.first).toDoubles(), items.row(pair.second).toDoubles()));
}

/// The result is in the back end's memory. Row 1 nearly equals row 0, because the largest sums have the largest error.
WorkloadMetrics benchmarkMatrix(Backend& backend) {
    constexpr Index kLength = 10'000;
    std::vector<float> values = reference::Random(1).makeNoise<float>(scaleItemCount(backend, 8192) * kLength);
    for (Index i = 0; i < kLength; ++i) values[kLength + i] = values[i] + values[kLength + i] / 100;
    const Rows items{Samples(std::move(values)), kLength};
    LazyRows matrix;
    WorkloadMetrics metrics = timeRows(items, [&](const Rows& rows) {
        matrix = {};
        matrix = backend.isGpu() ? computeDeviceMatrix(rows, {backend}) : computeCorrelationMatrix(rows, {backend});
    });
    const Samples firstRow = matrix.loadRow(0);
    for (Index column = 0; column < items.count(); ++column) {
        metrics.maxError =
            std::max(metrics.maxError, computePairError(items, {0, column, static_cast<float>(firstRow[column])}));
    }
    return metrics;
}

WorkloadMetrics benchmarkMatrixTop(Backend& backend) {
    const Rows items = makeNoiseRows(backend.isGpu() ? 100'000 : 10'000, 256);
    ExtremePairs extremes;
    WorkloadMetrics metrics =
        timeRows(items, [&](const Rows& rows) { extremes = findExtremePairs(rows, 100, {backend}); });
    for (const ItemPair& pair : extremes.highest)
        metrics.maxError = std::max(metrics.maxError, computePairError(items, pair));
    return metrics;
}

/// Amplitude-modulated noise at 8 kHz, with 64 gammatones of 45 to 500 samples. maxError is that of the final SNR.
Workload makeDecomposeWorkload(Index sampleCount, Index atomCount) {
    return [=](Backend& backend) -> WorkloadMetrics {
        std::vector<double> values = reference::Random(1).makeNoise(sampleCount);
        for (Index i = 0; i < std::ssize(values); ++i) values[i] *= std::pow(std::sin(i / 600.0), 2);
        const Trace signal = Trace::of("signal", Samples(values), 8000);
        const Dictionary kernels = generateKernels({}, 8000);
        Decomposition result;
        const double ms =
            measureMedianMs([&] { result = decompose(signal, kernels, {.maxAtomCount = atomCount}, {backend}); });
        const double residualNorm = reference::norm(loadSamples(result.residual.segments[0].samples).toDoubles());
        return {ms, ms, std::abs(result.atoms.back().snr - 20 * std::log10(reference::norm(values) / residualNorm))};
    };
}

bool registerItemWorkloads() {
    registerWorkload("match", makeMatchWorkload(1, 131'072, 256));
    registerWorkload("match-long", makeMatchWorkload(1, 131'072, 1024));
    registerWorkload("match-many", makeMatchWorkload(100, 131'072, 250));
    registerWorkload("pairs", makePairsWorkload(100, 10'000, {}));
    registerWorkload("pairs-long", makePairsWorkload(800, 10'000, {}), false);
    registerWorkload("pairs-many", makePairsWorkload(4000, 1024, {}));
    registerWorkload("pairs-near", makePairsWorkload(4000, 1024, {.maxLag = 50}));
    registerWorkload("pairs-sliding", makePairsWorkload(4000, 120, {.maxLag = 20, .sliding = true}, {20, 100}));
    registerWorkload("matrix", benchmarkMatrix);
    registerWorkload("matrix-top", benchmarkMatrixTop);
    registerWorkload("decompose-long", makeDecomposeWorkload(4'800'000, 500'000), false);
    return registerWorkload("decompose", makeDecomposeWorkload(240'000, 100'000));
}

const bool kItemWorkloadsRegistered = registerItemWorkloads();

}  // namespace
}  // namespace laglens::bench
