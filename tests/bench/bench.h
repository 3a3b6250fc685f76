#pragma once

// To add a row to laglens-bench, define a Workload in any file of this directory and register it.

#include <cmath>
#include <functional>
#include <string>

#include "compute/backend/backend.h"
#include "compute/core/job.h"

namespace laglens::bench {

/// A field that a workload does not measure stays NaN and is printed as an empty cell.
struct WorkloadMetrics {
    double residentMs = NAN;  ///< Inputs already on the device. Also used by rows with a single time.
    double fromHostMs = NAN;
    double maxError = NAN;  ///< Against direct float64 summation.
};

/// `backend` is the one selected by --backend.
using Workload = std::function<WorkloadMetrics(Backend& backend)>;

/// Without `runsByDefault`, the workload runs only when named. Returns true, for use in a static initialiser.
bool registerWorkload(std::string name, Workload workload, bool runsByDefault = true);

/// Returns the median time of several calls of `run`, after one warm-up call.
double measureMedianMs(const std::function<void()>& run);

/// Returns the same memory with a new owner, so that no back end has a cached copy of it.
Samples makeUncachedAlias(const Samples& samples);

}  // namespace laglens::bench
