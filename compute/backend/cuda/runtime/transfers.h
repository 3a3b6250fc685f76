#pragma once

#include "compute/backend/cuda/runtime/device.h"

namespace laglens::cuda {

/// Enqueues a copy between pinned and device memory. Small copies use a CUDA kernel, since synchronising with the copy
/// engine takes longer than the copy.
void copyPinned(const void* from, void* to, Index bytes, cudaStream_t stream);

}  // namespace laglens::cuda
