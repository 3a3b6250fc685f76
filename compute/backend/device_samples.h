#pragma once

// Lazy samples whose only copy is in a GPU's memory. Their slices stay there, and loading them copies them to the host.

#include "compute/backend/device_memory.h"
#include "compute/data/trace.h"

namespace laglens {

/// Where lazy samples are on a device.
struct DeviceLocation {
    Backend* backend = nullptr;
    ResidentSamples samples;
    Index size = 0;

    DeviceMemory& getMemory() const { return *backend->getDeviceMemory(); }
    DeviceSpan getSpan() const { return {samples.data, size, samples.isDouble}; }
};

/// Computes device samples again on the host, so that they outlast a failure of the device.
using HostFallback = std::function<Samples()>;

/// The back end must outlive the result, which `fallback` may ensure by owning it. `finiteRuns` are computed on first
/// use unless they are given.
LazySamples makeDeviceSamples(DeviceLocation location, std::optional<std::vector<Range>> finiteRuns = {},
                              HostFallback fallback = {});

/// `samples` must be on a device.
bool hasHostFallback(const LazySamples& samples);

/// Returns the rows of `array`. They share its memory and `owner` if it is contiguous float32 or float64. Otherwise
/// they are a copy, as float64 if float32 cannot represent every value of the type.
LazySamples importDeviceArray(const StridedArray& array, std::shared_ptr<const void> owner, Backend& backend);

/// Returns null unless `samples` are on a device. The result is valid while they are.
const DeviceLocation* findDeviceLocation(const LazySamples& samples);

inline bool isOnDevice(const LazySamples& samples) { return findDeviceLocation(samples) != nullptr; }

/// Whether the only copy of `samples` is in the memory of `backend`.
bool isOnDevice(const LazySamples& samples, const Backend& backend);

/// Whether any segment is in the memory of neither the host nor a device.
bool needsReading(const Trace& trace);
bool needsReading(const std::vector<Trace>& traces);

/// Whether none of `range` is missing. `samples` must be on a device.
bool areFiniteOnDevice(const LazySamples& samples, Range range);

/// Returns a copy of `samples` in the memory of `backend`, which must have a device.
LazySamples copyToDevice(const Samples& samples, Backend& backend);

/// Returns `parts` in one buffer: on the device if any of them is there, and otherwise as Samples::concatenate does.
/// On a device the result is always a copy.
LazySamples gatherSamples(std::span<const LazySamples> parts);

/// Returns `trace` with the segments that are on a device copied to the host.
Trace downloadTrace(Trace trace);

/// Returns for each of `spans` the statistics of blocks that cover its finite samples, in order.
std::vector<std::vector<BlockStatistics>> computeDeviceStatistics(std::span<const DeviceSpan> spans,
                                                                  DeviceMemory& memory,
                                                                  Index blockLength = DeviceMemory::kMaxBlockLength);

}  // namespace laglens
