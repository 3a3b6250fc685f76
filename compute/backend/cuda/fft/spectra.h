#pragma once

#include "compute/backend/cuda/runtime/device.h"

namespace laglens::cuda {

/// Returns the largest FFT size that fits this device's shared memory.
int getMaxOnChipSize(const Device& device);

inline bool fitsOnChip(const Device& device, int size) {
    return size <= getMaxOnChipSize(device) && (size & (size - 1)) == 0;
}

/// The factorisation of an FFT that exceeds shared memory: an outer pass, zero or more radix-16 passes, and on-chip
/// FFTs of `rowLength`.
struct FftDecomposition {
    int size;
    int outerRadix;
    int rowLength;

    /// `size` is a power of two, or 10 or 12 times one.
    FftDecomposition(const Device& device, int size)
        : size(size), outerRadix(size % 5 == 0 ? 10 : (size % 3 == 0 ? 12 : 16)), rowLength(size / outerRadix) {
        while (rowLength > getMaxOnChipSize(device)) rowLength /= 16;
    }
};

/// The streamed operand of a correlation. For multi-pass sizes the layout is row-major: row 0 of every spectrum, then
/// row 1 and so on.
struct Spectra {
    DeviceArray<float2> values;
    int count = 0;
    int size = 0;
};

/// Above this size, a block's normalised samples approach the float16 subnormal range.
inline constexpr int kMaxFp16FftSize = 1 << 22;

/// Returns `spectra` times `scale` in float16: for a TensorFft if it supports the size, and otherwise for Fp16Math,
/// with spectra 2i and 2i + 1 packed into one.
Spectra convertSpectraToFp16(Device& device, const Spectra& spectra, float scale);

}  // namespace laglens::cuda
