#include "compute/dsp/vector_math/simd_dispatch.h"

#include <vector>

namespace laglens {

namespace lanes4 {
extern const SimdKernels kKernels;
}
namespace lanes8 {
extern const SimdKernels kKernels;
}
namespace lanes16 {
extern const SimdKernels kKernels;
}

std::span<const SimdKernels> getSupportedSimdKernels() {
    static const auto* const kernelTables = [] {
        auto* supported = new std::vector<SimdKernels>;
#ifdef __x86_64__
        if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq"))
            supported->push_back(lanes16::kKernels);
        if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) supported->push_back(lanes8::kKernels);
#endif
        supported->push_back(lanes4::kKernels);
        return supported;
    }();
    return *kernelTables;
}

}  // namespace laglens
