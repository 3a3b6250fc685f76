#include "compute/backend/cpu/cpu_scanner.h"

#include <tbb/enumerable_thread_specific.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include "compute/backend/cpu/cpu_reducer.h"
#include "compute/backend/cpu/early_exit.h"
#include "compute/backend/cpu/prepared_block.h"
#include "compute/dsp/vector_math/score_loops.h"
#include "compute/dsp/vector_math/standardisation.h"

namespace laglens::cpu {
namespace {

/// Per-thread buffers and partial results.
struct ScanWorkspace {
    ScanWorkspace(const Correlator& correlator, const KernelBank& bank)
        : block(correlator, bank), values(correlator), scores(correlator.size()), earlyExit(correlator) {}

    PreparedBlock block;
    Correlator::Buffer values;
    AlignedBuffer<float> scores;

    EarlyExit earlyExit;
    std::vector<Cell> cells;
};

class CpuScanner final : public Scanner {
public:
    explicit CpuScanner(const KernelBank& bank)
        : m_bank(bank),
          m_correlator(bank.fftSize),
          m_spectra(m_correlator, bank.pairCount()),
          m_workspaces(std::cref(m_correlator), std::cref(bank)) {
        tbb::parallel_for(0, bank.pairCount(), [&](int pair) {
            const Correlator::Buffer& values = m_workspaces.local().values;
            const auto loadKernel = [&](int index) {
                if (index == bank.kernelCount()) return 0;
                const float* waveform = &bank.waveforms[bank.kernels[index].firstSample];
                std::transform(
                    waveform, waveform + bank.kernels[index].length, values.getComponent(index % 2),
                    [scale = 1.0 / bank.fftSize](double value) { return static_cast<float>(value * scale); });
                return bank.kernels[index].length;
            };
            m_correlator.computeSpectrum(values, loadKernel(2 * pair), loadKernel(2 * pair + 1), m_spectra[pair]);
        });
    }

    int kernelCount() const override { return m_bank.kernelCount(); }

    std::optional<std::vector<Cell>> computeBounds(std::span<const Block> blocks, Polarity polarity,
                                                   std::span<const float> thresholds, Index maxCellCount) override {
        const auto boundScores = [&](ScanWorkspace& workspace, int index, int kernel, ScoreMap map) {
            const Block& block = blocks[index];
            const auto [lowest, highest] = getSimdKernels().findWeightedExtremes(
                workspace.values.getComponent(kernel % 2) + block.ownedBegin,
                &workspace.block.weights().values[block.ownedBegin], block.ownedEnd - block.ownedBegin);
            const float bound = map.computeUpperBound(lowest, highest, workspace.block.weights().maxWeight, polarity);
            if (bound >= thresholds[kernel]) workspace.cells.push_back({index, kernel, bound});
        };
        const auto correlateUnlessPruned = [&](ScanWorkspace& workspace, int, Range kernels) {
            return correlateUnlessBelow(workspace, kernels, polarity, thresholds);
        };
        correlateBlocks(blocks, [](auto&&...) { return true; }, correlateUnlessPruned, boundScores);
        std::vector<Cell> cells;
        for (ScanWorkspace& workspace : m_workspaces) {
            cells.insert(cells.end(), workspace.cells.begin(), workspace.cells.end());
            workspace.cells.clear();
        }
        return std::ssize(cells) <= maxCellCount ? std::optional(std::move(cells)) : std::nullopt;
    }

    ReductionResult evaluate(std::span<const Block> blocks, std::span<const Fill> fills,
                             const Reduction& reduction) override {
        CpuReducer reducer(m_bank.kernelCount(), blocks, fills, reduction);
        const auto acceptBlock = [&](ScanWorkspace& workspace, int index, bool isFirstSlice) {
            const int minKernelLength = m_bank.kernels[blocks[index].firstKernel].length;
            workspace.block.setWindowLength(minKernelLength);
            const bool needsSplit =
                shouldSplitBlock(workspace.block.weights().illConditioned, minKernelLength, m_bank.fftSize);
            if (needsSplit && isFirstSlice) reducer.requestSplit(index, workspace.block.weights().illConditioned);
            return !needsSplit && !reducer.isOverCapacity();
        };
        const auto reduceKernelScores = [&](ScanWorkspace& workspace, int index, int kernel, ScoreMap map) {
            const Block& block = blocks[index];
            if (workspace.block.weights().illConditioned.count == 0 && reducer.acceptsChannelValues(index)) {
                return reducer.addChannelValues(index, kernel, workspace.values.getComponent(kernel % 2),
                                                workspace.block.weights().values.data(), map);
            }
            mapScores(workspace.values.getComponent(kernel % 2), workspace.block.weights().values.data(), map,
                      block.scoreCount, workspace.scores.data());
            const Samples samples = makeSamplesView({block.samples, block.sampleCount, block.isDouble});
            const BankKernel& bankKernel = m_bank.kernels[kernel];
            workspace.block.weights().recomputeInFloat64(
                m_bank, bankKernel,
                [&](int position) { return samples.slice({position, position + bankKernel.length}); },
                workspace.scores.data());
            reducer.add(index, kernel, workspace.scores.data());
        };
        const auto correlateUnlessEncoded = [&](ScanWorkspace& workspace, int index, Range kernels) {
            if (reducer.acceptsChannelValues(index) && tryCorrelateToCodes(workspace, blocks[index], kernels, reducer))
                return false;
            return correlatePair(workspace, kernels);
        };
        correlateBlocks(blocks, acceptBlock, correlateUnlessEncoded, reduceKernelScores);
        return reducer.finalize();
    }

private:
    // In the next functions, `kernels` are the one or two that share an FFT.

    Range getLengths(Range kernels) const {
        return {m_bank.kernels[kernels.begin].length, m_bank.kernels[kernels.end - 1].length + 1};
    }

    ScoreMap getScoreMap(const ScanWorkspace& workspace, Index kernel) const {
        return ScoreMap::create(m_bank.score, workspace.block.scale(), m_bank.kernels[kernel]);
    }

    /// Returns true, like the next function when the workspace has the correlation values.
    bool correlatePair(const ScanWorkspace& workspace, Range kernels) const {
        m_correlator.correlate(workspace.block.spectrum(), m_spectra[kernels.begin / 2], workspace.values);
        return true;
    }

    /// Returns false, with fewer passes of the FFT, if it finds that no rectified score reaches its threshold.
    bool correlateUnlessBelow(ScanWorkspace& workspace, Range kernels, Polarity polarity,
                              std::span<const float> thresholds) const {
        const std::optional<float> maxWeight = workspace.block.boundWeights(getLengths(kernels));
        if (!maxWeight) return correlatePair(workspace, kernels);
        const auto isNegligible = [&](float maxMagnitude) {
            const float extreme = maxMagnitude * *maxWeight;
            for (Index kernel = kernels.begin; kernel < kernels.end; ++kernel) {
                const float bound = getScoreMap(workspace, kernel)
                                        .computeUpperBound(-extreme, extreme, *maxWeight, polarity,
                                                           EarlyExit::kErrorFactor * kFftError);
                if (!(bound < thresholds[kernel])) return false;
            }
            return true;
        };
        return workspace.earlyExit.correlateUnless(workspace.block.spectrum(), m_spectra[kernels.begin / 2],
                                                   workspace.values, isNegligible);
    }

    /// Writes the channel scores from the last pass of the FFT, if both kernels have the same well-conditioned windows.
    bool tryCorrelateToCodes(ScanWorkspace& workspace, const Block& block, Range kernels,
                             const CpuReducer& reducer) const {
        static_assert(CodeRows::kZeroCode == kChannelScoreSteps);
        const Range lengths = getLengths(kernels);
        if (kernels.size() < 2 || lengths.size() > 1 || block.ownedBegin > 0) return false;
        workspace.block.setWindowLength(static_cast<int>(lengths.begin));
        if (workspace.block.weights().illConditioned.count > 0) return false;
        CodeRows codes{.weights = workspace.block.weights().values.data(), .count = block.ownedEnd};
        for (int component = 0; component < 2; ++component) {
            const int kernel = static_cast<int>(kernels.begin) + component;
            codes.rows[component] = reducer.getChannelScores(block, kernel);
            codes.gains[component] = getScoreMap(workspace, kernel).gain;
        }
        m_correlator.correlateToCodes(workspace.block.spectrum(), m_spectra[kernels.begin / 2], workspace.values,
                                      codes);
        return true;
    }

    /// Calls `correlate` for each pair of kernels of each block for which `acceptBlock` returns true. If that returns
    /// true, it calls `consume` for each of the two, with their correlation values and weights in the workspace. If
    /// there are few blocks, their kernels are divided into slices among the threads.
    template <class AcceptBlock, class Correlate, class Consume>
    void correlateBlocks(std::span<const Block> blocks, AcceptBlock acceptBlock, Correlate correlate, Consume consume) {
        const Index requestedSliceCount =
            divideRoundingUp(2 * tbb::this_task_arena::max_concurrency(), std::ssize(blocks));
        const Index sliceCount = std::clamp<Index>(requestedSliceCount, 1, divideRoundingUp(m_bank.pairCount(), 2));
        tbb::parallel_for(Index{0}, std::ssize(blocks) * sliceCount, [&](Index task) {
            const int index = static_cast<int>(task / sliceCount);
            const Block& block = blocks[index];
            const int kernelsPerSlice = 2 * divideRoundingUp(block.endKernel - block.firstKernel, 2 * sliceCount);
            const int begin = block.firstKernel + static_cast<int>(task % sliceCount) * kernelsPerSlice;
            const int end = std::min(begin + kernelsPerSlice, block.endKernel);
            if (begin >= end) return;
            ScanWorkspace& workspace = m_workspaces.local();
            workspace.block.load(block, workspace.values);
            if (!acceptBlock(workspace, index, begin == block.firstKernel)) return;
            for (int first = begin; first < end; first += 2) {
                const Range kernels{first, std::min(first + 2, end)};
                if (!correlate(workspace, index, kernels)) continue;
                for (int kernel = first; kernel < kernels.end; ++kernel) {
                    workspace.block.setWindowLength(m_bank.kernels[kernel].length);
                    consume(workspace, index, kernel, getScoreMap(workspace, kernel));
                }
            }
        });
    }

    const KernelBank& m_bank;
    Correlator m_correlator;
    Correlator::Spectra m_spectra;  ///< Per pair of kernels, divided by the FFT size.
    tbb::enumerable_thread_specific<ScanWorkspace> m_workspaces;
};

}  // namespace

std::unique_ptr<Scanner> makeCpuScanner(const KernelBank& bank) { return std::make_unique<CpuScanner>(bank); }

}  // namespace laglens::cpu
