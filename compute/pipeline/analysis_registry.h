#pragma once

#include <functional>
#include <span>

#include "compute/parameters/parameters.h"

namespace laglens {

struct AnalysisRun;

/// Each report of the command `pairs` is an analysis of its own.
enum class AnalysisKind {
    Scan,
    Match,
    Lags,
    Families,
    Arrivals,
    DifferentialTimes,
    Windowed,
    Sync,
    Matrix,
    Decompose,
    Discover,
    VelocityChange
};

/// Runs an analysis, and caches its intermediate results for the next run.
using AnalysisFunction = std::function<void(AnalysisRun&)>;
using StageFactory = AnalysisFunction (*)();

/// A row of the registry. To add an analysis, see docs/architecture.md.
struct AnalysisInfo {
    AnalysisKind kind;
    Analysis command;
    StageFactory createStage;  ///< Analyses with the same factory share one stage, and so its caches.
    bool hasSurface;           ///< Whether it has a surface of scores to export.

    /// What a row of its table is called.
    struct RowNoun {
        const char* singular;
        const char* plural;
    } rowNoun;

    const char* reportKey = nullptr;    ///< Its value of the parameter `report`; null unless `command` is Pairs.
    const char* reportLabel = nullptr;  ///< For a menu, with & before the mnemonic.
};

std::span<const AnalysisInfo> getAnalysisRegistry();

/// Returns the analysis that `command` runs with `parameters`.
const AnalysisInfo& findAnalysis(Analysis command, const Parameters& parameters);

}  // namespace laglens
