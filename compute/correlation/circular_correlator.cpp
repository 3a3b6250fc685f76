#include "compute/correlation/circular_correlator.h"

#include <tbb/parallel_for.h>

#include <utility>

#include "compute/dsp/vector_math/fftw.h"
#include "compute/dsp/vector_math/vectorised.h"

namespace laglens {
namespace {

LAGLENS_VECTORISED void convertBinsToFloat(const double* bins, Index count, double scale, bool inQuadrature,
                                           float* __restrict output) {
    for (Index i = 0; i < 2 * count; i += 2) {
        output[i] = static_cast<float>((inQuadrature ? bins[i + 1] : bins[i]) * scale);
        output[i + 1] = static_cast<float>((inQuadrature ? -bins[i] : bins[i + 1]) * scale);
    }
}

/// Writes `count` scaled values of the cyclic `period` in reverse order, starting at index `origin`.
LAGLENS_VECTORISED void writeReversed(const float* period, Index size, Index origin, float scale, Index count,
                                      float* __restrict values) {
    for (Index writtenCount = 0; writtenCount < count; writtenCount += origin + 1, origin = size - 1) {
        const Index run = std::min(origin + 1, count - writtenCount);
        for (Index i = 0; i < run; ++i) values[writtenCount + i] = period[origin - i] * scale;
    }
}

/// Clamps the scores to [-1, 1], after replacing each by its envelope if `quadratures` is not null.
LAGLENS_VECTORISED void finalizeScores(std::span<float> scores, const float* __restrict quadratures) {
    for (std::size_t i = 0; i < scores.size(); ++i) {
        const float score = scores[i];
        scores[i] = clampMagnitude(
            quadratures != nullptr ? std::sqrt(score * score + quadratures[i] * quadratures[i]) : score, 1);
    }
}

const Correlator::Buffer& getThreadBuffer(CircularCorrelator::Workspaces& workspaces, const Correlator& correlator) {
    std::optional<Correlator::Buffer>& values = workspaces.local();
    return values ? *values : values.emplace(correlator);
}

}  // namespace

CircularCorrelator::CircularCorrelator(Index count, PeriodWriter writePeriod, Index size, Index maxLag,
                                       bool picksEnvelope)
    : m_count(count),
      m_writePeriod(std::move(writePeriod)),
      m_size(size),
      m_maxLag(maxLag),
      m_picksEnvelope(picksEnvelope) {}

float CircularCorrelator::writeNormalizedPeriod(const Spectrum& spectrum, double energy, float* period,
                                                float* quadrature) {
    if (!(energy > 0)) return getRowScoreFactor(energy);
    const Index half = std::ssize(spectrum) - 1;
    const auto* inner = reinterpret_cast<const double*>(&spectrum[1]);
    const double scale = 1 / (std::sqrt(energy) * std::sqrt(2.0 * half));
    const RealFft transform(static_cast<int>(2 * half));
    const AlignedBuffer<Complex> bins(half + 1);
    for (float* values : {period, quadrature}) {
        if (values == nullptr) continue;
        convertBinsToFloat(inner, half - 1, scale, values == quadrature, reinterpret_cast<float*>(&bins[1]));
        bins[0] = 0;
        bins[half] = static_cast<float>(spectrum.back().real() * scale);
        transform.inverse(bins.data(), values);
    }
    return 1;
}

std::vector<PairItem> CircularCorrelator::makePaddedPeriods() const {
    std::vector<PairItem> items(m_count);
    tbb::parallel_for(Index{0}, m_count, [&](Index item) {
        const AlignedBuffer<float> period(m_size);
        const float state = m_writePeriod(item, period.data(), nullptr);
        std::vector<float> values(m_size + 2 * m_maxLag, state);
        if (state == 1) {
            auto end = std::copy_n(period.data() + m_size - m_maxLag, m_maxLag, values.begin());
            std::copy_n(period.data(), m_maxLag, std::copy_n(period.data(), m_size, end));
        }
        items[item] = {Samples(std::move(values)), {m_maxLag, m_maxLag + m_size}};
    });
    return items;
}

/// Periods are reversed, and the first item of a pair starts at `maxLag`, so that the inverse FFT gives the scores in
/// lag order. A period shorter than the minimum FFT size is repeated.
void CircularCorrelator::prepare() const {
    std::call_once(m_once, [&] {
        const Correlator correlator(static_cast<int>(std::max<Index>(m_size, kMaxLaneCount)));
        const Index fftCount = divideRoundingUp(m_count, itemsPerFft());
        ItemSpectra spectra{correlator, {correlator, m_count}, {correlator, fftCount}, std::vector<float>(m_count)};
        const int size = correlator.size();
        const auto scale = static_cast<float>(1.0 * m_size / size / size);
        tbb::parallel_for(Index{0}, fftCount, [&](Index index) {
            const AlignedBuffer<float> periodBuffers[]{AlignedBuffer<float>(m_size), AlignedBuffer<float>(m_size)};
            const Correlator::Buffer values(correlator);
            int lengths[2] = {};
            for (Index component = 0, item = index * itemsPerFft(); component < itemsPerFft() && item < m_count;
                 ++component, ++item) {
                spectra.states[item] = m_writePeriod(item, periodBuffers[component].data(),
                                                     m_picksEnvelope ? periodBuffers[1].data() : nullptr);
                if (spectra.states[item] != 1) continue;
                lengths[component] = size;
                writeReversed(periodBuffers[component].data(), m_size, m_maxLag, scale, size, values.getComponent(0));
                correlator.computeSpectrum(values, size, 0, spectra.firsts[item]);
            }
            if (m_picksEnvelope) lengths[1] = lengths[0];
            for (const int component : {0, 1})
                writeReversed(periodBuffers[component].data(), m_size, 0, 1, lengths[component],
                              values.getComponent(component));
            correlator.computeSpectrum(values, lengths[0], lengths[1], spectra.seconds[index]);
        });
        m_spectra.emplace(std::move(spectra));
    });
}

void CircularCorrelator::computeFunctions(Index first, Range seconds, Workspaces& workspaces,
                                          const FunctionSink& sink) const {
    const auto& [correlator, firstSpectra, secondSpectra, states] = *m_spectra;
    const Correlator::Buffer& values = getThreadBuffer(workspaces, correlator);
    Index bufferedIndex = -1;
    for (Index second = seconds.begin; second < seconds.end; ++second) {
        const std::span scores(values.getComponent(static_cast<int>(second % itemsPerFft())), 2 * m_maxLag + 1);
        if (const float state = states[first] * states[second]; state != 1) {
            std::ranges::fill(scores, state);
        } else {
            if (const Index index = second / itemsPerFft(); std::exchange(bufferedIndex, index) != index)
                correlator.correlate(firstSpectra[first], secondSpectra[index], values);
            finalizeScores(scores, m_picksEnvelope ? values.getComponent(1) : nullptr);
        }
        sink(second, scores);
    }
}

void forEachPairGroup(Range firsts, Index count, bool includesEarlier,
                      const std::function<void(Index, Range)>& callback) {
    const Index groupCount = divideRoundingUp(count, 2);
    tbb::parallel_for(firsts.begin * groupCount, firsts.end * groupCount, [&](Index task) {
        const Index first = task / groupCount;
        Range seconds =
            Range{task % groupCount * 2, task % groupCount * 2 + 2}.intersection({includesEarlier ? 0 : first, count});
        if (seconds.begin == first) ++seconds.begin;
        if (seconds.end == first + 1) --seconds.end;
        if (!seconds.empty()) callback(first, seconds);
    });
}

}  // namespace laglens
