#include "compute/backend/cuda/matrix/fp16_gemm.h"

namespace laglens::cuda {
namespace {

/// The header overloads this name.
using GemmEx = cublasStatus_t(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int, const void*,
                              const void*, cudaDataType, int, const void*, cudaDataType, int, const void*, void*,
                              cudaDataType, int, cublasComputeType_t, cublasGemmAlgo_t);

void checkBlas(cublasStatus_t status) {
    if (status == CUBLAS_STATUS_ALLOC_FAILED) throw OutOfDeviceMemory("cuBLAS found no free memory on the GPU");
    if (status != CUBLAS_STATUS_SUCCESS) throw DeviceError("cuBLAS failed with status " + std::to_string(status));
}

}  // namespace

Fp16Gemm::Fp16Gemm(Device& device) : m_device(device) {
    cudaStream_t stream = device.stream();
    cublasHandle_t handle = nullptr;
    checkBlas(LAGLENS_FUNCTION_IN(m_library, cublasCreate_v2)(&handle));
    m_handle.reset(handle, LAGLENS_FUNCTION_IN(m_library, cublasDestroy_v2));
    checkBlas(LAGLENS_FUNCTION_IN(m_library, cublasSetStream_v2)(handle, stream));
}

void Fp16Gemm::multiply(const GemmArguments& arguments) {
    m_device.stream();
    checkBlas(m_library.findFunction<GemmEx>("cublasGemmEx")(
        m_handle.get(), CUBLAS_OP_T, CUBLAS_OP_N, arguments.width, arguments.height, arguments.termCount,
        &arguments.alpha, arguments.columns, CUDA_R_16F, arguments.factorStride, arguments.rows, CUDA_R_16F,
        arguments.factorStride, &arguments.beta, arguments.products, CUDA_R_32F, arguments.width, CUBLAS_COMPUTE_32F,
        CUBLAS_GEMM_DEFAULT));
}

}  // namespace laglens::cuda
