#include "compute/parameters/phase_settings.h"

#include <algorithm>
#include <sstream>

#include "compute/core/error.h"
#include "compute/data/phase_labels.h"

namespace laglens {
namespace {

/// `parseValue` returns nullopt for an invalid value.
template <class Value>
std::map<std::string, Value> parsePhaseAssignments(const Parameters& parameters, const char* key, const char* example,
                                                   std::optional<Value> (*parseValue)(const std::string&)) {
    const std::optional<std::string> setting = parameters.text(key);
    if (!setting) return {};
    std::string spaced;
    for (const char character : *setting)
        spaced += character == '=' ? " = " : std::string(1, character == ',' || character == ';' ? ' ' : character);
    std::map<std::string, Value> values;
    std::istringstream tokens(spaced);
    bool isValid = true;
    for (std::string phase; isValid && tokens >> phase;) {
        std::string sign;
        std::string text;
        tokens >> sign >> text;
        const std::optional<Value> value = parseValue(text);
        if (phase == "p" || phase == "s") phase = phase == "p" ? "P" : "S";
        isValid = sign == "=" && value && values.emplace(phase, *value).second;
    }
    if (isValid && !values.empty()) return values;
    throw UsageError(Message::referToOption(key) +
                     concatText(" takes one value for each phase, like ", example, ", not \"", *setting, "\"."));
}

template <class Value>
std::optional<Value> findPhaseValue(const std::map<std::string, Value>& values, const std::string& phase) {
    if (values.empty()) return {};
    auto entry = values.find(phase);
    if (const auto direct = parseDirectPhase(phase); direct && entry == values.end())
        entry = values.find(std::string(1, direct->wave));
    return entry != values.end() ? std::optional(entry->second) : std::nullopt;
}

std::optional<std::string> parsePhaseComponents(const std::string& text) {
    std::string components = foldAsciiCase(text);
    if (components.empty() || components.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789") != std::string::npos)
        return {};
    return components;
}

std::optional<double> parsePhaseLength(const std::string& text) {
    const std::optional<double> seconds = parseFiniteNumber(text);
    return seconds > 0 && seconds <= getParameter("length").maximum ? seconds : std::nullopt;
}

}  // namespace

PhaseSettings::PhaseSettings(const Parameters& parameters)
    : m_components(parsePhaseAssignments(parameters, "phase-channels", "P=Z,S=NE12", parsePhaseComponents)),
      m_lengths(parsePhaseAssignments(parameters, "phase-lengths", "P=2,S=4.5", parsePhaseLength)) {}

std::optional<std::string> PhaseSettings::findComponents(const std::string& phase) const {
    return findPhaseValue(m_components, phase);
}

std::optional<double> PhaseSettings::findLength(const std::string& phase) const {
    return findPhaseValue(m_lengths, phase);
}

}  // namespace laglens
