#pragma once

#include "app/figures/timeline.h"
#include "compute/analyses/scan/stage/matched_kernel.h"
#include "widgets/layers/marker_layers.h"

// A "scan" here is an index into ScanOutput::scans: a trace, its spectrogram, or a network.
namespace laglens::figures {

/// Returns the rows of `output.detections` that belong to `kernel`.
Range findKernelRows(const ScanOutput& output, Index kernel);

/// The positions of a signal on the time axis.
widgets::UniformCells getPositionCells(const ScanInput& scanInput, const Timeline& timeline);

/// Returns a marker at (time, surface row) for each detection of `kernels` in `scan` within `times`. Its id is the
/// table row, and its color is that of its review, its class or else `defaultRole`. Above 8192 detections, only the
/// strongest in each cell of a 512 x 64 grid is kept.
std::vector<widgets::PlotMarker> makeDetectionMarkers(const project::Result& result, Index scan,
                                                      const Timeline& timeline, widgets::Extent times, Range kernels,
                                                      widgets::ColorRole defaultRole);

}  // namespace laglens::figures
