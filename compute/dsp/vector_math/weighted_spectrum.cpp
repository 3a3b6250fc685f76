#include "compute/dsp/vector_math/weighted_spectrum.h"

#include "compute/dsp/vector_math/standardisation.h"
#include "compute/dsp/vector_math/vectorised.h"

namespace laglens {
namespace {

template <class Value>
LAGLENS_VECTORISED void writeCentredSamples(std::span<const Value> samples, Standardiser map,
                                            double* __restrict centred) {
    for (std::size_t i = 0; i < samples.size(); ++i) centred[i] = map.centre(samples[i]);
}

LAGLENS_VECTORISED double applyBinGains(BinWeighting weighting, double* spectrum, bool isSource) {
    return weighting.applyGains(SingleThread(), spectrum, isSource);
}

}  // namespace

WeightedSpectrum::WeightedSpectrum(const BinWeighting& weighting)
    : m_weighting(weighting), m_input(weighting.fftSize), m_bins(weighting.fftSize / 2 + 1) {}

double WeightedSpectrum::compute(const Samples& window, bool isSource) {
    const Standardiser map = window.empty()
                                 ? Standardiser{1, 0, 0, NAN}
                                 : m_weighting.selectCentring(makeStandardiser(window, Score::Pearson), window.size());
    m_inputScale = map.factor;
    if (std::isnan(map.reciprocalNorm)) {
        std::ranges::fill(m_bins, 0);
        return NAN;
    }
    window.visit([&](auto values) { writeCentredSamples(values, map, m_input.data()); });
    std::fill(m_input.begin() + window.size(), m_input.end(), 0);
    writeRfft(m_input, m_bins);
    const double energy = applyBinGains(m_weighting, reinterpret_cast<double*>(m_bins.data()), isSource);
    std::fill_n(m_bins.begin(), m_weighting.bins.begin, 0);
    std::fill(m_bins.begin() + m_weighting.bins.end, m_bins.end(), 0);
    return energy;
}

}  // namespace laglens
