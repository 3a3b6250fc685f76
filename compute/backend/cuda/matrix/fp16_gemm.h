#pragma once

#include <cublas_v2.h>

#include "compute/backend/cuda/runtime/device.h"
#include "compute/backend/cuda/runtime/shared_library.h"

namespace laglens::cuda {

/// products = beta * products + alpha * (dot product of each row with each column), with float16 operands.
struct GemmArguments {
    const void* rows;
    const void* columns;
    int height;
    int width;
    int termCount;
    int factorStride;
    float alpha;
    float beta;
    float* products;
};

/// Matrix products on tensor cores, by cuBLAS.
class Fp16Gemm {
public:
    explicit Fp16Gemm(Device& device);

    void multiply(const GemmArguments& arguments);

private:
    Device& m_device;
    SharedLibrary m_library{"cublas", CUBLAS_VER_MAJOR};
    std::shared_ptr<cublasContext> m_handle;
};

}  // namespace laglens::cuda
