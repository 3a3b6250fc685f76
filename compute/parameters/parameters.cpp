#include "compute/parameters/parameters.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <ranges>

#include "compute/core/error.h"
#include "compute/core/utc.h"

namespace laglens {
namespace {

std::string_view trimSpaces(std::string_view text) {
    while (text.starts_with(' ')) text.remove_prefix(1);
    while (text.ends_with(' ')) text.remove_suffix(1);
    return text;
}

std::string formatExactly(double number) {
    std::array<char, 32> text{};
    const bool isInteger = number == std::trunc(number) && std::abs(number) < 1e15;
    return {text.data(), isInteger ? std::to_chars(text.begin(), text.end(), static_cast<Index>(number)).ptr
                                   : std::to_chars(text.begin(), text.end(), number).ptr};
}

std::string describeAllowedValues(const Parameter& parameter) {
    std::string range = (parameter.isMinimumExclusive ? " above " : " from ") + formatExactly(parameter.minimum);
    if (parameter.maximum < std::numeric_limits<double>::max()) range += " up to " + formatExactly(parameter.maximum);
    switch (parameter.type) {
        case Parameter::Type::Flag: return "true or false";
        case Parameter::Type::Integer: return "a whole number" + range;
        case Parameter::Type::Number: return "a number" + range;
        case Parameter::Type::Text: return parameter.argumentNames ? "two times, each in seconds or UTC" : "some text";
        case Parameter::Type::Interval: return "two numbers" + range + ", the lower one first";
        case Parameter::Type::Threshold: return "a score such as 0.7, or a multiple of the MAD such as 9mad";
        case Parameter::Type::Choice: break;
    }
    std::string choices;
    for (const std::string& choice : parameter.choices) choices += (choices.empty() ? "" : " or ") + choice;
    return choices;
}

[[noreturn]] void throwInvalidValue(const Parameter& parameter, std::string_view text) {
    throw UsageError(Message::referToOption(parameter.key) + " takes " + describeAllowedValues(parameter) + ", not \"" +
                     std::string(text) + "\".");
}

std::optional<ParameterValue> parseValue(Parameter::Type type, std::string_view text) {
    switch (type) {
        case Parameter::Type::Flag:
            if (text == "true" || text == "false") return text == "true";
            return {};
        case Parameter::Type::Integer:
        case Parameter::Type::Number: return parseFiniteNumber(text);
        case Parameter::Type::Choice:
        case Parameter::Type::Text: return std::string(text);
        case Parameter::Type::Interval: {
            const auto space = std::min(text.find(' '), text.size());
            const auto low = parseFiniteNumber(text.substr(0, space));
            const auto high = parseFiniteNumber(text.substr(space));
            if (low && high) return Interval{*low, *high};
            return {};
        }
        case Parameter::Type::Threshold: {
            const bool mad = text.ends_with("mad") || text.ends_with("MAD");
            const auto value = parseFiniteNumber(text.substr(0, text.size() - (mad ? 3 : 0)));
            if (value) return Threshold{mad ? Threshold::Kind::Mad : Threshold::Kind::Absolute, *value};
            return {};
        }
    }
    return {};
}

bool isAllowed(const Parameter& parameter, const ParameterValue& value) {
    const auto inRange = [&](double number) {
        return (parameter.isMinimumExclusive ? number > parameter.minimum : number >= parameter.minimum) &&
               number <= parameter.maximum;
    };
    const auto* number = std::get_if<double>(&value);
    const auto* text = std::get_if<std::string>(&value);
    const auto* interval = std::get_if<Interval>(&value);
    const auto* threshold = std::get_if<Threshold>(&value);
    switch (parameter.type) {
        case Parameter::Type::Flag: return std::holds_alternative<bool>(value);
        case Parameter::Type::Integer: return number && inRange(*number) && *number == std::trunc(*number);
        case Parameter::Type::Number: return number && inRange(*number);
        case Parameter::Type::Choice:
            return text && std::count(parameter.choices.begin(), parameter.choices.end(), *text) > 0;
        case Parameter::Type::Text: return text && !text->empty() && (!parameter.argumentNames || splitTimePair(*text));
        case Parameter::Type::Interval:
            return interval && inRange(interval->low) && inRange(interval->high) && interval->low < interval->high;
        case Parameter::Type::Threshold:
            return threshold && std::isfinite(threshold->value) &&
                   (threshold->kind != Threshold::Kind::Mad || threshold->value > 0);
    }
    return false;
}

Index getRowIndex(std::string_view key) { return &getParameter(key) - getParameterTable().data(); }

bool meetsCondition(const Parameter& parameter, Analysis analysis, const Parameters& parameters) {
    const bool isForReport = analysis != Analysis::Pairs || parameter.reports.empty() ||
                             std::ranges::contains(parameter.reports, parameters.report());
    return isForReport && (!parameter.condition || parameter.condition(parameters));
}

}  // namespace

const char* getAnalysisName(Analysis analysis) {
    constexpr std::array kNames{"scan", "match", "pairs", "matrix", "decompose", "discover"};
    return kNames.at(static_cast<int>(analysis));
}

std::optional<double> parseFiniteNumber(std::string_view text) {
    text = trimSpaces(text);
    if (text.starts_with('+')) text.remove_prefix(1);
    double number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(number)) return {};
    return number;
}

std::optional<std::pair<std::string, std::string>> splitTimePair(std::string_view text) {
    const auto isTime = [](std::string_view part) { return parseFiniteNumber(part) || parseUtc(part); };
    for (std::size_t space = text.find(' '); space != text.npos; space = text.find(' ', space + 1)) {
        const std::string_view first = trimSpaces(text.substr(0, space));
        const std::string_view second = trimSpaces(text.substr(space));
        if (isTime(first) && isTime(second)) return std::pair<std::string, std::string>(first, second);
    }
    return {};
}

std::string toText(const ParameterValue& value) {
    if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "true" : "false";
    if (const auto* number = std::get_if<double>(&value)) return formatExactly(*number);
    if (const auto* text = std::get_if<std::string>(&value)) return *text;
    if (const auto* ends = std::get_if<Interval>(&value))
        return formatExactly(ends->low) + ' ' + formatExactly(ends->high);
    const auto* threshold = std::get_if<Threshold>(&value);
    if (!threshold || threshold->kind == Threshold::Kind::Default) return {};
    return formatExactly(threshold->value) + (threshold->kind == Threshold::Kind::Mad ? "mad" : "");
}

bool Parameter::appliesTo(Analysis analysis) const { return std::count(analyses.begin(), analyses.end(), analysis); }

bool Parameter::hasEffect(Analysis analysis, const Parameters& parameters) const {
    return appliesTo(analysis) && meetsCondition(*this, analysis, parameters.filterByAnalysis(analysis));
}

ParameterValue Parameter::parse(std::string_view text) const {
    text = trimSpaces(text);
    if (text.empty()) return defaultValue;
    const std::optional<ParameterValue> value = parseValue(type, text);
    if (!value || !isAllowed(*this, *value)) throwInvalidValue(*this, text);
    return *value;
}

void Parameter::check(const ParameterValue& value) const {
    if (value != defaultValue && !isAllowed(*this, value)) throwInvalidValue(*this, toText(value));
}

const Parameter* findParameter(std::string_view key) {
    for (const Parameter& parameter : getParameterTable()) {
        if (key.starts_with(parameter.key[0]) && key == parameter.key) return &parameter;
    }
    return nullptr;
}

const Parameter& getParameter(std::string_view key) {
    if (const Parameter* parameter = findParameter(key)) return *parameter;
    throw UsageError("There is no parameter named \"" + std::string(key) + "\".");
}

Parameters::Parameters() {
    for (const Parameter& parameter : getParameterTable()) m_values.push_back(parameter.defaultValue);
}

const ParameterValue& Parameters::operator[](std::string_view key) const { return m_values[getRowIndex(key)]; }

void Parameters::set(std::string_view key, ParameterValue value) {
    getParameter(key).check(value);
    m_values[getRowIndex(key)] = std::move(value);
}

Index Parameters::choiceIndex(std::string_view key) const {
    const std::vector<std::string>& choices = getParameter(key).choices;
    return std::find(choices.begin(), choices.end(), std::get<std::string>((*this)[key])) - choices.begin();
}

Parameters Parameters::filterByAnalysis(Analysis analysis) const {
    Parameters filtered = *this;
    for (auto&& [parameter, value] : std::views::zip(getParameterTable(), filtered.m_values)) {
        if (!parameter.appliesTo(analysis)) value = parameter.defaultValue;
    }
    return filtered;
}

Parameters Parameters::filterUpToStage(Stage last, Analysis analysis) const {
    const Parameters filtered = filterByAnalysis(analysis);
    Parameters result = filtered;
    for (auto&& [parameter, value] : std::views::zip(getParameterTable(), result.m_values)) {
        if (parameter.stage > last || !meetsCondition(parameter, analysis, filtered)) value = parameter.defaultValue;
    }
    return result;
}

std::vector<std::string> Parameters::toArguments(Analysis analysis) const {
    std::vector<std::string> tokens;
    for (const Parameter& parameter : getParameterTable()) {
        if (isDefault(parameter.key) || !parameter.hasEffect(analysis, *this)) continue;
        tokens.push_back(std::string("--") + parameter.key);
        if (parameter.type == Parameter::Type::Interval) {
            const auto ends = std::get<Interval>((*this)[parameter.key]);
            tokens.insert(tokens.end(), {formatExactly(ends.low), formatExactly(ends.high)});
        } else if (parameter.argumentNames) {
            const auto [first, second] = *splitTimePair(*text(parameter.key));
            tokens.insert(tokens.end(), {first, second});
        } else if (parameter.type != Parameter::Type::Flag) {
            tokens.push_back(toText((*this)[parameter.key]));
        }
    }
    return tokens;
}

}  // namespace laglens
