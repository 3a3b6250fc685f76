#include "compute/pipeline/kernels/snr_selection.h"

#include <cmath>
#include <numeric>

#include "compute/pipeline/inputs/trace_loading.h"

namespace laglens {
namespace {

struct SnrRanges {
    const Trace* trace = nullptr;  ///< Null for a window that is not at a pick.
    Range signal, noise;
};

SnrRanges locateSnrRanges(const LocatedWindow& located, const Traces& traces) {
    const Window& window = located.window;
    if (!window.pick || !located.errorMessage.empty()) return {};
    const Trace& trace = traces[located.traceIndex];
    const auto signal = computeWindowPositions(trace, window.start, window.length);
    const auto arrival = computeWindowPositions(trace, window.pick->firstArrival, 0);
    if (!signal || !arrival || (isLazy(trace) && signal->size() > kMaxLazyKernelLength)) return {};
    return {&trace, *signal, {arrival->begin - signal->size(), arrival->begin}};
}

/// Replaces each lazy trace of `allRanges` by one of the returned traces, which have those ranges in memory.
std::vector<Trace> loadSnrRanges(std::vector<SnrRanges>& allRanges, const RunOptions& options) {
    std::vector<TraceRanges> requests;
    std::unordered_map<const Trace*, std::size_t> requestIndices;
    for (const auto& [trace, signal, noise] : allRanges) {
        if (trace == nullptr || (!requestIndices.contains(trace) && !isLazy(*trace))) continue;
        const auto [entry, isNew] = requestIndices.try_emplace(trace, requests.size());
        if (isNew) requests.push_back({trace});
        for (const Range range : {signal, noise})
            requests[entry->second].ranges.push_back(range.intersection({0, trace->length()}));
    }
    for (TraceRanges& request : requests) request.ranges = mergeRanges(std::move(request.ranges));
    std::vector<Trace> loaded =
        loadTraceRanges(requests, [&](double progress) { options.checkpoint("Measuring noise", progress); });
    for (SnrRanges& ranges : allRanges) {
        if (const auto entry = requestIndices.find(ranges.trace); entry != requestIndices.end())
            ranges.trace = &loaded[entry->second];
    }
    return loaded;
}

/// Returns nullopt if too few of the samples exist.
std::optional<double> computeRmsAboutMean(const Trace& trace, Range range) {
    std::vector<double> values = trace.samplesIn(range).toDoubles();
    std::erase_if(values, [](double value) { return !std::isfinite(value); });
    if (values.size() < 2 || 4 * std::ssize(values) < range.size()) return {};
    const double mean = std::reduce(values.begin(), values.end()) / values.size();
    double sum = 0;
    for (const double value : values) sum += (value - mean) * (value - mean);
    return std::sqrt(sum / values.size());
}

std::optional<double> measureSnr(const SnrRanges& ranges) {
    const auto signal = computeRmsAboutMean(*ranges.trace, ranges.signal);
    const auto noise = computeRmsAboutMean(*ranges.trace, ranges.noise);
    if (!signal || !noise) return {};
    return *signal == 0 ? 0 : *signal / *noise;
}

/// Reports the network templates that the selection has left with no channel or only one.
void warnAboutReducedTemplates(const std::vector<LocatedWindow>& before, const std::vector<LocatedWindow>& after,
                               Warnings& warnings) {
    std::map<std::string_view, std::pair<Index, Index>> channelCounts;
    for (const LocatedWindow& located : before) ++channelCounts[located.window.name].first;
    for (const LocatedWindow& located : after) ++channelCounts[located.window.name].second;
    for (const Index remainingCount : {0, 1}) {
        std::vector<std::string> names;
        for (const auto& [name, counts] : channelCounts) {
            if (counts.first > 1 && counts.second == remainingCount) names.emplace_back(name);
        }
        if (names.empty()) continue;
        warnings.push_back(concatText(remainingCount == 0 ? "No channel" : "Only one channel",
                                      " remains of the template ",
                                      formatFirstAndOthers(names.front(), std::ssize(names)),
                                      remainingCount == 0 ? "." : ". A one-channel kernel is tried on every trace."));
    }
}

}  // namespace

std::vector<LocatedWindow> selectWindowsBySnr(const std::vector<LocatedWindow>& windows, const Traces& inputs,
                                              const Traces& others, double minSnr, const RunOptions& options,
                                              std::vector<DroppedChannel>& dropped, Warnings& warnings) {
    const auto getTraces = [&](const LocatedWindow& located) -> const Traces& {
        return located.isOnInput ? inputs : others;
    };
    std::vector<SnrRanges> allRanges;
    allRanges.reserve(windows.size());
    for (const LocatedWindow& located : windows) allRanges.push_back(locateSnrRanges(located, getTraces(located)));
    const std::vector<Trace> loadedTraces = loadSnrRanges(allRanges, options);

    std::vector<LocatedWindow> selected;
    Index unmeasuredCount = 0;
    double bestDroppedSnr = 0;
    for (std::size_t index = 0; index < windows.size(); ++index) {
        const LocatedWindow& located = windows[index];
        const std::optional<WindowPick>& pick = located.window.pick;
        const std::optional<double> snr =
            allRanges[index].trace != nullptr ? measureSnr(allRanges[index]) : std::nullopt;
        if (pick && snr && *snr < minSnr) {
            bestDroppedSnr = std::max(bestDroppedSnr, *snr);
            dropped.push_back({pick->eventId, getTraces(located)[located.traceIndex].name, pick->phase,
                               concatText("its SNR is ", formatRounded(*snr, 3), ", under ", minSnr)});
            continue;
        }
        if (pick && !snr) ++unmeasuredCount;
        selected.push_back(located);
    }
    if (selected.empty() && !windows.empty()) {
        throw Error("No window reaches {--min-snr}: the highest signal-to-noise ratio is "_message +
                    formatRounded(bestDroppedSnr, 3) + ".");
    }
    if (selected.size() < windows.size()) {
        warnings.push_back(concatText("Dropped ", windows.size() - selected.size(), " of ",
                                      formatCount(std::ssize(windows), "window"), " with an SNR under ", minSnr,
                                      ", such as that of event ", dropped.back().event, " on ", dropped.back().channel,
                                      "."));
    }
    if (unmeasuredCount > 0) {
        warnings.push_back("Kept " + formatCount(unmeasuredCount, "window") +
                           " whose SNR is unknown, since too few samples precede the station's first pick.");
    }
    warnAboutReducedTemplates(windows, selected, warnings);
    return selected;
}

}  // namespace laglens
