#include "compute/pipeline/kernels/window_locator.h"

#include "compute/pipeline/inputs/channel_patterns.h"

namespace laglens {
namespace {

bool lacksTraceName(const Window& window) {
    return window.trace.empty() || window.trace.starts_with(kChannelIndexPrefix);
}

/// The name of the trace that an empty name or `#N` stands for among `traces`. Empty if there is none.
std::string resolveImplicitName(const std::string& name, const Traces& traces) {
    if (traces.size() == 1)
        return name.empty() || name == concatText(kChannelIndexPrefix, 0) ? traces.front().name : "";
    const auto getStem = [](const Trace& trace) { return trace.name.substr(0, trace.name.rfind(':')); };
    std::string resolved;
    for (Index index = 0; index < std::ssize(traces); ++index) {
        if (getStem(traces[index]) != getStem(traces.front())) return "";
        if (name == concatText(kChannelIndexPrefix, parseChannelIndex(traces[index].name).value_or(index)))
            resolved = traces[index].name;
    }
    return resolved;
}

/// Every trace that a window may be cut from, in order of priority.
struct WindowCandidates {
    std::vector<const Trace*> traces;
    Range inputIndices;
};

WindowCandidates listWindowCandidates(const Shared<Traces>& inputs, const OtherTraces& others) {
    WindowCandidates candidates;
    appendTracePointers(candidates.traces, *others.windowSources);
    if (others.allWindowSources != others.windowSources)
        appendTracePointers(candidates.traces, *others.allWindowSources);
    candidates.inputIndices = Range{0, std::ssize(*inputs)}.movedBy(std::ssize(candidates.traces));
    appendTracePointers(candidates.traces, *inputs);
    if (others.allInputs != inputs) appendTracePointers(candidates.traces, *others.allInputs);
    return candidates;
}

/// Returns the names that match `pattern` in the first of `traceLists` that has any.
std::vector<std::string> expandTracePattern(const std::string& pattern, std::span<const Traces* const> traceLists) {
    std::vector<std::string> names;
    for (auto traces = traceLists.begin(); traces != traceLists.end() && names.empty(); ++traces) {
        for (const Trace& trace : **traces) {
            if (matchesTracePattern(pattern, trace.name)) names.push_back(trace.name);
        }
    }
    return names;
}

/// Replaces each window whose trace is a pattern, and no name that `matcher` knows, by one for each matching trace.
std::vector<Window> expandWindowPatterns(const std::vector<Window>& windows, const TraceMatcher& matcher,
                                         std::span<const Traces* const> traceLists) {
    std::vector<Window> expanded;
    expanded.reserve(windows.size());
    for (const Window& window : windows) {
        const bool isPattern = isTracePattern(window.trace) && matcher.matchName(window.trace).channels.empty();
        const auto names = isPattern ? expandTracePattern(window.trace, traceLists) : std::vector<std::string>();
        if (names.empty()) expanded.push_back(window);
        for (const std::string& name : names) expanded.emplace_back(window).trace = name;
    }
    return expanded;
}

/// One match for each window. The windows of a kernel are matched together.
std::vector<TraceMatch> matchWindows(const std::vector<Window>& windows, TraceMatcher& matcher,
                                     const Traces& defaultTraces) {
    const auto matchesTrace = [&](const std::string& name) {
        const TraceMatch match = matcher.matchNames({&name, 1}).front();
        return !match.channels.empty() || !match.ambiguity.empty();
    };
    const auto resolveName = [&](const Window& window) {
        if (lacksTraceName(window) && !matchesTrace(window.trace))
            return resolveImplicitName(window.trace, defaultTraces);
        // Label files number the channels, even of a file that has only one.
        if (window.trace.ends_with(":0") && !matchesTrace(window.trace))
            return window.trace.substr(0, window.trace.size() - 2);
        return window.trace;
    };
    std::unordered_map<std::string_view, std::vector<std::size_t>> indicesByKernel;
    for (std::size_t index = 0; index < windows.size(); ++index) indicesByKernel[windows[index].name].push_back(index);
    std::vector<TraceMatch> matches(windows.size());
    for (const auto& [kernelName, indices] : indicesByKernel) {
        std::vector<std::string> names;
        names.reserve(indices.size());
        for (const std::size_t index : indices) names.push_back(resolveName(windows[index]));
        for (auto index = indices.begin(); TraceMatch& match : matcher.matchNames(names))
            matches[*index++] = std::move(match);
    }
    return matches;
}

std::string describeUnmatchedWindow(const Window& window, const TraceMatch& match, const Traces& defaultTraces) {
    if (!match.ambiguity.empty()) return "is cut from " + window.trace + ", which is ambiguous: it " + match.ambiguity;
    return (lacksTraceName(window) ? "does not say which trace it is cut from"
                                   : "is cut from " + window.trace + ", which is not open") +
           (defaultTraces.empty() ? "" : " (the traces are " + formatTraceNames(defaultTraces) + ')');
}

}  // namespace

LocatedWindows locateWindows(const std::vector<Window>& listedWindows, const Shared<Traces>& inputs,
                             const OtherTraces& others, CaseFoldFunction foldCase, Warnings& warnings) {
    const WindowCandidates candidates = listWindowCandidates(inputs, others);
    const Traces& defaultTraces = others.windowSources->empty() ? *inputs : *others.windowSources;
    TraceMatcher matcher(candidates.traces, foldCase);
    const std::array traceLists{others.windowSources.get(), inputs.get(), others.allWindowSources.get(),
                                others.allInputs.get()};
    const std::vector<Window> windows = expandWindowPatterns(listedWindows, matcher, traceLists);
    const std::vector<TraceMatch> matches = matchWindows(windows, matcher, defaultTraces);
    matcher.appendWarnings(warnings);

    LocatedWindows located;
    Traces usedOthers;
    std::map<Index, Index> otherIndices;
    for (std::size_t index = 0; index < windows.size(); ++index) {
        const Window& window = windows[index];
        if (matches[index].channels.empty()) {
            located.windows.push_back(
                {.window = window, .errorMessage = describeUnmatchedWindow(window, matches[index], defaultTraces)});
        }
        for (const std::vector<Index>& epochs : matches[index].channels) {
            const Index candidate = matcher.selectEpoch(epochs, window.start, window.length);
            if (candidates.inputIndices.contains(candidate)) {
                located.windows.push_back({window, true, candidate - candidates.inputIndices.begin});
                continue;
            }
            const auto [other, isNew] = otherIndices.try_emplace(candidate, std::ssize(usedOthers));
            if (isNew) usedOthers.push_back(*candidates.traces[candidate]);
            located.windows.push_back({window, false, other->second});
        }
    }
    if (!usedOthers.empty()) located.others = makeShared(std::move(usedOthers));
    return located;
}

}  // namespace laglens
