#pragma once

#include <cufft.h>

#include <map>

#include "compute/backend/cuda/runtime/device.h"
#include "compute/backend/cuda/runtime/shared_library.h"

namespace laglens::cuda {

/// The unscaled DFT from real rows to their first size / 2 + 1 bins, and its inverse, by cuFFT. One plan per size is
/// cached, since planning takes about 0.1 s. Rows are processed in fixed batches, so input and output must each have
/// getPaddedRowCount(size, count) rows.
class BatchedRealFft {
public:
    explicit BatchedRealFft(Device& device)
        : m_device(device), m_batchBytes(std::min<Index>(32 << 20, device.tileBytes())) {}
    BatchedRealFft(const BatchedRealFft&) = delete;
    ~BatchedRealFft();

    void forward(int size, Index count, float* rows, float2* spectra);

    /// Overwrites the spectra.
    void inverse(int size, Index count, float2* spectra, float* rows);

    Index getPaddedRowCount(int size, Index count) const {
        return divideRoundingUp(count, getBatchSize(size)) * getBatchSize(size);
    }

private:
    struct Plan {
        cufftHandle handle = 0;
        std::size_t workBytes = 0;
    };

    int getBatchSize(int size) const {
        return static_cast<int>(std::max<Index>(1, m_batchBytes / (size * sizeof(float))));
    }

    /// Calls `execute` with the plan, whose work area is valid during the call.
    void withPlan(cufftType type, int size, const std::function<void(cufftHandle)>& execute);

    Device& m_device;
    Index m_batchBytes;  ///< Limits the padding overhead of small jobs.
    SharedLibrary m_library{"cufft", CUFFT_VER_MAJOR};
    decltype(&cufftDestroy) m_destroy = LAGLENS_FUNCTION_IN(m_library, cufftDestroy);
    std::map<std::pair<cufftType, int>, Plan> m_plans;
};

}  // namespace laglens::cuda
