// Workloads for the analyses built on pairs. Their input sizes are the same on both back ends.
#include "compute/analyses/pairs/listed_pairs.h"
#include "compute/analyses/sync/sync.h"
#include "compute/analyses/windowed/windowed.h"
#include "compute/dsp/preprocessing.h"
#include "tests/bench/bench.h"
#include "tests/reference/random.h"

namespace laglens::bench {
namespace {

constexpr Index kEventCount = 5000;
constexpr Index kStationCount = 20;

Samples makeNoiseSamples(Index count, unsigned seed = 1) {
    return Samples(reference::Random(seed).makeNoise<float>(count));
}

/// Noisy copies of ten waveforms, each a window of `length` with `margin` samples on either side.
std::vector<PairItem> makeEventItems(Index count, Index length, Index margin) {
    const Index paddedLength = length + 2 * margin;
    const Samples sources = makeNoiseSamples(11 * paddedLength);
    reference::Random random(2);
    std::vector<PairItem> items;
    for (Index item = 0; item < count; ++item) {
        std::vector<float> values = random.makeNoise<float>(paddedLength, 0.5);
        for (Index position = item % 10 * paddedLength + random.nextInt(0, 8); float& value : values)
            value += sources[position++];
        items.push_back({Samples(std::move(values)), {margin, margin + length}});
    }
    return items;
}

std::vector<PairRow> computePairRows(const std::vector<PairItem>& items, const PairsOptions& options, Backend& backend,
                                     const Weighting& weighting = {}) {
    std::vector<PairRow> rows;
    const auto sink = [&](Index first, Index second, std::span<const PairLag> lags) {
        for (const PairLag& lag : lags)
            rows.push_back({static_cast<std::int32_t>(first), static_cast<std::int32_t>(second++), lag});
    };
    correlateWeightedPairs(applyWeighting(items, options, weighting), sink, {backend});
    return rows;
}

/// 0.8 s at 100 Hz, with lags to 0.2 s. Without `neighbourCount`, all pairs: 12.5 million per station.
WorkloadMetrics benchmarkDifferentialTimes(Backend& backend, std::optional<Index> neighbourCount, Index stationCount) {
    const auto items = makeEventItems(kEventCount, 80, 20);
    const Samples coordinates = makeNoiseSamples(3 * kEventCount);
    std::vector<std::array<double, 3>> points(kEventCount);
    for (Index i = 0; i < coordinates.size(); ++i) points[i / 3][i % 3] = coordinates[i];
    return {measureMedianMs([&] {
        const PairAdjacencyList adjacencyList =
            neighbourCount ? findNearbyPairs(points, {}, neighbourCount) : PairAdjacencyList();
        Index acceptedCount = 0;
        for (Index station = 0; station < stationCount; ++station) {
            correlateListedPairs(
                items, neighbourCount ? &adjacencyList : nullptr, {Polarity::Positive, Refine::Parabola, 20, true},
                [&](const PairRow& row) { acceptedCount += static_cast<Index>(row.lag.score >= 0.7); }, {backend});
        }
    })};
}

/// 2000 events of 400 samples, from the waveforms to three components of each family.
WorkloadMetrics benchmarkFamilies(Backend& backend) {
    const auto items = makeEventItems(2000, 400, 0);
    return {measureMedianMs([&] {
        const auto rows = computePairRows(items, {.polarity = Polarity::Positive, .maxLag = 100}, backend);
        const AllPairs allPairs{rows, std::ssize(items)};
        const auto members = assignFamilies(allPairs, buildFamilyTree(allPairs, Linkage::Average), 0.5);
        for (Index item = 0; item < allPairs.count; ++item) {
            if (members[item].family == item) computeFamilyWaveforms(allPairs, items, members, item, 3);
        }
    })};
}

/// 1000 stations, 12 s at 40 Hz, lags to 3 s.
WorkloadMetrics benchmarkArrivals(Backend& backend) {
    const auto items = makeEventItems(1000, 480, 120);
    const std::vector<double> starts(items.size());
    return {measureMedianMs([&] {
        const auto rows = computePairRows(items, {Polarity::Positive, Refine::Parabola, 120, true}, backend);
        solveRelativeArrivals({rows, std::ssize(items)}, starts, 40);
    })};
}

/// A day at 20 Hz from 10 stations, whitened in windows of half an hour that overlap by half, with lags to 200 s.
WorkloadMetrics benchmarkWindowed(Backend& backend) {
    constexpr Index kSamplesPerDay = 20 * 86'400;
    std::vector<Trace> traces;
    traces.reserve(10);
    for (unsigned station = 0; station < 10; ++station)
        traces.push_back(Trace::of("", makeNoiseSamples(kSamplesPerDay, station)));
    const WindowedOptions options{36'000, 18'000, 4000, {Weighting::Method::Whiten, Interval{0.005, 0.2}}};
    return {measureMedianMs([&] { correlateWindowedPairs(traces, {0, kSamplesPerDay}, options, {backend}); })};
}

/// 64 microphones, a second at 48 kHz, lags to 50 ms, with closure.
WorkloadMetrics benchmarkPhat(Backend& backend, bool picksEnvelope) {
    const auto items = makeEventItems(64, 48'000, 0);
    const Weighting weighting{
        .method = Weighting::Method::Phat, .band = Interval{0.02, 0.3}, .picksEnvelope = picksEnvelope};
    return {measureMedianMs([&] {
        const auto rows = computePairRows(items, {.polarity = Polarity::Positive, .maxLag = 2400}, backend, weighting);
        computeClosures({rows, std::ssize(items)});
    })};
}

/// A minute at 48 kHz.
WorkloadMetrics benchmarkDeconvolution(Backend& /*backend*/) {
    const Samples source = makeNoiseSamples(60 * 48'000);
    const Samples recording = makeNoiseSamples(60 * 48'000, 2);
    return {measureMedianMs([&] { deconvolve(source, recording, {Weighting::Method::Deconvolve}, {0, 480'000}); })};
}

/// Ten minutes at 48 kHz.
WorkloadMetrics benchmarkEnvelope(Backend& /*backend*/) {
    const Trace trace = Trace::of("", makeNoiseSamples(600 * 48'000));
    return {measureMedianMs([&] { preprocessTrace(trace, {.envelope = true}); })};
}

/// Synchronises and aligns 5 minutes at 48 kHz to a reference of 10 minutes.
WorkloadMetrics benchmarkSync(Backend& backend) {
    const Samples source = makeNoiseSamples(600 * 48'000);
    const Trace referenceTrace = Trace::of("", source);
    const Trace recording = Trace::of("", source.slice({1'000'000, 1'000'000 + 300 * 48'000}));
    return {measureMedianMs([&] {
        alignRecording(recording, estimateSync(referenceTrace, recording, {48'000, 2400}, {backend}), source.size());
    })};
}

const bool kStepWorkloadsRegistered = [] {
    const std::pair<const char*, Workload> rows[]{
        {"differential-times", [](Backend& backend) { return benchmarkDifferentialTimes(backend, 30, kStationCount); }},
        {"differential-times-all", [](Backend& backend) { return benchmarkDifferentialTimes(backend, {}, 1); }},
        {"families", benchmarkFamilies},
        {"arrivals", benchmarkArrivals},
        {"windowed", benchmarkWindowed},
        {"phat", [](Backend& backend) { return benchmarkPhat(backend, false); }},
        {"phat-envelope", [](Backend& backend) { return benchmarkPhat(backend, true); }},
        {"deconvolve", benchmarkDeconvolution},
        {"envelope", benchmarkEnvelope},
        {"sync", benchmarkSync}};
    for (const auto& [name, workload] : rows) registerWorkload(name, workload, false);
    return true;
}();

}  // namespace
}  // namespace laglens::bench
