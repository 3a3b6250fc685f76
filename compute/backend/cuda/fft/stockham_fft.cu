#include <bit>
#include <utility>

#include "compute/backend/cuda/fft/fft_column.cuh"
#include "compute/backend/cuda/fft/stockham_fft.h"
#include "compute/backend/cuda/runtime/launch.cuh"

namespace laglens::cuda {
namespace {

constexpr int kStockhamThreads = 128;

/// Combines kRadix sub-FFTs of `completedLength` into one. Each thread computes one of `columnCount` butterflies.
template <class Math, int kRadix>
__global__ __launch_bounds__(kStockhamThreads) void applyStockhamPass(const typename Math::Complex* __restrict__ input,
                                                                      typename Math::Complex* __restrict__ output,
                                                                      int size, int completedLength,
                                                                      Index columnCount) {
    using Column = FftColumn<Math, kRadix>;
    using Complex = typename Math::Complex;
    using Real = decltype(Complex::x);
    // The first pass writes each thread's values consecutively, so they are transposed for coalesced stores.
    __shared__ Complex transposed[kStockhamThreads * (kRadix + 1)];
    const Index index = globalThreadIndex();
    const int step = size / kRadix;
    const auto column = static_cast<int>(index & (step - 1));
    const int phase = column & (completedLength - 1);
    typename Column::Values values{};
    if (index < columnCount) {
#pragma unroll
        for (int r = 0; r < kRadix; ++r) values[r] = input[(index - column) * kRadix + column + r * step];
    }
    Complex root;
    sincospi(static_cast<Real>(2 * phase) / static_cast<Real>(completedLength * kRadix), &root.y, &root.x);
    Column(root).applyDitPass(values);
    if (completedLength > 1) {
        if (index >= columnCount) return;
#pragma unroll
        for (int r = 0; r < kRadix; ++r) output[(index - phase) * kRadix + phase + r * completedLength] = values[r];
        return;
    }
#pragma unroll
    for (int r = 0; r < kRadix; ++r) transposed[threadIdx.x * (kRadix + 1) + r] = values[r];
    __syncthreads();
#pragma unroll
    for (int r = 0; r < kRadix; ++r) {
        const int offset = r * kStockhamThreads + threadIdx.x;
        const Index outputIndex = (index - threadIdx.x) * kRadix + offset;
        if (outputIndex < columnCount * kRadix) output[outputIndex] = transposed[offset + offset / kRadix];
    }
}

template <class Math, class Complex>
void runStockhamPasses(Device& device, int size, Index rowCount, Complex*& values, Complex*& scratch) {
    const std::array kernels{applyStockhamPass<Math, 2>, applyStockhamPass<Math, 4>, applyStockhamPass<Math, 8>,
                             applyStockhamPass<Math, 16>};
    for (int completedLength = 1; completedLength < size; std::swap(values, scratch)) {
        const int radix = std::min(size / completedLength, 16);
        const Index columnCount = rowCount * size / radix;
        launchKernel(device, kernels[std::countr_zero<unsigned>(radix) - 1],
                     {dim3(divideRoundingUp(columnCount, kStockhamThreads)), kStockhamThreads}, values, scratch, size,
                     completedLength, columnCount);
        completedLength *= radix;
    }
}

}  // namespace

void computeStockhamFft(Device& device, int size, Index rowCount, float2*& values, float2*& scratch) {
    runStockhamPasses<Fp32Math>(device, size, rowCount, values, scratch);
}

void computeStockhamFft(Device& device, int size, Index rowCount, double2*& values, double2*& scratch) {
    runStockhamPasses<Fp64Math>(device, size, rowCount, values, scratch);
}

}  // namespace laglens::cuda
