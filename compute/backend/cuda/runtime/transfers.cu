#include "compute/backend/cuda/runtime/launch.cuh"
#include "compute/backend/cuda/runtime/transfers.h"

namespace laglens::cuda {
namespace {

template <class Word>
__global__ void copyWords(const Word* from, Word* to, Index count) {
    if (globalThreadIndex() < count) to[globalThreadIndex()] = from[globalThreadIndex()];
}

template <class Word>
bool tryCopyAsWords(const void* from, void* to, Index bytes, cudaStream_t stream) {
    if ((reinterpret_cast<std::uintptr_t>(from) | reinterpret_cast<std::uintptr_t>(to) | bytes) % sizeof(Word) != 0)
        return false;
    const Index count = bytes / sizeof(Word);
    const LaunchConfig launchConfig = makeLinearConfig(count);
    copyWords<<<launchConfig.grid, launchConfig.threadsPerBlock, 0, stream>>>(static_cast<const Word*>(from),
                                                                              static_cast<Word*>(to), count);
    return true;
}

}  // namespace

void copyPinned(const void* from, void* to, Index bytes, cudaStream_t stream) {
    constexpr Index kMaxKernelCopyBytes = 1 << 20;
    if (bytes == 0) return;
    const bool isStarted = bytes <= kMaxKernelCopyBytes && (tryCopyAsWords<uint4>(from, to, bytes, stream) ||
                                                            tryCopyAsWords<unsigned>(from, to, bytes, stream));
    checkCuda(isStarted ? cudaGetLastError() : cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream), "copying");
}

}  // namespace laglens::cuda
