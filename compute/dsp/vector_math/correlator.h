#pragma once

#include "compute/dsp/vector_math/aligned_buffer.h"
#include "compute/dsp/vector_math/simd_dispatch.h"

namespace laglens {

/// FFT cross-correlation on the CPU. From the spectra of a real sequence x and a complex sequence a + ib, `correlate`
/// computes size * sum(x[j + k] a[k]) as the real component at j, and likewise for b as the imaginary component.
/// Thread-safe.
class Correlator {
public:
    /// Per-thread buffer of time-domain complex values. Each component is readable from index -1 to one vector past its
    /// end.
    class Buffer {
    public:
        explicit Buffer(const Correlator& correlator);

        /// The real (0) or imaginary (1) values.
        float* getComponent(int component) const { return &m_memory[kMaxLaneCount + component * m_stride]; }
        SplitComplex getComponents() const { return {getComponent(0), getComponent(1)}; }

    private:
        Index m_stride;
        AlignedBuffer<float> m_memory;
    };

    /// Storage for `count` spectra in the Correlator's internal layout.
    class Spectra {
    public:
        Spectra(const Correlator& correlator, Index count)
            : m_stride(2 * correlator.paddedSize()), m_memory(m_stride * count) {}

        float* operator[](Index index) const { return &m_memory[index * m_stride]; }

    private:
        Index m_stride;
        AlignedBuffer<float> m_memory;
    };

    /// Multiples of 16 with no prime factor above 5.
    static bool isSupportedSize(Index size);

    /// Returns the fastest supported size that is at least `size`.
    static Index selectFftSize(Index size);

    explicit Correlator(int size, const SimdKernels& simd = getSimdKernels());

    int size() const { return m_size; }

    /// Computes the spectrum of the first `realCount` real and `imaginaryCount` imaginary values, zero-padded.
    /// Overwrites `values`.
    void computeSpectrum(const Buffer& values, int realCount, int imaginaryCount, float* spectrum) const;

    void correlate(const float* realInputSpectrum, const float* complexInputSpectrum, const Buffer& values) const {
        startCorrelation(realInputSpectrum, complexInputSpectrum, values, passCount());
    }

    // For the rest, see SimdKernels.

    int passCount() const { return m_plan->passCount; }

    void startCorrelation(const float* realInputSpectrum, const float* complexInputSpectrum, const Buffer& values,
                          int endPass) const {
        m_simd.correlate(*m_plan, realInputSpectrum, complexInputSpectrum, values.getComponents(), endPass);
    }
    void finishCorrelation(const Buffer& values, int firstPass) const {
        m_simd.finishCorrelation(*m_plan, values.getComponents(), firstPass);
    }
    float boundRemainingPasses(const Buffer& values, int firstPass) const {
        return m_simd.boundRemainingPasses(*m_plan, values.getComponents(), firstPass);
    }
    float findLastPassMaximum(const Buffer& values) const {
        return m_simd.findLastPassMaximum(*m_plan, values.getComponents());
    }

    void correlateToCodes(const float* realInputSpectrum, const float* complexInputSpectrum, const Buffer& scratch,
                          const CodeRows& codes) const {
        m_simd.correlateToCodes(*m_plan, realInputSpectrum, complexInputSpectrum, scratch.getComponents(), codes);
    }

private:
    Index paddedSize() const;

    int m_size;
    const SimdKernels& m_simd;
    std::shared_ptr<const FftPlan> m_plan;
};

}  // namespace laglens
