#pragma once

#include <complex>

#include "compute/dsp/vector_math/aligned_buffer.h"

struct fftwf_plan_s;

namespace laglens {

using Complex = std::complex<float>;

/// The unscaled inverse DFT of any size, by FFTW. Plans are cached for the life of the process. Thread-safe.
class InverseFft {
public:
    explicit InverseFft(int size);

    int size() const { return m_size; }

    /// Both pointers must be a multiple of 8 values from the start of an AlignedBuffer. Overwrites `input`.
    void operator()(Complex* input, Complex* output) const;

private:
    int m_size;
    fftwf_plan_s* m_plan;
};

/// The unscaled DFT from real values to the first size / 2 + 1 bins, and its inverse. Otherwise like InverseFft.
class RealFft {
public:
    explicit RealFft(int size);

    void forward(float* values, Complex* spectrum) const;

    /// `spectrum` is overwritten.
    void inverse(Complex* spectrum, float* values) const;

private:
    fftwf_plan_s* m_forward;
    fftwf_plan_s* m_inverse;
};

}  // namespace laglens
