#include "compute/dsp/vector_math/fftw.h"

#include "compute/dsp/fft_plans.h"

namespace laglens {
namespace {

fftwf_complex* asFftw(Complex* values) { return reinterpret_cast<fftwf_complex*>(values); }

}  // namespace

InverseFft::InverseFft(int size) : m_size(size), m_plan(getFftPlan<float>(FftKind::ComplexInverse, size)) {}

void InverseFft::operator()(Complex* input, Complex* output) const {
    fftwf_execute_dft(m_plan, asFftw(input), asFftw(output));
}

RealFft::RealFft(int size)
    : m_forward(getFftPlan<float>(FftKind::RealForward, size)),
      m_inverse(getFftPlan<float>(FftKind::RealInverse, size)) {}

void RealFft::forward(float* values, Complex* spectrum) const {
    fftwf_execute_dft_r2c(m_forward, values, asFftw(spectrum));
}

void RealFft::inverse(Complex* spectrum, float* values) const {
    fftwf_execute_dft_c2r(m_inverse, asFftw(spectrum), values);
}

}  // namespace laglens
