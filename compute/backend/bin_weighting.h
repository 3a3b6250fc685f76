#pragma once

#include <numbers>

#include "compute/backend/standardise.h"

namespace laglens {

/// How a window is centred before its FFT, and how the bins 0 to fftSize / 2 are weighted after it.
struct BinWeighting {
    enum class Gain {
        Unit,
        Whiten,      ///< Scales each bin to magnitude 1.
        Deconvolve,  ///< Divides the source's bins by their power, which counts as at least `waterLevel` of its peak.
    };

    /// A squared-sine ramp from 0 at `end` to 1 at `shoulder`, both in cycles per sample.
    struct Taper {
        double end = 0;
        double shoulder = 0;
    };

    int fftSize = 0;
    Gain gain = Gain::Unit;
    Range bins;      ///< All other bins count as 0.
    Range flatBins;  ///< The part of `bins` between the tapers.
    Taper lowTaper;
    Taper highTaper;
    double waterLevel = 0;

    /// Whether the mean is subtracted only if it exceeds the standard deviation. Its step at the zero padding would
    /// then dominate the correlation.
    bool keepsSmallOffset = false;

    /// Correlations exclude the DC bin.
    LAGLENS_PORTABLE Range getCorrelatedBins() const { return bins.intersection({1, fftSize / 2 + 1}); }

    /// Returns the map whose centre() gives the FFT input, from the Pearson Standardiser of `sampleCount` samples.
    LAGLENS_PORTABLE Standardiser selectCentring(Standardiser map, int sampleCount) const {
        constexpr double kRoundingMargin = 1e-12;
        const double offset = (map.origin + map.mean) * map.reciprocalNorm;
        if (keepsSmallOffset && map.reciprocalNorm > 0 && offset * offset * sampleCount <= 1 + kRoundingMargin)
            map.origin = map.mean = 0;
        return map;
    }

    /// The bins that applyGains reads.
    LAGLENS_PORTABLE Range getInputBins(bool isSource) const {
        return gain == Gain::Deconvolve && isSource ? Range{0, fftSize / 2 + 1} : bins;
    }

    /// Weights `bins` of `spectrum`, which holds interleaved real and imaginary components. Returns the energy of the
    /// correlated bins and their negative frequencies. `group` is as in computeStandardiser.
    template <class ThreadGroup>
    LAGLENS_PORTABLE double applyGains(const ThreadGroup& group, double* spectrum, bool isSource) const {
        const int nyquistBin = fftSize / 2;
        const bool whitens = gain == Gain::Whiten;
        const bool inverts = gain == Gain::Deconvolve && isSource;
        const auto getPower = [=](Index bin) {
            return spectrum[2 * bin] * spectrum[2 * bin] + spectrum[2 * bin + 1] * spectrum[2 * bin + 1];
        };
        const double minPower = inverts ? waterLevel * group.maximum(nyquistBin + 1, getPower) : 0;
        const auto weightBin = [=](int bin, double taperGain) {
            const double power = getPower(bin);
            const double divisor = whitens ? sqrt(power) : (inverts ? (power > minPower ? power : minPower) : 1);
            const double binGain = divisor > 0 ? taperGain / divisor : 0;
            spectrum[2 * Index{bin}] *= binGain;
            spectrum[2 * Index{bin} + 1] *= binGain;
            return (bin == 0 ? 0.0 : (bin == nyquistBin ? 1.0 : 2.0)) * getPower(bin);
        };
        const auto firstFlatBin = static_cast<int>(flatBins.begin);
        const auto flatCount = static_cast<int>(flatBins.size());
        const double flatEnergy = group.sum(flatCount, [=](int i) { return weightBin(firstFlatBin + i, 1); });
        return flatEnergy + group.sum(static_cast<int>(bins.size()) - flatCount, [&](int i) {
            const bool isLow = bins.begin + i < firstFlatBin;
            const auto bin = static_cast<int>(bins.begin + i + (isLow ? 0 : flatCount));
            const Taper taper = isLow ? lowTaper : highTaper;
            const double fraction =
                taper.shoulder == taper.end ? 1 : (1.0 * bin / fftSize - taper.end) / (taper.shoulder - taper.end);
            const double sine = sin(std::numbers::pi / 2 * fraction);
            return weightBin(bin, sine * sine);
        });
    }
};

/// Returns the factor that scales a spectrum to unit energy, or 0 if `energy` is 0 or NaN.
LAGLENS_PORTABLE double getUnitEnergyScale(double energy) { return energy > 0 ? 1 / sqrt(energy) : 0; }

}  // namespace laglens
