#pragma once

#include "compute/analyses/windowed/stack_block.h"

namespace laglens {

class SpillFile;

/// The stacks of a windowed correlation, by period and then by pair.
struct WindowedPairs {
    std::shared_ptr<const WindowPlan> plan;
    Range periods;  ///< Those of the plan that it has: all, unless the stacks are streamed.
    std::vector<StackInfo> infos;
    Rows stacks;  ///< Float32: the mean over each stack's windows, or NaN if it has none.

    std::shared_ptr<const SpillFile> spillFile;  ///< Set if `stacks` is a mapping of it.
    StackBlock overall;                          ///< Over all periods. Empty unless it was requested.

    Index getStackIndex(Index period, Index pair) const {
        return (period - periods.begin) * std::ssize(plan->pairs) + pair;
    }
    const StackPeriod& getPeriod(Index stack) const {
        return plan->periods[periods.begin + stack / std::ssize(plan->pairs)];
    }
    const WindowedPair& getPair(Index stack) const { return plan->pairs[stack % std::ssize(plan->pairs)]; }

    /// Returns `stacks.row(stack)`, without making pages of the spill file resident.
    Samples loadStack(Index stack) const;

    /// Pairs x lags. If the options have a period length, the count of all periods of the plan comes first.
    std::vector<Index> getShape() const;
};

/// Gathers the blocks of whole periods into a WindowedPairs. Over 256 MB of them go to a SpillFile.
class StackCollector {
public:
    StackCollector(std::shared_ptr<const WindowPlan> plan, Range periods, bool computesOverall = false);

    /// Must be called for each of the periods, in order.
    void add(const StackBlock& block);
    WindowedPairs finish();

private:
    WindowedPairs m_output;
    bool m_computesOverall;
    StackSum m_overallSum;
    std::shared_ptr<float[]> m_values;
    std::shared_ptr<SpillFile> m_spillFile;
};

/// Correlates the windows of planWindows. Dropouts of up to 1% of a window are bridged. Throws Error if no pair has a
/// usable window.
WindowedPairs correlateWindowedPairs(std::span<const Trace> traces, Range range, const WindowedOptions& options,
                                     const Job& job);

/// Returns the correlation function of each window of `pairs`, as pairs x rows x lags. An unused window is NaN.
std::vector<float> computeWindowSurfaces(const WindowPlan& plan, Range pairs, const Job& job);

}  // namespace laglens
