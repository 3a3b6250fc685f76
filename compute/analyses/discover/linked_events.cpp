#include "compute/analyses/discover/linked_events.h"

#include <tbb/parallel_for.h>

#include <cmath>

#include "compute/correlation/banks/kernel_checks.h"
#include "compute/dsp/preprocessing.h"
#include "compute/dsp/vector_math/standardisation.h"
#include "compute/dsp/vector_math/stft.h"

namespace laglens {
namespace {

/// A triangle that peaks before the middle of the window, since most events decay more slowly than they rise.
double getEnergyWeight(Index index, Index count) {
    constexpr double kPeakFraction = 0.35;
    const double fraction = (index + 0.5) / count;
    return std::min(fraction / kPeakFraction, (1 - fraction) / (1 - kPeakFraction));
}

double computeWaveformEnergy(const Samples& window) {
    const double mean = sumSamples(window) / window.size();
    return window.visit([&](auto values) {
        double energy = 0;
        for (Index index = 0; const double value : values)
            energy += getEnergyWeight(index++, window.size()) * (value - mean) * (value - mean);
        return energy;
    });
}

double computeSpectrogramEnergy(const DiscoverRecord& record, const Samples& window) {
    const Kernel kernel{.channels = {{.waveform = window}}, .band = record.band};
    const Index frameCount = record.signal.getExtent(kernel);
    const Range rows = getBandRows(record.signal, kernel);
    const std::vector<float> cells = computeStftMagnitudes(window, record.signal.spectrogram(), rows);
    double energy = 0;
    for (Index index = 0; const double cell : cells)
        energy += getEnergyWeight(index++ % frameCount, frameCount) * cell * cell;
    return energy;
}

/// The mean logarithm makes the ranking independent of the channels' gains.
double computeLogEnergy(const DiscoverRecord& record, const Signal& loaded, Index position) {
    double sum = 0;
    Index channelCount = 0;
    if (position < 0) return -INFINITY;
    for (const Trace& trace : loaded.traces()) {
        const Samples window = cutWindow(trace, {position, position + record.length});
        const double energy = loaded.kind() == Signal::Kind::Spectrogram ? computeSpectrogramEnergy(record, window)
                                                                         : computeWaveformEnergy(window);
        if (!(energy > 0)) continue;
        sum += std::log(energy);
        ++channelCount;
    }
    return channelCount > 0 ? sum / channelCount : -INFINITY;
}

/// Sets the energy of each event, and moves it by up to `shiftCount` quarters of a window if a window there has three
/// times as much. Of events that then overlap, it keeps the strongest. `events` are sorted by position.
void moveToStrongestWindows(const DiscoverRecord& record, std::vector<LinkedEvent>& events, Index shiftCount,
                            const Job& job) {
    constexpr Index kSamplesPerBatch = Index{1} << 22;
    constexpr double kMinLogEnergyGain = 1.1;
    const Index shift = record.length / 4;
    const Index batchSize = 1 + kSamplesPerBatch / record.length / std::ssize(record.signal.traces());
    for (Index first = 0; first < std::ssize(events); first += batchSize) {
        job.checkpoint(1.0 * first / events.size());
        const Index end = std::min(first + batchSize, std::ssize(events));
        std::vector<Range> windows;
        for (Index index = first; index < end; ++index)
            windows.push_back(
                Range{-shiftCount * shift, record.length + shiftCount * shift}.movedBy(events[index].position));
        const Signal loaded = record.load(std::move(windows));
        tbb::parallel_for(first, end, [&](Index index) {
            LinkedEvent& event = events[index];
            std::vector<double> logEnergies;
            for (Index count = -shiftCount; count <= shiftCount; ++count)
                logEnergies.push_back(computeLogEnergy(record, loaded, event.position + count * shift));
            auto strongest = std::ranges::max_element(logEnergies);
            const auto unmoved = logEnergies.begin() + shiftCount;
            if (*strongest < *unmoved + kMinLogEnergyGain) strongest = unmoved;
            event.position += (strongest - unmoved) * shift;
            event.logEnergy = *strongest;
        });
    }
    std::ranges::stable_sort(events, std::greater(), &LinkedEvent::logEnergy);
    removeOverlappingItems(events, record.length);
    std::ranges::sort(events, {}, &LinkedEvent::position);
}

}  // namespace

std::vector<LinkedEvent> mergeLinksIntoEvents(const DiscoverRecord& record, std::span<const Link> links,
                                              const Job& job) {
    // Windows that hold only an onset or an end link any two events, so the window of the whole event must replace
    // them.
    constexpr Index kShiftCount = 3;
    std::vector<LinkedEvent> events;
    for (const Link& link : links) {
        events.push_back({link.query, link.match, link.score, link.score, link.threshold});
        events.push_back({link.match, link.query, link.score, link.score, link.threshold});
    }
    std::ranges::stable_sort(events, {},
                             [](const LinkedEvent& event) { return std::pair(event.position, -event.partnerScore); });
    const auto duplicates = std::ranges::unique(events, {}, &LinkedEvent::position);
    events.erase(duplicates.begin(), duplicates.end());

    moveToStrongestWindows(record, events, 0, job.makeSubJob(0, 0.5));
    moveToStrongestWindows(record, events, kShiftCount, job.makeSubJob(0.5, 1));
    return events;
}

}  // namespace laglens
