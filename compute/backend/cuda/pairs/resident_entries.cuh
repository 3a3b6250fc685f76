#pragma once

#include "compute/backend/cuda/pairs/normalized_rows.cuh"

namespace laglens::cuda {

/// A Source like RowPairs, for rows that fit the registers of one thread group. It standardises them there, so they are
/// read only once. A small residual mean may remain, so the other operand must have zero mean.
struct ResidentEntries {
    static constexpr bool isConjugated = false;
    RowsRef rows;
    float scale;
    float* scoreFactors;  ///< Receives each row's getRowScoreFactor. Its size is rounded up to even.

    int count() const { return (rows.count + 1) / 2; }

    template <int kThreads>
    __device__ __forceinline__ void load(int item, int first, std::integral_constant<int, kThreads>,
                                         ThreadValues& values) const {
        const RowRef rowPair[] = {rows[2 * item], rows[min(2 * item + 1, rows.count - 1)]};
        float2 scoreFactor{1, 1};
        // A thread group usually processes the following two rows next.
        const Index prefetchOffset = first * Index{128};
        if (2 * item + 4 <= rows.count && prefetchOffset < 2 * rows.first.length * Index{sizeof(float)})
            asm volatile("prefetch.global.L2 [%0];" ::"l"(static_cast<const char*>(rows[2 * item + 2].samples) +
                                                          prefetchOffset));
        if (rows.first.isDouble || !tryLoadInFp32<ThreadGroup<kThreads>>(rowPair, first, values)) {
            const Standardiser standardisers[] = {computeFp64Standardiser<ThreadGroup<kThreads>>(rowPair[0]),
                                                  computeFp64Standardiser<ThreadGroup<kThreads>>(rowPair[1])};
            scoreFactor = {getRowScoreFactor(standardisers[0].reciprocalNorm),
                           getRowScoreFactor(standardisers[1].reciprocalNorm)};
            const auto getNormalized = [&](int component, int index) {
                const bool isValid = index < rows.first.length && standardisers[component].reciprocalNorm > 0;
                return isValid
                           ? scale *
                                 static_cast<float>(standardisers[component](SampleAccessor{rowPair[component]}[index]))
                           : 0;
            };
#pragma unroll
            for (int r = 0; r < kValuesPerThread; ++r)
                values[r] = {getNormalized(0, first + r * kThreads), getNormalized(1, first + r * kThreads)};
        }
        if (first == 0) reinterpret_cast<float2*>(scoreFactors)[item] = scoreFactor;
    }

private:
    struct SampleAccessor {
        RowRef row;

        __device__ double operator[](int index) const {
            return row.isDouble ? static_cast<const double*>(row.samples)[index]
                                : static_cast<const float*>(row.samples)[index];
        }
    };

    template <class Threads>
    __device__ __noinline__ static Standardiser computeFp64Standardiser(RowRef row) {
        return computeStandardiser(Threads(), SampleAccessor{row}, row.length, Score::Pearson);
    }

    /// Subtracts the mean repeatedly until its residual causes no cancellation in the energy. Returns false if float32
    /// is insufficient.
    template <class Threads>
    __device__ __forceinline__ bool tryLoadInFp32(const RowRef (&rowPair)[2], int first, ThreadValues& values) const {
        constexpr int kMaxIterations = 3;
        const int remainingCount = rows.first.length - first;
        const float reciprocalLength = 1.0F / rows.first.length;
#pragma unroll
        for (int r = 0; r < kValuesPerThread; ++r) {
            const auto loadSample = [&](int component) {
                return __ldcs(static_cast<const float*>(rowPair[component].samples) + first + r * Threads::size);
            };
            values[r] = r * Threads::size < remainingCount ? float2{loadSample(0), loadSample(1)} : float2{};
        }
        for (int iteration = 0; iteration < kMaxIterations; ++iteration) {
            float sums[4] = {};
#pragma unroll
            for (const float2& value : values) {
                sums[0] += value.x;
                sums[1] += value.y;
                sums[2] = fmaf(value.x, value.x, sums[2]);
                sums[3] = fmaf(value.y, value.y, sums[3]);
            }
            Threads::allReduceSums(sums);
            const float2 mean{sums[0] * reciprocalLength, sums[1] * reciprocalLength};
            const float2 energy{sums[2] - mean.x * sums[0], sums[3] - mean.y * sums[1]};
            const auto isWellConditioned = [](float centred, float raw) {
                return centred > 0.8F * raw && raw > 1e-25F;
            };
            if (isWellConditioned(energy.x, sums[2]) && isWellConditioned(energy.y, sums[3])) {
                const float2 gain{scale * rsqrtf(energy.x), scale * rsqrtf(energy.y)};
#pragma unroll
                for (float2& value : values) value = {value.x * gain.x, value.y * gain.y};
                return true;
            }
#pragma unroll
            for (int r = 0; r < kValuesPerThread; ++r) {
                if (r * Threads::size < remainingCount) values[r] = {values[r].x - mean.x, values[r].y - mean.y};
            }
        }
        return false;
    }
};

}  // namespace laglens::cuda
