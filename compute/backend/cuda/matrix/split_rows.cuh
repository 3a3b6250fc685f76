#pragma once

// Dot products of normalised rows on tensor cores. Each value is split into a high and a low float16 term, and three of
// the four cross products give float32 accuracy.

#include <cuda_fp16.h>

#include "compute/backend/cuda/pairs/normalized_rows.cuh"

namespace laglens::cuda {

/// The two operands of a product order their high and low terms differently.
enum class GemmOperand { Rows, Columns };

/// cuBLAS is five times slower if the column count is not a multiple of 8. Padding rows are zero.
inline int getPaddedColumnCount(Index count) { return static_cast<int>(divideRoundingUp(count, 8) * 8); }

class SplitRows {
public:
    SplitRows(Device& device, const NormalizedRowsRef& normalized, Range rows, int length, GemmOperand operand);

    /// Writes each row's products with `count` of the columns from `first` on as one row of `products`.
    void multiply(const SplitRows& columns, Index first, Index count, float* products) const;

private:
    Device& m_device;
    int m_rowCount;
    int m_paddedLength;
    DeviceArray<__half> m_fp16Values;
};

}  // namespace laglens::cuda
