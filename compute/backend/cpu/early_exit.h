#pragma once

#include <algorithm>
#include <cmath>

#include "compute/dsp/vector_math/correlator.h"

namespace laglens::cpu {

/// Abandons a correlation before its last passes if their results must stay below a limit. An earlier test saves more
/// and has a looser bound, so it moves to the earliest pass at which most tests succeed. For one thread.
class EarlyExit {
public:
    /// Bounds the error of an upper bound, in multiples of that of one value: it is a norm of up to 2 * 64 of them.
    static constexpr float kErrorFactor = 12;

    /// `correlator` must outlive it, and have a pass.
    explicit EarlyExit(const Correlator& correlator)
        : m_correlator(correlator), m_firstStage(std::max(correlator.passCount() - 2, 1)), m_stage(m_firstStage) {}

    /// Returns false, and leaves `values` unspecified, if `isNegligible` accepts an upper bound of the magnitudes of
    /// all values. Otherwise it computes them as Correlator::correlate does.
    template <class IsNegligible>
    bool correlateUnless(const float* realInputSpectrum, const float* complexInputSpectrum,
                         const Correlator::Buffer& values, IsNegligible isNegligible) {
        const int passCount = m_correlator.passCount();
        const int stage = m_stage;
        if (stage > passCount) {
            m_correlator.correlate(realInputSpectrum, complexInputSpectrum, values);
            adaptStage(true);
            return true;
        }
        const int endPass = std::min(stage, passCount - 1);
        m_correlator.startCorrelation(realInputSpectrum, complexInputSpectrum, values, endPass);
        const bool exits = isNegligible(std::sqrt(stage < passCount ? m_correlator.boundRemainingPasses(values, stage)
                                                                    : m_correlator.findLastPassMaximum(values)));
        adaptStage(exits);
        if (!exits) m_correlator.finishCorrelation(values, endPass);
        return !exits;
    }

private:
    /// Moves to a later stage if over a third of the tests fail, and tries an earlier one from time to time.
    void adaptStage(bool isSuccess) {
        constexpr int kMaxFailureScore = 8;
        constexpr int kSuccessesPerRetry = 512;
        m_failureScore = std::max(m_failureScore + (isSuccess ? -1 : 2), 0);
        m_successCount += static_cast<int>(isSuccess);
        if (m_failureScore < kMaxFailureScore && m_successCount < kSuccessesPerRetry) return;
        m_stage = isSuccess ? std::max(m_stage - 1, m_firstStage) : m_stage + 1;
        m_failureScore = m_successCount = 0;
    }

    const Correlator& m_correlator;
    int m_firstStage;
    int m_stage;  ///< The number of passes before the test. Above the correlator's pass count there is no test.
    int m_failureScore = 0;
    int m_successCount = 0;
};

}  // namespace laglens::cpu
