#pragma once

// Finds the two highest local maxima of each component of a SharedRow.

#include "compute/backend/cuda/peaks/top_two.cuh"

namespace laglens::cuda {

/// The real or imaginary component of a row, restricted to [begin, end).
template <class Row>
struct RectifiedComponent {
    const Row& row;
    int component;
    Polarity polarity;
    int begin;  ///< FFT index.
    int end;

    /// applyPolarity as bit operations.
    __device__ __forceinline__ float rectify(float value) const {
        const std::uint32_t mask = polarity == Polarity::Both ? 0x7fffffffU : ~0U;
        const std::uint32_t flip = polarity == Polarity::Negative ? 0x80000000U : 0U;
        return __uint_as_float((__float_as_uint(value) & mask) ^ flip);
    }

    /// `topTwo` holds indices into the row.
    __device__ __forceinline__ TopPeaks makeTopPeaks(const TopTwo& topTwo) const {
        if (topTwo.best == 0) return {};
        const int best = unpackIndex(topTwo.best);
        const int second = topTwo.second != 0 ? unpackIndex(topTwo.second) : best;
        const auto getFftIndex = [&](int index) { return row.getRunStart(index >> 4) + (index & 15); };
        const auto getScore = [&](int index, bool isValid) { return isValid ? row.at(index, component) : NAN; };
        const int fftIndex = getFftIndex(best);
        return {getScore(best - 1, fftIndex > begin),
                getScore(best, true),
                getScore(best + 1, fftIndex + 1 < end),
                getScore(second, topTwo.second != 0),
                fftIndex,
                getFftIndex(second)};
    }
};

/// For a thread group within one warp: each half of the group searches one component, and each thread entire runs.
template <class Threads, class Row>
__device__ __forceinline__ TopTwo searchEveryRun(const RectifiedComponent<Row>& view) {
    using HalfGroup = ThreadGroup<Threads::size / 2>;
    TopTwo topTwo{};
    for (int first = HalfGroup::rank() * kValuesPerThread; first < view.end;
         first += HalfGroup::size * kValuesPerThread) {
        Run run;
        view.row.load(first / kValuesPerThread, run);
        float rectifiedRun[kValuesPerThread + 2];
#pragma unroll
        for (int i = 0; i < kValuesPerThread + 2; ++i)
            rectifiedRun[i] = i > view.begin - first && i <= view.end - first
                                  ? view.rectify(getComponent(run[i], view.component))
                                  : -INFINITY;
        topTwo.addRun(rectifiedRun, first);
    }
    return topTwo.reduceWarp<HalfGroup>();
}

/// The low bits of a run's bound hold its index.
inline constexpr std::uint32_t kRunIndexMask = 2047;

/// Writes the maximum rectified value, but at least 0, of each component of run `runIndex`, as ordered bits.
template <class Row>
__device__ __forceinline__ void computeRunBound(const Row& row, int runIndex, Polarity polarity, int end,
                                                std::uint32_t (&bounds)[2][Row::runCount]) {
    Run run;
    row.load(runIndex, run);
    float2 highest{};
    const auto updateMax = [&](auto rectify) {
#pragma unroll
        for (int i = 1; i <= kValuesPerThread; ++i)
            highest = {fmaxf(highest.x, rectify(run[i].x)), fmaxf(highest.y, rectify(run[i].y))};
    };
    if (polarity == Polarity::Both) {
        updateMax([](float value) { return fabsf(value); });
    } else if (polarity == Polarity::Positive) {
        updateMax([](float value) { return value; });
    } else {
        updateMax([](float value) { return -value; });
    }
    const auto packBound = [&](float rectified) {
        return row.getRunStart(runIndex) < end
                   ? (__float_as_uint(rectified) & ~kRunIndexMask) | (0x80000000U | runIndex)
                   : 0;
    };
    bounds[0][runIndex] = packBound(highest.x);
    bounds[1][runIndex] = packBound(highest.y);
}

/// A warp searches the runs by descending bound, two at a time with one value per thread, until no remaining run can
/// beat the runner-up. One iteration usually suffices.
template <class Row>
__device__ __forceinline__ TopTwo searchBestRuns(const RectifiedComponent<Row>& view,
                                                 const std::uint32_t (&bounds)[Row::runCount]) {
    std::uint32_t laneBounds[Row::runCount / kWarpSize];
#pragma unroll
    for (int i = 0; i < Row::runCount / kWarpSize; ++i) laneBounds[i] = bounds[i * kWarpSize + Warp::lane()];
    const auto findMaxBoundBelow = [&](std::uint32_t limit) {
        std::uint32_t highest = 0;
#pragma unroll
        for (const std::uint32_t bound : laneBounds) highest = bound < limit ? max(highest, bound) : highest;
        return Warp::reduceWarpMax(highest);
    };
    TopTwo threadTopTwo{};
    TopTwo topTwo{};
    for (std::uint32_t first = findMaxBoundBelow(~0U); first != 0 && (first | kRunIndexMask) >= topTwo.second >> 32;) {
        const std::uint32_t second = findMaxBoundBelow(first);
        const std::uint32_t bound = Warp::lane() < kValuesPerThread ? first : second;
        const int index = (bound & kRunIndexMask) * kValuesPerThread + Warp::lane() % kValuesPerThread;
        const int fftIndex = view.row.getRunStart(bound & kRunIndexMask) + Warp::lane() % kValuesPerThread;
        const auto getRectified = [&](int step) {
            const bool isValid = bound != 0 && fftIndex + step >= view.begin && fftIndex + step < view.end;
            return isValid ? view.rectify(view.row.at(index + step, view.component)) : -INFINITY;
        };
        const float rectified = getRectified(0);
        if (rectified > -INFINITY && isLocalMaximum(getRectified(-1), rectified, getRectified(1)))
            threadTopTwo.add(packArgMax(rectified, index));
        first = findMaxBoundBelow(second);
        topTwo = threadTopTwo.reduceWarp<Warp>();
    }
    return topTwo;
}

/// Searches the FFT indices from `getBegin(component)` to `end`. One thread calls `report(component, peaks)` for each
/// component. `rotation` selects the searching warps round-robin. `row` must stay valid until the group's next barrier.
template <class Threads, class Row, class GetBegin, class Report>
__device__ __forceinline__ void findTopPeaks(const Row& row, Polarity polarity, int rotation, GetBegin getBegin,
                                             int end, Report report) {
    if constexpr (Threads::kWarpCount == 1) {
        const int component = Threads::rank() / (Threads::size / 2);
        const RectifiedComponent<Row> view{row, component, polarity, getBegin(component), end};
        const TopTwo topTwo = searchEveryRun<Threads>(view);
        if (Threads::rank() % (Threads::size / 2) == 0) report(component, view.makeTopPeaks(topTwo));
    } else {
        __shared__ std::uint32_t bounds[2][Row::runCount];
        const int component = (Threads::rank() / kWarpSize + 2U * rotation) % Threads::kWarpCount;
        const RectifiedComponent<Row> view{row, component, polarity, component < 2 ? getBegin(component) : 0, end};

#pragma unroll
        for (int first = 0; first < Row::runCount; first += Threads::size) {
            if (first + Threads::rank() < Row::runCount)
                computeRunBound(row, first + Threads::rank(), polarity, end, bounds);
        }
        Threads::sync();
        if (component >= 2) return;
        const TopTwo topTwo = searchBestRuns(view, bounds[component]);
        if (Warp::lane() == 0) report(component, view.makeTopPeaks(topTwo));
    }
}

/// Returns the two highest peaks of two partitions of one FFT output. Ties go to the lower index.
__device__ __forceinline__ TopPeaks mergeTopPeaks(const TopPeaks& a, const TopPeaks& b, Polarity polarity) {
    const auto makeKey = [&](float score, int fftIndex) {
        return isnan(score) ? 0 : packArgMax(applyPolarity(score, polarity), fftIndex);
    };
    const bool isFirstBetter = makeKey(a.score, a.index) >= makeKey(b.score, b.index);
    TopPeaks result = isFirstBetter ? a : b;
    const TopPeaks other = isFirstBetter ? b : a;
    if (makeKey(other.score, other.index) > makeKey(result.runnerUp, result.runnerUpIndex)) {
        result.runnerUp = other.score;
        result.runnerUpIndex = other.index;
    }
    return result;
}

}  // namespace laglens::cuda
