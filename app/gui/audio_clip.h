#pragma once

#include <vector>

#include "compute/data/trace.h"
#include "widgets/plot/extent.h"

namespace laglens::gui {

/// A range of a trace, prepared for audio playback.
struct AudioClip {
    std::vector<float> samples;  ///< At the device's rate, zero-mean, within [-1, 1], and 0 in gaps.
    double speed = 1;            ///< Seconds of the trace per second of playback.

    /// Traces sampled below 2 kHz are sped up by a round factor. Ultrasound is slowed by one: a `band` (Hz) that is
    /// centred above 16 kHz or, without a band, a trace sampled above 96 kHz. The clip is truncated to 10 minutes.
    static AudioClip fromTrace(const Trace& trace, Range positions, int deviceRate,
                               std::optional<widgets::Extent> band = {});
};

}  // namespace laglens::gui
