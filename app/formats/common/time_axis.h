#pragma once

#include <optional>
#include <span>

#include "compute/data/trace.h"

namespace laglens::formats {

/// The rate with the fewest digits, in itself or in its interval, that is within the relative `tolerance` of
/// 1 / `interval`. Files round their intervals: taken as it is, float32's 0.004 s drifts 4 ms a day.
double findSimplestRate(double interval, double tolerance);

/// Even sampling, perhaps with gaps, found in a list of times.
struct TimeAxis {
    struct Run {
        Range rows;
        Index position = 0;
        double skew = 0;
    };

    double rate = 1;
    std::vector<Run> runs;

    /// Nothing unless there are two or more `seconds` that rise evenly between gaps, give or take their rounding.
    static std::optional<TimeAxis> find(std::span<const double> seconds);

    /// Returns a trace with one segment per run. `samples` has one value for each time.
    Trace makeTrace(std::string name, const Samples& samples) const;
};

}  // namespace laglens::formats
