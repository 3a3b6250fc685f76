#include "compute/dsp/simd/lanes.h"

#if LAGLENS_LANES > 4
#include <immintrin.h>
#endif

namespace laglens::LAGLENS_UNIT {
namespace {

/// `loadTermVector` returns a vector of terms, and `loadTerm` a scalar.
template <class Terms, class Term>
LAGLENS_INLINE Extremes findTermExtremes(int count, Terms loadTermVector, Term loadTerm) {
    if (count < kLaneCount) {
        Extremes result{INFINITY, -INFINITY};
        for (int i = 0; i < count; ++i)
            result = {selectMin(loadTerm(i), result.lowest), selectMax(loadTerm(i), result.highest)};
        return result;
    }
    // Two accumulators each, to shorten the dependency chains.
    Floats lowest[2]{broadcast(INFINITY), broadcast(INFINITY)};
    Floats highest[2]{broadcast(-INFINITY), broadcast(-INFINITY)};
    const auto add = [&](int accumulator, Offset offset) LAGLENS_INLINE_LAMBDA {
        const Floats terms = loadTermVector(offset);
        lowest[accumulator] = selectMin(terms, lowest[accumulator]);
        highest[accumulator] = selectMax(terms, highest[accumulator]);
    };
    Offset offset = 0;
    for (; offset + 2 * kLaneCount < count; offset += Offset{2} * kLaneCount) {
        add(0, offset);
        add(1, offset + kLaneCount);
    }
    add(0, selectMin<Offset>(offset, count - kLaneCount));
    add(1, count - kLaneCount);
    return {horizontalMin(selectMin(lowest[0], lowest[1]))[0], horizontalMax(selectMax(highest[0], highest[1]))[0]};
}

/// Scores divided into at most kLaneCount runs, whose length is a multiple of kLaneCount.
struct RectifiedRuns {
    const float* scores;
    int count;
    int runLength;
    PolarityMasks masks;

    LAGLENS_INLINE Floats loadRectified(Offset offset) const {
        return Floats((Ints(load(scores + offset)) & masks.andMask) ^ masks.xorMask);
    }
    LAGLENS_INLINE int getRunEnd(int run) const { return selectMin((run + 1) * runLength, count); }
};

/// Returns an upper bound of each run's rectified scores, one per lane.
LAGLENS_INLINE Floats computeRunBounds(const RectifiedRuns& runs) {
    Floats highest[kLaneCount];
    unrollLoop<kLaneCount>([&](int run) LAGLENS_INLINE_LAMBDA { highest[run] = broadcast(-INFINITY); });
    const int last = (runs.count - 1) / kLaneCount * kLaneCount;
    for (int offset = 0; offset < runs.runLength; offset += kLaneCount) {
        unrollLoop<kLaneCount>([&](int run) LAGLENS_INLINE_LAMBDA {
            highest[run] = selectMax(runs.loadRectified(selectMin(run * runs.runLength + offset, last)), highest[run]);
        });
    }
    transpose(highest);
    for (int half = kLaneCount / 2; half > 0; half /= 2) {
        for (int i = 0; i < half; ++i) highest[i] = selectMax(highest[i], highest[half + i]);
    }
    return makeLaneIndices(LaneSequence()) * runs.runLength < runs.count ? highest[0] : broadcast(-INFINITY);
}

/// Returns a mask whose bit i is set if lane i is at least `threshold`.
LAGLENS_INLINE unsigned getLanesAtLeast(Floats values, Floats threshold) {
#if LAGLENS_LANES == 16
    return _mm512_cmp_ps_mask(values, threshold, _CMP_GE_OQ);
#elif LAGLENS_LANES == 8
    return _mm256_movemask_ps(Floats(values >= threshold));
#else
    const Ints laneBits = (values >= threshold) & Ints{1, 2, 4, 8};
    return reduceLanes(laneBits, [](Ints a, Ints b) LAGLENS_INLINE_LAMBDA { return a | b; }, LaneSequence())[0];
#endif
}

struct PeakSearchResult {
    TopTwoIndices indices;
    Floats runnerUpValue;  ///< In every lane.
};

/// Searches the runs in `runMask`. Each lane tracks its two best peaks, and the lanes are merged at the end.
LAGLENS_INLINE PeakSearchResult findTopTwoPeaksInRuns(const RectifiedRuns& runs, unsigned runMask) {
    const Floats minusInfinity = broadcast(-INFINITY);
    Floats best = minusInfinity;
    Floats second = minusInfinity;
    Ints bestIndices = Ints{} - 1;
    Ints secondIndices = bestIndices;
    for (; runMask != 0; runMask &= runMask - 1) {
        const int run = __builtin_ctz(runMask);
        for (int offset = run * runs.runLength; offset < runs.getRunEnd(run); offset += kLaneCount) {
            const Ints indices = offset + makeLaneIndices(LaneSequence());
            const Floats rectified = runs.loadRectified(offset);
            Floats peak = indices < runs.count ? selectMax(rectified, minusInfinity) : minusInfinity;
            peak = runs.loadRectified(offset - 1) >= rectified ? minusInfinity : peak;
            peak = runs.loadRectified(offset + 1) > rectified ? minusInfinity : peak;
            secondIndices = peak > second ? indices : secondIndices;
            secondIndices = peak > best ? bestIndices : secondIndices;
            bestIndices = peak > best ? indices : bestIndices;
            second = selectMax(selectMin(peak, best), second);
            best = selectMax(peak, best);
        }
    }
    const auto findFirstLaneIndex = [&](Floats rectified) LAGLENS_INLINE_LAMBDA {
        return horizontalMin(best == rectified ? bestIndices : Ints{} + runs.count);
    };
    const Ints bestIndex = findFirstLaneIndex(horizontalMax(best));
    best = bestIndices == bestIndex ? second : best;
    bestIndices = bestIndices == bestIndex ? secondIndices : bestIndices;
    const Floats runnerUp = horizontalMax(best);
    return {{bestIndex[0], findFirstLaneIndex(runnerUp)[0]}, runnerUp};
}

}  // namespace

Extremes findExtremes(const float* values, int count) {
    return findTermExtremes(
        count, [&](Offset offset) { return load(values + offset); }, [&](Offset offset) { return values[offset]; });
}

Extremes findWeightedExtremes(const float* values, const float* weights, int count) {
    return findTermExtremes(
        count, [&](Offset offset) { return load(values + offset) * clearSignBits(load(weights + offset)); },
        [&](Offset offset) { return values[offset] * __builtin_fabsf(weights[offset]); });
}

int findFirstIndex(const float* values, int count, float value) {
    constexpr int kMaxVectorCount = 16;
    int first = 0;
    while (first + kLaneCount <= count) {
        const int vectorCount = selectMin(kMaxVectorCount, (count - first) / kLaneCount);
        Ints matchIndices = Ints{} + count;
        for (int offset = first + (vectorCount - 1) * kLaneCount; offset >= first; offset -= kLaneCount)
            matchIndices = load(values + offset) == value ? offset + makeLaneIndices(LaneSequence()) : matchIndices;
        if (const int index = horizontalMin(matchIndices)[0]; index < count) return index;
        first += vectorCount * kLaneCount;
    }
    while (first < count && values[first] != value) ++first;
    return first;
}

void subtractScaled(float* scores, const float* values, float factor, int chunkCount, float* peaks) {
    for (int chunk = 0; chunk < chunkCount; ++chunk, scores += kScoresPerChunk, values += kScoresPerChunk) {
        Floats peak[2] = {};
        unrollLoop<kScoresPerChunk / kLaneCount>([&](Offset i) LAGLENS_INLINE_LAMBDA {
            const Floats residual = load(scores + i * kLaneCount) - factor * load(values + i * kLaneCount);
            store(scores + i * kLaneCount, residual);
            peak[i % 2] = selectMax(clearSignBits(residual), peak[i % 2]);
        });
        peaks[chunk] = horizontalMax(selectMax(peak[0], peak[1]))[0];
    }
}

/// First lists the groups that contain a match, without a branch, which would be mispredicted half of the time.
int findIndicesAtLeast(const float* scores, int count, PolarityMasks masks, float threshold, int* indices) {
    constexpr int kGroupSize = 32;
    const RectifiedRuns singleRun{scores, count, count, masks};
    int starts[kMaxThresholdSearchLength / kGroupSize];
    unsigned groupMasks[kMaxThresholdSearchLength / kGroupSize];
    int groupCount = 0;
    int offset = 0;
    for (; offset + kGroupSize <= count; offset += kGroupSize) {
        unsigned mask = 0;
        unrollLoop<kGroupSize / kLaneCount>([&](int i) LAGLENS_INLINE_LAMBDA {
            mask |= getLanesAtLeast(singleRun.loadRectified(offset + i * kLaneCount), broadcast(threshold))
                    << i * kLaneCount;
        });
        starts[groupCount] = offset;
        groupMasks[groupCount] = mask;
        groupCount += static_cast<int>(mask != 0);
    }
    int indexCount = 0;
    for (int group = 0; group < groupCount; ++group) {
        for (unsigned mask = groupMasks[group]; mask != 0; mask &= mask - 1)
            indices[indexCount++] = starts[group] + __builtin_ctz(mask);
    }
    for (; offset < count; ++offset) {
        const int bits = (__builtin_bit_cast(int, scores[offset]) & masks.andMask) ^ masks.xorMask;
        if (__builtin_bit_cast(float, bits) >= threshold) indices[indexCount++] = offset;
    }
    return indexCount;
}

/// The two runs with the highest bounds nearly always contain both peaks. Other runs are searched only if their bound
/// reaches the runner-up.
TopTwoIndices findTopTwoPeaks(const float* scores, int count, PolarityMasks masks) {
    if (count <= kLaneCount * kLaneCount / 2) return findTopTwoPeaksInRuns({scores, count, count, masks}, 1).indices;
    const RectifiedRuns runs{scores, count,
                             (count + kLaneCount * kLaneCount - 1) / (kLaneCount * kLaneCount) * kLaneCount, masks};
    const Floats bounds = computeRunBounds(runs);
    const Floats highest = horizontalMax(bounds);
    const unsigned likelyRuns =
        getLanesAtLeast(bounds, horizontalMax(bounds == highest ? broadcast(-INFINITY) : bounds));
    const PeakSearchResult result = findTopTwoPeaksInRuns(runs, likelyRuns);
    const unsigned possibleRuns = getLanesAtLeast(bounds, result.runnerUpValue);
    return (possibleRuns & ~likelyRuns) == 0 ? result.indices : findTopTwoPeaksInRuns(runs, possibleRuns).indices;
}

}  // namespace laglens::LAGLENS_UNIT
