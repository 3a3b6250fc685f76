#pragma once

// Per-frame arithmetic of a spectrogram. Before the FFT, the frame's middle sample is subtracted, so that a DC offset
// costs no precision, and the frame is scaled to about 1, so that nothing overflows.

#include "compute/backend/fft_error_guard.h"

namespace laglens {

/// Number of frequency bins (rows) that a DC offset affects under a Hann window.
inline constexpr int kDcRowCount = 2;

/// Returns the power 100 dB below `maxPower`, the maximum over the rows from kDcRowCount on. At that level float32
/// cells are still accurate to about 1%.
LAGLENS_PORTABLE float computeDecibelFloor(float maxPower) { return fmaxf(1e-10F * maxPower, 1e-36F); }

/// The magnitude of a frame that is silent or close to float32 underflow.
inline constexpr float kMinFrameMagnitude = 1e-36F;

struct FrameScale {
    float magnitude;  ///< Divisor of the windowed samples. NaN if the frame is missing.
    float dcOffset;   ///< Value subtracted from the samples, divided by `magnitude`.

    /// `maxMagnitude` is the maximum absolute windowed sample after subtracting `dcOffset`; non-finite if a sample is
    /// missing.
    LAGLENS_PORTABLE static FrameScale create(float maxMagnitude, float dcOffset, Spectrogram::Scale scale) {
        if (!isFinite(maxMagnitude + dcOffset) || (maxMagnitude == 0 && scale == Spectrogram::Scale::Decibel))
            return {NAN, 0};
        const float magnitude = fmaxf(fmaxf(maxMagnitude, 1e-9F * fabsf(dcOffset)), kMinFrameMagnitude);
        return {magnitude, dcOffset / magnitude};
    }

    /// Returns the contribution of `dcOffset` to the real part of DFT bin `row`.
    LAGLENS_PORTABLE float getDcCorrection(int row, int windowLength) const {
        return row >= kDcRowCount ? 0 : dcOffset * static_cast<float>(windowLength) * (row == 0 ? 0.5F : -0.25F);
    }
};

/// For positive normal numbers, to about 1e-7.
LAGLENS_PORTABLE float approximateLog2(float value) {
#ifdef __CUDA_ARCH__
    return __log2f(value);
#else
    // The C library's is not vectorised. With m from 0.71 to 1.41 and t = (m - 1) / (m + 1), ln m = 2 artanh t.
    const int exponent = (__builtin_bit_cast(int, value) - 0x3f3504f3) >> 23;
    const auto mantissa = __builtin_bit_cast(float, __builtin_bit_cast(int, value) - exponent * (1 << 23));
    const float t = (mantissa - 1) / (mantissa + 1);
    const float square = t * t;
    return static_cast<float>(exponent) + 2.88539008F * t * (1 + square * (1 / 3.0F + square * (0.2F + square / 7)));
#endif
}

/// Returns the log magnitude of a cell. Pearson scores are scale-invariant, so base 2 is used for speed.
LAGLENS_PORTABLE float computeDecibelCell(float power, float floor, float magnitude) {
    return 0.5F * approximateLog2(power > floor ? power : floor) + approximateLog2(magnitude);
}

/// Returns one frame's term in the running sums of a spectrogram template, from the sums over its band's cells. An
/// all-zero window counts as constant.
LAGLENS_PORTABLE RunningSums makeFrameSums(double sum, double sumOfSquares, bool isMissing) {
    return {sum, sumOfSquares, static_cast<int>(sumOfSquares > 0), static_cast<int>(isMissing)};
}

/// Spectrogram blocks are not normalised before the FFT, so this gain normalises the output.
LAGLENS_PORTABLE float getSpectrogramGain(const BlockScale& scale) {
    return static_cast<float>(fmin(scale.reciprocalNorm, 1e38));
}

}  // namespace laglens
