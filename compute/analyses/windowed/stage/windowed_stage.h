#pragma once

#include "compute/analyses/windowed/stretching.h"
#include "compute/pipeline/stage.h"

namespace laglens {

/// Correlates pairs of traces in moving windows and stacks the results, for the reports windowed and velocity-change.
/// A new coda or baseline reuses the stacks.
class WindowedStage {
public:
    void run(AnalysisRun& run);

private:
    /// What the stacks depend on. The lengths are listed because their defaults depend on the report and the coda.
    struct StackKey {
        Shared<Traces> traces;
        Parameters parameters;
        Index length = 0;
        Index maxLag = 0;
        std::optional<double> periodSeconds;
        std::vector<Range> excluded;
        std::vector<std::optional<GeographicPosition>> positions;
        bool forDisplay = false;

        bool operator==(const StackKey&) const = default;
    };

    /// The value is the output and the description of the back end.
    Cached<StackKey, std::pair<Shared<WindowedPairs>, std::string>> m_stacks;
    Cached<std::tuple<Shared<WindowedPairs>, StretchOptions, bool>, Shared<VelocityChanges>> m_velocityChanges;
};

}  // namespace laglens
