#include "compute/pipeline/inputs/pick_matcher.h"

namespace laglens {
namespace {

/// Returns the last character of a trace's channel code, or else of its name, in lower case.
char getTraceComponent(const Trace& trace) {
    const std::string name = foldAsciiCase(std::string(stripRateSuffix(trace.name)));
    return name.empty() ? ' ' : name.back();
}

/// Returns the patterns to try for a pick's channel code, the most specific first.
std::vector<std::string> listChannelPatterns(const SeismicId& id, bool replacesComponent) {
    const std::string code = id.channel.value_or("");
    if (code.empty() || code.size() > 3 || code.find_first_of("*?[") != std::string::npos) return {code};
    if (code.size() == 1) return {replacesComponent ? "*" : code};
    const std::string band(1, code.front());
    const std::string component(1, replacesComponent ? '?' : code.back());
    if (code.size() == 3) return {band + code[1] + component, concatText("?", code[1], component), "*" + component};

    // Two letters are a band and an instrument, as pickers write them, or a band and a component, as in Nordic files.
    // Those have no network code, which tells their HN from an accelerometer's.
    if (!std::string_view("znert123").contains(foldAsciiCase(code).back()))
        return {code, concatText("?", code[1], "?"), "*"};
    std::vector<std::string> patterns{code, band + "H" + component, band + "?" + component, "?H" + component,
                                      "*" + component};
    if (id.network.empty()) std::ranges::rotate(patterns.begin(), patterns.begin() + 1, patterns.begin() + 3);
    return patterns;
}

/// The name under which a pick's traces are looked up.
struct PickQuery {
    std::string name;
    std::optional<std::string> components;
    bool isFallback = false;
};

class PickQueryResolver {
public:
    PickQueryResolver(std::span<const Trace> traces, TraceMatcher& matcher) : m_traces(traces), m_matcher(matcher) {}

    const PickQuery& resolveQuery(const std::string& channel, const std::optional<std::string>& components) {
        const auto [entry, isNew] = m_queries.try_emplace({channel, components}, PickQuery{channel, components});
        PickQuery& query = entry->second;
        if (!isNew) return query;
        SeismicId id = parseSeismicId(channel);
        if (!id.channel && id.location && id.location->size() == 3) id.channel = std::exchange(id.location, "");
        if (!id.channel) return query;
        const std::vector<std::string> patterns = listChannelPatterns(id, components.has_value());
        for (const std::string& pattern : patterns) {
            const PickQuery candidate{pattern == id.channel ? channel
                                                            : concatText(id.filePrefix, id.network, ".", id.station,
                                                                         ".", id.location.value_or(""), ".", pattern),
                                      components, pattern != id.channel && pattern != patterns.front()};
            TraceMatch match = m_matcher.matchName(candidate.name);
            selectChannels(candidate, match);
            if (!match.channels.empty() || !match.ambiguity.empty()) return query = candidate;
        }
        return query;
    }

    void selectChannels(const PickQuery& query, TraceMatch& match) const {
        const auto getTrace = [&](const std::vector<Index>& epochs) -> const Trace& {
            return m_traces[epochs.front()];
        };
        if (query.components) {
            std::erase_if(match.channels, [&](const std::vector<Index>& epochs) {
                return !query.components->contains(getTraceComponent(getTrace(epochs)));
            });
        }
        if (!query.isFallback) return;
        std::ranges::stable_sort(match.channels, std::greater(),
                                 [&](const auto& epochs) { return getTrace(epochs).rate; });
        std::vector<std::vector<Index>> selected;
        std::string usedComponents;
        for (std::vector<Index>& epochs : match.channels) {
            const char component = getTraceComponent(getTrace(epochs));
            if (usedComponents.contains(component)) continue;
            usedComponents += component;
            selected.push_back(std::move(epochs));
        }
        match.channels = std::move(selected);
    }

private:
    std::span<const Trace> m_traces;
    TraceMatcher& m_matcher;
    std::map<std::pair<std::string, std::optional<std::string>>, PickQuery> m_queries;
};

}  // namespace

std::vector<TraceMatch> matchPicks(std::span<const Pick> picks, std::span<const Trace> traces,
                                   const PhaseSettings& settings, TraceMatcher& matcher) {
    // The picks of one event and phase are matched together.
    std::map<std::pair<std::string_view, std::string_view>, std::vector<std::size_t>> groups;
    for (std::size_t index = 0; index < picks.size(); ++index)
        groups[{picks[index].event, picks[index].phase}].push_back(index);
    PickQueryResolver resolver(traces, matcher);
    std::vector<TraceMatch> matches(picks.size());
    for (const auto& [key, indices] : groups) {
        const std::optional<std::string> components = settings.findComponents(std::string(key.second));
        if (settings.selectsComponents() && !components) continue;
        std::vector<const PickQuery*> queries;
        std::vector<std::string> names;
        for (const std::size_t index : indices)
            names.push_back(queries.emplace_back(&resolver.resolveQuery(picks[index].channel, components))->name);
        for (std::size_t number = 0; TraceMatch& match : matcher.matchNames(names)) {
            resolver.selectChannels(*queries[number], match);
            matches[indices[number++]] = std::move(match);
        }
    }
    return matches;
}

}  // namespace laglens
