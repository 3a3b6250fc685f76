#pragma once

#include <memory>

#include "compute/backend/rows.h"

namespace laglens::cpu {

std::unique_ptr<RowProducts> makeCpuProducts(RowsRef rows);

}  // namespace laglens::cpu
