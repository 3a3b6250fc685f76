#include "compute/dsp/vector_math/standardisation.h"

#include "compute/dsp/vector_math/vectorised.h"

namespace laglens {
namespace {

template <class Value>
LAGLENS_VECTORISED Standardiser computeSpanStandardiser(std::span<const Value> samples, Score score) {
    return computeStandardiser(SingleThread(), samples.data(), static_cast<int>(samples.size()), score);
}

template <class Value, class Output>
LAGLENS_VECTORISED void applyStandardiser(std::span<const Value> samples, Standardiser standardiser,
                                          Output* __restrict normalized) {
    for (std::size_t i = 0; i < samples.size(); ++i) normalized[i] = static_cast<Output>(standardiser(samples[i]));
}

template <class Output>
double standardiseTo(const Samples& samples, Score score, Output* normalized) {
    const Standardiser standardiser = makeStandardiser(samples, score);
    samples.visit([&](auto values) { applyStandardiser(values, standardiser, normalized); });
    return standardiser.norm();
}

template <class Value>
LAGLENS_VECTORISED bool areAllValuesFinite(std::span<const Value> samples) {
    int hasMissing = 0;
    for (const Value sample : samples) hasMissing |= static_cast<int>(!isFinite(sample));
    return hasMissing == 0;
}

template <class Value>
LAGLENS_VECTORISED double sumSpan(std::span<const Value> samples) {
    return SingleThread().sum(static_cast<int>(samples.size()), [&](int i) { return static_cast<double>(samples[i]); });
}

}  // namespace

double standardise(const Samples& samples, Score score, double* normalized) {
    return standardiseTo(samples, score, normalized);
}
double standardise(const Samples& samples, Score score, float* normalized) {
    return standardiseTo(samples, score, normalized);
}

Standardiser makeStandardiser(const Samples& samples, Score score) {
    return samples.visit([&](auto values) { return computeSpanStandardiser(values, score); });
}

void standardise(const Samples& samples, const Standardiser& standardiser, float* normalized) {
    samples.visit([&](auto values) { applyStandardiser(values, standardiser, normalized); });
}

Samples makeSamplesView(RowRef row) {
    if (row.isDouble) return {std::span(static_cast<const double*>(row.samples), row.length), nullptr};
    return {std::span(static_cast<const float*>(row.samples), row.length), nullptr};
}

bool allFinite(const Samples& samples) {
    return samples.visit([](auto values) { return areAllValuesFinite(values); });
}

double sumSamples(const Samples& samples) {
    return samples.visit([](auto values) { return sumSpan(values); });
}

LAGLENS_VECTORISED double computeDotProduct(const double* a, const float* b, int count) {
    return SingleThread().sum(count, [&](int i) { return a[i] * b[i]; });
}

LAGLENS_VECTORISED double computeDotProduct(const double* a, const double* b, int count) {
    return SingleThread().sum(count, [&](int i) { return a[i] * b[i]; });
}

}  // namespace laglens
