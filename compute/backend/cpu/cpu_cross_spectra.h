#pragma once

#include <memory>

#include "compute/backend/cross_spectra.h"

namespace laglens::cpu {

std::unique_ptr<CrossSpectra> makeCpuCrossSpectra(const CrossSpectraLayout& layout);

}  // namespace laglens::cpu
