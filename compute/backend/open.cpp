#include "compute/backend/open.h"

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>

#include "compute/backend/module.h"
#include "compute/core/error.h"
#include "compute/core/module_loader.h"

namespace laglens {

std::unique_ptr<Backend> openCudaBackend(const DeviceLimits& limits) {
    std::error_code errorCode;
    const char* overridePath = std::getenv("LAGLENS_CUDA_MODULE");
    const bool hasOverride = overridePath != nullptr && *overridePath != '\0';
    const auto path = std::filesystem::absolute(hasOverride ? overridePath : getModulePath("laglens-cuda.so"));
    if (!hasOverride && !std::filesystem::exists(path, errorCode)) throw DeviceError("this build has no CUDA module");
    // Never closed: the CUDA runtime does not survive unloading.
    void* module = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    void* entry = module != nullptr ? dlsym(module, "laglensOpenCudaBackend") : nullptr;
    if (entry == nullptr) throw DeviceError(std::string("the CUDA module cannot be loaded: ") + dlerror());
    return std::unique_ptr<Backend>(
        reinterpret_cast<decltype(&laglensOpenCudaBackend)>(entry)(LAGLENS_VERSION, limits));
}

}  // namespace laglens
