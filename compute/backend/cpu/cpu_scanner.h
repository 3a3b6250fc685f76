#pragma once

#include <memory>

#include "compute/backend/channel_sums.h"

namespace laglens::cpu {

std::unique_ptr<Scanner> makeCpuScanner(const KernelBank& bank);
std::unique_ptr<Scanner> makeCpuSpectrogramScanner(const KernelBank& bank);
std::unique_ptr<ChannelSums> makeCpuChannelSums(const NetworkBank& bank);

}  // namespace laglens::cpu
