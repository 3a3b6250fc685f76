#include "compute/data/signal.h"

#include <bit>
#include <cmath>

#include "compute/core/error.h"
#include "compute/core/utc.h"

namespace laglens {
namespace {

const KernelChannel& findEarliestChannel(const Kernel& kernel) {
    return *std::min_element(kernel.channels.begin(), kernel.channels.end(),
                             [](const KernelChannel& a, const KernelChannel& b) { return a.offset < b.offset; });
}

/// 0 in a gap, so that it does not matter how much of the trace is loaded.
double getSkewInSegment(const Trace* trace, Index position) {
    return trace != nullptr && trace->findSegmentContaining({position, position + 1}) != nullptr
               ? trace->skewAt(position)
               : 0;
}

}  // namespace

Signal::Signal(Trace trace) : m_start(trace.start) { m_traces.push_back(std::move(trace)); }

Signal Signal::fromNetwork(std::vector<Trace> traces) {
    // Clocks that differ by a few microseconds must not put a trace a whole sample early on the grid.
    constexpr double kClockJitter = 0.01;
    if (traces.empty()) throw Error("there are no traces to scan");
    Signal signal(traces.front());
    signal.m_kind = Kind::Network;
    const double rate = traces.front().rate.value_or(1);
    for (const Trace& trace : traces) {
        if (std::abs(trace.rate.value_or(rate) / rate - 1) * trace.length() > 0.5) {
            throw Error(trace.name + " and " + traces.front().name + " have different sample rates");
        }
        if (trace.start && (!signal.m_start || *trace.start < *signal.m_start)) signal.m_start = trace.start;
    }
    for (Trace& trace : traces) {
        if (!trace.start) continue;
        trace.rate = traces.front().rate;
        trace.moveBy(static_cast<Index>(secondsBetween(*signal.m_start, *trace.start) * rate + kClockJitter));
    }
    for (std::size_t index = 0; index < traces.size(); ++index)
        signal.m_traceIndexByName.emplace(traces[index].name, index);
    signal.m_traces = std::move(traces);
    return signal;
}

Signal Signal::fromSpectrogram(Trace trace, const Spectrogram& spectrogram) {
    if (spectrogram.window < 256 || spectrogram.window > 4096 ||
        !std::has_single_bit<std::uint64_t>(spectrogram.window)) {
        throw Error("a spectrogram's window must be 256, 512, 1024, 2048 or 4096 samples");
    }
    if (spectrogram.hop < 1 || spectrogram.hop > spectrogram.window) {
        throw Error("a spectrogram's hop must be from 1 sample to the length of its window");
    }
    Signal signal(std::move(trace));
    signal.m_kind = Kind::Spectrogram;
    signal.m_spectrogram = spectrogram;
    return signal;
}

Signal Signal::withTraces(std::vector<Trace> traces) const {
    Signal signal = *this;
    signal.m_traces = std::move(traces);
    return signal;
}

const Trace* Signal::findTrace(const KernelChannel& channel) const {
    if (m_kind != Kind::Network) return &m_traces.front();
    const auto entry = m_traceIndexByName.find(channel.trace);
    return entry != m_traceIndexByName.end() ? &m_traces[entry->second] : nullptr;
}

double Signal::getDelay(const Trace& trace) const { return trace.start ? secondsBetween(*m_start, *trace.start) : 0; }

std::vector<double> Signal::getExactShifts(const Kernel& kernel) const {
    std::vector<double> shifts(kernel.channels.size());
    if (m_kind != Kind::Network) return shifts;
    const auto startOnGrid = [this](const KernelChannel& channel) {
        const Trace* trace = findTrace(channel);
        return channel.offset - (trace != nullptr ? getDelay(*trace) : 0);
    };
    const double origin = startOnGrid(findEarliestChannel(kernel));
    const double rate = m_traces.front().rate.value_or(kernel.rate.value_or(1));
    std::ranges::transform(kernel.channels, shifts.begin(),
                           [&](const KernelChannel& channel) { return (startOnGrid(channel) - origin) * rate; });
    return shifts;
}

std::vector<Index> Signal::getNominalShifts(const Kernel& kernel) const {
    std::vector<Index> shifts(kernel.channels.size());
    std::ranges::transform(getExactShifts(kernel), shifts.begin(), [](double shift) { return std::llround(shift); });
    return shifts;
}

std::vector<Index> Signal::getShiftsAt(const Kernel& kernel, Index position) const {
    if (m_kind != Kind::Network) return getNominalShifts(kernel);
    const Index lookAheadPosition = (position | (kShiftUpdateInterval - 1)) + 1;
    const double origin = getSkewInSegment(findTrace(findEarliestChannel(kernel)), lookAheadPosition);
    std::vector<Index> shifts;
    for (const double exact : getExactShifts(kernel)) {
        const Index nominal = std::llround(exact);
        const double skew = getSkewInSegment(findTrace(kernel.channels[shifts.size()]), lookAheadPosition + nominal);
        shifts.push_back(std::clamp<Index>(std::llround(exact + (origin - skew)), nominal - kMaxShiftCorrection,
                                           nominal + kMaxShiftCorrection));
    }
    return shifts;
}

std::vector<Index> Signal::findShiftChanges(const Kernel& kernel) const {
    const std::vector<Index> nominal = getNominalShifts(kernel);
    std::vector<Index> changes;
    for (std::size_t channel = 0; channel < nominal.size(); ++channel) {
        const Trace* trace = findTrace(kernel.channels[channel]);
        if (trace == nullptr || trace->skews.empty()) continue;
        for (const Segment& segment : trace->segments) {
            for (const Range subrange : trace->splitAtSkewChanges(segment.range())) {
                if (trace->skewAt(subrange.begin) == 0) continue;
                for (const Index edge : {subrange.begin, subrange.end})
                    changes.push_back((edge - nominal[channel] - 1) & -kShiftUpdateInterval);
            }
        }
    }
    std::ranges::sort(changes);
    changes.erase(std::unique(changes.begin(), changes.end()), changes.end());
    std::erase_if(changes, [&](Index at) { return getShiftsAt(kernel, at) == getShiftsAt(kernel, at - 1); });
    return changes;
}

Index Signal::length() const {
    Index samples = 0;
    for (const Trace& trace : m_traces) samples = std::max(samples, trace.length());
    return m_kind == Kind::Spectrogram ? m_spectrogram.countFrames(samples) : samples;
}

Index Signal::getExtent(const Kernel& kernel) const {
    if (m_kind == Kind::Waveform) return kernel.length();
    if (m_kind == Kind::Spectrogram) return m_spectrogram.countFrames(kernel.length());
    const std::vector<Index> shifts = getNominalShifts(kernel);
    Index extent = 0;
    for (std::size_t channel = 0; channel < shifts.size(); ++channel) {
        extent = std::max(extent, shifts[channel] + kernel.channels[channel].waveform.size());
    }
    return extent;
}

double Signal::secondsAt(const Kernel& kernel, double position) const {
    const KernelChannel& earliest = findEarliestChannel(kernel);
    const KernelChannel& firstAvailable = *std::ranges::min_element(
        kernel.channels, {},
        [this](const KernelChannel& channel) { return findTrace(channel) != nullptr ? channel.offset : INFINITY; });
    const Trace* trace = findTrace(firstAvailable);
    if (trace == nullptr) return position / m_traces.front().rate.value_or(1);
    if (&firstAvailable != &earliest)
        position += getShiftsAt(kernel, std::llround(position))[&firstAvailable - kernel.channels.data()];
    return trace->secondsAt(position * samplesPerPosition()) + getDelay(*trace) -
           (firstAvailable.offset - earliest.offset);
}

std::optional<UtcTime> Signal::utcAt(const Kernel& kernel, double position) const {
    if (!m_start) return std::nullopt;
    return *m_start + std::chrono::nanoseconds(std::llround(secondsAt(kernel, position) * 1e9));
}

}  // namespace laglens
