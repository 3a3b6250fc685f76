#pragma once

#include <memory>

#include "compute/backend/backend.h"

namespace laglens {

/// Selects the GPU of the CUDA back end, and sets limits that emulate a smaller one. 0 means the device's actual limit.
struct DeviceLimits {
    Index sharedMemoryBytes = 0;
    Index memoryBytes = 0;
    Index tileBytes = 0;        ///< Maximum scratch and score memory per tile.
    int device = 0;             ///< CUDA device ordinal.
    int computeCapability = 0;  ///< 10 * major + minor.
};

std::unique_ptr<Backend> openCpuBackend();

/// Loads the CUDA module from $LAGLENS_CUDA_MODULE, or else from getModulePath, and initialises a GPU, which takes
/// about 0.3 s. Throws DeviceError with the reason if there is no module, no driver or no GPU.
std::unique_ptr<Backend> openCudaBackend(const DeviceLimits& limits = {});

}  // namespace laglens
