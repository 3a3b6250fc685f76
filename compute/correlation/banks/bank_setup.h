#pragma once

// The setup that differs between waveform, network and spectrogram scans. BankScan holds the common logic.

#include <functional>
#include <set>

#include "compute/analyses/scan/scan.h"
#include "compute/correlation/banks/block_layout.h"

namespace laglens {

class NetworkPlan;

/// The kernels and positions of a score surface to compute.
struct ScoreRegion {
    const Signal& signal;
    const Dictionary& dictionary;
    const SurfaceOptions& options;
    Range kernels;
    std::vector<Range> positions{kUnboundedRange};  ///< In order, and at most one to a segment.
    float tolerance = 1e-4F;

    /// For a network. forEachBank makes one unless it is set, as it is for the chunks of a record.
    std::shared_ptr<NetworkPlan> networkPlan;
};

/// Kernels that are scanned together.
struct BankSetup {
    std::vector<Index> kernelIndices;  ///< Indices into the dictionary.
    std::vector<int> extents;          ///< Positions spanned by each kernel.
    int step = 0;                      ///< Positions owned by each block.
    Index blockCost = 0;               ///< In scores, for one kernel.
    Index scoresPerBatch = 0;
    bool costsAllKernels = false;  ///< A block needs equal memory for one kernel or all.
    bool hasPruningPass = true;    ///< A block's time then falls with its kernel count.

    /// The pruning pass is abandoned if more than this fraction of the cells remain.
    double maxCellFraction = 0.25;

    /// Blocks that start between two multiples of this share their work, so they stay in one batch. If it is 0, blocks
    /// with equal positions do.
    Index groupLength = 0;

    /// Neither a block nor a batch crosses one of these positions.
    std::set<Index> breaks;

    std::shared_ptr<Scanner> scanner;

    /// If set, maps a rectified score at `position` to its detection statistic, which is never higher. Thread-safe.
    std::function<float(int kernel, Index position, float rectifiedScore)> channelCountCorrection;
};

using BankCallback = std::function<void(BankSetup)>;

/// Each calls `onBank` for every bank of the region's kernels that span at most `maxExtent` positions.
void setUpWaveformBanks(const ScoreRegion& region, Index maxExtent, Backend& backend, const BankCallback& onBank);
void setUpNetworkBanks(const ScoreRegion& region, Index maxExtent, Backend& backend, const BankCallback& onBank);
void setUpSpectrogramBanks(const ScoreRegion& region, Index maxExtent, Backend& backend, const BankCallback& onBank);

/// Groups kernels of similar lengths, shortest first within a group. `getMaxGroupSize(maxLength)` limits its size.
std::vector<std::vector<Index>> groupKernelsByLength(std::vector<Index> kernels,
                                                     const std::function<Index(Index)>& getLength,
                                                     const std::function<Index(Index)>& getMaxGroupSize);

/// Returns the region's kernels that span from 1 to `maxExtent` positions.
std::vector<Index> selectFittingKernels(const ScoreRegion& region, Index maxExtent);

/// Standardises the waveform of each kernel, whose length and rows must be set, and fills in its other fields.
void fillBank(KernelBank& bank, const std::function<Samples(int kernel)>& getWaveform);

/// Returns the setup for scanning `bank` directly with a back-end scanner. `getCells` is that of prepareBank.
BankSetup makeBankSetup(const Dictionary& dictionary, const std::vector<Index>& kernelIndices, KernelBank& bank,
                        Backend& backend, const std::function<Samples(int kernel)>& getCells = {});

}  // namespace laglens
