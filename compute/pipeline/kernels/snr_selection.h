#pragma once

#include "compute/pipeline/kernels/kernel_sources.h"

namespace laglens {

/// Returns `windows` without those at picks whose signal-to-noise ratio is under `minSnr`, and appends those to
/// `dropped`. The ratio is that of the RMS about the mean, of the window and of an equal one that ends at the station's
/// first pick. A window with under a quarter of that noise is kept, with a warning. Throws Error if no window remains.
std::vector<LocatedWindow> selectWindowsBySnr(const std::vector<LocatedWindow>& windows, const Traces& inputs,
                                              const Traces& others, double minSnr, const RunOptions& options,
                                              std::vector<DroppedChannel>& dropped, Warnings& warnings);

}  // namespace laglens
