#include "compute/core/module_loader.h"

#include <dlfcn.h>
#include <link.h>

#include <filesystem>

#include "compute/core/error.h"

namespace laglens {

std::string getModulePath(const char* name) {
    Dl_info symbol{};
    link_map* binary = nullptr;
    dladdr1(reinterpret_cast<void*>(&getModulePath), &symbol, reinterpret_cast<void**>(&binary), RTLD_DL_LINKMAP);
    // The link map entry of the main executable has an empty name.
    const bool isLibrary = binary != nullptr && binary->l_name[0] != '\0';
    std::error_code errorCode;
    return std::filesystem::canonical(isLibrary ? binary->l_name : "/proc/self/exe", errorCode).parent_path() / name;
}

void* loadModuleSymbol(const char* name, const char* symbol, const std::string& failurePrefix) {
    void* module = dlopen(getModulePath(name).c_str(), RTLD_LAZY | RTLD_LOCAL);
    void* address = module != nullptr ? dlsym(module, symbol) : nullptr;
    if (address == nullptr) throw Error(failurePrefix + dlerror());
    return address;
}

}  // namespace laglens
