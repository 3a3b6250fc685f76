#include "compute/analyses/pairs/stage/pair_parameters.h"

#include <cmath>

namespace laglens {

std::optional<Index> findReferenceIndex(const std::vector<std::string>& names, const Parameters& parameters) {
    const auto name = parameters.text("reference");
    if (!name) return {};
    const auto match = std::ranges::find(names, *name);
    if (match == names.end())
        throw UsageError("{--reference} "_message + *name + " names none of the items, which have names like " +
                         names.front() + ".");
    return match - names.begin();
}

Weighting makeWeighting(const Parameters& parameters, std::optional<double> rate) {
    const auto getNormalizedBand = [&](const char* key) -> std::optional<Interval> {
        const auto band = parameters.interval(key);
        if (!band) return {};
        if (band->low >= rate.value_or(1) / 2)
            throw UsageError(Message::referToOption(key) +
                             concatText(" must start under ", rate.value_or(1) / 2, " Hz, half the rate."));
        return Interval{band->low / rate.value_or(1), band->high / rate.value_or(1)};
    };
    return {parameters.choice<Weighting::Method>("method"), getNormalizedBand("band"), getNormalizedBand("whiten-flat"),
            *parameters.number("water-level"), parameters.text("pick") == "envelope"};
}

std::optional<Index> findReferenceTrace(const Traces& traces, const Parameters& parameters) {
    std::vector<std::string> names;
    for (const Trace& trace : traces) names.push_back(trace.name);
    return findReferenceIndex(names, parameters);
}

Index secondsToSamples(double seconds, const Trace& trace) {
    return std::llround(std::min(seconds * trace.rate.value_or(1), 1e15));
}

void requireTwoTraces(const Traces& traces) {
    if (traces.size() < 2)
        throw IncompleteDocument("It takes at least two traces to compare, and there is only " + traces.front().name +
                                 '.');
}

}  // namespace laglens
