#include "app/project/document/analysis_switch.h"

#include <algorithm>

#include "app/project/runner/remedies.h"
#include "compute/core/error.h"

namespace laglens::project {
namespace {

/// In Document::retainedParameters, holds the values that overrideParameter has replaced.
constexpr const char* kCommonScopeName = "others";

/// Analyses that share one value of a parameter. The first gives the scope its name.
using ParameterScope = std::vector<AnalysisKind>;

/// Returns the scopes of each parameter whose meaning depends on the analysis. An analysis that has the parameter and
/// is not listed is a scope by itself.
const std::map<std::string, std::vector<ParameterScope>>& getScopesByKey() {
    using enum AnalysisKind;
    static const ParameterScope kPickWindows{Scan, Lags, Families, Arrivals, Matrix, Decompose};
    static const ParameterScope kItems{Lags, Families, Arrivals};
    static const ParameterScope kMovingWindows{Windowed, VelocityChange};
    static const std::map<std::string, std::vector<ParameterScope>> kScopesByKey{
        {"threshold", {}},
        {"top", {}},
        {"cut", {}},
        {"method", {kItems, kMovingWindows}},
        {"max-lag", {kItems, kMovingWindows}},
        {"reference", {{Windowed, VelocityChange, Sync}}},
        {"length", {kPickWindows, kMovingWindows}},
        {"before", {kPickWindows}},
        {"phase-lengths", {kPickWindows}},
        {"step", {kMovingWindows}},
        {"max-distance", {kMovingWindows}}};
    return kScopesByKey;
}

std::string getKindName(AnalysisKind kind) {
    const AnalysisInfo& info = *std::ranges::find(getAnalysisRegistry(), kind, &AnalysisInfo::kind);
    return info.reportKey != nullptr ? info.reportKey : getAnalysisName(info.command);
}

/// Returns nullopt if `analysis` does not have the parameter.
std::optional<std::string> findScopeName(const std::string& key, const AnalysisInfo& analysis) {
    Parameters defaults;
    if (analysis.reportKey != nullptr) defaults.setText("report", analysis.reportKey);
    if (!getParameter(key).hasEffect(analysis.command, defaults)) return {};
    for (const ParameterScope& scope : getScopesByKey().at(key)) {
        if (std::ranges::contains(scope, analysis.kind)) return getKindName(scope.front());
    }
    return getKindName(analysis.kind);
}

/// Removes and returns a retained value.
std::optional<ParameterValue> extractRetainedValue(Document& document, const std::string& scope,
                                                   const std::string& key) {
    const auto values = document.retainedParameters.find(scope);
    if (values == document.retainedParameters.end()) return {};
    const auto node = values->second.extract(key);
    if (values->second.empty()) document.retainedParameters.erase(values);
    return node ? std::optional(node.mapped()) : std::nullopt;
}

/// Returns the value of `key` in the analysis `to`, and retains `value`, which it had in `from`.
ParameterValue exchangeScopedValue(Document& document, const std::string& key, ParameterValue value,
                                   const AnalysisInfo& from, const AnalysisInfo& to) {
    const ParameterValue& defaultValue = getParameter(key).defaultValue;
    if (const auto scope = findScopeName(key, from); scope && value != defaultValue)
        document.retainedParameters[*scope][key] = std::exchange(value, defaultValue);
    const auto scope = findScopeName(key, to);
    return scope ? extractRetainedValue(document, *scope, key).value_or(value) : value;
}

/// The same for a parameter that all analyses share, unless overrideParameter was called for it.
ParameterValue exchangeOverriddenValue(Document& document, const std::string& key, ParameterValue value,
                                       const AnalysisInfo& from, const AnalysisInfo& to) {
    if (const auto commonValue = extractRetainedValue(document, kCommonScopeName, key);
        commonValue && commonValue != value)
        document.retainedParameters[getKindName(from.kind)][key] = std::exchange(value, *commonValue);
    if (const auto overrideValue = extractRetainedValue(document, getKindName(to.kind), key))
        document.retainedParameters[kCommonScopeName][key] = std::exchange(value, *overrideValue);
    return value;
}

/// Returns the key of a parameter whose value other analyses accept, and the document's does not.
std::optional<std::string> findRejectedKey(const Document& document) {
    try {
        document.parameters.validate(document.analysis);
    } catch (const UsageError& error) {
        for (const std::string& key : listOptionKeys(error.message())) {
            if ((getScopesByKey().contains(key) || key == "features") && !document.parameters.isDefault(key))
                return key;
        }
    }
    return {};
}

/// Returns the scope of the first analysis that has the parameter `key`. That one accepts all its values.
std::string findFirstScopeName(const std::string& key) {
    for (const AnalysisInfo& analysis : getAnalysisRegistry()) {
        if (auto scope = findScopeName(key, analysis)) return std::move(*scope);
    }
    return {};
}

void retainRejectedValues(Document& document) {
    while (const std::optional<std::string> key = findRejectedKey(document)) {
        if (getScopesByKey().contains(*key))
            document.retainedParameters[findFirstScopeName(*key)][*key] = document.parameters[*key];
        overrideParameter(document, *key, getParameter(*key).defaultValue);
    }
}

}  // namespace

std::vector<const Parameter*> adaptParametersToAnalysis(Document& document, const Document& previous) {
    const AnalysisInfo& from = findAnalysis(previous.analysis, previous.parameters);
    const AnalysisInfo& to = findAnalysis(document.analysis, document.parameters);
    if (from.kind == to.kind) return {};
    // Kernels that were made from the previous result need the parameters of that result.
    if (document.kernels != previous.kernels) document.retainedParameters.erase(kCommonScopeName);
    std::vector<const Parameter*> adapted;
    for (const Parameter& parameter : getParameterTable()) {
        if (parameter.key == std::string_view("report")) continue;
        const ParameterValue& previousValue = previous.parameters[parameter.key];
        const bool isScoped = getScopesByKey().contains(parameter.key);
        const bool isSetByEdit = document.parameters[parameter.key] != previousValue &&
                                 !(isScoped && document.parameters.isDefault(parameter.key));
        const auto exchangeValue = isScoped ? exchangeScopedValue : exchangeOverriddenValue;
        ParameterValue value = exchangeValue(document, parameter.key, previousValue, from, to);
        if (isSetByEdit && !isScoped) document.retainedParameters[kCommonScopeName].try_emplace(parameter.key, value);
        if (isSetByEdit) continue;
        document.parameters.set(parameter.key, std::move(value));
        if (previousValue != parameter.defaultValue) adapted.push_back(&parameter);
    }
    retainRejectedValues(document);
    std::erase_if(adapted, [&](const Parameter* parameter) {
        return document.parameters[parameter->key] == previous.parameters[parameter->key] ||
               !parameter->hasEffect(document.analysis, document.parameters);
    });
    return adapted;
}

void overrideParameter(Document& document, const std::string& key, ParameterValue value) {
    const ParameterValue commonValue = document.parameters[key];
    document.parameters.set(key, std::move(value));
    if (!getScopesByKey().contains(key)) document.retainedParameters[kCommonScopeName].try_emplace(key, commonValue);
}

void resetParameters(Document& document) {
    const ParameterValue report = std::exchange(document.parameters, {})["report"];
    document.parameters.set("report", report);
    document.retainedParameters.clear();
}

}  // namespace laglens::project
