#include "compute/correlation/lag_fits.h"

#include "compute/dsp/vector_math/standardisation.h"

namespace laglens {

std::vector<LagFit> computeLagFits(const Trace& trace, const Samples& waveform, Range positions) {
    // Running sums lose precision in a window with less than this fraction of the energy of all windows' samples.
    constexpr double kMinEnergyFraction = 1e-4;
    std::vector<LagFit> fits(positions.size());
    if (fits.empty()) return fits;
    const auto length = static_cast<int>(waveform.size());
    const Range sampleRange{positions.begin, positions.end - 1 + length};
    const bool isContiguous = trace.findSegmentContaining(sampleRange) != nullptr;
    const Samples samples = trace.samplesIn(sampleRange);
    const auto buffer = std::make_unique_for_overwrite<double[]>(2 * length + samples.size());
    double* const unitWaveform = buffer.get();
    double* const unitWindow = unitWaveform + length;
    double* const unitSamples = unitWindow + length;
    const double waveformNorm = standardise(waveform, Score::Pearson, unitWaveform);
    const double samplesNorm = standardise(samples, Score::Pearson, unitSamples);

    // All of `unitSamples` have a sum of 0 and an energy of 1, so the first window's follow from the rest.
    double sum = 0;
    double sumOfSquares = 1;
    for (Index index = length; index < samples.size(); ++index) {
        sum -= unitSamples[index];
        sumOfSquares -= unitSamples[index] * unitSamples[index];
    }
    for (Index lag = 0; lag < positions.size(); ++lag) {
        if (lag > 0) {
            const double removed = unitSamples[lag - 1];
            const double added = unitSamples[lag - 1 + length];
            sum += added - removed;
            sumOfSquares += added * added - removed * removed;
        }
        const Range window = Range{0, length}.movedBy(positions.begin + lag);
        if (!isContiguous && trace.findSegmentContaining(window) == nullptr) continue;
        const double energy = sumOfSquares - sum * sum / length;
        double score = 0;
        double windowNorm = 0;
        if (samplesNorm > 0 && energy >= kMinEnergyFraction) {
            score = computeDotProduct(unitWaveform, unitSamples + lag, length) / std::sqrt(energy);
            windowNorm = samplesNorm * std::sqrt(energy);
        } else {
            windowNorm = standardise(samples.slice({lag, lag + length}), Score::Pearson, unitWindow);
            if (std::isnan(windowNorm)) continue;
            score = computeDotProduct(unitWaveform, unitWindow, length);
        }
        const bool isConstant = windowNorm == 0 || waveformNorm == 0 || anyRangeContains(trace.constantRanges, window);
        fits[lag] = isConstant ? LagFit{0} : LagFit{std::clamp(score, -1.0, 1.0), score * windowNorm / waveformNorm};
    }
    return fits;
}

}  // namespace laglens
