#pragma once

#include <functional>
#include <unordered_map>

#include "compute/dsp/preprocessing.h"

namespace laglens {

class Backend;

/// Returns `traces`, which must be in host memory, with their samples on the device of `backend`. They, and the results
/// of preprocessOnDevice, keep `backend` alive and fall back to the host if it fails. Throws DeviceError.
std::vector<Trace> uploadTraces(std::vector<Trace> traces, const std::shared_ptr<Backend>& backend);

/// Applies preprocessTrace, to rounding, to those of `traces` that are wholly on a device, and leaves the results
/// there. It omits traces whose options an UploadBatch cannot apply. `checkpoint` receives the fraction completed.
std::unordered_map<const Trace*, Trace> preprocessOnDevice(std::span<const Trace> traces,
                                                           const PreprocessingOptions& options, Index minConstantLength,
                                                           const std::function<void(double)>& checkpoint);

/// As cutWindow, but samples that are on a device stay there.
LazySamples cutResidentWindow(const Trace& trace, Range positions);

}  // namespace laglens
