#include "compute/analyses/scan/scan.h"

#include <tbb/parallel_for.h>

#include <utility>

#include "compute/analyses/scan/scan_driver.h"
#include "compute/analyses/scan/scan_pass.h"
#include "compute/correlation/banks/network_plan.h"
#include "compute/correlation/out_of_memory_retry.h"

namespace laglens {
namespace {

/// Warns about the first kernel that satisfies `predicate`, with the number of others that do.
void warnAboutKernels(const Dictionary& dictionary, const std::function<bool(const Kernel&)>& predicate,
                      const std::string& reason, const Job& job) {
    const auto first = std::find_if(dictionary.begin(), dictionary.end(), predicate);
    if (first == dictionary.end()) return;
    const auto otherCount = std::count_if(first + 1, dictionary.end(), predicate);
    job.warn("kernel " + first->name + " (" + std::to_string(first->length()) + " samples)" +
             (otherCount > 0 ? " and " + std::to_string(otherCount) + " more have" : " has") + " no scores" + reason);
}

/// Takes one bank through the passes that its driver asks for, with the whole signal as one chunk.
class InMemoryScan : public std::enable_shared_from_this<InMemoryScan> {
public:
    InMemoryScan(const BankScan& bank, const ScoreRegion& region, const ScanOptions& options, ScanResult& result)
        : m_signal(region.signal), m_driver(region.signal, region.dictionary, bank.dictionaryIndices(), options) {
        for (const Index index : bank.dictionaryIndices()) m_pendingResults.push_back(&result.kernels[index]);
    }

    /// The result is complete after the returned finalizer has run.
    [[nodiscard]] Finalizer run(BankScan& bank, BankPass& pass, const Job& job) {
        const bool boundsAllBlocks = m_driver.hasTop() && !m_driver.needsHistograms();
        const double planFraction = boundsAllBlocks ? 0.7 : 0.05;
        plan(bank, pass, boundsAllBlocks, job.makeSubJob(0, planFraction));
        for (int passCount = 1;; ++passCount) {
            const Finalizer storePeaks = runPass(bank, pass, job.makeSubJob(passCount == 1 ? planFraction : 1, 1));
            if (!m_driver.hasTop() && !m_driver.needsHistograms()) {
                return [self = shared_from_this(), storePeaks] {
                    storePeaks();
                    self->finalize(1);
                };
            }
            storePeaks();
            if (finalize(passCount)) return [] {};
            pass.finishOverview();
        }
    }

private:
    void plan(BankScan& bank, BankPass& pass, bool boundsAllBlocks, const Job& job) {
        constexpr std::size_t kMinBlockCountForSample = 600;
        // If every block is bounded anyway, a sample only shortens the list of cells.
        const std::vector<Block> sample = boundsAllBlocks && bank.blocks().size() < kMinBlockCountForSample
                                              ? std::vector<Block>()
                                              : BankScan::sampleBlocks(bank.blocks());
        m_thresholds =
            m_driver.planFirstPass(pass.measureSample(sample, m_driver.needsHistograms(), job.makeSubJob(0, 0)),
                                   1.0 * sample.size() / bank.blocks().size());
        if (!boundsAllBlocks) return;
        const std::vector<std::vector<float>> bounds = pass.computeAllBounds(m_thresholds, job);
        for (Index kernel = 0; kernel < m_driver.kernelCount(); ++kernel) {
            if (const auto& top = m_driver.getSelection(kernel).top())
                raiseThresholdsForTop(m_thresholds[kernel], bounds[kernel], *top);
        }
    }

    Finalizer runPass(BankScan& bank, BankPass& pass, const Job& job) {
        const auto getDefaultThreshold = [&](int kernel) { return m_driver.getDefaultThreshold(kernel); };
        if (!m_driver.usesMadWindows()) {
            m_partialScan = makePartialScan(m_thresholds);
            pass.measureDefaultThresholds(kUnboundedRange, getOutputs(m_partialScan), getDefaultThreshold,
                                          job.makeSubJob(0, 0.1));
            return pass.scanAll(getOutputs(m_partialScan), job.makeSubJob(0.1, 1));
        }
        const auto scanRange = [&](Range positions, std::span<const PassThresholds> thresholds, const Job& subJob) {
            PartialScan partialScan = makePartialScan(thresholds);
            pass.measureDefaultThresholds(positions, getOutputs(partialScan), getDefaultThreshold,
                                          subJob.makeSubJob(0, 0));
            pass.scanRange(positions, getOutputs(partialScan), subJob);
            return partialScan;
        };
        m_partialScan.clear();
        const Index windowCount = countMadWindows(bank.positions(), m_signal, m_driver.options());
        for (Index index = 0; index < windowCount; ++index) {
            const Range window = getPartition(bank.positions(), index, windowCount);
            if (bank.makeBlocksIn(window).empty()) continue;
            const Job subJob = job.makeSubJob(1.0 * index / windowCount, (index + 1.0) / windowCount);
            m_driver.merge(m_partialScan, m_driver.scanMadWindow(window, m_thresholds, scanRange, subJob));
        }
        return [] {};
    }

    /// Returns whether every kernel has its result.
    bool finalize(int passCount) {
        const auto finalizeKernel = [&](Index kernel) {
            if (m_pendingResults[kernel] == nullptr) return;
            std::optional<KernelScan> scan = m_driver.finalize(m_partialScan[kernel], kernel, passCount);
            m_thresholds[kernel] = scan ? PassThresholds() : m_partialScan[kernel].thresholds;
            if (scan) *std::exchange(m_pendingResults[kernel], nullptr) = std::move(*scan);
        };
        if (m_driver.needsHistograms() || m_driver.getDefaultThreshold(0) != nullptr) {
            tbb::parallel_for(Index{0}, m_driver.kernelCount(), finalizeKernel);
        } else {
            for (Index kernel = 0; kernel < m_driver.kernelCount(); ++kernel) finalizeKernel(kernel);
        }
        return std::ranges::count(m_pendingResults, nullptr) == m_driver.kernelCount();
    }

    const Signal& m_signal;
    ScanDriver m_driver;
    std::vector<KernelScan*> m_pendingResults;  ///< Null once the kernel has its result.
    std::vector<PassThresholds> m_thresholds;
    PartialScan m_partialScan;
};

}  // namespace

ScanResult scanRegion(const ScoreRegion& region, const ScanOptions& options, const Job& job) {
    return retryOnOutOfMemory(job.backend, [&] {
        ScanResult result{std::vector<KernelScan>(region.dictionary.size(), {.candidateThreshold = -INFINITY}),
                          makeEmptyOverview(region.signal, region.kernels.size(), options)};
        // The back end scans the next bank while the host collects the peaks of the previous one.
        Finalizer finalizePrevious = [] {};
        forEachBank(region, job, [&](BankScan& bank, const Job& subJob) {
            BankPass pass(bank, region, options, &result.overview);
            Finalizer next = std::make_shared<InMemoryScan>(bank, region, options, result)->run(bank, pass, subJob);
            finalizePrevious();
            finalizePrevious = std::move(next);
        });
        finalizePrevious();
        return result;
    });
}

void warnAboutKernelsWithoutScores(const ScoreRegion& region, const Job& job) {
    const Signal& signal = region.signal;
    const NetworkPlan* plan = region.networkPlan.get();
    const Index maxExtent = getMaxScannableLength(region);
    if (plan == nullptr || plan->maxExtent() > maxExtent) {
        warnAboutKernels(
            region.dictionary, [&](const Kernel& kernel) { return signal.getExtent(kernel) > maxExtent; },
            " on " + (plan != nullptr ? "the network" : signal.traces().front().name) +
                ", whose longest unbroken range to scan is " + std::to_string(maxExtent * signal.samplesPerPosition()) +
                " samples",
            job);
    }
    const auto matchesNoTrace = [&](const Kernel& kernel) {
        return std::none_of(kernel.channels.begin(), kernel.channels.end(), [&](const KernelChannel& channel) {
            return channel.weight > 0 && signal.findTrace(channel) != nullptr;
        });
    };
    if (plan != nullptr)
        warnAboutKernels(region.dictionary, matchesNoTrace, ": none of the channels is among the traces", job);
}

ScanResult scan(const Signal& signal, const Dictionary& dictionary, const ScanOptions& options, const Job& job) {
    const ScoreRegion region = addNetworkPlan({signal, dictionary, options.surface, {0, std::ssize(dictionary)}});
    ScanResult result = scanRegion(region, options, job);
    warnAboutKernelsWithoutScores(region, job);
    for (Index kernel = 0; KernelScan& kernelScan : result.kernels)
        KernelSelection(options, kernel++).apply(kernelScan);
    return result;
}

}  // namespace laglens
