#pragma once

#include "compute/backend/cuda/runtime/device.h"

namespace laglens::cuda {

/// Computes the unscaled inverse DFT of `rowCount` contiguous rows, in natural order, with passes through global
/// memory. `size` is any power of two, and needs no plan. The result is in `values`, which may be swapped with
/// `scratch`.
void computeStockhamFft(Device& device, int size, Index rowCount, float2*& values, float2*& scratch);
void computeStockhamFft(Device& device, int size, Index rowCount, double2*& values, double2*& scratch);

}  // namespace laglens::cuda
