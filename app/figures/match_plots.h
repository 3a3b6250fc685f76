#pragma once

#include "app/figures/overlay.h"
#include "app/figures/scene_context.h"
#include "widgets/surface/spectrum.h"

// Plots of a scan's matches. Each takes a complete result and a row of its table.
namespace laglens::figures {

/// One channel of a kernel at the position of a match.
struct MatchedChannel {
    Index trace = 0;  ///< In Result::traces.
    Range positions;  ///< In that trace.
    Samples waveform;
    double score = NAN;
    Index kernelChannel = 0;
};

/// Returns the channels that contributed to the score of detection `row`.
std::vector<MatchedChannel> getMatchedChannels(const project::Result& result, Index row);

/// Returns the frequency band, in Hz, on which the kernel of detection `row` was scored.
widgets::Extent getMatchBand(const project::Result& result, Index row);

/// Overlays a kernel of one channel on the signal, at the least-squares gain.
Overlay makeMatchOverlay(const project::Result& result, Index row);

/// Spectrograms side by side in one band, such as those of a kernel and its match.
struct MatchSpectrograms {
    std::vector<widgets::PowerSurface> surfaces;
    std::vector<QString> titles;
    widgets::Extent band;

    static MatchSpectrograms compute(const project::Result& result, Index row, const Job& job);
    widgets::Figure::Row makeFigureRow() const;
};

/// Plots the cumulative count of non-rejected matches. `starts` holds each trace's start on the axis `time`.
Overlay makeCumulativeCountOverlay(const project::Result& result, const widgets::Axis& time,
                                   const std::vector<double>& starts);

}  // namespace laglens::figures
