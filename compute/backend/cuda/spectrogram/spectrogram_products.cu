#include <cuda_pipeline.h>

#include "compute/backend/cuda/spectrogram/spectrogram_tile.cuh"

namespace laglens::cuda {
namespace {

constexpr int kBlocksPerThread = 8;
constexpr int kKernelsPerThread = 4;

/// Computes one small matrix product per frequency: (blocks x rows) times (rows x conjugated kernels). The warps of a
/// thread block have different kernels and share the signal's spectra, which are prefetched into shared memory.
__global__ __launch_bounds__(256, 2) void sumOverRows(SpectrogramTile tile, const float2* signal, const float2* kernels,
                                                      float2* products) {
    constexpr int kRowsPerStage = 4;
    constexpr int kStageCount = 3;
    __shared__ float2 staged[kStageCount][kRowsPerStage][kBlocksPerThread][kWarpSize];
    const int binCount = tile.bank.fftSize / 2 + 1;
    const int frequency = min(blockIdx.z * kWarpSize + Warp::lane(), binCount - 1);
    const int firstBlock = blockIdx.x * kBlocksPerThread;
    const int firstKernel = (blockIdx.y * blockDim.x + threadIdx.x) / kWarpSize * kKernelsPerThread;
    const int rowCount = tile.cells.rowCount;
    const Index itemStride = Index{rowCount} * binCount;
    int begin = INT_MAX;
    int end = 0;
    for (int kernel = firstKernel; kernel < min(firstKernel + kKernelsPerThread, tile.bank.kernelCount); ++kernel) {
        const BankKernel& bankKernel = tile.bank.kernels[kernel];
        begin = min(begin, bankKernel.firstRow - tile.cells.firstRow);
        end = max(end, bankKernel.firstRow + bankKernel.rowCount - tile.cells.firstRow);
    }
    const auto prefetchStage = [&](int row) {
        for (int line = threadIdx.x / kWarpSize; row < rowCount && line < kRowsPerStage * kBlocksPerThread;
             line += blockDim.x / kWarpSize) {
            const float2* source = signal +
                                   min(firstBlock + line % kBlocksPerThread, tile.blockCount - 1) * itemStride +
                                   (min(row + line / kBlocksPerThread, rowCount - 1) * binCount + frequency);
            __pipeline_memcpy_async(
                &staged[row / kRowsPerStage % kStageCount][0][0][0] + line * kWarpSize + Warp::lane(), source,
                sizeof(float2));
        }
        __pipeline_commit();
    };
    prefetchStage(0);
    prefetchStage(kRowsPerStage);
    float2 sums[kBlocksPerThread][kKernelsPerThread] = {};
    for (int row = 0; row < rowCount; row += kRowsPerStage) {
        const bool isNeeded = row < end && row + kRowsPerStage > begin;
        float2 h[kRowsPerStage][kKernelsPerThread];
#pragma unroll
        for (int k = 0; k < kKernelsPerThread; ++k) {
            const float2* kernelSpectrum =
                kernels + min(firstKernel + k, tile.bank.kernelCount - 1) * itemStride + (row * binCount + frequency);
#pragma unroll
            for (int i = 0; i < kRowsPerStage; ++i)
                h[i][k] = isNeeded && row + i < rowCount ? __ldg(kernelSpectrum + i * binCount) : float2{};
        }
        __pipeline_wait_prior(1);
        __syncthreads();
        prefetchStage(row + 2 * kRowsPerStage);
        if (!isNeeded) continue;
#pragma unroll
        for (int i = 0; i < kRowsPerStage; ++i) {
#pragma unroll
            for (int b = 0; b < kBlocksPerThread; ++b) {
                const float2 x = staged[row / kRowsPerStage % kStageCount][i][b][Warp::lane()];
#pragma unroll
                for (int k = 0; k < kKernelsPerThread; ++k) {
                    sums[b][k].x = fmaf(x.x, h[i][k].x, fmaf(x.y, h[i][k].y, sums[b][k].x));
                    sums[b][k].y = fmaf(x.y, h[i][k].x, fmaf(-x.x, h[i][k].y, sums[b][k].y));
                }
            }
        }
    }
    if (blockIdx.z * kWarpSize + Warp::lane() >= binCount) return;
#pragma unroll
    for (int b = 0; b < kBlocksPerThread; ++b) {
#pragma unroll
        for (int k = 0; k < kKernelsPerThread; ++k) {
            if (firstBlock + b >= tile.blockCount || firstKernel + k >= tile.bank.kernelCount) continue;
            products[tile.getPairIndex(firstBlock + b, firstKernel + k) * binCount + frequency] = sums[b][k];
        }
    }
}

}  // namespace

void multiplyTemplateSpectra(Device& device, const SpectrogramTile& tile, const float2* signal, const float2* kernels,
                             float2* products) {
    const Index warpCount = divideRoundingUp(tile.bank.kernelCount, kKernelsPerThread);
    // Concurrent thread blocks have the same frequencies, so the kernels' spectra stay in the cache.
    const dim3 grid(divideRoundingUp(tile.blockCount, kBlocksPerThread), divideRoundingUp(warpCount, 8),
                    divideRoundingUp(tile.bank.fftSize / 2 + 1, kWarpSize));
    launchKernel(device, sumOverRows, {grid, static_cast<int>(std::min<Index>(warpCount, 8) * kWarpSize)}, tile, signal,
                 kernels, products);
}

}  // namespace laglens::cuda
