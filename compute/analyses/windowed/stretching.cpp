#include "compute/analyses/windowed/stretching.h"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <numbers>
#include <numeric>

#include "compute/dsp/vector_math/vectorised.h"

namespace laglens {
namespace {

/// Writes the spline with these `values` and `coefficients` at `origin` + `scale` * lag, for each of `lags`.
LAGLENS_VECTORISED void evaluateSpline(std::span<const double> values, const double* coefficients,
                                       std::span<const double> lags, double scale, double origin,
                                       double* __restrict output) {
    const auto lastInterval = static_cast<int>(values.size()) - 2;
    const double lastPosition = lastInterval + 1;
#pragma omp simd
    for (std::size_t i = 0; i < lags.size(); ++i) {
        const double position = std::min(std::max(origin + scale * lags[i], 0.0), lastPosition);
        const int knot = std::min(static_cast<int>(position), lastInterval);
        const double after = position - knot;
        const double before = 1 - after;
        output[i] = before * (values[knot] + (before * before - 1) * coefficients[knot]) +
                    after * (values[knot + 1] + (after * after - 1) * coefficients[knot + 1]);
    }
}

LAGLENS_VECTORISED double computeCodaProduct(const double* first, const double* second, int count) {
    return SingleThread().sum(count, [=](int i) { return first[i] * second[i]; });
}

/// Subtracts the mean of `values`, and returns the norm of the result.
LAGLENS_VECTORISED double centreCoda(std::span<double> values) {
    const auto count = static_cast<int>(values.size());
    double* data = values.data();
    const double mean = SingleThread().sum(count, [=](int i) { return data[i]; }) / count;
    for (double& value : values) value -= mean;
    return std::sqrt(computeCodaProduct(data, data, count));
}

/// A natural cubic spline through a correlation function, whose middle value is at lag 0.
class LagSpline {
public:
    explicit LagSpline(std::vector<double> values) : m_values(std::move(values)), m_coefficients(m_values.size()) {
        // The Thomas algorithm for c[i - 1] + 4 c[i] + c[i + 1] = y[i - 1] - 2 y[i] + y[i + 1].
        const Index last = std::ssize(m_values) - 1;
        std::vector<double> factors(m_values.size());
        for (Index i = 1; i < last; ++i) {
            factors[i] = 1 / (4 - factors[i - 1]);
            m_coefficients[i] =
                (m_values[i - 1] - 2 * m_values[i] + m_values[i + 1] - m_coefficients[i - 1]) * factors[i];
        }
        for (Index i = last - 1; i > 0; --i) m_coefficients[i] -= factors[i] * m_coefficients[i + 1];
    }

    /// Writes the values at `scale` * lag + `shift`, for each of `lags`.
    void evaluate(std::span<const double> lags, double scale, double shift, double* output) const {
        evaluateSpline(m_values, m_coefficients.data(), lags, scale, (std::ssize(m_values) - 1) / 2.0 + shift, output);
    }

private:
    std::vector<double> m_values;
    std::vector<double> m_coefficients;  ///< A sixth of the second derivative at each knot.
};

/// Returns the stack at exactly `lags`, which are integers.
std::vector<double> loadAlignedStack(const WindowedPairs& windowed, Index stack, std::span<const double> lags) {
    const std::vector<double> values = windowed.loadStack(stack).toDoubles();
    std::vector<double> aligned(lags.size());
    if (const double delay = windowed.infos[stack].delay * windowed.plan->getRate(); delay != 0) {
        LagSpline(values).evaluate(lags, 1, -delay, aligned.data());
    } else {
        const Index origin = windowed.plan->options.maxLag;
        std::ranges::transform(lags, aligned.begin(),
                               [&](double lag) { return values[origin + static_cast<Index>(lag)]; });
    }
    return aligned;
}

class StretchSearch {
public:
    StretchSearch(const WindowedPairs& windowed, const StretchOptions& options)
        : m_windowed(windowed), m_baseline(options.baseline) {
        // The nominal step is subdivided so that the end of the coda moves by at most half a sample.
        constexpr double kNominalStep = 1e-4;
        constexpr double kMinStepCount = 10;
        m_step = std::min(kNominalStep / std::ceil(2 * kNominalStep * options.codaLags.end),
                          options.maxStretch / kMinStepCount);
        m_maxStepCount = std::llround(options.maxStretch / m_step);
        for (Index lag = 1 - options.codaLags.end; lag < options.codaLags.end; ++lag) {
            if (std::abs(lag) >= options.codaLags.begin) m_lags.push_back(static_cast<double>(lag));
        }
    }

    /// The approximate number of multiplications for one pair.
    Index estimateCost() const { return getTrialCount() * std::ssize(m_lags) * (8 + m_windowed.periods.size()); }

    void measurePair(Index pair, std::span<VelocityChange> rows) const {
        // The codas of a task stay in the L2 cache, and share each stretched reference.
        constexpr Index kPeriodsPerTask = 32;
        std::vector<double> reference = computeAlignedMean(m_windowed, pair, m_baseline);
        if (reference.empty()) return;
        const double independentCount = countIndependentSamples(reference);
        const LagSpline spline(std::move(reference));
        tbb::parallel_for(Index{0}, std::ssize(rows), kPeriodsPerTask, [&](Index firstPeriod) {
            const Range periods{firstPeriod, std::min(firstPeriod + kPeriodsPerTask, std::ssize(rows))};
            const std::vector<double> scores = computeScores(spline, pair, periods);
            for (Index i = 0; i < periods.size(); ++i) {
                rows[firstPeriod + i] =
                    findBestStretch(std::span(scores).subspan(i * getTrialCount(), getTrialCount()), independentCount);
            }
        });
    }

private:
    Index getTrialCount() const { return 2 * m_maxStepCount + 1; }

    /// Returns periods x trials.
    std::vector<double> computeScores(const LagSpline& reference, Index pair, Range periods) const {
        std::vector<std::vector<double>> codas(periods.size());
        std::vector<double> norms(periods.size());
        for (Index i = 0; i < periods.size(); ++i) {
            const Index stack = m_windowed.getStackIndex(periods.begin + i, pair);
            if (m_windowed.infos[stack].windowCount == 0) continue;
            codas[i] = loadAlignedStack(m_windowed, stack, m_lags);
            norms[i] = centreCoda(codas[i]);
        }
        std::vector<double> scores(periods.size() * getTrialCount(), NAN);
        std::vector<double> stretched(m_lags.size());
        for (Index trial = 0; trial < getTrialCount(); ++trial) {
            reference.evaluate(m_lags, 1 / (1 - (trial - m_maxStepCount) * m_step), 0, stretched.data());
            const double norm = centreCoda(stretched);
            for (Index i = 0; i < periods.size(); ++i) {
                if (norm * norms[i] == 0) continue;
                scores[i * getTrialCount() + trial] =
                    computeCodaProduct(codas[i].data(), stretched.data(), static_cast<int>(stretched.size())) /
                    (norm * norms[i]);
            }
        }
        return scores;
    }

    /// Returns the time-bandwidth product of the coda, for a flat band with the spectral mean and variance of
    /// `reference`. A first difference has the power gain 4 sin^2(w / 2) at w radians per sample.
    double countIndependentSamples(std::span<const double> reference) const {
        double energies[3] = {};
        for (const double lag : m_lags) {
            const double* value = &reference[reference.size() / 2 + static_cast<Index>(lag)];
            energies[0] += value[0] * value[0];
            energies[1] += std::pow(value[1] - value[0], 2);
            energies[2] += std::pow(value[1] - 2 * value[0] + value[-1], 2);
        }
        const double meanGain = std::min(energies[1] / energies[0], 4.0);
        const double gainVariance = std::max(energies[2] / energies[0] - meanGain * meanGain, 0.0);
        const double centre = 2 * std::asin(std::sqrt(meanGain) / 2);
        const double bandwidth = std::sqrt(12 * gainVariance) / (2 * std::sin(centre));
        return std::clamp<double>(std::ssize(m_lags) * bandwidth / std::numbers::pi, 1, std::ssize(m_lags));
    }

    /// The error is that of a least-squares fit whose residual is noise with the spectrum of the coda.
    VelocityChange findBestStretch(std::span<const double> scores, double independentCount) const {
        if (std::ranges::any_of(scores, [](double score) { return std::isnan(score); })) return {};
        const Index best = std::ranges::max_element(scores) - scores.begin();
        const double score = std::min(scores[best], 1.0);
        VelocityChange change{.value = (best - m_maxStepCount) * m_step,
                              .score = static_cast<float>(score),
                              .isAtEdge = best == 0 || best == getTrialCount() - 1};
        if (change.isAtEdge) return change;
        const double curvature = 2 * scores[best] - scores[best - 1] - scores[best + 1];
        const double slope = (scores[best + 1] - scores[best - 1]) / 2;
        change.value += m_step * slope / curvature;
        const double vertex = std::min(score + slope * slope / curvature / 2, 1.0);
        if (score > 0)
            change.error = m_step * std::sqrt((1 - vertex * vertex) / (vertex * curvature * independentCount));
        return change;
    }

    const WindowedPairs& m_windowed;
    Range m_baseline;
    double m_step = 0;
    Index m_maxStepCount = 0;
    std::vector<double> m_lags;
};

MeanVelocityChange averageOverPairs(const VelocityChanges& changes, Index period) {
    const WindowPlan& plan = *changes.windowed->plan;
    std::vector<VelocityChange> used;
    for (Index pair = 0; pair < std::ssize(plan.pairs); ++pair) {
        const VelocityChange& change = changes.getPairRows(pair)[period];
        if (std::isfinite(change.error) && !isWhitenedAutocorrelation(plan, plan.pairs[pair])) used.push_back(change);
    }
    if (used.empty()) return {};
    const auto sumOverPairs = [&](const auto& getTerm) {
        double sum = 0;
        for (const VelocityChange& change : used) sum += getTerm(change, double{change.score} * change.score);
        return sum;
    };
    const double count = std::ssize(used);
    const double weightSum = sumOverPairs([](const auto&, double weight) { return weight; });
    const double mean =
        sumOverPairs([](const auto& change, double weight) { return weight * change.value; }) / weightSum;
    const double propagated =
        sumOverPairs([](const auto& change, double weight) { return std::pow(weight * change.error, 2); });
    const double scatter =
        sumOverPairs([&](const auto& change, double weight) { return std::pow(weight * (change.value - mean), 2); });
    return {mean, std::sqrt(std::max(propagated, scatter * count / std::max(count - 1, 1.0))) / weightSum,
            static_cast<float>(sumOverPairs([](const auto& change, double) { return change.score; }) / count),
            std::ssize(used)};
}

}  // namespace

bool isWhitenedAutocorrelation(const WindowPlan& plan, const WindowedPair& pair) {
    const Weighting::Method method = plan.options.weighting.method;
    return pair.first == pair.second && (method == Weighting::Method::Whiten || method == Weighting::Method::Phat);
}

std::vector<double> computeAlignedMean(const WindowedPairs& windowed, Index pair, Range periods) {
    std::vector<double> lags(windowed.plan->lags.size());
    std::iota(lags.begin(), lags.end(), static_cast<double>(windowed.plan->lags.begin));
    std::vector<double> mean(lags.size());
    Index count = 0;
    for (Index period = periods.begin; period < periods.end; ++period) {
        const Index stack = windowed.getStackIndex(period, pair);
        if (windowed.infos[stack].windowCount == 0) continue;
        std::ranges::transform(mean, loadAlignedStack(windowed, stack, lags), mean.begin(), std::plus());
        ++count;
    }
    if (count == 0) return {};
    for (double& value : mean) value /= count;
    return mean;
}

VelocityChanges measureVelocityChanges(std::shared_ptr<const WindowedPairs> windowed, const StretchOptions& options,
                                       const std::function<void(double)>& checkpoint) {
    constexpr Index kCostPerThreadAndBatch = 1 << 27;
    const Index pairCount = std::ssize(windowed->plan->pairs);
    const Index periodCount = windowed->periods.size();
    const StretchSearch search(*windowed, options);
    VelocityChanges changes{std::move(windowed), options, std::vector<VelocityChange>(pairCount * periodCount),
                            std::vector<MeanVelocityChange>(periodCount)};
    const Index batchSize =
        tbb::this_task_arena::max_concurrency() * divideRoundingUp(kCostPerThreadAndBatch, search.estimateCost());
    for (Index begin = 0; begin < pairCount; begin += batchSize) {
        checkpoint(1.0 * begin / pairCount);
        tbb::parallel_for(begin, std::min(begin + batchSize, pairCount), [&](Index pair) {
            search.measurePair(pair, std::span(changes.rows).subspan(pair * periodCount, periodCount));
        });
    }
    for (Index period = 0; period < periodCount; ++period) changes.means[period] = averageOverPairs(changes, period);
    return changes;
}

}  // namespace laglens
