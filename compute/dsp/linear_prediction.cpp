#include "compute/dsp/linear_prediction.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace laglens {
namespace {

/// Returns the prediction-error filter, whose first coefficient is 1, by Burg's method. Its inverse is always stable.
std::vector<double> fitPredictionErrorFilter(std::span<const double> values, Index maxOrder) {
    // Beyond this, the reflection coefficients would be fitted to rounding errors.
    constexpr double kMinRelativeError = 1e-20;
    const double scale = std::abs(std::ranges::max(values, {}, [](double value) { return std::abs(value); }));
    std::vector<double> forward(values.size());
    std::ranges::transform(values, forward.begin(), [scale](double value) { return value / scale; });
    std::vector<double> backward = forward;
    std::vector<double> filter{1};
    for (Index order = 1; order <= maxOrder; ++order) {
        double* errors = forward.data() + order;
        const Index count = std::ssize(values) - order;
        double product = 0;
        double energy = 0;
#pragma omp simd reduction(+ : product, energy)
        for (Index i = 0; i < count; ++i) {
            product += errors[i] * backward[i];
            energy += errors[i] * errors[i] + backward[i] * backward[i];
        }
        if (!(energy > kMinRelativeError * count)) break;
        const double reflection = -2 * product / energy;
        for (Index i = 0; i < count; ++i) {
            const double error = errors[i];
            errors[i] += reflection * backward[i];
            backward[i] += reflection * error;
        }
        filter.push_back(0);
        const std::vector<double> previous = filter;
        for (Index i = 0; i <= order; ++i) filter[i] += reflection * previous[order - i];
    }
    return filter;
}

/// Fills the last `marginLength` of `values` from those before them.
void predictMargin(std::span<double> values, Index marginLength, std::span<const double> filter) {
    const Index size = std::ssize(values);
    for (Index i = size - marginLength; i < size; ++i) {
        double prediction = 0;
        for (Index lag = 1; lag < std::ssize(filter); ++lag) prediction -= filter[lag] * values[i - lag];
        values[i] = prediction;
    }
    const Index fadeLength = marginLength / 2;
    for (Index i = 0; i < fadeLength; ++i)
        values[size - 1 - i] *= (1 - std::cos(std::numbers::pi * i / fadeLength)) / 2;
}

}  // namespace

std::vector<double> extendByLinearPrediction(std::span<const double> values, Index marginLength) {
    constexpr Index kMaxOrder = 32;
    constexpr Index kSamplesPerCoefficient = 4;
    const std::vector<double> filter =
        fitPredictionErrorFilter(values, std::min(kMaxOrder, std::ssize(values) / kSamplesPerCoefficient));
    std::vector<double> extended(values.size() + 2 * marginLength);
    std::ranges::copy(values, extended.begin() + marginLength);
    for (int side = 0; side < 2; ++side) {
        predictMargin(extended, marginLength, filter);
        std::ranges::reverse(extended);
    }
    return extended;
}

}  // namespace laglens
