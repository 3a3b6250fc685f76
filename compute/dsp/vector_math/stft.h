#pragma once

#include "compute/data/signal.h"
#include "compute/dsp/vector_math/fftw.h"

namespace laglens {

/// Short-time Fourier transform that computes spectrogram cells. Each thread needs its own instance.
class Stft {
public:
    explicit Stft(const Spectrogram& spectrogram);

    /// Writes the cells of `rows` for the first `frameCount` frames, with a row stride of `stride`. Missing frames get
    /// cells of 0 and are flagged in `isFrameMissing`.
    void operator()(const Samples& samples, int frameCount, Range rows, float* cells, Index stride,
                    char* isFrameMissing);

private:
    Spectrogram m_spectrogram;
    RealFft m_fft;
    AlignedBuffer<float> m_window;
    AlignedBuffer<float> m_windowed;
    AlignedBuffer<Complex> m_spectrum;
    AlignedBuffer<float> m_batch;  ///< The cells of one batch of frames, in frame-major order.
};

/// Returns the linear magnitudes of `rows` in every frame of `samples`, in row-major order, whatever
/// `spectrogram.scale` is.
std::vector<float> computeStftMagnitudes(const Samples& samples, Spectrogram spectrogram, Range rows);

}  // namespace laglens
