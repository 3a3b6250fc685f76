#include "compute/analyses/scan/stage/match_merging.h"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <set>

#include "compute/analyses/scan/stage/pitch_variants.h"
#include "compute/analyses/scan/stage/stereo.h"
#include "compute/correlation/thresholds/selection.h"

namespace laglens {
namespace {

/// One kernel on one channel.
struct ChannelScans {
    std::span<const KernelScan> variants;
    KernelScan* merged = nullptr;
};

struct VariantPeak {
    Peak peak;
    KernelScan* merged = nullptr;  ///< Of its channel.
    bool isMatch = false;
};

bool needsMerging(const ScanInput& scanInput) { return scanInput.pitchVariants || scanInput.stereoPartner; }

/// That of the kernel's shortest variant, so that consecutive calls at the highest pitch all remain.
Index getMergedSeparation(const ScanInput& scanInput, Index row, const ScanOptions& options) {
    constexpr Index kMinSeparation = 2;  // One call may have its peaks at adjacent positions.
    const Dictionary& dictionary =
        scanInput.pitchVariants ? scanInput.pitchVariants->dictionary : *scanInput.dictionary;
    const Range rows = getVariantRows(scanInput, row);
    Index separation = kUnboundedRange.end;
    for (Index variant = rows.begin; variant < rows.end; ++variant)
        separation = std::min(separation, getPeakSeparation(scanInput.signal, dictionary[variant], options));
    return std::max(separation, kMinSeparation);
}

/// Sets each channel's summary to that of the unshifted variant, and returns all peaks: the matches, then the others,
/// each best first. A match outranks a higher peak that fell short of its own threshold.
std::vector<VariantPeak> collectVariantPeaks(std::span<const ChannelScans> channels, const float* percents) {
    std::vector<VariantPeak> peaks;
    for (const auto& [variants, merged] : channels) {
        const KernelScan& original = variants.front();
        *merged = {.candidateThreshold = original.candidateThreshold,
                   .threshold = original.threshold,
                   .movingThreshold = original.movingThreshold,
                   .defaultThreshold = original.defaultThreshold,
                   .medianMad = original.medianMad};
        for (Index variant = 0; const KernelScan& scan : variants) {
            merged->candidateThreshold = std::max(merged->candidateThreshold, scan.candidateThreshold);
            for (Index index = 0; Peak peak : scan.peaks) {
                peak.pitchPercent = percents != nullptr ? percents[variant] : 0;
                peaks.push_back({peak, merged, index++ < scan.matchCount});
            }
            ++variant;
        }
    }
    std::ranges::stable_sort(peaks, std::greater(), [](const VariantPeak& element) {
        return std::pair(element.isMatch, element.peak.statistic);
    });
    return peaks;
}

void storeSeparatePeaks(std::span<const VariantPeak> peaks, Index separation, std::optional<Index> top) {
    std::set<Index> positions;
    for (const auto& [peak, merged, isMatch] : peaks) {
        const auto neighbour = positions.upper_bound(peak.position - separation);
        if (neighbour != positions.end() && *neighbour < peak.position + separation) continue;
        positions.insert(neighbour, peak.position);
        merged->peaks.push_back(peak);
        if (isMatch && (!top || std::ssize(positions) <= *top)) ++merged->matchCount;
    }
}

}  // namespace

ScanOptions makeUnmergedOptions(const ScanInput& scanInput, const ScanOptions& options) {
    // Each merged match suppresses at most three peaks of one variant.
    constexpr Index kTopFactor = 3;
    if (!needsMerging(scanInput)) return options;
    ScanOptions unmerged = makeVariantOptions(scanInput, options);
    if (unmerged.selection.top) *unmerged.selection.top *= kTopFactor;
    return unmerged;
}

void mergeMatches(const ScanInputs& scanInputs, std::span<const ScanOptions> options,
                  std::vector<Shared<ScanResult>>& results) {
    const std::vector<Shared<ScanResult>> scans = results;
    std::vector<KernelScan*> mergedKernels(scans.size());
    std::vector<Index> firstChannels;
    for (Index index = 0; index < std::ssize(scans); ++index) {
        const ScanInput& scanInput = *scanInputs[index];
        if (!scans[index] || !needsMerging(scanInput)) continue;
        const auto merged = std::make_shared<ScanResult>(std::vector<KernelScan>(scanInput.dictionary->size()));
        mergedKernels[index] = merged->kernels.data();
        results[index] = merged;
        if (getFirstStereoChannel(scanInput, index) == index) firstChannels.push_back(index);
    }
    tbb::parallel_for(std::size_t{0}, firstChannels.size(), [&](std::size_t group) {
        const Index first = firstChannels[group];
        const ScanInput& scanInput = *scanInputs[first];
        tbb::parallel_for(Index{0}, std::ssize(*scanInput.dictionary), [&](Index row) {
            const Range rows = getVariantRows(scanInput, row);
            const auto getChannel = [&](Index index) {
                return ChannelScans{std::span(scans[index]->kernels).subspan(rows.begin, rows.size()),
                                    mergedKernels[index] + row};
            };
            std::vector channels{getChannel(first)};
            if (scanInput.stereoPartner) channels.push_back(getChannel(*scanInput.stereoPartner));
            const float* percents = scanInput.pitchVariants ? &scanInput.pitchVariants->percents[rows.begin] : nullptr;
            storeSeparatePeaks(collectVariantPeaks(channels, percents),
                               getMergedSeparation(scanInput, row, options[first]),
                               KernelSelection(options[first], row).top());
        });
    });
}

}  // namespace laglens
