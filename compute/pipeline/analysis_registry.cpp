#include "compute/pipeline/analysis_registry.h"

#include <algorithm>

#include "compute/analyses/decompose/stage/decompose_stage.h"
#include "compute/analyses/differential_times/stage/differential_times.h"
#include "compute/analyses/discover/stage/discover_stage.h"
#include "compute/analyses/match/stage/match_stage.h"
#include "compute/analyses/pairs/stage/event_families.h"
#include "compute/analyses/scan/stage/scan_stage.h"
#include "compute/analyses/sync/stage/sync_stage.h"
#include "compute/analyses/windowed/stage/windowed_stage.h"
#include "compute/pipeline/inputs/item_stages.h"

namespace laglens {
namespace {

/// Cuts the items, and passes them to an `Analyser`.
template <class Analyser>
class ItemAnalysisStage {
public:
    void run(AnalysisRun& run) {
        m_items.run(run, [&](const Shared<Items>& items) { m_analyser.run(run, items); });
    }

private:
    ItemStage m_items;
    Analyser m_analyser;
};

/// The reports that derive from the best lags of all pairs.
class BestLagStage {
public:
    void run(AnalysisRun& run) {
        if (!m_eventFamilies.run(run)) m_pairs.run(run);
    }

private:
    EventFamilyStage m_eventFamilies;
    ItemAnalysisStage<PairsStage> m_pairs;
};

template <class StageType>
AnalysisFunction createStage() {
    return [stage = std::make_shared<StageType>()](AnalysisRun& run) { stage->run(run); };
}

constexpr AnalysisInfo kRegistry[] = {
    {AnalysisKind::Scan, Analysis::Scan, createStage<ScanStage>, true, {"match", "matches"}},
    {AnalysisKind::Match, Analysis::Match, createStage<MatchStage>, true, {"match", "matches"}},
    {AnalysisKind::Lags, Analysis::Pairs, createStage<BestLagStage>, true, {"pair", "pairs"}, "lags", "&Lags of pairs"},
    {AnalysisKind::Families,
     Analysis::Pairs,
     createStage<BestLagStage>,
     true,
     {"item", "items"},
     "families",
     "&Families"},
    {AnalysisKind::Arrivals,
     Analysis::Pairs,
     createStage<BestLagStage>,
     true,
     {"item", "items"},
     "arrivals",
     "Arrival &times"},
    {AnalysisKind::DifferentialTimes,
     Analysis::Pairs,
     createStage<DifferentialStage>,
     false,
     {"time", "times"},
     "differential-times",
     "D&ifferential times"},
    {AnalysisKind::Windowed,
     Analysis::Pairs,
     createStage<WindowedStage>,
     true,
     {"pair", "pairs"},
     "windowed",
     "Moving &windows"},
    {AnalysisKind::Sync,
     Analysis::Pairs,
     createStage<SyncStage>,
     false,
     {"recording", "recordings"},
     "sync",
     "S&ync recordings"},
    {AnalysisKind::VelocityChange,
     Analysis::Pairs,
     createStage<WindowedStage>,
     false,
     {"pair", "pairs"},
     "velocity-change",
     "&Velocity change"},
    {AnalysisKind::Matrix, Analysis::Matrix, createStage<ItemAnalysisStage<MatrixStage>>, true, {"item", "items"}},
    {AnalysisKind::Decompose, Analysis::Decompose, createStage<DecomposeStage>, false, {"atom", "atoms"}},
    {AnalysisKind::Discover, Analysis::Discover, createStage<DiscoverStage>, false, {"occurrence", "occurrences"}},
};

}  // namespace

std::span<const AnalysisInfo> getAnalysisRegistry() { return kRegistry; }

const AnalysisInfo& findAnalysis(Analysis command, const Parameters& parameters) {
    return *std::ranges::find_if(kRegistry, [&](const AnalysisInfo& info) {
        return info.command == command && (info.reportKey == nullptr || parameters.text("report") == info.reportKey);
    });
}

}  // namespace laglens
