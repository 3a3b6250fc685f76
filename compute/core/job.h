#pragma once

#include <functional>
#include <string>

namespace laglens {

class Backend;

/// The back end and callbacks of a running analysis. Both callbacks are called on the thread that runs it.
struct Job {
    Backend& backend;

    /// Called about every 20 ms with the fraction completed. It may throw Cancelled, and it may run a more urgent
    /// analysis on the same back end before it returns.
    std::function<void(double)> checkpoint = [](double) {};

    /// Receives a warning that the user should see beside the results.
    std::function<void(const std::string&)> warn = [](const std::string&) {};

    /// Returns a job whose progress from 0 to 1 maps to [from, to] of this job's. It must not outlive this job.
    Job makeSubJob(double from, double to) const {
        return {backend, [this, from, to](double progress) { checkpoint(from + progress * (to - from)); }, warn};
    }
};

}  // namespace laglens
