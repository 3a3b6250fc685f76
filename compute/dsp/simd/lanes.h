#pragma once

#include <cmath>
#include <utility>

#include "compute/dsp/simd/simd_kernels.h"

#define LAGLENS_INLINE [[gnu::always_inline]] inline
#define LAGLENS_INLINE_LAMBDA __attribute__((always_inline))

/// LAGLENS_UNIT names a different namespace for each SIMD width.
namespace laglens::LAGLENS_UNIT {

inline constexpr int kLaneCount = LAGLENS_LANES;

using Floats = float __attribute__((vector_size(4 * kLaneCount)));
using Ints = int __attribute__((vector_size(4 * kLaneCount)));
using UnalignedFloats = float __attribute__((vector_size(4 * kLaneCount), aligned(4)));
using Offset = std::ptrdiff_t;
using LaneSequence = std::make_integer_sequence<int, kLaneCount>;

LAGLENS_INLINE Floats load(const float* from) { return *reinterpret_cast<const UnalignedFloats*>(from); }
LAGLENS_INLINE void store(float* to, Floats values) { *reinterpret_cast<UnalignedFloats*>(to) = values; }
LAGLENS_INLINE Floats broadcast(float value) { return value - Floats{}; }
LAGLENS_INLINE Floats clearSignBits(Floats values) { return Floats(Ints(values) & 0x7fffffff); }

/// Both return `current` if `value` is NaN.
template <class Value>
LAGLENS_INLINE Value selectMax(Value value, Value current) {
    return current < value ? value : current;
}
template <class Value>
LAGLENS_INLINE Value selectMin(Value value, Value current) {
    return value < current ? value : current;
}

/// Calls `step` with each index below kCount, as a constant.
template <int kCount, class Step>
LAGLENS_INLINE void unrollLoop(Step step) {
    [&]<int... kIndex>(std::integer_sequence<int, kIndex...>) LAGLENS_INLINE_LAMBDA {
        (step(std::integral_constant<int, kIndex>()), ...);
    }(std::make_integer_sequence<int, kCount>());
}

template <int... kLane>
LAGLENS_INLINE Ints makeLaneIndices(std::integer_sequence<int, kLane...> /*lanes*/) {
    return Ints{kLane...};
}

/// Reduces all lanes with `combine`, and broadcasts the result.
template <int kDistance = kLaneCount / 2, class Vector, class Combine, int... kLane>
LAGLENS_INLINE Vector reduceLanes(Vector values, Combine combine, std::integer_sequence<int, kLane...> lanes) {
    values = combine(values, __builtin_shufflevector(values, values, (kLane ^ kDistance)...));
    if constexpr (kDistance > 1) return reduceLanes<kDistance / 2>(values, combine, lanes);
    return values;
}
template <class Vector>
LAGLENS_INLINE Vector horizontalMax(Vector values) {
    return reduceLanes(
        values, [](Vector a, Vector b) LAGLENS_INLINE_LAMBDA { return selectMax(a, b); }, LaneSequence());
}
template <class Vector>
LAGLENS_INLINE Vector horizontalMin(Vector values) {
    return reduceLanes(
        values, [](Vector a, Vector b) LAGLENS_INLINE_LAMBDA { return selectMin(a, b); }, LaneSequence());
}

/// Within each span of kSpan lanes, selects the even (kOdd 0) or odd (1) lane groups of `a`, then those of `b`.
template <int kGroupWidth, int kSpan, int kOdd, int... kLane>
LAGLENS_INLINE Floats deinterleaveLaneGroups(Floats a, Floats b, std::integer_sequence<int, kLane...> /*lanes*/) {
    constexpr int kHalf = kSpan / 2;
    return __builtin_shufflevector(a, b,
                                   (kLane % kSpan / kHalf * kLaneCount + kLane / kSpan * kSpan +
                                    (kLane % kHalf / kGroupWidth * 2 + kOdd) * kGroupWidth + kLane % kGroupWidth)...);
}

/// Transposes the lane groups within each span, among the rows that are kGroupWidth apart.
template <int kGroupWidth, int kSpan, int kRoundsLeft = kSpan / kGroupWidth / 2>
LAGLENS_INLINE void transposeLaneGroups(Floats* rows) {
    constexpr int kHalf = kSpan / kGroupWidth / 2;
    if constexpr (kRoundsLeft > 0) {
        Floats next[2 * kHalf];
        unrollLoop<kHalf>([&](int i) LAGLENS_INLINE_LAMBDA {
            next[i] = deinterleaveLaneGroups<kGroupWidth, kSpan, 0>(rows[2 * i * kGroupWidth],
                                                                    rows[(2 * i + 1) * kGroupWidth], LaneSequence());
            next[kHalf + i] = deinterleaveLaneGroups<kGroupWidth, kSpan, 1>(
                rows[2 * i * kGroupWidth], rows[(2 * i + 1) * kGroupWidth], LaneSequence());
        });
        unrollLoop<2 * kHalf>([&](int i) LAGLENS_INLINE_LAMBDA { rows[i * kGroupWidth] = next[i]; });
        transposeLaneGroups<kGroupWidth, kSpan, kRoundsLeft / 2>(rows);
    }
}

/// Within groups of four lanes and then among them, since each of those shuffles is one instruction.
LAGLENS_INLINE void transpose(Floats (&rows)[kLaneCount]) {
    unrollLoop<kLaneCount / 4>([&](int i) LAGLENS_INLINE_LAMBDA { transposeLaneGroups<1, 4>(rows + 4 * i); });
    unrollLoop<4>([&](int i) LAGLENS_INLINE_LAMBDA { transposeLaneGroups<4, kLaneCount>(rows + i); });
}

// The members of this width's SimdKernels.
void computeFft(const FftPlan& plan, SplitComplex values, float* spectrum);
void correlate(const FftPlan& plan, const float* resident, const float* streamed, SplitComplex values, int passCount);
void finishCorrelation(const FftPlan& plan, SplitComplex values, int firstPass);
float boundRemainingPasses(const FftPlan& plan, SplitComplex values, int firstPass);
float findLastPassMaximum(const FftPlan& plan, SplitComplex values);
void correlateToCodes(const FftPlan& plan, const float* resident, const float* streamed, SplitComplex values,
                      const CodeRows& codes);
Extremes findExtremes(const float* values, int count);
Extremes findWeightedExtremes(const float* values, const float* weights, int count);
int findFirstIndex(const float* values, int count, float value);
void subtractScaled(float* scores, const float* values, float factor, int chunkCount, float* peaks);
int findIndicesAtLeast(const float* scores, int count, PolarityMasks masks, float threshold, int* indices);
TopTwoIndices findTopTwoPeaks(const float* scores, int count, PolarityMasks masks);
void packPanel(const float* rows, Offset stride, int termCount, float* panel);
void accumulateProducts(PackedPanels left, PackedPanels right, int termCount, bool isTriangular, float* sums,
                        int stride);

}  // namespace laglens::LAGLENS_UNIT
