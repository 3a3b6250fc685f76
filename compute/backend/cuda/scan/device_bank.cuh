#pragma once

#include "compute/backend/cuda/runtime/device.h"
#include "compute/backend/cuda/runtime/thread_group.cuh"
#include "compute/backend/fft_error_guard.h"
#include "compute/backend/standardise.h"

namespace laglens::cuda {

struct BankRef {
    Score score;
    int fftSize;
    int kernelCount;
    int lengthCount;
    float maxNormRatio;
    const BankKernel* kernels;
    const float* waveforms;

    /// Weights are computed for slightly shorter windows, which can only increase a score's magnitude. A constant
    /// shortened window then does not imply that the full window is constant.
    bool hasQuantizedLengths = false;

    /// Computes the score of one window as a direct float64 dot product. All lanes of a warp must call it.
    template <class Window>
    __device__ float computeDirectScore(Window window, const BankKernel& kernel) const {
        const Standardiser map = computeStandardiser(Warp(), window, kernel.cellCount(), score);
        const float* normalized = waveforms + kernel.firstSample;
        const double cosine = Warp::sum(kernel.cellCount(), [&](int i) { return map(window[i]) * normalized[i]; });
        return computeExactScore(score, cosine, map.norm(), kernel);
    }
};

/// A KernelBank's copy on the device.
class DeviceBank {
public:
    DeviceBank(Device& device, const KernelBank& bank)
        : m_kernels(device.upload(bank.kernels)),
          m_waveforms(device.upload(std::span(bank.waveforms.get(), bank.sampleCount()))),
          m_ref{bank.score,      bank.fftSize,     bank.kernelCount(), 0, computeMaxNormRatio(bank.tolerance),
                m_kernels.get(), m_waveforms.get()} {
        for (const BankKernel& kernel : bank.kernels)
            m_ref.lengthCount = std::max(m_ref.lengthCount, kernel.lengthIndex + 1);
    }

    const BankRef& ref() const { return m_ref; }

private:
    DeviceArray<BankKernel> m_kernels;
    DeviceArray<float> m_waveforms;
    BankRef m_ref;
};

/// Calls `visit` for each position whose weight is negative, distributing the positions round-robin over the warps of
/// the thread block.
template <class Visit>
__device__ void forEachIllConditioned(const float* weights, int count, Visit visit) {
    const int warpCount = blockDim.x / kWarpSize;
    for (int first = threadIdx.x / kWarpSize; first < count; first += blockDim.x) {
        const int position = first + Warp::lane() * warpCount;
        for (unsigned laneMask = __ballot_sync(~0U, position < count && weights[position] < 0); laneMask != 0;
             laneMask &= laneMask - 1) {
            visit(first + (__ffs(laneMask) - 1) * warpCount);
        }
    }
}

}  // namespace laglens::cuda
