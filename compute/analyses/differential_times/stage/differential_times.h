#pragma once

#include "compute/pipeline/inputs/picks.h"

namespace laglens {

/// Returns the events and the windows of each phase, with no rows yet. Throws Error if an event has two different picks
/// of one phase on one trace.
DifferentialTimes planDifferentialTimes(const std::vector<Pick>& picks, const std::vector<Event>& events,
                                        const Traces& traces, const Parameters& parameters, CaseFoldFunction foldCase,
                                        Warnings& warnings);

/// The `differential-times` report of pairs, which uses tables of picks and events.
class DifferentialStage {
public:
    void run(AnalysisRun& run);

private:
    using Key =
        std::tuple<Shared<Traces>, Parameters, Threshold, Shared<std::vector<Pick>>, Shared<std::vector<Event>>>;
    Cached<Key, std::pair<Shared<DifferentialTimes>, std::string>> m_times;  ///< With the back end's description.
};

}  // namespace laglens
