#pragma once

// The CUDA side of each operation of a Backend.

#include "compute/backend/channel_sums.h"
#include "compute/backend/cuda/runtime/device.h"

namespace laglens::cuda {

std::unique_ptr<Scanner> makeScanner(Device& device, const KernelBank& bank);
std::unique_ptr<Scanner> makeSpectrogramScanner(Device& device, const KernelBank& bank);
std::unique_ptr<ChannelSums> makeChannelSums(Device& device, const NetworkBank& bank);
std::unique_ptr<SampledScoreBuffer> makeSampledScoreBuffer(Device& device, Index valueCount);
std::vector<Hit> findBestShifts(Device& device, RowsRef queries, RowsRef entries, std::span<const float> thresholds,
                                Index top);
void findBestLags(Device& device, const PairTile& tile);

std::unique_ptr<DeviceMemory> makeDeviceMemory(Device& device, int ordinal);

std::unique_ptr<RowProducts> makeProducts(Device& device, RowsRef rows);

/// The upper limit of Backend::crossSpectraCapacity. More memory takes longer to reserve than it saves.
inline constexpr Index kMaxCrossSpectraBytes = Index{1} << 31;
std::unique_ptr<CrossSpectra> makeCrossSpectra(Device& device, const CrossSpectraLayout& layout);

}  // namespace laglens::cuda
