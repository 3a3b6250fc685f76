#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compute/data/samples.h"

namespace laglens {

struct KernelChannel {
    std::string trace;  ///< Name of its trace. A one-channel kernel is tried on every trace.
    Samples waveform;
    double offset = 0;  ///< Seconds after the kernel's start (the moveout).
    double weight = 1;
};

/// A waveform to look for, conditioned like the signal.
struct Kernel {
    std::string name;
    std::optional<double> rate;  ///< Hz. Without one, the signal's.
    std::vector<KernelChannel> channels;

    /// Hz: the rows of a spectrogram that it is scored on, both ends included. By default all.
    std::optional<std::pair<double, double>> band;

    static Kernel of(std::string name, Samples waveform, std::optional<double> rate = {}) {
        return {std::move(name), rate, {{.waveform = std::move(waveform)}}};
    }

    /// Of the first channel.
    const Samples& waveform() const { return channels.front().waveform; }
    Index length() const { return waveform().size(); }
};

using Dictionary = std::vector<Kernel>;

}  // namespace laglens
