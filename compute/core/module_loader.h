#pragma once

// Loads the shared libraries that hold heavy dependencies, so that a run which needs none of them starts quickly.

#include <string>

namespace laglens {

/// Returns the path of the module file `name`, in the directory of the executable or library that contains the engine.
std::string getModulePath(const char* name);

/// Loads the module file `name`, which is never unloaded, and returns the address of `symbol`. Throws Error with
/// `failurePrefix`, followed by the dynamic loader's reason.
void* loadModuleSymbol(const char* name, const char* symbol, const std::string& failurePrefix);

}  // namespace laglens
