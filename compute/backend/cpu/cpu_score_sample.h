#pragma once

#include <memory>

#include "compute/backend/score_sample.h"

namespace laglens::cpu {

std::unique_ptr<SampledScoreBuffer> makeCpuSampledScoreBuffer(Index valueCount);

}  // namespace laglens::cpu
