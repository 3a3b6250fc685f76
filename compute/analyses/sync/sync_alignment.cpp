// Interpolates a recording onto the reference's sample grid, given its Sync.
#include <tbb/parallel_for.h>

#include <numbers>

#include "compute/analyses/sync/sync.h"
#include "compute/dsp/runs.h"
#include "compute/dsp/sample_buffer.h"
#include "compute/dsp/vector_math/vectorised.h"

namespace laglens {
namespace {

constexpr int kSincTaps = 32;
constexpr int kSincPhases = 4096;

/// Row p interpolates at p / kSincPhases after tap kSincTaps / 2 - 1, under a Blackman window.
std::vector<float> makeSincTable() {
    using std::numbers::pi;
    std::vector<float> table((kSincPhases + 1) * kSincTaps);
    for (int phase = 0; phase <= kSincPhases; ++phase) {
        for (int tap = 0; tap < kSincTaps; ++tap) {
            const double x = pi * (tap + 1 - kSincTaps / 2.0 - 1.0 * phase / kSincPhases);
            const double window = 0.42 + 0.5 * std::cos(2 * x / kSincTaps) + 0.08 * std::cos(4 * x / kSincTaps);
            table[phase * kSincTaps + tap] = x == 0 ? 1 : window * std::sin(x) / x;
        }
    }
    return table;
}

/// Interpolates `values` at the positions first + i * step.
LAGLENS_VECTORISED void interpolate(const float* values, const float* table, double first, double step,
                                    std::span<float> out) {
    using Float8 = float __attribute__((vector_size(32), aligned(4)));
    for (Index i = 0; i < std::ssize(out); ++i) {
        const double sourcePosition = first + i * step;
        const auto integerPosition = static_cast<Index>(sourcePosition);
        const auto* taps = reinterpret_cast<const Float8*>(
            table + std::lrint((sourcePosition - integerPosition) * kSincPhases) * kSincTaps);
        const auto* neighbours = reinterpret_cast<const Float8*>(values + integerPosition + 1 - kSincTaps / 2);
        Float8 sums{};
        for (int tapGroup = 0; tapGroup < kSincTaps / 8; ++tapGroup) sums += taps[tapGroup] * neighbours[tapGroup];
        const auto halfSums =
            __builtin_shufflevector(sums, sums, 0, 1, 2, 3) + __builtin_shufflevector(sums, sums, 4, 5, 6, 7);
        out[i] = (halfSums[0] + halfSums[2]) + (halfSums[1] + halfSums[3]);
    }
}

/// Interpolates `run`, a run of finite samples, at the positions of `outputRange` that lie within it. Its sample n is
/// at first + n / step. It is padded with its local mean, so that a DC offset causes no ringing.
void interpolateRun(const Samples& run, double first, double step, Range outputRange, double* aligned) {
    constexpr Index kBlock = 1 << 15;
    static const std::vector<float> kTable = makeSincTable();
    const auto toOutputPosition = [&](double sample) { return static_cast<Index>(std::ceil(first + sample / step)); };
    const Range covered = outputRange.intersection({toOutputPosition(-0.5), toOutputPosition(run.size() - 0.5)});
    tbb::parallel_for(Index{0}, divideRoundingUp(covered.size(), kBlock), [&](Index block) {
        const Range blockRange =
            covered.intersection({covered.begin + block * kBlock, covered.begin + (block + 1) * kBlock});
        const auto toSourcePosition = [&](Index position) { return (position - first) * step; };
        const Range sourceRange{static_cast<Index>(toSourcePosition(blockRange.begin)) - kSincTaps,
                                static_cast<Index>(toSourcePosition(blockRange.end)) + kSincTaps};
        const Samples sourceSamples = run.slice(sourceRange);
        const double dcOffset = fitTrend(sourceSamples, false).dcOffset;
        std::vector<float> values(sourceRange.size());
        sourceSamples.visit([&](auto rawValues) {
            std::ranges::transform(rawValues, values.begin() + std::max<Index>(-sourceRange.begin, 0),
                                   [dcOffset](double value) { return value - dcOffset; });
        });
        std::vector<float> interpolated(blockRange.size());
        interpolate(values.data(), kTable.data(), toSourcePosition(blockRange.begin) - sourceRange.begin, step,
                    interpolated);
        std::ranges::transform(interpolated, aligned + blockRange.begin,
                               [dcOffset](double value) { return value + dcOffset; });
    });
}

}  // namespace

Samples alignRecording(const Trace& recording, const Sync& sync, Index length) {
    constexpr Index kMaxSkewStep = 3;
    const double step = 1 / sync.getSlope();
    const SampleBuffer aligned(length);
    tbb::parallel_for(tbb::blocked_range<Index>(0, length, 1 << 18), [&](const auto& subrange) {
        std::fill_n(aligned.data() + subrange.begin(), subrange.size(), 0);
    });
    const std::vector<SyncSection> sections = sync.getSections(recording.length());
    for (const Segment& segment : recording.segments) {
        for (const Range run : findFiniteRuns(segment.samples)) {
            for (const SyncSection& section : sections) {
                const Range positions = run.movedBy(segment.position).intersection(section.positions);
                if (positions.empty()) continue;
                // Each range of constant skew overwrites the previous one from its first position on.
                for (const Range uniformRange : recording.splitAtSkewChanges(positions)) {
                    const auto toReferencePosition = [&](double position) {
                        return section.offset + (position + recording.skewAt(uniformRange.begin)) / step;
                    };
                    const Range outputRange{
                        static_cast<Index>(std::ceil(toReferencePosition(uniformRange.begin - 0.5))),
                        static_cast<Index>(toReferencePosition(uniformRange.end + kMaxSkewStep))};
                    interpolateRun(loadSamples(segment.samples.slice(positions.movedBy(-segment.position))),
                                   toReferencePosition(positions.begin), step, outputRange.intersection({0, length}),
                                   aligned.data());
                }
            }
        }
    }
    return aligned.samples();
}

}  // namespace laglens
