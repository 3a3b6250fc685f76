#pragma once

#include <chrono>
#include <string>

namespace laglens {

class Stopwatch {
public:
    double seconds() const { return std::chrono::duration<double>(std::chrono::steady_clock::now() - m_start).count(); }

private:
    std::chrono::steady_clock::time_point m_start = std::chrono::steady_clock::now();
};

/// Estimates the remaining time of a step from its rate of progress, which may start above 0 if it is resumed.
class RemainingTimeEstimator {
public:
    /// Returns text such as "3 min left", or an empty string until the step has progressed for 2 s.
    std::string formatRemainingTime(const std::string& step, double progress);

private:
    std::string m_step;
    double m_initialProgress = 0;
    double m_latestProgress = 0;
    Stopwatch m_stepTimer;
};

/// Such as "40 s", "3 min" or "2 h 10 min".
std::string formatDuration(double seconds);

}  // namespace laglens
