#include "compute/backend/cuda/matrix/fp16_gemm.h"
#include "compute/backend/cuda/matrix/split_rows.cuh"
#include "compute/backend/cuda/runtime/launch.cuh"

namespace laglens::cuda {
namespace {

/// Keeps the low terms of a normalised row above the float16 subnormal range.
constexpr float kSplitScale = 0x1p14F;

constexpr int kValuesPerSplitThread = 8;

/// Returns the number of terms in one tensor-core partial sum that keeps a coefficient within 1e-5.
///
/// Tensor cores truncate each product as they accumulate. Hopper keeps two guard bits, and loses up to 1e-7 of the sum
/// in every 16 terms. Ampere and Ada keep one: published models give up to 1.7e-5 for 1024 terms and 8e-6 for 512.
/// Turing truncates the sum twice as often as they do. Later GPUs have not been measured.
int getTermsPerPartialSum(int computeCapability) {
    if (computeCapability == 90) return 1024;
    return computeCapability >= 80 ? 512 : 256;
}

/// The small products of a chunk come first: it is low, high, high on one side and high, low, high on the other.
__global__ void splitChunks(NormalizedRowsRef normalized, Range rows, int paddedLength, int chunkLength,
                            GemmOperand operand, __half* fp16Values) {
    const int threadsPerRow = paddedLength / kValuesPerSplitThread;
    const Index index = globalThreadIndex() / threadsPerRow;
    if (index >= rows.size()) return;
    const auto first = static_cast<int>(globalThreadIndex() - index * threadsPerRow) * kValuesPerSplitThread;
    const auto row = static_cast<int>(rows.begin + index);
    float values[kValuesPerSplitThread];
    normalized.load(row, [&](int i) { return first + i; }, kSplitScale, values);
    const float scoreFactor = row < normalized.rows.count ? normalized.getScoreFactor(row) : 0;

    alignas(16) __half high[kValuesPerSplitThread];
    alignas(16) __half low[kValuesPerSplitThread];
#pragma unroll
    for (int i = 0; i < kValuesPerSplitThread; ++i) {
        high[i] = __float2half(values[i] * scoreFactor);
        low[i] = __float2half(values[i] - __half2float(high[i]));
    }
    const int chunk = first / chunkLength * chunkLength;
    const int step = min(chunkLength, paddedLength - chunk) / kValuesPerSplitThread;
    auto* destination = reinterpret_cast<uint4*>(fp16Values + 3 * (index * paddedLength + chunk) + first - chunk);
    destination[operand == GemmOperand::Rows ? 0 : step] = *reinterpret_cast<const uint4*>(low);
    destination[operand == GemmOperand::Rows ? step : 0] = destination[2 * step] =
        *reinterpret_cast<const uint4*>(high);
}

/// Adds the products to the total, and leaves the new total in both.
__global__ void accumulateInFloat64(float* products, double* total, Index cellCount) {
    const Index cell = globalThreadIndex();
    if (cell < cellCount) products[cell] = static_cast<float>(total[cell] += products[cell]);
}

}  // namespace

SplitRows::SplitRows(Device& device, const NormalizedRowsRef& normalized, Range rows, int length, GemmOperand operand)
    : m_device(device),
      m_rowCount(static_cast<int>(rows.size())),
      m_paddedLength(static_cast<int>(divideRoundingUp(length, 64) * 64)),
      m_fp16Values(device.allocate<__half>(Index{m_rowCount} * 3 * m_paddedLength)) {
    launchKernel(device, splitChunks, makeLinearConfig(Index{m_rowCount} * m_paddedLength / kValuesPerSplitThread),
                 normalized, rows, m_paddedLength, getTermsPerPartialSum(device.computeCapability()), operand,
                 m_fp16Values.get());
}

void SplitRows::multiply(const SplitRows& columns, Index first, Index count, float* products) const {
    const auto width = static_cast<int>(count);
    const Index cellCount = m_rowCount * count;
    const auto total = m_device.allocateZeroed<double>(m_paddedLength > kMaxFloatSumLength ? cellCount : 0);
    const int chunkLength = getTermsPerPartialSum(m_device.computeCapability());
    for (int term = 0; term < m_paddedLength; term += chunkLength) {
        const int end = std::min(term + chunkLength, m_paddedLength);
        m_device.getFp16Gemm().multiply({.rows = &m_fp16Values[3 * term],
                                         .columns = &columns.m_fp16Values[3 * (first * m_paddedLength + term)],
                                         .height = m_rowCount,
                                         .width = width,
                                         .termCount = 3 * (end - term),
                                         .factorStride = 3 * m_paddedLength,
                                         .alpha = 1 / (kSplitScale * kSplitScale),
                                         .beta = term % kMaxFloatSumLength == 0 ? 0.0F : 1.0F,
                                         .products = products});
        if (total && (end % kMaxFloatSumLength == 0 || end == m_paddedLength)) {
            launchKernel(m_device, accumulateInFloat64, makeLinearConfig(cellCount), products, total.get(), cellCount);
        }
    }
}

}  // namespace laglens::cuda
