#pragma once

// The parameters of the reports windowed and velocity-change as options, with defaults that follow the data.

#include "compute/analyses/windowed/stretching.h"
#include "compute/pipeline/stage.h"

namespace laglens {

/// The arguments of planWindows.
struct WindowedSetup {
    Traces traces;  ///< Shifted onto the position grid of the first, to the nearest sample.
    Range range;
    WindowedOptions options;
};

/// Both throw UsageError for parameters that contradict each other or the data.
WindowedSetup makeWindowedSetup(const AnalysisRun& run);
StretchOptions makeStretchOptions(const WindowPlan& plan, const Parameters& parameters);

}  // namespace laglens
