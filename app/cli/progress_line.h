#pragma once

#include "compute/pipeline/stopwatch.h"
#include "compute/pipeline/throttle.h"

namespace laglens::cli {

/// Shows a job's progress and remaining time on one line of standard error, if that is a terminal.
class ProgressLine {
public:
    ProgressLine();
    ~ProgressLine() { clear(); }

    void show(const char* step, double fraction);

    /// Must be called before anything else is printed.
    void clear();

private:
    bool m_isTerminal;
    bool m_isVisible = false;
    Throttle m_throttle;
    RemainingTimeEstimator m_timeEstimator;
};

}  // namespace laglens::cli
