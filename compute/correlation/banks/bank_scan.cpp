#include "compute/correlation/banks/bank_scan.h"

#include <bit>

#include "compute/correlation/banks/bank_cache.h"
#include "compute/correlation/banks/kernel_checks.h"
#include "compute/correlation/banks/network_plan.h"
#include "compute/correlation/out_of_memory_retry.h"

namespace laglens {
namespace {

Framing getFraming(const Signal& signal) {
    if (signal.kind() != Signal::Kind::Spectrogram) return {};
    return {signal.spectrogram().window, signal.spectrogram().hop};
}

/// Returns the sorted ranges in which any trace has samples.
std::vector<Range> findRecordedRanges(const Signal& signal) {
    std::vector<Range> ranges;
    for (const Trace& trace : signal.traces()) std::ranges::copy(getSegmentRanges(trace), std::back_inserter(ranges));
    return signal.kind() == Signal::Kind::Network ? mergeRanges(std::move(ranges)) : ranges;
}

/// Where any of a network's traces has samples, with room on both sides: a kernel has scores where some of its channels
/// lie in a gap or past the end of the record.
std::vector<Range> findNetworkDataRanges(const ScoreRegion& region) {
    std::vector<Range> dataRanges = findRecordedRanges(region.signal);
    const Index maxKernelExtent = region.networkPlan->maxExtent() + getNetworkMargin(region.options);
    for (Range& range : dataRanges) range = {range.begin - maxKernelExtent, range.end + maxKernelExtent};
    return subtractRanges(mergeRanges(std::move(dataRanges)), {0, kUnboundedRange.end}, {});
}

/// The ranges of samples in which a kernel may lie.
std::vector<Range> findScannableRanges(const ScoreRegion& region) {
    const bool isNetwork = region.signal.kind() == Signal::Kind::Network;
    return subtractRanges(isNetwork ? findNetworkDataRanges(region) : getSegmentRanges(region.signal.traces().front()),
                          region.options.range, region.options.excluded);
}

}  // namespace

std::vector<Range> findRecordedPositions(const ScoreRegion& region) {
    std::vector<Range> positions;
    for (const Range samples :
         subtractRanges(findRecordedRanges(region.signal), region.options.range, region.options.excluded))
        positions.push_back(
            getFraming(region.signal).getPositionsWithin(samples).intersection({0, region.signal.length()}));
    std::erase_if(positions, std::mem_fn(&Range::empty));
    return positions;
}

ScoreRegion addNetworkPlan(ScoreRegion region) {
    if (region.signal.kind() == Signal::Kind::Network && !region.networkPlan)
        region.networkPlan =
            std::make_shared<NetworkPlan>(region.signal, region.dictionary, region.kernels, region.options);
    return region;
}

Index getMaxScannableLength(const ScoreRegion& region) {
    Index maxLength = 0;
    for (const Range range : findScannableRanges(addNetworkPlan(region)))
        maxLength = std::max(maxLength, getFraming(region.signal).getPositionsWithin(range).size());
    return maxLength;
}

void forEachBank(const ScoreRegion& unplannedRegion, const Job& job,
                 const std::function<void(BankScan&, const Job&)>& scanBank) {
    const ScoreRegion region = addNetworkPlan(unplannedRegion);
    if (!region.networkPlan) {
        checkKernels(
            region.signal, region.dictionary, region.kernels, region.options.score,
            areInCachedBanks(job.backend,
                             std::span(region.dictionary).subspan(region.kernels.begin, region.kernels.size())));
    }
    const Signal::Kind kind = region.signal.kind();
    const auto setUpBanks = kind == Signal::Kind::Waveform
                                ? setUpWaveformBanks
                                : (kind == Signal::Kind::Network ? setUpNetworkBanks : setUpSpectrogramBanks);
    double completed = 0;
    setUpBanks(region, getMaxScannableLength(region), job.backend, [&](BankSetup setup) {
        BankScan bank(region, std::move(setup), job.backend);
        const double fraction = static_cast<double>(bank.kernelCount()) / region.kernels.size();
        if (!bank.blocks().empty()) scanBank(bank, job.makeSubJob(completed, completed + fraction));
        completed += fraction;
    });
}

void computeScores(const ScoreRegion& region, Index first, Index rowLength, float* scores, const Job& job) {
    const auto writeScores = [&](BankScan& bank, const Job& subJob) {
        Reduction reduction{.firstScorePosition = first};
        for (int kernel = 0; kernel < bank.kernelCount(); ++kernel) {
            reduction.scoreRows.push_back(scores + (bank.dictionaryIndex(kernel) - region.kernels.begin) * rowLength);
        }
        bank.evaluate(bank.blocks(), reduction, [](auto&&...) {}, subJob);
    };
    retryOnOutOfMemory(job.backend, [&] { forEachBank(region, job, writeScores); });
}

BankScan::BankScan(const ScoreRegion& region, BankSetup setup, Backend& backend)
    : m_setup(std::move(setup)),
      m_layout({.lengths = m_setup.extents, .step = m_setup.step, .framing = getFraming(region.signal)}) {
    const Trace* trace = region.signal.kind() == Signal::Kind::Network ? nullptr : &region.signal.traces().front();
    m_layout.addRanges(trace, findScannableRanges(region), cropRanges(region.positions, {0, region.signal.length()}, 0),
                       backend);
    if (trace != nullptr && region.options.score == Score::Pearson) m_layout.setConstantRanges(trace->constantRanges);
    for (int kernel = 0; kernel < kernelCount(); ++kernel) {
        const auto exclusion = region.options.excludedByKernel.find(dictionaryIndex(kernel));
        if (exclusion != region.options.excludedByKernel.end()) m_layout.exclude(kernel, exclusion->second);
    }
    m_blocks = makeBlocksIn(kUnboundedRange);
}

std::vector<Block> BankScan::makeBlocksIn(Range positions) const {
    std::vector<Block> blocks;
    for (Index end = 0; !positions.empty(); positions.begin = end) {
        end = std::min(findNextBreak(positions.begin), positions.end);
        m_layout.appendBlocks({positions.begin, end}, blocks);
    }
    return blocks;
}

std::vector<Block> BankScan::sampleBlocks(std::span<const Block> blocks) {
    const std::size_t stride = std::clamp<std::size_t>(blocks.size() / 8, 1, 37);
    std::vector<Block> sample;
    for (std::size_t index = stride / 2; index < blocks.size(); index += stride) sample.push_back(blocks[index]);
    return sample;
}

Index BankScan::findNextBreak(Index position) const {
    const auto next = m_setup.breaks.upper_bound(position);
    return next != m_setup.breaks.end() ? *next : kUnboundedRange.end;
}

/// Returns the cost of `blocks` as a number of scores.
Index BankScan::estimateCost(std::span<const Block> blocks) const {
    constexpr int kBlockPreparationCostInKernels = 6;
    if (m_setup.costsAllKernels) return std::ssize(blocks) * kernelCount() * m_setup.blockCost;
    Index kernelPassCount = 0;
    for (const Block& block : blocks)
        kernelPassCount += block.endKernel - block.firstKernel + kBlockPreparationCostInKernels;
    return kernelPassCount * m_setup.blockCost;
}

/// Returns how many leading `blocks` cost about `scoreBudget` scores. Blocks of one group are never separated.
std::size_t BankScan::computeBatchLength(std::span<const Block> blocks, Index scoreBudget) const {
    const auto continuesGroup = [&](std::size_t index) {
        return m_setup.groupLength > 0 ? blocks[index].ownedRange().begin / m_setup.groupLength ==
                                             blocks[index - 1].ownedRange().begin / m_setup.groupLength
                                       : blocks[index].position == blocks[index - 1].position;
    };
    std::size_t length = 0;
    const Index end = findNextBreak(blocks.front().ownedRange().begin);
    while (length < blocks.size() && blocks[length].ownedRange().begin < end &&
           (scoreBudget > 0 || continuesGroup(length))) {
        scoreBudget -= estimateCost(blocks.subspan(length++, 1));
    }
    return length;
}

std::optional<std::vector<Cell>> BankScan::collectCells(std::span<const Block> blocks, Index limit,
                                                        const BoundPass& pass, const Job& job) const {
    std::vector<Cell> cells;
    for (std::size_t completed = 0; completed < blocks.size();) {
        job.checkpoint(static_cast<double>(completed) / blocks.size());
        const auto batch =
            blocks.subspan(completed, computeBatchLength(blocks.subspan(completed), m_setup.scoresPerBatch));
        const auto batchCells = pass(batch, limit);
        if (!batchCells) return std::nullopt;
        for (const Cell& cell : *batchCells)
            cells.push_back({static_cast<int>(completed) + cell.block, cell.kernel, cell.bound});
        limit -= std::ssize(*batchCells);
        completed += batch.size();
    }
    return cells;
}

std::vector<Cell> BankScan::computeBounds(std::span<const Block> blocks, Polarity polarity,
                                          std::span<const float> candidateThresholds, const Job& job) {
    const auto pass = [&](std::span<const Block> batch, Index limit) {
        return m_setup.scanner->computeBounds(batch, polarity, candidateThresholds, limit);
    };
    return *collectCells(blocks, std::ssize(blocks) * kernelCount(), pass, job);
}

std::optional<std::vector<Cell>> BankScan::computeCoarseBounds(std::span<const Block> blocks, Polarity polarity,
                                                               std::span<const float> candidateThresholds,
                                                               double maxCellFraction, const Job& job) {
    if (!m_setup.hasPruningPass) return std::nullopt;
    const auto pass = [&](std::span<const Block> batch, Index limit) {
        return m_setup.scanner->computeCoarseBounds(batch, polarity, candidateThresholds, limit);
    };
    const auto collectCellsWithin = [&](std::span<const Block> subset, double fraction, const Job& subJob) {
        return collectCells(subset, static_cast<Index>(fraction * subset.size() * kernelCount()), pass, subJob);
    };
    if (canNoiseExceed(std::ssize(blocks), candidateThresholds) &&
        !collectCellsWithin(sampleBlocks(blocks), 2 * maxCellFraction, job.makeSubJob(0, 0)))
        return std::nullopt;
    if (m_setup.groupLength == 0 || blocks.empty()) return collectCellsWithin(blocks, maxCellFraction, job);

    // A sample of a network's blocks is costly, so its first group serves as the test.
    const std::span firstGroup = blocks.first(computeBatchLength(blocks, 1));
    auto cells = collectCellsWithin(firstGroup, 2 * maxCellFraction, job.makeSubJob(0, 0));
    const auto laterCells =
        cells ? collectCellsWithin(blocks.subspan(firstGroup.size()), maxCellFraction, job) : std::nullopt;
    if (!laterCells) return std::nullopt;
    for (const Cell& cell : *laterCells)
        cells->push_back({static_cast<int>(firstGroup.size()) + cell.block, cell.kernel, cell.bound});
    return cells;
}

/// Returns whether noise alone may exceed the threshold in most cells of a waveform, so that testing a sample of the
/// blocks first is cheaper. Pearson scores of white noise have a variance of 1 / kernel length.
bool BankScan::canNoiseExceed(Index blockCount, std::span<const float> candidateThresholds) const {
    constexpr double kNoiseSigmas = 4.5;
    constexpr Index kMinBlockCount = 256;
    if (m_setup.groupLength > 0 || blockCount < kMinBlockCount) return false;
    int lowThresholdCount = 0;
    for (int kernel = 0; kernel < kernelCount(); ++kernel)
        lowThresholdCount +=
            static_cast<int>(candidateThresholds[kernel] * std::sqrt(m_setup.extents[kernel]) < kNoiseSigmas);
    return 2 * lowThresholdCount > kernelCount();
}

std::vector<Block> BankScan::selectBlocksCovering(std::span<const Block> blocks, std::span<const Cell> cells,
                                                  std::span<const float> candidateThresholds) const {
    // Preparing a block a second time costs about as much as scoring this many kernels.
    constexpr int kMaxKernelGap = 6;
    const int kernelsPerBit = static_cast<int>(2 * divideRoundingUp(kernelCount(), 128));
    std::vector<std::uint64_t> kernelMasks(blocks.size());
    for (const Cell& cell : cells) {
        if (cell.bound >= candidateThresholds[cell.kernel])
            kernelMasks[cell.block] |= std::uint64_t{1} << (cell.kernel / kernelsPerBit);
    }
    std::vector<Block> selected;
    for (std::size_t index = 0; index < kernelMasks.size(); ++index) {
        for (std::uint64_t bits = kernelMasks[index]; bits != 0; bits &= bits - 1) {
            const int first = std::countr_zero(bits) * kernelsPerBit;
            if (bits == kernelMasks[index] ||
                (m_setup.hasPruningPass && first > selected.back().endKernel + kMaxKernelGap)) {
                selected.push_back(blocks[index]);
                selected.back().firstKernel = first;
            }
            selected.back().endKernel = std::min(first + kernelsPerBit, kernelCount());
        }
    }
    // Whole blocks in a row share more work than scattered ones.
    if (m_setup.costsAllKernels && m_setup.hasPruningPass && 2 * selected.size() > blocks.size())
        return {blocks.begin(), blocks.end()};
    return selected;
}

void BankScan::evaluate(std::span<const Block> blocks, Reduction reduction, const BatchCallback& onBatch,
                        const Job& job) {
    // A batch that overflows the candidate list is wasted, so a long search starts with a short batch, and each batch's
    // fill ratio sets the length of the next. With histograms the thresholds are high, and no probe is needed.
    const bool startsWithProbe = !reduction.candidateThresholds.empty() && reduction.histograms.empty() &&
                                 estimateCost(blocks) > m_setup.scoresPerBatch / 4;
    Index scoresPerBatch = m_setup.scoresPerBatch / (startsWithProbe ? 32 : 1) + 1;
    std::vector<Block> subBlocks;  // Of split blocks; they precede the next batch.
    for (std::size_t completed = 0; completed < blocks.size() || !subBlocks.empty();) {
        job.checkpoint(static_cast<double>(completed) / blocks.size());
        const std::span<const Block> pendingBlocks = subBlocks.empty() ? blocks.subspan(completed) : subBlocks;
        const auto batch = pendingBlocks.first(computeBatchLength(pendingBlocks, scoresPerBatch));
        std::vector<Fill> fills;
        for (int index = 0; index < std::ssize(batch); ++index) m_layout.appendFills(batch[index], index, fills);
        ReductionResult reduced = m_setup.scanner->evaluate(batch, fills, reduction);
        if (reduced.candidateLoadFactor > 1 || subBlocks.empty()) {
            const double fittingCost = estimateCost(batch) / std::max(1.3 * reduced.candidateLoadFactor, 1e-6);
            scoresPerBatch = 1 + static_cast<Index>(std::min<double>(fittingCost, m_setup.scoresPerBatch));
        }
        if (reduced.candidateLoadFactor > 1) {
            // A batch holds at least one group, so the candidate list must have capacity for that.
            reduction.minCandidatesPerKernel = m_setup.groupLength + m_setup.step;
            continue;
        }
        std::vector<Block> next = splitBlocks(batch, reduced.splitRequests);
        if (subBlocks.empty()) {
            completed += batch.size();
        } else {
            next.insert(next.end(), subBlocks.begin() + std::ssize(batch), subBlocks.end());
        }
        onBatch(batch, reduced, next.empty() ? std::optional(blocks[completed - 1].ownedRange().end) : std::nullopt);
        subBlocks = std::move(next);
    }
}

std::vector<Block> BankScan::splitBlocks(std::span<const Block> blocks,
                                         std::span<const BlockSplitRequest> splitRequests) const {
    std::vector<Block> subBlocks;
    for (const auto& [index, illConditionedRange] : splitRequests)
        m_layout.appendSubBlocks(blocks[index], illConditionedRange, subBlocks);
    std::sort(subBlocks.begin(), subBlocks.end(), [](const Block& a, const Block& b) {
        return std::pair(a.ownedRange().begin, a.firstKernel) < std::pair(b.ownedRange().begin, b.firstKernel);
    });
    return subBlocks;
}

}  // namespace laglens
