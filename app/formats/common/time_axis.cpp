#include "app/formats/common/time_axis.h"

#include <charconv>
#include <cmath>
#include <limits>

#include "app/formats/common/text_sanitize.h"
#include "app/formats/readers.h"

namespace laglens::formats {
namespace {

double roundToDigits(double value, int digits) {
    const std::string text = formatRounded(value, digits);
    std::from_chars(text.data(), text.data() + text.size(), value);
    return value;
}

/// The unit of the last decimal that the times were written with.
double findDecimalResolution(std::span<const double> seconds) {
    const auto probed = seconds.first(std::min<std::size_t>(seconds.size(), 200));
    for (int decimals = 0; decimals <= 9; ++decimals) {
        const double scale = std::pow(10, decimals);
        const auto isMultiple = [&](double time) {
            return std::abs(std::remainder((time - probed[0]) * scale, 1)) < 1e-3;
        };
        if (std::all_of(probed.begin(), probed.end(), isMultiple)) return 1 / scale;
    }
    return 0;
}

/// Returns the rate at which every run is uniformly sampled, if there is one.
std::optional<double> findUniformRate(std::span<const double> seconds, const std::vector<TimeAxis::Run>& runs) {
    double span = 0;
    for (const auto& run : runs) span += seconds[run.rows.end - 1] - seconds[run.rows.begin];
    const double step = span / (std::ssize(seconds) - std::ssize(runs));
    if (!(step > 0) || !validateRate(1 / step)) return std::nullopt;
    double deviation = 0;
    for (const auto& [rows, position, skew] : runs) {
        for (Index row = rows.begin; row < rows.end; ++row) {
            deviation = std::max(deviation, std::abs(seconds[row] - seconds[rows.begin] - (row - rows.begin) * step));
        }
    }
    // One missing row shifts some time by at least a third of a step. The tolerance rises to the rounding error if that
    // is below half a step, or if it affects too many evenly distributed steps for missing rows to explain.
    constexpr double kMinIrregularStepCount = 20;
    const double rounding = findDecimalResolution(seconds);
    double tolerance = 0.25 * step;
    if (rounding < 0.5 * step) {
        tolerance = std::max(tolerance, runs.size() > 1 ? 1.5 * rounding : rounding);
    } else if (runs.size() == 1 && span >= kMinIrregularStepCount * rounding &&
               std::abs(span / rounding - span / step) >= kMinIrregularStepCount) {
        tolerance = rounding;
    }
    if (deviation > tolerance) return std::nullopt;
    const double precision = std::max(std::abs(seconds.front()), std::abs(seconds.back())) * 0x1p-51;
    return findSimplestRate(step, (2 * deviation + precision) * runs.size() / span);
}

std::vector<TimeAxis::Run> splitAtGaps(std::span<const double> seconds) {
    std::vector<double> steps(seconds.size() - 1);
    for (std::size_t row = 0; row < steps.size(); ++row) steps[row] = seconds[row + 1] - seconds[row];
    const auto median = steps.begin() + (std::ssize(steps) - 1) / 2;
    std::nth_element(steps.begin(), median, steps.end());
    std::vector<TimeAxis::Run> runs{{{0, 1}}};
    for (Index row = 1; row < std::ssize(seconds); ++row) {
        if (seconds[row] - seconds[row - 1] > 1.55 * *median) runs.push_back({{row, row}});
        ++runs.back().rows.end;
    }
    return runs;
}

}  // namespace

double findSimplestRate(double interval, double tolerance) {
    const auto fits = [&](double rate) { return std::abs(rate * interval - 1) <= tolerance; };
    for (int digits = 1; digits < std::numeric_limits<double>::digits10; ++digits) {
        if (const double rate = roundToDigits(1 / interval, digits); fits(rate)) return rate;
        if (const double rate = 1 / roundToDigits(interval, digits); fits(rate)) return rate;
    }
    return 1 / interval;
}

std::optional<TimeAxis> TimeAxis::find(std::span<const double> seconds) {
    const auto isFinite = [](double time) { return std::abs(time) < 1e100; };
    if (seconds.size() < 2 || !std::all_of(seconds.begin(), seconds.end(), isFinite) ||
        !std::is_sorted(seconds.begin(), seconds.end())) {
        return std::nullopt;
    }
    std::vector<Run> runs{{{0, std::ssize(seconds)}}};
    std::optional<double> rate = findUniformRate(seconds, runs);
    if (!rate) {
        runs = splitAtGaps(seconds);
        if (runs.size() > 2 + seconds.size() / 8) return std::nullopt;
        rate = findUniformRate(seconds, runs);
    }
    if (!rate || (seconds.back() - seconds.front()) * *rate > 0x1p52) return std::nullopt;
    Index end = 0;
    for (Run& run : runs) {
        const double position = (seconds[run.rows.begin] - seconds.front()) * *rate;
        run.position = std::max<Index>(std::llround(position), end);
        run.skew = position - run.position;
        end = run.position + run.rows.size();
    }
    return TimeAxis{*rate, std::move(runs)};
}

Trace TimeAxis::makeTrace(std::string name, const Samples& samples) const {
    Trace trace{.name = std::move(name), .rate = rate};
    for (const Run& run : runs) {
        trace.segments.push_back({run.position, samples.slice(run.rows)});
        trace.setSkewFrom(run.position, run.skew);
    }
    return trace;
}

}  // namespace laglens::formats
