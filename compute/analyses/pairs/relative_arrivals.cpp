// Relative arrival times from the delays of all pairs.
#include <algorithm>
#include <functional>
#include <iterator>
#include <numeric>

#include "compute/analyses/pairs/pair_statistics.h"
#include "compute/analyses/pairs/pair_table.h"
#include "compute/core/error.h"
#include "compute/core/median.h"

namespace laglens {
namespace {

/// An observation of times[second] - times[first], in seconds.
struct PairDelay {
    std::int32_t first = 0;
    std::int32_t second = 0;
    double seconds = 0;

    double getResidual(const std::vector<double>& times) const { return seconds - (times[second] - times[first]); }
};

/// Sets each of `times` in turn to the median of what its pairs give for it. `delays` has every pair, in AllPairs
/// order.
std::vector<double> fitByMedians(const std::vector<PairDelay>& delays, std::vector<double> times) {
    constexpr int kSweepCount = 3;
    const AllPairs order{{}, std::ssize(times)};
    std::vector<double> estimates;
    for (int sweep = 0; sweep < kSweepCount; ++sweep) {
        for (Index item = 0; item < order.count; ++item) {
            estimates.clear();
            for (Index other = 0; other < item; ++other)
                estimates.push_back(times[other] + delays[order.getRowIndex(other, item)].seconds);
            for (Index other = item + 1; other < order.count; ++other)
                estimates.push_back(times[other] - delays[order.getRowIndex(item, other)].seconds);
            times[item] = computeMedian(estimates);
        }
    }
    return times;
}

/// The least-squares times without `outliers`, by iteration from `times`. Each step replaces the outliers by their
/// fitted delays, which is a correction to `completeFit`, the least-squares times of all pairs.
std::vector<double> fitWithoutOutliers(const std::vector<double>& completeFit, const std::vector<PairDelay>& outliers,
                                       std::vector<double> times, double tolerance) {
    constexpr int kMaxIterationCount = 200;
    for (int iteration = 0; iteration < kMaxIterationCount; ++iteration) {
        std::vector<double> next = completeFit;
        for (const PairDelay& outlier : outliers) {
            const double correction = outlier.getResidual(times) / std::ssize(times);
            next[outlier.first] += correction;
            next[outlier.second] -= correction;
        }
        const bool hasConverged =
            std::ranges::equal(next, times, [&](double a, double b) { return std::abs(a - b) <= tolerance; });
        times = std::move(next);
        if (hasConverged) break;
    }
    return times;
}

/// Replaces `times`, the least-squares fit of all `delays`, by the fit without outliers, and returns the outliers.
/// A median fit nominates them. Each is accepted again unless it lies beyond the scatter of the accepted pairs.
std::vector<PairDelay> rejectOutliers(const std::vector<PairDelay>& delays, std::vector<double>& times,
                                      double sampleInterval) {
    constexpr double kRejectionSigmas = 4.5;
    constexpr double kSigmaPerMedianDeviation = 1.4826;
    const double itemCount = std::ssize(times);
    // An outlier's error exceeds one sample, and at least half of that error remains in its residual.
    const auto isSuspect = [&](const PairDelay& delay) {
        return std::abs(delay.getResidual(times)) > sampleInterval / 2;
    };
    if (itemCount < 4 || std::ranges::none_of(delays, isSuspect)) return {};

    const std::vector<double> completeFit = times;
    times = fitByMedians(delays, times);
    std::vector<double> deviations(delays.size());
    std::ranges::transform(delays, deviations.begin(),
                           [&](const PairDelay& delay) { return std::abs(delay.getResidual(times)); });
    double limit = kRejectionSigmas * kSigmaPerMedianDeviation * computeMedian(deviations);
    const auto isOutlier = [&](const PairDelay& delay) {
        return std::abs(delay.getResidual(times)) > std::max(limit, sampleInterval);
    };
    std::vector<PairDelay> outliers;
    std::ranges::copy_if(delays, std::back_inserter(outliers), isOutlier);
    const auto sumSquares = [&](const std::vector<PairDelay>& pairs) {
        return std::accumulate(pairs.begin(), pairs.end(), 0.0, [&](double sum, const PairDelay& delay) {
            return sum + std::pow(delay.getResidual(times), 2);
        });
    };
    do {
        times = fitWithoutOutliers(completeFit, outliers, times, 1e-9 * sampleInterval);
        const double degreesOfFreedom = std::ssize(delays) - std::ssize(outliers) - (itemCount - 1);
        // The standard error of a pair that is not in the fit, times Student's quantile to first order.
        const double variance = std::max(sumSquares(delays) - sumSquares(outliers), 0.0) / degreesOfFreedom;
        const double quantile =
            kRejectionSigmas * (1 + (kRejectionSigmas * kRejectionSigmas + 1) / (4 * degreesOfFreedom));
        limit = degreesOfFreedom > 0 ? quantile * std::sqrt(variance * itemCount / (itemCount - 2)) : INFINITY;
    } while (std::erase_if(outliers, std::not_fn(isOutlier)) > 0);
    return outliers;
}

}  // namespace

std::vector<Arrival> solveRelativeArrivals(const AllPairs& pairs, std::span<const double> starts, double rate) {
    std::vector<char> isScored(pairs.count);
    for (const auto& [first, second, lag] : pairs.rows) {
        if (hasLag(lag)) isScored[first] = isScored[second] = 1;
    }
    std::vector<std::int32_t> fitIndices(pairs.count);
    std::exclusive_scan(isScored.begin(), isScored.end(), fitIndices.begin(), 0);
    const Index count = std::ranges::count(isScored, 1);

    // The starts are added last: they cancel in every residual, and may be years apart.
    std::vector<PairDelay> delays;
    delays.reserve(count * (count - 1) / 2);
    std::vector<double> times(count);
    std::vector<double> scoreSums(count);
    for (const auto& [first, second, lag] : pairs.rows) {
        if (isScored[first] == 0 || isScored[second] == 0) continue;
        if (std::isnan(lag.score))
            throw Error("relative arrival times need a score for every pair; cut windows of one length");
        const PairDelay& delay =
            delays.emplace_back(fitIndices[first], fitIndices[second], (lag.lag + double{lag.offset}) / rate);
        times[delay.first] -= delay.seconds / count;
        times[delay.second] += delay.seconds / count;
        scoreSums[delay.first] += lag.score;
        scoreSums[delay.second] += lag.score;
    }
    const std::vector<PairDelay> outliers = rejectOutliers(delays, times, 1 / rate);

    struct ResidualSum {
        double sumOfSquares = 0;
        Index pairCount = 0;
    };
    const auto sumByItem = [&](const std::vector<PairDelay>& selected) {
        std::vector<ResidualSum> sums(count);
        for (const PairDelay& delay : selected) {
            for (const std::int32_t index : {delay.first, delay.second}) {
                sums[index].sumOfSquares += std::pow(delay.getResidual(times), 2);
                ++sums[index].pairCount;
            }
        }
        return sums;
    };
    const std::vector<ResidualSum> allSums = sumByItem(delays);
    const std::vector<ResidualSum> outlierSums = sumByItem(outliers);
    double meanStart = 0;
    for (Index item = 0; item < pairs.count; ++item) meanStart += isScored[item] != 0 ? starts[item] / count : 0;
    std::vector<Arrival> arrivals(pairs.count);
    for (Index item = 0; item < pairs.count; ++item) {
        if (isScored[item] == 0) continue;
        const Index index = fitIndices[item];
        // Where over a third of an item's pairs are outliers, the item is at fault, and its sigma must show that.
        const ResidualSum omitted = 3 * outlierSums[index].pairCount > count - 1 ? ResidualSum() : outlierSums[index];
        const double sumOfSquares = std::max(allSums[index].sumOfSquares - omitted.sumOfSquares, 0.0);
        arrivals[item] = {times[index] + (starts[item] - meanStart),
                          count > 2 ? std::sqrt(sumOfSquares / (count - 2 - omitted.pairCount)) : NAN,
                          scoreSums[index] / (count - 1), outlierSums[index].pairCount};
    }
    return arrivals;
}

}  // namespace laglens
