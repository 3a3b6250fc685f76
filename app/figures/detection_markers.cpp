#include "app/figures/detection_markers.h"

#include "app/figures/class_colors.h"
#include "compute/analyses/scan/stage/network_signal.h"

namespace laglens::figures {
namespace {

constexpr Index kMaxMarkerCount = 8192;
constexpr Index kPatchColumns = 512;
constexpr Index kPatchRows = 64;

}  // namespace

Range findKernelRows(const ScanOutput& output, Index kernel) {
    const auto findFirstRow = [&rows = output.detections](std::int32_t kernelIndex) {
        return std::ranges::lower_bound(rows, kernelIndex, {}, &Detection::kernel) - rows.begin();
    };
    return {findFirstRow(kernel), findFirstRow(kernel + 1)};
}

widgets::UniformCells getPositionCells(const ScanInput& scanInput, const Timeline& timeline) {
    const Signal& signal = scanInput.signal;
    const Index padding = getLeadingPadding(scanInput);
    Trace unpadded{.rate = signal.traces().front().rate, .start = signal.traces().front().start};
    unpadded.moveBy(-padding);
    const widgets::UniformCells samples = timeline.getSampleCells(unpadded);
    return widgets::UniformCells::fromCentres(samples.centre(0) - padding * samples.step,
                                              samples.step * signal.samplesPerPosition(), signal.length());
}

std::vector<widgets::PlotMarker> makeDetectionMarkers(const project::Result& result, Index scan,
                                                      const Timeline& timeline, widgets::Extent times, Range kernels,
                                                      widgets::ColorRole defaultRole) {
    const ScanOutput& output = *result.get<ScanOutput>();
    const ScanInput& scanInput = *output.scans[scan].input;
    const std::vector<Detection>& detections = output.detections;
    const widgets::UniformCells cells = getPositionCells(scanInput, timeline);
    const Range positions = cells.findOverlapping(times);
    const auto getRowPosition = [&](Index row) {
        return output.details.empty() ? detections[row].peak.position : output.details[row].position;
    };
    if (kernels.empty() || positions.empty()) return {};
    const Range rows{findKernelRows(*result.get<ScanOutput>(), kernels.begin).begin,
                     findKernelRows(*result.get<ScanOutput>(), kernels.end - 1).end};

    std::vector<Index> selectedRows;
    std::vector<std::pair<float, Index>> patches(rows.size() > kMaxMarkerCount ? kPatchColumns * kPatchRows : 0,
                                                 {-1, 0});
    const double columnScale = static_cast<double>(kPatchColumns) / positions.size();
    const double rowScale = static_cast<double>(kPatchRows) / kernels.size();
    for (Index row = rows.begin; row < rows.end; ++row) {
        const Detection& detection = detections[row];
        if (getScanIndex(output, row) != scan || !positions.contains(getRowPosition(row))) continue;
        if (std::ssize(selectedRows) <= kMaxMarkerCount) selectedRows.push_back(row);
        if (patches.empty()) continue;
        auto& patch = patches[static_cast<Index>((detection.kernel - kernels.begin) * rowScale) * kPatchColumns +
                              static_cast<Index>((getRowPosition(row) - positions.begin) * columnScale)];
        if (std::abs(detection.peak.score) > patch.first) patch = {std::abs(detection.peak.score), row};
    }
    if (std::ssize(selectedRows) > kMaxMarkerCount) {
        selectedRows.clear();
        for (const auto& [magnitude, row] : patches) {
            if (magnitude >= 0) selectedRows.push_back(row);
        }
    }

    const ClassColors classColors(*result.kernels);
    std::vector<widgets::PlotMarker> markers;
    markers.reserve(selectedRows.size());
    for (const Index row : selectedRows) {
        const auto& [kernel, traceIndex, peak] = detections[row];
        const project::Review* review = project::findReview(result, row);
        const project::Verdict verdict = review ? review->verdict : project::Verdict::None;
        markers.push_back({cells.centre(getRowPosition(row)), static_cast<double>(*findSurfaceRow(scanInput, kernel)),
                           peak.score,
                           verdict == project::Verdict::Accepted ? widgets::ColorRole::Accepted
                           : verdict == project::Verdict::Rejected
                               ? widgets::ColorRole::Rejected
                               : classColors.findEntryColor(result.kernels->entryIndices[kernel]).value_or(defaultRole),
                           row});
    }
    return markers;
}

}  // namespace laglens::figures
