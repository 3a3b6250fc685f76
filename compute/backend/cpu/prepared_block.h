#pragma once

#include "compute/backend/cpu/window_weights.h"
#include "compute/dsp/vector_math/correlator.h"

namespace laglens::cpu {

/// Per-thread state of one block: its centred samples, prefix sums and spectrum, and the weights for one window length.
class PreparedBlock {
public:
    PreparedBlock(const Correlator& correlator, const KernelBank& bank);

    /// `scratch` is overwritten.
    void load(const Block& block, const Correlator::Buffer& scratch);

    /// Recomputes the weights if `length` has changed.
    void setWindowLength(int length);

    /// Returns an upper bound of the weights of all windows of `lengths`, or nullopt if that needs more than one set of
    /// weights. It may change the window length.
    std::optional<float> boundWeights(Range lengths);

    const BlockScale& scale() const { return m_scale; }
    const float* spectrum() const { return m_spectrum[0]; }
    const WindowWeights& weights() const { return m_weights; }

private:
    const Correlator& m_correlator;
    const KernelBank& m_bank;
    Block m_block;
    BlockScale m_scale{};
    BlockSums m_sums;
    AlignedBuffer<double> m_centred;
    WindowWeights m_weights;
    Correlator::Spectra m_spectrum;
    int m_windowLength = 0;
};

}  // namespace laglens::cpu
