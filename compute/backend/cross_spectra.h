#pragma once

// The back-end interface of correlations that are weighted and stacked in the frequency domain.

#include <span>
#include <vector>

#include "compute/backend/bin_weighting.h"
#include "compute/backend/host_array.h"
#include "compute/backend/rows.h"

namespace laglens {

/// Cross-spectra are summed in float32. With more terms, the rounding error could approach 1e-5.
inline constexpr int kMaxTermCount = 128;

/// Products are fastest if the pairs of this many first items with this many second items are consecutive.
inline constexpr int kPairBlockEdge = 4;

/// The shape of a CrossSpectra: `itemCount` items, each with the spectra of `termCount` windows.
struct CrossSpectraLayout {
    /// A spectrum is stored in whole chunks of this many bins.
    static constexpr int kBinsPerChunk = 16;

    BinWeighting weighting;
    int maxLag = 0;  ///< Under half of the FFT size.
    bool picksEnvelope = false;
    int itemCount = 0;
    int termCount = 1;

    LAGLENS_PORTABLE int getLagCount() const { return 2 * maxLag + 1; }

    /// The inverse FFTs per pair: its function and, for an envelope, the quadrature.
    LAGLENS_PORTABLE int getComponentCount() const { return picksEnvelope ? 2 : 1; }

    LAGLENS_PORTABLE Index getStoredBinCount() const {
        const Index chunkCount = divideRoundingUp(weighting.getCorrelatedBins().size(), kBinsPerChunk);
        return (chunkCount > 0 ? chunkCount : 1) * kBinsPerChunk;
    }
    Index getSpectrumBytes() const { return 2 * Index{sizeof(float)} * getStoredBinCount(); }

    /// Returns the value at `lagIndex`, counted from -maxLag, of the periodic `function` or of its envelope.
    LAGLENS_PORTABLE float getLagValue(const float* function, const float* quadrature, int lagIndex) const {
        const int index = lagIndex - maxLag + (lagIndex < maxLag ? weighting.fftSize : 0);
        const float value = function[index];
        return picksEnvelope ? clampMagnitude(sqrtf(value * value + quadrature[index] * quadrature[index]), 1) : value;
    }
};

struct SpectrumInput {
    RowRef window;          ///< At most the FFT size. An empty window counts as missing.
    int index = 0;          ///< item * termCount + term
    bool isSource = false;  ///< For BinWeighting::Gain::Deconvolve.
};

struct SpectrumPair {
    int first = 0;
    int second = 0;
};

/// Weighted spectra at unit energy, which stay in the back end, and their circular cross-correlations. The forward FFT
/// and the weighting are in float64, and the rest in float32.
class CrossSpectra {
public:
    virtual ~CrossSpectra() = default;

    /// Replaces the spectra of `inputs`. Returns each window's getRowScoreFactor; unless that is 1, its spectrum is 0.
    virtual std::vector<float> computeSpectra(std::span<const SpectrumInput> inputs) = 0;

    /// Returns one row of lags for each of the distinct `pairs`: the sum of its terms' correlation functions, or the
    /// envelope if there is one term. The cross-spectra are summed first, so a pair needs one inverse FFT.
    virtual HostArray<float> computeFunctions(std::span<const SpectrumPair> pairs) = 0;

    /// Returns the highest peaks of those functions. A missing window scores 0.
    virtual HostArray<PairLag> findBestLags(std::span<const SpectrumPair> pairs, Refine refine) = 0;
};

}  // namespace laglens
