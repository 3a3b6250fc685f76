#include "compute/backend/cuda/fft/batched_real_fft.h"

namespace laglens::cuda {
namespace {

void checkCufft(cufftResult status) {
    if (status == CUFFT_ALLOC_FAILED) throw OutOfDeviceMemory("cuFFT found no free memory on the GPU");
    if (status != CUFFT_SUCCESS) throw DeviceError("cuFFT failed with status " + std::to_string(status));
}

}  // namespace

BatchedRealFft::~BatchedRealFft() {
    for (const auto& [size, plan] : m_plans) m_destroy(plan.handle);
}

void BatchedRealFft::forward(int size, Index count, float* rows, float2* spectra) {
    withPlan(CUFFT_R2C, size, [&](cufftHandle plan) {
        for (Index row = 0; row < count; row += getBatchSize(size))
            checkCufft(
                LAGLENS_FUNCTION_IN(m_library, cufftExecR2C)(plan, rows + row * size, spectra + row * (size / 2 + 1)));
    });
}

void BatchedRealFft::inverse(int size, Index count, float2* spectra, float* rows) {
    withPlan(CUFFT_C2R, size, [&](cufftHandle plan) {
        for (Index row = 0; row < count; row += getBatchSize(size))
            checkCufft(
                LAGLENS_FUNCTION_IN(m_library, cufftExecC2R)(plan, spectra + row * (size / 2 + 1), rows + row * size));
    });
}

void BatchedRealFft::withPlan(cufftType type, int size, const std::function<void(cufftHandle)>& execute) {
    if (!m_plans.contains({type, size})) {
        cudaStream_t stream = m_device.stream();
        cufftHandle plan = 0;
        std::size_t workBytes = 0;
        checkCufft(LAGLENS_FUNCTION_IN(m_library, cufftCreate)(&plan));
        LAGLENS_FUNCTION_IN(m_library, cufftSetAutoAllocation)(plan, 0);
        LAGLENS_FUNCTION_IN(m_library, cufftSetStream)(plan, stream);

        const cufftResult status =
            LAGLENS_FUNCTION_IN(m_library, cufftMakePlan1d)(plan, size, type, getBatchSize(size), &workBytes);
        if (status != CUFFT_SUCCESS) m_destroy(plan);
        checkCufft(status);
        m_plans[{type, size}] = {plan, workBytes};
        // cuFFT fills in a plan's tables in the background, and no other stream would wait for that.
        checkCuda(cudaDeviceSynchronize(), "planning an FFT");
    }
    const auto [plan, workBytes] = m_plans[{type, size}];
    const auto workArea = m_device.allocate<char>(static_cast<Index>(workBytes));
    if (workArea) checkCufft(LAGLENS_FUNCTION_IN(m_library, cufftSetWorkArea)(plan, workArea.get()));
    checkCufft(LAGLENS_FUNCTION_IN(m_library, cufftSetStream)(plan, m_device.stream()));
    execute(plan);
}

}  // namespace laglens::cuda
