#pragma once

#include "app/figures/scene_context.h"

// Handles that edit the document. The context must outlive the pane. Handle positions come from the context's document
// instead of the result, so that they track the pointer while the result is being computed.
namespace laglens::figures {

/// Adds handles for the band's corner frequencies, on a linear or logarithmic axis, and shades the stop bands.
void addBandHandles(widgets::Pane& pane, Qt::Orientation orientation, const SceneContext& context, double rate);

/// Adds handles for the frequency limits of a spectrogram template, constrained to [0, `maxHz`].
void addKernelBandHandles(widgets::Pane& pane, const SceneContext& context, const KernelEntry& entry, double maxHz);

/// Adds handles for the start and end of a kernel. `cut` is its x range in the result, and `step` its sample spacing.
void addTrimHandles(widgets::Pane& pane, const SceneContext& context, const KernelEntry& entry, widgets::Extent cut,
                    double step);

/// Returns handles for a kernel's threshold on a score axis. They edit the per-kernel threshold if there is one, and
/// else the global one.
std::vector<widgets::Handle> makeThresholdHandles(const SceneContext& context, const KernelEntry& kernel,
                                                  const TraceScan::KernelSummary& scores, Polarity polarity,
                                                  double maxScore);

/// Returns the range of band corner frequencies, in Hz, that handles and sliders allow at the sample rate `rate`.
widgets::Extent getBandLimits(double rate);

}  // namespace laglens::figures
