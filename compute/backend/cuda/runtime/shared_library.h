#pragma once

#include <dlfcn.h>

#include <string>

#include "compute/core/error.h"

namespace laglens::cuda {

/// One of NVIDIA's libraries, opened when a job first needs it: loading cuBLAS takes as long as starting the GPU.
/// It is never closed.
class SharedLibrary {
public:
    SharedLibrary(const std::string& name, int version)
        : m_handle(dlopen(("lib" + name + ".so." + std::to_string(version)).c_str(), RTLD_LAZY | RTLD_LOCAL)) {
        if (m_handle == nullptr) throw DeviceError(std::string("a CUDA library cannot be loaded: ") + dlerror());
    }

    template <class Function>
    Function* findFunction(const char* name) const {
        void* function = dlsym(m_handle, name);
        if (function == nullptr) throw DeviceError(std::string("a CUDA library does not export the symbol ") + name);
        return reinterpret_cast<Function*>(function);
    }

private:
    void* m_handle;
};

}  // namespace laglens::cuda

/// A function of the library, with the type that its header declares.
#define LAGLENS_FUNCTION_IN(library, name) (library).findFunction<decltype(name)>(#name)
