#include "compute/dsp/periodic.h"

#include <cmath>

#include "compute/dsp/runs.h"
#include "compute/dsp/spectrum.h"

namespace laglens {
namespace {

Samples makeMissingCycle(Index length) { return Samples(std::vector<double>(length, std::nan(""))); }

}  // namespace

Samples resamplePeriodic(const Samples& cycle, Index length) {
    if (cycle.size() == length) return cycle;
    if (cycle.empty()) return makeMissingCycle(length);
    const double dcOffset = fitTrend(cycle, false).dcOffset;
    if (!std::isfinite(dcOffset)) return makeMissingCycle(length);

    Spectrum harmonics = computeRfft(cycle, dcOffset, cycle.size());

    // At an even length, the highest harmonic and its mirror image are one.
    if (const Index shorter = std::min(cycle.size(), length); shorter % 2 == 0) {
        harmonics[shorter / 2] = harmonics[shorter / 2].real() * (length < cycle.size() ? 2 : 0.5);
    }
    std::vector<double> values = computeInverseRfft(std::move(harmonics), length);
    for (double& value : values) value = value * length / cycle.size() + dcOffset;
    return Samples(std::move(values));
}

Samples foldByPeriod(std::span<const double> times, const Samples& values, double period, Index length) {
    struct Point {
        double phase = 0;  ///< In samples.
        double value = 0;
    };
    // Values are relative to the first, so that means and slopes keep a constant exactly constant.
    std::optional<double> pivot;
    std::vector<Point> sums(length);
    std::vector<Index> counts(length);
    for (Index i = 0; i < std::min(std::ssize(times), values.size()); ++i) {
        const double cycles = times[i] / period;
        if (!std::isfinite(cycles) || !std::isfinite(values[i])) continue;
        if (!pivot) pivot = values[i];
        const double phase = (cycles - std::floor(cycles)) * length;
        const Index nearest = std::llround(phase);
        sums[nearest % length].phase += phase - nearest;
        sums[nearest % length].value += values[i] - *pivot;
        ++counts[nearest % length];
    }
    if (!pivot) return makeMissingCycle(length);

    std::vector<Point> points(1);
    for (Index i = 0; i < length; ++i) {
        if (counts[i] > 0) points.push_back({i + sums[i].phase / counts[i], sums[i].value / counts[i]});
    }
    points.front() = {points.back().phase - length, points.back().value};
    points.push_back({points[1].phase + length, points[1].value});

    std::vector<double> cycle(length);
    for (Index i = 0, next = 1; i < length; ++i) {
        while (points[next].phase < i) ++next;
        const Point& before = points[next - 1];
        const double fraction = (i - before.phase) / (points[next].phase - before.phase);
        cycle[i] = *pivot + (before.value + fraction * (points[next].value - before.value));
    }
    return Samples(std::move(cycle));
}

}  // namespace laglens
