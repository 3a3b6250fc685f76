#pragma once

#include "compute/backend/cuda/fft/on_chip_fft.cuh"
#include "compute/backend/cuda/runtime/device.h"
#include "compute/backend/rows.h"
#include "compute/backend/standardise.h"

namespace laglens::cuda {

/// A Standardiser in float32, for rows of that type: fma(fma(sample, factor, -centre), gain, offset).
/// The factor is a power of two, so the inner step rounds only the small difference.
struct alignas(16) Fp32Standardiser {
    float factor;
    float centre;
    float gain;  ///< Equals getRowScoreFactor if that is not 1.
    float offset;
};

/// Rows on the device, given either by `list` or by `rows`, with their Standardisers.
struct NormalizedRowsRef {
    const RowRef* list;
    RowsRef rows;
    Standardiser* standardisers;  ///< Only those of float64 rows are set.
    Fp32Standardiser* fp32Standardisers;

    __device__ RowRef getRawRow(int index) const { return list != nullptr ? list[index] : rows[index]; }
    __device__ float getScoreFactor(int index) const { return getRowScoreFactor(fp32Standardisers[index].gain); }

    /// Loads `scale` times the standardised samples at getIndex(0), getIndex(1) and so on. Indices outside the row give
    /// 0, as does a row that is constant, has missing samples or is past the last.
    template <int kCount, class GetIndex>
    __device__ __forceinline__ void load(int index, GetIndex getIndex, float scale, float (&values)[kCount]) const {
        const int clampedIndex = min(index, rows.count - 1);
        const RowRef row = getRawRow(clampedIndex);
        const Fp32Standardiser fp32Standardiser = fp32Standardisers[clampedIndex];
        const auto isInside = [&](int i) {
            return static_cast<unsigned>(getIndex(i)) < static_cast<unsigned>(row.length);
        };
        const bool isUsable = index == clampedIndex && fp32Standardiser.gain > 0;
        if (row.isDouble) {
            const Standardiser map = standardisers[clampedIndex];
            const auto* samples = static_cast<const double*>(row.samples);
#pragma unroll
            for (int i = 0; i < kCount; ++i)
                values[i] = isUsable && isInside(i) ? scale * static_cast<float>(map(samples[getIndex(i)])) : 0;
            return;
        }
#pragma unroll
        for (int i = 0; i < kCount; ++i)
            values[i] = isInside(i) ? __ldg(static_cast<const float*>(row.samples) + getIndex(i)) : 0;
#pragma unroll
        for (int i = 0; i < kCount; ++i) {
            const float normalized = fmaf(fmaf(values[i], fp32Standardiser.factor, -fp32Standardiser.centre),
                                          fp32Standardiser.gain * scale, fp32Standardiser.offset * scale);
            values[i] = isUsable && isInside(i) ? normalized : 0;
        }
    }
};

/// Computes and owns the Standardisers of a set of rows.
class NormalizedRows {
public:
    NormalizedRows(Device& device, RowsRef rows);
    NormalizedRows(Device& device, std::span<const RowRef> rows);

    const NormalizedRowsRef& ref() const { return m_ref; }

    /// Returns a subrange of the rows. Requires construction from a list.
    NormalizedRowsRef sliceList(Range rows) const {
        return {m_ref.list + rows.begin,
                {.count = static_cast<int>(rows.size())},
                m_ref.standardisers + rows.begin,
                m_ref.fp32Standardisers + rows.begin};
    }

private:
    void computeStandardisers(Device& device);

    int m_maxLength = 0;

    DeviceArray<RowRef> m_list;
    DeviceArray<Standardiser> m_standardisers;
    DeviceArray<Fp32Standardiser> m_fp32Standardisers;
    NormalizedRowsRef m_ref;
};

/// The Source of the signals of correlations: one row each, from `offset` on, and, if all have one
/// length, repeated to fill `extent` samples.
struct SingleRows {
    static constexpr bool isConjugated = true;
    NormalizedRowsRef rows;
    int offset = 0;
    int extent = 0;

    __device__ __forceinline__ void load(int item, int first, int step, ThreadValues& values) const {
        const int period = extent > 0 ? rows.rows.first.length : INT_MAX;
        const auto getIndex = [&](int r) {
            const int index = first + r * step - offset;
            return index >= period && index < extent ? index - period : index;
        };
        float reals[kValuesPerThread];
        rows.load(item, getIndex, 1, reals);
#pragma unroll
        for (int r = 0; r < kValuesPerThread; ++r) values[r] = {reals[r], 0};
    }
};

/// The Source of the kernels of correlations: rows 2i and 2i + 1 as real and imaginary components, divided by the FFT
/// size.
struct RowPairs {
    static constexpr bool isConjugated = false;
    NormalizedRowsRef rows;
    float scale;

    RowPairs(const NormalizedRowsRef& normalized, int size) : rows(normalized), scale(1.0F / size) {}
    __host__ __device__ int count() const { return (rows.rows.count + 1) / 2; }

    __device__ __forceinline__ void load(int item, int first, int step, ThreadValues& values) const {
        float components[2][kValuesPerThread];
#pragma unroll
        for (int component = 0; component < 2; ++component)
            rows.load(2 * item + component, [&](int r) { return first + r * step; }, scale, components[component]);
#pragma unroll
        for (int r = 0; r < kValuesPerThread; ++r) values[r] = {components[0][r], components[1][r]};
    }
};

}  // namespace laglens::cuda
