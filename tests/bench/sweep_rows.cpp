// Untuned shapes, in series that each vary one parameter. Each point prints its scores per second with the inputs
// resident; adjacent points should differ by at most a factor of 2. The workload `sweep` runs every series.
#include <cstdio>
#include <format>
#include <map>
#include <utility>

#include "compute/analyses/match/match.h"
#include "compute/analyses/matrix/matrix.h"
#include "compute/analyses/pairs/pairs.h"
#include "compute/analyses/scan/scan.h"
#include "compute/core/error.h"
#include "tests/bench/bench.h"
#include "tests/reference/random.h"

namespace laglens::bench {
namespace {

using SweepClock = std::chrono::steady_clock;

double getSecondsSince(SweepClock::time_point start) {
    return std::chrono::duration<double>(SweepClock::now() - start).count();
}

struct SweepPoint {
    std::string shape;
    double scoreCount = 0;
    double seconds = 0;

    double scoresPerSecond() const { return scoreCount / seconds; }
};

/// Measures one shape per call. All inputs are slices of one noise buffer, which a device uploads once.
class SweepRunner {
public:
    explicit SweepRunner(Backend& backend)
        : m_backend(backend), m_scale(backend.isGpu() ? 32 : 1), m_noise(makeNoise(getMaxSampleCount(), 1)) {}

    /// Kernel lengths decrease geometrically from `maxLength` to `minLength`. Noise rarely exceeds the threshold,
    /// except for kernels of a few samples, whose scores span the full range.
    SweepPoint measureScan(Index kernelCount, Index maxLength, Index minLength) {
        const Index sampleCount = std::clamp(m_scale * 100'000'000 / kernelCount, 8 * maxLength, getMaxSampleCount());
        const Samples waveforms = makeNoise(maxLength + 7 * kernelCount, 2);
        Dictionary kernels;
        double scoreCount = 0;
        for (Index index = 0; index < kernelCount; ++index) {
            const Index length =
                std::llround(maxLength * std::pow(1.0 * minLength / maxLength, 1.0 * index / kernelCount));
            kernels.push_back(Kernel::of("k", waveforms.slice({7 * index, 7 * index + length})));
            scoreCount += sampleCount - length + 1;
        }
        const double threshold = std::min(std::sqrt(1 - std::exp(-28.0 / minLength)), 0.9999);
        const ScanOptions options{.selection = {.threshold = {Threshold::Kind::Absolute, threshold}}};
        const Trace signal = Trace::of("signal", m_noise.slice({0, sampleCount}));
        const std::string lengths =
            (minLength < maxLength ? std::to_string(minLength) + ".." : "") + std::to_string(maxLength);
        return measureFastestRun(std::to_string(kernelCount) + " x " + lengths + " in " + std::to_string(sampleCount),
                                 [&] {
                                     scan(signal, kernels, options, {m_backend});
                                     return scoreCount;
                                 });
    }

    SweepPoint measureMatch(Index queryCount, Index period) {
        const Rows queries{makeNoise(queryCount * period, 2), period};
        const Rows library =
            sliceNoiseRows(std::min(getMaxSampleCount(), m_scale * 50'000'000 / queryCount) / period, period);
        return measureFastestRun(std::to_string(queryCount) + " in " + formatShape(library), [&] {
            matchCircularly(queries, library, 5, {m_backend});
            return 1.0 * queryCount * library.samples.size();
        });
    }

    /// Cancels the job after kTimeLimitSeconds, and then reports the throughput of the tables after the first.
    SweepPoint measurePairs(Index count, Index length, std::optional<Index> maxLag = {}) {
        constexpr double kTimeLimitSeconds = 0.04;
        const Rows traces = sliceNoiseRows(count, length);
        std::vector<PairItem> items;
        items.reserve(count);
        for (Index row = 0; row < count; ++row) items.push_back({traces.row(row)});
        const Index lagCount = 2 * maxLag.value_or(length - 1) + 1;
        return measureFastestRun(formatShape(traces) + " at " + std::to_string(lagCount) + " lags", [&] {
            const auto start = SweepClock::now();
            double scoreCount = 0;
            bool receivedTable = false;
            const auto sink = [&](Index, Index, std::span<const PairLag> pairLags) {
                scoreCount += 1.0 * lagCount * std::ssize(pairLags);
                receivedTable = true;
            };
            std::optional<SweepPoint> atFirstTable;
            const auto checkpoint = [&](double) {
                if (!std::exchange(receivedTable, false)) return;
                if (atFirstTable && getSecondsSince(start) > kTimeLimitSeconds) throw Cancelled();
                if (!atFirstTable) atFirstTable = SweepPoint{"", scoreCount, getSecondsSince(start)};
            };
            try {
                correlatePairs(items, {.maxLag = maxLag}, sink, {m_backend, checkpoint});
            } catch (const Cancelled&) {
                const double seconds = getSecondsSince(start);
                return (scoreCount - atFirstTable->scoreCount) * seconds / (seconds - atFirstTable->seconds);
            }
            return scoreCount;
        });
    }

    /// Returns the number of traces of `length` samples that saturates the back end.
    Index getPairsTraceCount(Index length) const {
        return std::clamp<Index>(std::sqrt(m_scale * 1e8 / std::max<Index>(length, 256)), 2,
                                 getMaxSampleCount() / length);
    }

    /// Counts each product of two samples as one score.
    SweepPoint measureMatrix(Index count, Index length) {
        const Rows items = sliceNoiseRows(count, length);
        return measureFastestRun(formatShape(items), [&] {
            findExtremePairs(items, 10, {m_backend});
            return 0.5 * count * (count + 1) * length;
        });
    }

    Index getMatrixItemCount(Index length) const {
        return std::min<Index>(std::sqrt(m_scale * 4e9 / std::max<Index>(length, 64)), getMaxSampleCount() / length);
    }

private:
    static Samples makeNoise(Index count, unsigned seed) {
        return Samples(reference::Random(seed).makeNoise<float>(count));
    }
    static std::string formatShape(const Rows& rows) {
        return std::to_string(rows.count()) + " x " + std::to_string(rows.length);
    }

    Index getMaxSampleCount() const { return m_backend.isGpu() ? 64'000'000 : 8'000'000; }
    Rows sliceNoiseRows(Index count, Index length) const { return {m_noise.slice({0, count * length}), length}; }

    /// `run` returns its score count. It runs at least twice, since the first call includes FFT planning and uploads.
    static SweepPoint measureFastestRun(const std::string& shape, const std::function<double()>& run) {
        SweepPoint best{shape, 0, 1};
        const auto first = SweepClock::now();
        for (int round = 0; round < 2 || (round < 8 && getSecondsSince(first) < 0.06); ++round) {
            const auto start = SweepClock::now();
            const double scoreCount = run();
            const SweepPoint point{shape, scoreCount, getSecondsSince(start)};
            if (point.scoresPerSecond() > best.scoresPerSecond()) best = point;
        }
        return best;
    }

    Backend& m_backend;
    Index m_scale;
    Samples m_noise;
};

struct SweepSeries {
    std::vector<Index> values;
    std::function<SweepPoint(SweepRunner&, Index)> measure;
};

/// Returns primes and lengths near powers of two in [`first`, `last`]. Consecutive ratios are at most about 2.
std::vector<Index> getSweepLengths(Index first, Index last) {
    std::vector<Index> lengths{3,      5,      7,      11,     17,      31,      64,     65,   127,
                               256,    257,    509,    1024,   1025,    2039,    4096,   4097, 8191,
                               16'384, 16'385, 32'749, 65'537, 131'071, 250'007, 500'000};
    std::erase_if(lengths, [&](Index length) { return length < first || length > last; });
    return lengths;
}

const std::map<std::string, SweepSeries>& getSweepSeries() {
    static const std::map<std::string, SweepSeries> series{
        {"scan-length", {getSweepLengths(3, 500'000), [](SweepRunner& s, Index n) { return s.measureScan(32, n, n); }}},
        {"scan-kernels",
         {{1, 2, 3, 5, 9, 17, 33, 65, 129, 257, 513, 1025, 2500, 5000, 10'000},
          [](SweepRunner& s, Index n) { return s.measureScan(n, 211, 211); }}},
        {"scan-ragged",
         {{4001, 3900, 3000, 2000, 1000, 400, 200, 100, 40},
          [](SweepRunner& s, Index n) { return s.measureScan(100, 4001, n); }}},
        {"match-period", {getSweepLengths(17, 65'537), [](SweepRunner& s, Index n) { return s.measureMatch(1, n); }}},
        {"match-queries",
         {{1, 2, 3, 5, 9, 17, 33, 65, 129}, [](SweepRunner& s, Index n) { return s.measureMatch(n, 360); }}},
        {"pairs-length",
         {getSweepLengths(17, 500'000),
          [](SweepRunner& s, Index n) { return s.measurePairs(s.getPairsTraceCount(n), n); }}},
        {"pairs-few",
         {{2, 3, 4, 5, 7, 9, 13, 17, 25, 33}, [](SweepRunner& s, Index n) { return s.measurePairs(n, 30'011); }}},
        {"pairs-many",
         {{33, 47, 65, 91, 129, 181, 257, 361, 513, 1025, 2500, 5000, 10'000, 20'000},
          [](SweepRunner& s, Index n) { return s.measurePairs(n, 307); }}},
        {"pairs-lags",
         {{2, 3, 5, 9, 16, 29, 53, 97, 173, 311, 557, 1008},
          [](SweepRunner& s, Index n) { return s.measurePairs(s.getPairsTraceCount(1009), 1009, n); }}},
        {"matrix-length",
         {getSweepLengths(17, 65'537),
          [](SweepRunner& s, Index n) { return s.measureMatrix(s.getMatrixItemCount(n), n); }}},
        {"matrix-items",
         {{129, 181, 257, 361, 513, 725, 1025, 1451, 2049, 2897, 5000, 10'000, 20'000},
          [](SweepRunner& s, Index n) { return s.measureMatrix(n, 101); }}}};
    return series;
}

/// Returns a summary line with the largest throughput ratio between adjacent points.
std::string runSeries(const std::string& name, SweepRunner& runner) {
    const SweepSeries& series = getSweepSeries().at(name);
    SweepPoint previous;
    double maxRatio = 1;
    std::string worstTransition;
    for (const Index value : series.values) {
        const SweepPoint point = series.measure(runner, value);
        const double throughputRatio =
            previous.shape.empty() ? 1 : point.scoresPerSecond() / previous.scoresPerSecond();
        std::printf("# %-13s %-36s %9.3f ms %9.3f G/s  x %.2f\n", name.c_str(), point.shape.c_str(),
                    1e3 * point.seconds, point.scoresPerSecond() / 1e9, throughputRatio);
        std::fflush(stdout);
        if (std::max(throughputRatio, 1 / throughputRatio) > maxRatio) {
            maxRatio = std::max(throughputRatio, 1 / throughputRatio);
            worstTransition = previous.shape + " to " + point.shape;
        }
        previous = point;
    }
    return std::format("# worst step of {}: {:.2f}, from {}", name, maxRatio, worstTransition);
}

/// The reported time is the total of all series in `names`.
Workload makeSweepWorkload(const std::vector<std::string>& names) {
    return [=](Backend& backend) {
        const auto start = SweepClock::now();
        SweepRunner runner(backend);
        std::string summary;
        for (const std::string& name : names) summary += runSeries(name, runner) + '\n';
        std::fputs(summary.c_str(), stdout);
        return WorkloadMetrics{1e3 * getSecondsSince(start)};
    };
}

const bool kSweepWorkloadsRegistered = [] {
    std::vector<std::string> names;
    for (const auto& [name, series] : getSweepSeries()) {
        names.push_back(name);
        registerWorkload("sweep-" + name, makeSweepWorkload({name}), false);
    }
    return registerWorkload("sweep", makeSweepWorkload(names), false);
}();

}  // namespace
}  // namespace laglens::bench
