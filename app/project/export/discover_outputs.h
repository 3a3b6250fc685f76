#pragma once

#include "app/project/export/extra_outputs.h"

namespace laglens::project {

ExtraOutput makeProfileOutput();
ExtraOutput makeDiscoveredKernelsOutput();

/// Returns dictionary JSON with the stack of `family`, or else of each family that discover found.
std::string serializeDiscoveredDictionary(const Result& result, std::optional<Index> family = {});

}  // namespace laglens::project
