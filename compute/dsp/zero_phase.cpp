#include "compute/dsp/zero_phase.h"

#include <tbb/blocked_range.h>
#include <tbb/parallel_for.h>

#include <array>
#include <cmath>

#include "compute/backend/filter_arithmetic.h"
#include "compute/dsp/vector_math/vectorised.h"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace laglens {
namespace {

constexpr int kFilterLanes = 8;

/// Steps that are transposed and filtered at a time, so that they stay in the first-level cache.
constexpr Index kFilterSteps = 128;

constexpr Index kMaxPadding = Index{1} << 20;

/// Ringing that decays in silence reaches denormal numbers, on which x86 processors are a hundred times slower.
class FlushDenormalsGuard {
#ifdef __x86_64__
public:
    FlushDenormalsGuard() { _mm_setcsr(m_saved | _MM_FLUSH_ZERO_ON); }
    ~FlushDenormalsGuard() { _mm_setcsr(m_saved); }

private:
    unsigned m_saved = _mm_getcsr();
#endif
};

struct FilterPlan {
    const Samples& run;
    DetrendTaper detrendTaper;
    std::span<const Biquad> sections;
    double* output;
    Index backwardStart;            ///< Where the backward pass starts from rest.
    std::span<const Range> chunks;  ///< The output range of each lane. The count is a multiple of the lane count.
    Index chunk;                    ///< The size of the longest.
    Index warmUp;                   ///< Samples on either side of a chunk that it runs over as well.
};

/// Writes the prepared samples at `positions`, zeros outside the run, to every `Stride`th element.
template <int Stride, class Value>
[[gnu::always_inline]] inline void writeDetrended(std::span<const Value> values, DetrendTaper detrendTaper,
                                                  Range positions, double* out) {
    const Range validRange = positions.intersection({0, std::ssize(values)});
    if (validRange != positions) {
        for (Index step = 0; step < positions.size(); ++step) out[step * Stride] = 0;
    }
    const auto at = [&](Index position) -> double& { return out[(position - positions.begin) * Stride]; };
    for (Index i = validRange.begin; i < validRange.end; ++i) at(i) = values[i] - detrendTaper.dcOffset;
    if (detrendTaper.slope != 0) {
        for (Index i = validRange.begin; i < validRange.end; ++i) at(i) -= detrendTaper.slope * i;
    }
    const Index last = std::ssize(values) - 1;
    const auto fade = [&](Index i) { return computeTaperGain(i, detrendTaper.taper); };
    for (Index i = validRange.begin; i < std::min(validRange.end, detrendTaper.taper); ++i) at(i) *= fade(i);
    for (Index i = std::max(validRange.begin, last + 1 - detrendTaper.taper); i < validRange.end; ++i)
        at(i) *= fade(last - i);
}

template <int Stride>
[[gnu::always_inline]] inline void writeDetrended(const Samples& run, const DetrendTaper& detrendTaper, Range positions,
                                                  double* out) {
    if (run.isDouble()) {
        writeDetrended<Stride>(std::span(static_cast<const double*>(run.data()), run.size()), detrendTaper, positions,
                               out);
    } else {
        writeDetrended<Stride>(std::span(static_cast<const float*>(run.data()), run.size()), detrendTaper, positions,
                               out);
    }
}

/// Runs `Count` sections in place over `steps` rows of `Lanes` values, `stride` apart.
template <int Lanes, int Count>
[[gnu::always_inline]] inline void runSections(const Biquad* sections, double* filterState, double* rows, Index steps,
                                               Index stride) {
    std::array<Biquad, Count> local;
    double state[2 * Count][Lanes];
    std::copy_n(sections, Count, local.begin());
    __builtin_memcpy(state, filterState, sizeof state);
    for (; steps > 0; --steps, rows += stride) {
#pragma omp simd
        for (int lane = 0; lane < Lanes; ++lane) {
            double value = rows[lane];
#pragma GCC unroll 4
            for (int index = 0; index < Count; ++index)
                value = applyBiquad(local[index], value, state[2 * index][lane], state[2 * index + 1][lane]);
            rows[lane] = value;
        }
    }
    __builtin_memcpy(filterState, state, sizeof state);
}

/// Several sections at once hide each other's latency.
template <int Lanes>
[[gnu::always_inline]] inline void runCascade(std::span<const Biquad> sections, double* filterState, double* rows,
                                              Index steps, Index stride) {
    while (!sections.empty()) {
        const int count = sections.size() >= 4 ? 4 : sections.size() >= 2 ? 2 : 1;
        if (count == 4) runSections<Lanes, 4>(sections.data(), filterState, rows, steps, stride);
        if (count == 2) runSections<Lanes, 2>(sections.data(), filterState, rows, steps, stride);
        if (count == 1) runSections<Lanes, 1>(sections.data(), filterState, rows, steps, stride);
        sections = sections.subspan(count);
        filterState += 2 * count * Lanes;
    }
}

/// Filters `Lanes` `chunks`. Row t of `rows` holds step t of each of them.
template <int Lanes>
[[gnu::always_inline]] inline void filterChunks(const FilterPlan& plan, const Range* chunks, double* rows) {
    const Index length = plan.chunk + plan.warmUp;
    std::vector<double> filterState(2 * plan.sections.size() * Lanes);
    for (Index step = -plan.warmUp; step < length;) {
        const Index count = std::min(kFilterSteps, (step < 0 ? 0 : length) - step);
        double* block = rows + std::max<Index>(step, 0) * Lanes;
        for (int lane = 0; lane < Lanes; ++lane) {
            const Index begin = chunks[lane].begin + step;
            writeDetrended<Lanes>(plan.run, plan.detrendTaper, {begin, begin + count}, block + lane);
        }
        runCascade<Lanes>(plan.sections, filterState.data(), block, count, Lanes);
        step += count;
    }
    for (int lane = 0; lane < Lanes; ++lane) {
        const Index backwardStart = std::max<Index>(plan.backwardStart - chunks[lane].begin, 0);
        for (Index step = backwardStart; step < length; ++step) rows[step * Lanes + lane] = 0;
    }
    std::fill(filterState.begin(), filterState.end(), 0);
    for (Index end = length; end > 0; end -= kFilterSteps) {
        const Index begin = std::max<Index>(end - kFilterSteps, 0);
        runCascade<Lanes>(plan.sections, filterState.data(), rows + (end - 1) * Lanes, end - begin, -Lanes);
        for (int lane = 0; lane < Lanes; ++lane) {
            const Index origin = chunks[lane].begin;
            const Index outputEnd = std::min(end, chunks[lane].size());
            for (Index step = begin; step < outputEnd; ++step) plan.output[origin + step] = rows[step * Lanes + lane];
        }
    }
}

LAGLENS_VECTORISED void filterGroups(const FilterPlan& plan, int lanes, Range groups) {
    [[maybe_unused]] const FlushDenormalsGuard flushGuard;
    const std::unique_ptr<double[]> rows(new double[(plan.chunk + plan.warmUp) * lanes]);
    for (Index group = groups.begin; group < groups.end; ++group) {
        if (lanes == 1) {
            filterChunks<1>(plan, &plan.chunks[group], rows.get());
        } else {
            filterChunks<kFilterLanes>(plan, &plan.chunks[group * kFilterLanes], rows.get());
        }
    }
}

}  // namespace

void filterZeroPhase(const Samples& run, const DetrendTaper& detrendTaper, std::span<const Biquad> sections,
                     bool padded, double* output, std::span<const Range> requestedRanges) {
    using Blocks = tbb::blocked_range<Index>;
    if (sections.empty()) {
        tbb::parallel_for(Blocks(0, run.size(), 1 << 15), [&](const Blocks& block) {
            writeDetrended<1>(run, detrendTaper, {block.begin(), block.end()}, output + block.begin());
        });
        return;
    }
    const Index warmUp = computeDecayLength(sections, kWarmUpTolerance);
    const Index backwardStart = run.size() + (padded ? std::min(warmUp, kMaxPadding) : 0);
    if (run.size() < 3 * warmUp) {
        const Range whole{0, run.size()};
        filterGroups({run, detrendTaper, sections, output, backwardStart, {&whole, 1}, backwardStart, 0}, 1, {0, 1});
        return;
    }
    const std::vector<Range> ranges = cropRanges(requestedRanges, {0, run.size()}, 0);
    if (ranges.empty()) return;
    const Index maxLength = std::ranges::max(ranges, {}, &Range::size).size();
    // Long enough to amortise the warm-up, and not a multiple of a page, so that lanes do not evict each other.
    const Index chunk = std::min((8 * warmUp / 512 + 8) * 512 + 72,
                                 ranges.size() == 1 ? divideRoundingUp(maxLength, kFilterLanes) : maxLength);
    std::vector<Range> chunks;
    for (const Range range : ranges) {
        for (Index first = range.begin; first < range.end; first += chunk)
            chunks.push_back({first, std::min(first + chunk, range.end)});
    }
    const Index groups = divideRoundingUp(std::ssize(chunks), kFilterLanes);
    chunks.resize(groups * kFilterLanes, {run.size(), run.size()});
    const FilterPlan plan{run, detrendTaper, sections, output, backwardStart, chunks, chunk, warmUp};
    tbb::parallel_for(Blocks(0, groups, 1 + 32768 / chunk),
                      [&](const Blocks& block) { filterGroups(plan, kFilterLanes, {block.begin(), block.end()}); });
}

}  // namespace laglens
