#pragma once

#include "compute/backend/open.h"

/// The CUDA module's one entry point. `version` is the caller's LAGLENS_VERSION. Throws DeviceError.
extern "C" laglens::Backend* laglensOpenCudaBackend(const char* version, const laglens::DeviceLimits& limits);
