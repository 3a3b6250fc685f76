#pragma once

#include <chrono>

#include "compute/analyses/scan/pass_planner.h"
#include "compute/correlation/banks/bank_scan.h"

namespace laglens {

class PeakCollector;

/// Waits for the peaks that are still being collected, and stores them. It may outlive the bank.
using Finalizer = std::function<void()>;

/// Computes the passes of a scan for one bank. Arrays are in the order of the bank's kernels.
class BankPass {
public:
    using Outputs = std::vector<PartialKernelScan*>;

    /// All arguments must outlive this object. If `overview` is not null, each pass adds its scores to it.
    BankPass(BankScan& bank, const ScoreRegion& region, const ScanOptions& options, SurfaceBins* overview = nullptr);

    std::vector<KernelSample> measureSample(std::span<const Block> blocks, bool needsMad, const Job& job);

    /// Bounds every block tightly, and returns per kernel the bounds that reach its candidate threshold, in descending
    /// order. scanAll then skips its pruning pass for thresholds that are no lower.
    std::vector<std::vector<float>> computeAllBounds(std::span<const PassThresholds> thresholds, const Job& job);

    /// Measures the noise at `positions` for the outputs that ask for it, and sets their candidate thresholds from it.
    /// Call it before scanAll, with kUnboundedRange, or before scanRange. `getDefaultThreshold` takes a kernel of the
    /// bank.
    void measureDefaultThresholds(Range positions, const Outputs& outputs,
                                  const std::function<const DefaultThreshold*(int)>& getDefaultThreshold,
                                  const Job& job);

    /// Scans all of the bank's positions with the thresholds in `outputs`, and suppresses non-maxima.
    [[nodiscard]] Finalizer scanAll(const Outputs& outputs, const Job& job);

    /// Scans `positions`, with results that can be merged. The maxima include one more position on either side, since
    /// adjacent passes round differently and each could leave a peak to the other. Each kernel's best peak is kept too
    /// if it reaches `bestPeakThreshold`.
    void scanRange(Range positions, const Outputs& outputs, const Job& job, float bestPeakThreshold = INFINITY);

    /// Later passes do not compute the overview.
    void finishOverview() { m_overview = nullptr; }

private:
    bool needsEveryScore(const Outputs& outputs) const;
    Index getSeparation(int kernel) const;
    Reduction makeReduction(const Outputs& outputs, bool suppressesNonMaxima) const;
    std::shared_ptr<PeakCollector> makePeakCollector(const Reduction& reduction, Range positions,
                                                     bool suppressesNonMaxima) const;
    void evaluateAll(std::span<const Block> blocks, Reduction reduction, const Outputs& outputs, PeakCollector* peaks,
                     const Job& job);
    void evaluatePruned(std::span<const Block> blocks, const Reduction& reduction, PeakCollector& peaks,
                        const Job& job);
    void evaluateCandidates(std::span<const Block> blocks, const Reduction& reduction, PeakCollector& peaks,
                            const Job& job);
    std::vector<std::vector<float>> sortBoundsByKernel(std::span<const Cell> cells) const;

    BankScan& m_bank;
    const ScoreRegion& m_region;
    const ScanOptions& m_options;
    SurfaceBins* m_overview;
    std::vector<Cell> m_cells;            ///< From computeAllBounds.
    std::vector<float> m_cellThresholds;  ///< Per kernel, the lowest bound that `m_cells` includes.
    std::chrono::steady_clock::time_point m_lastOverviewTime = std::chrono::steady_clock::now();
};

BankPass::Outputs getOutputs(PartialScan& partialScan);

/// Returns an overview without scores, which has no rows unless `options` asks for one.
SurfaceBins makeEmptyOverview(const Signal& signal, Index kernelCount, const ScanOptions& options);

/// Issues the warnings that scan gives for kernels that have no scores at all. It reads no samples. `region` has all
/// kernels, and for a network its plan.
void warnAboutKernelsWithoutScores(const ScoreRegion& region, const Job& job);

/// As scan, for the positions of `region` alone, with no warnings and before KernelSelection::apply.
ScanResult scanRegion(const ScoreRegion& region, const ScanOptions& options, const Job& job);

}  // namespace laglens
