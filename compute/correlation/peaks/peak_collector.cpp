#include "compute/correlation/peaks/peak_collector.h"

#include <tbb/parallel_for.h>

#include <utility>

#include "compute/correlation/peaks/radix_sort.h"

namespace laglens {
namespace {

bool isBetter(const Peak& a, const Peak& b) {
    return a.statistic > b.statistic || (a.statistic == b.statistic && a.position < b.position);
}

std::vector<Peak> mergeSortedRuns(std::vector<std::vector<Peak>> runs) {
    for (std::size_t first = 0; first + 1 < runs.size(); first += 2) {
        const std::vector<Peak> left = std::move(runs[first]);
        const std::vector<Peak> right = std::move(runs[first + 1]);
        std::vector<Peak>& mergedRun = runs.emplace_back(left.size() + right.size());
        std::ranges::merge(left, right, mergedRun.begin(), isBetter);
    }
    return std::move(runs.back());
}

}  // namespace

PeakCollector::PeakCollector(std::vector<PeakPicker> pickers, Polarity polarity, Range positions)
    : m_polarity(polarity), m_positions(positions) {
    for (PeakPicker& picker : pickers) m_kernels.push_back({std::move(picker)});
}

PeakCollector::~PeakCollector() {
    try {
        m_backgroundTasks.wait();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
        // The peaks are being discarded, so an error in picking them has no consumer.
    }
}

void PeakCollector::forEachKernel(bool inBackground, std::function<void(int)> action) {
    const auto run = [this, action = std::move(action)] {
        if (m_latestLists.waitForCopy) m_latestLists.waitForCopy();
        const auto kernelCount = static_cast<int>(m_kernels.size());
        // A statistic function may read the samples of each channel.
        const std::size_t minCountForParallelism = m_kernels.front().picker.hasStatisticFunction() ? 16 : 2000;
        if (m_candidateCount >= minCountForParallelism) return tbb::parallel_for(0, kernelCount, action);
        for (int kernel = 0; kernel < kernelCount; ++kernel) action(kernel);
    };
    if (!inBackground) return run();
    m_backgroundTasks.run(run);
}

void PeakCollector::add(const PeakLists& peakLists, std::optional<Index> frontier) {
    m_backgroundTasks.wait();
    const std::size_t count = peakLists.candidates.values.size() + peakLists.peaks.values.size();
    PeakLists smallerLists{.peaks = peakLists.peaks, .origin = peakLists.origin};
    if (smallerLists.peaks.values.size() > m_largestFinalPeaks.peaks.values.size())
        std::swap(smallerLists, m_largestFinalPeaks);
    m_candidateCount += count;
    m_latestLists = peakLists;
    forEachKernel(count >= kLargeCandidateCount, [this, smallerLists, frontier](int kernel) {
        KernelPeaks& kernelPeaks = m_kernels[kernel];
        if (!smallerLists.peaks.getKernelValues(kernel).empty())
            kernelPeaks.runs.push_back(mergeWithFinalPeaks({}, smallerLists, kernel));
        pickPeaks(kernelPeaks, m_latestLists.candidates.getKernelValues(kernel), frontier);
    });
}

void PeakCollector::pickPeaks(KernelPeaks& kernelPeaks, std::span<Candidate> candidates,
                              std::optional<Index> frontier) const {
    if (!frontier || !kernelPeaks.pendingCandidates.empty()) {
        kernelPeaks.pendingCandidates.insert(kernelPeaks.pendingCandidates.end(), candidates.begin(), candidates.end());
        candidates = kernelPeaks.pendingCandidates;
    }
    if (!frontier || candidates.empty()) return;
    radixSort(candidates, [](const Candidate& candidate) { return candidate.position; });
    kernelPeaks.picker.reserve(std::ssize(candidates), *frontier - m_positions.begin, m_positions.size());
    kernelPeaks.picker.add(candidates, *frontier);
    std::vector<Candidate>().swap(kernelPeaks.pendingCandidates);
}

std::vector<Peak> PeakCollector::mergeWithFinalPeaks(const std::vector<Peak>& peaks, const PeakLists& peakLists,
                                                     int kernel) const {
    std::vector<Peak> mergedPeaks;
    mergedPeaks.reserve(peaks.size() + peakLists.peaks.getKernelValues(kernel).size());
    auto next = peaks.begin();
    for (const auto [relativePosition, score, offset] : peakLists.peaks.getKernelValues(kernel)) {
        const Peak peak{peakLists.origin + relativePosition, score, offset, applyPolarity(score, m_polarity)};
        for (; next != peaks.end() && isBetter(*next, peak); ++next) mergedPeaks.push_back(*next);
        mergedPeaks.emplace_back() = peak;
    }
    mergedPeaks.insert(mergedPeaks.end(), next, peaks.end());
    return mergedPeaks;
}

void PeakCollector::close() {
    m_backgroundTasks.wait();
    forEachKernel(m_candidateCount >= kLargeCandidateCount, [this](int kernel) {
        KernelPeaks& kernelPeaks = m_kernels[kernel];
        kernelPeaks.runs.push_back(kernelPeaks.picker.finish());
        std::vector<Peak> peaks = mergeSortedRuns(std::exchange(kernelPeaks.runs, {}));
        kernelPeaks.runs.push_back(m_largestFinalPeaks.peaks.getKernelValues(kernel).empty()
                                       ? std::move(peaks)
                                       : mergeWithFinalPeaks(peaks, m_largestFinalPeaks, kernel));
    });
}

std::vector<std::vector<Peak>> PeakCollector::takePeaks() {
    m_backgroundTasks.wait();
    std::vector<std::vector<Peak>> peaks;
    peaks.reserve(m_kernels.size());
    for (KernelPeaks& kernelPeaks : m_kernels) peaks.push_back(std::move(kernelPeaks.runs.front()));
    return peaks;
}

}  // namespace laglens
