#pragma once

// One thread's work in an FFT pass through global memory: a short DFT of values at a large stride.

#include <array>

#include "compute/backend/cuda/fft/on_chip_fft.cuh"

namespace laglens::cuda {

template <int kRadix, class Complex = float2>
constexpr std::array<Complex, kRadix> computeRootsOfUnity() {
    using Real = decltype(Complex::x);
    std::array<Complex, kRadix> roots{};
    for (int index = 0; index < kRadix; ++index) {
        double taylorSums[4] = {};
        double term = 1;
        for (int power = 0; power < 48; ++power) {
            taylorSums[power % 4] += term;
            term *= 2 * M_PI * index / kRadix / (power + 1);
        }
        roots[index] = {static_cast<Real>(taylorSums[0] - taylorSums[2]),
                        static_cast<Real>(taylorSums[1] - taylorSums[3])};
    }
    return roots;
}

/// The unscaled inverse DFT of in[0], in[kStep] and so on, in registers.
template <class Math, int kRadix, int kStep = 1>
__device__ __forceinline__ void computeRegisterFft(const typename Math::Complex* in, typename Math::Complex* out) {
    using Complex = typename Math::Complex;
    using ComplexOps = ComplexMath<Math>;
    [[maybe_unused]] constexpr auto kRoots = computeRootsOfUnity<kRadix, Complex>();
    if constexpr (kRadix % 2 == 1) {
#pragma unroll
        for (int k = 0; k < kRadix; ++k) {
            out[k] = in[0];
#pragma unroll
            for (int j = 1; j < kRadix; ++j) {
                const Complex term = in[j * kStep];
                out[k] = k == 0 ? Complex{Math::add(out[k].x, term.x), Math::add(out[k].y, term.y)}
                                : ComplexOps::multiplyAdd(out[k], term, ComplexOps::fromFloat(kRoots[j * k % kRadix]));
            }
        }
    } else {
        Complex* odd = out + kRadix / 2;
        computeRegisterFft<Math, kRadix / 2, 2 * kStep>(in, out);
        computeRegisterFft<Math, kRadix / 2, 2 * kStep>(in + kStep, odd);
#pragma unroll
        for (int k = 0; k < kRadix / 2; ++k) {
            if (4 * k == kRadix) odd[k] = ComplexOps::multiplyByI(odd[k]);
            if (4 * k % kRadix == 0) {
                ComplexOps::applyButterfly(out[k], odd[k]);
            } else {
                ComplexOps::applyButterfly(out[k], odd[k], ComplexOps::fromFloat(kRoots[k]));
            }
        }
    }
}

/// The kRadix values at `column` + r * length / kRadix of an FFT of size `length`.
template <class Math, int kRadix>
class FftColumn {
public:
    using Complex = typename Math::Complex;
    using Values = Complex[kValuesPerThread];

    __device__ __forceinline__ FftColumn(int column, int length) : m_column(column), m_step(length / kRadix) {
#pragma unroll
        for (int r = 1; r < kRadix; ++r) {
            const int phase = r * column - (r * column > length / 2 ? length : 0);
            float2 twiddle;
            sincospif(2.0F * phase / length, &twiddle.y, &twiddle.x);
            m_twiddles[r] = ComplexMath<Math>::fromFloat(twiddle);
        }
    }

    /// For callers that load and store the values themselves. `root` is exp(2 pi i * column / length).
    __device__ __forceinline__ explicit FftColumn(Complex root) {
#pragma unroll
        for (int r = 1; r < kRadix; ++r)
            m_twiddles[r] = r == 1 ? root : ComplexMath<Math>::multiply(m_twiddles[r / 2], m_twiddles[r - r / 2]);
    }

    __device__ __forceinline__ void load(const Complex* row, Values& values) const {
#pragma unroll
        for (int r = 0; r < kRadix; ++r) values[r] = __ldcs(row + m_column + r * m_step);
    }

    __device__ __forceinline__ void store(const Values& values, Complex* row) const {
#pragma unroll
        for (int r = 0; r < kRadix; ++r) row[m_column + r * m_step] = values[r];
    }

    /// Decimation in frequency: the first pass of an FFT. Each of the resulting kRadix sub-FFTs yields every kRadix-th
    /// frequency.
    __device__ __forceinline__ void applyDifPass(Values& values) const {
        Values intermediate;
        computeRegisterFft<Math, kRadix>(values, intermediate);
        applyTwiddles(intermediate, values);
    }

    /// Decimation in time: the last pass of an FFT whose input is in the order that applyDifPass leads to.
    __device__ __forceinline__ void applyDitPass(Values& values) const {
        Values intermediate;
        applyTwiddles(values, intermediate);
        computeRegisterFft<Math, kRadix>(intermediate, values);
    }

private:
    __device__ __forceinline__ void applyTwiddles(const Values& in, Values& out) const {
#pragma unroll
        for (int r = 0; r < kRadix; ++r) out[r] = r == 0 ? in[r] : ComplexMath<Math>::multiply(in[r], m_twiddles[r]);
    }

    int m_column = 0;
    int m_step = 0;
    Complex m_twiddles[kRadix];
};

}  // namespace laglens::cuda
