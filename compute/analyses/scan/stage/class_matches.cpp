#include "compute/analyses/scan/stage/class_matches.h"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <map>

#include "compute/correlation/peaks/argsort.h"

namespace laglens {

std::vector<ClassMatch> listClassMatches(const ScanOutput& output, const AnalysisResult& result) {
    const KernelClasses classes = listDictionaryClasses(*result.kernels);
    std::vector<double> durations(classes.indices.size());
    for (Index kernel = 0; kernel < std::ssize(durations); ++kernel)
        durations[kernel] = getMatchSeconds(result.kernels->entry(kernel));
    std::vector<ClassMatch> matches;
    matches.reserve(output.detections.size());
    for (const auto& [kernel, trace, peak] : output.detections) {
        const double begin = (*result.traces)[trace].secondsAt(peak.position + double{peak.offset});
        matches.push_back({trace, classes.indices[kernel], begin,
                           begin + durations[kernel] / (1 + peak.pitchPercent / 100.0), peak.statistic});
    }
    return matches;
}

std::vector<Index> selectBestPerClass(std::span<const ClassMatch> matches) {
    std::vector<Index> order =
        argsortDescending(std::ssize(matches), [&](Index index) { return matches[index].statistic; });
    std::map<std::pair<Index, Index>, std::vector<Index>> indicesByGroup;
    for (const Index index : order)
        indicesByGroup[{matches[index].recording, matches[index].classIndex}].push_back(index);
    std::vector<const std::vector<Index>*> groups;
    groups.reserve(indicesByGroup.size());
    for (const auto& [key, indices] : indicesByGroup) groups.push_back(&indices);

    std::vector<char> isRetained(matches.size());
    tbb::parallel_for(std::size_t{0}, groups.size(), [&](std::size_t group) {
        std::map<double, double> beginsByEnd;
        for (const Index index : *groups[group]) {
            const auto next = beginsByEnd.upper_bound(matches[index].begin);
            if (next != beginsByEnd.end() && next->second < matches[index].end) continue;
            beginsByEnd.emplace_hint(next, matches[index].end, matches[index].begin);
            isRetained[index] = 1;
        }
    });
    std::erase_if(order, [&](Index index) { return isRetained[index] == 0; });
    return order;
}

std::vector<bool> findBestRowsPerClass(const ScanOutput& output, const AnalysisResult& result,
                                       std::span<const Index> ignoredRows) {
    constexpr Index kIgnoredClass = -1;
    std::vector<ClassMatch> matches = listClassMatches(output, result);
    for (const Index row : ignoredRows) matches[row].classIndex = kIgnoredClass;
    for (std::size_t row = 0; ClassMatch& match : matches) {
        const Index scan = output.details.empty() ? match.recording : output.details[row++].scan;
        const ScanInput& scanInput = *output.scans[scan].input;
        // The kernels of a network report their matches on different traces.
        const double offset =
            getStartDifference((*result.traces)[scanInput.traceIndices.front()], (*result.traces)[match.recording]);
        match.begin += offset;
        match.end += offset;
        match.recording = std::min(scan, scanInput.stereoPartner.value_or(scan));
    }
    std::vector<bool> isKept(matches.size());
    for (const Index row : selectBestPerClass(matches)) isKept[row] = matches[row].classIndex != kIgnoredClass;
    return isKept;
}

}  // namespace laglens
