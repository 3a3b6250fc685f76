#pragma once

#include <QImage>

#include "compute/data/trace.h"
#include "widgets/plot/extent.h"
#include "widgets/plot/theme.h"

namespace laglens::widgets {

/// The samples that a thumbnail shows.
struct ThumbnailContent {
    struct Lane {
        std::shared_ptr<const Trace> trace;  ///< May be lazy. If null, the lane is blank.
        Range positions;
    };
    std::vector<Lane> lanes;     ///< From the top. A spectrogram shows the first that has a trace.
    std::optional<Extent> band;  ///< Of a spectrogram, in Hz. By default all frequencies.

    void addWaveformLane(const Samples& waveform, std::optional<double> rate);
};

struct ThumbnailStyle {
    QSize size;  ///< In device pixels.
    Theme theme = Theme::Light;
    bool isSpectrogram = false;
    ColorRole colorRole = ColorRole::Signal;  ///< Of waveforms.
    int maxLaneCount = 1;
    double margin = 0;  ///< Drawn faded on each side of the positions and the band, as a fraction of their span.

    bool operator==(const ThumbnailStyle&) const = default;
};

/// Loads only the samples that it draws. Any thread may call it. Throws Error if a lazy trace cannot be read.
QImage renderThumbnail(const ThumbnailContent& content, const ThumbnailStyle& style);

/// Draws `samples`, scaled to fill `area`.
void paintWaveformThumbnail(QPainter& painter, const QRectF& area, const Samples& samples, const QColor& color);

}  // namespace laglens::widgets
