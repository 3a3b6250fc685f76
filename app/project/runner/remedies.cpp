#include "app/project/runner/remedies.h"

#include <algorithm>

#include "app/project/document/analysis_switch.h"

namespace laglens::project {
namespace {

/// Returns the ids of the kernels that the remedy DisableKernels applies to.
std::vector<std::string> listKernelsToDisable(const Document& document, const KernelSet& kernels) {
    const bool comparesItems = usesWindows(document) && !usesKernels(document.analysis);
    std::vector<std::string> ids;
    for (const Index index : kernels.entryIndices) {
        const KernelEntry& entry = kernels.entries[index];
        if (comparesItems || (document.analysis == Analysis::Decompose && entry.kernel.channels.size() > 1))
            ids.push_back(entry.id);
    }
    return ids;
}

/// Returns a value of the parameter `channels` that selects `trace`. A comma would start another pattern.
std::string makeChannelPattern(const Trace& trace) {
    std::string pattern = trace.name;
    std::ranges::replace(pattern, ',', '?');
    return pattern;
}

std::optional<Remedy> findInputRemedy(const std::string& key, const Document& document, const Result& partialResult) {
    if (key != "windows") return Remedy{Remedy::Kind::AddInput, key};
    if (listKernelsToDisable(document, *partialResult.kernels).empty()) return {};
    return Remedy{Remedy::Kind::DisableKernels, key};
}

Remedy findParameterRemedy(const Parameter& parameter, const Document& document, const Traces& traces,
                           Index currentTrace) {
    using enum Remedy::Kind;
    const std::string key = parameter.key;
    if (key == "channels" && traces.size() > 1) {
        const Trace& trace = traces[std::clamp<Index>(currentTrace, 0, std::ssize(traces) - 1)];
        if (!trace.name.empty()) return {SetParameter, key, makeChannelPattern(trace)};
    }
    if (!document.parameters.isDefault(key)) return {SetParameter, key, parameter.defaultValue};
    if (parameter.type == Parameter::Type::Flag) return {SetParameter, key, true};
    return {EditParameter, key};
}

/// For an analysis that has too few traces.
std::vector<Remedy> findTraceCountRemedies(const Document& document, const Traces& traces) {
    std::vector<Remedy> remedies{{Remedy::Kind::AddInput, kRecordingsKey}};
    if (!traces.empty() && getParameter("autocorrelation").hasEffect(document.analysis, document.parameters))
        remedies.push_back({Remedy::Kind::SetParameter, "autocorrelation", true});
    return remedies;
}

}  // namespace

std::vector<std::string> listOptionKeys(const Message& message) {
    std::vector<std::string> keys;
    message.render([&keys](std::string_view key) {
        if (!std::ranges::contains(keys, key)) keys.emplace_back(key);
        return std::string();
    });
    return keys;
}

std::vector<Remedy> findRemedies(const Diagnostic& failure, const Document& document, const Result& partialResult,
                                 Index currentTrace) {
    const std::vector<std::string> keys = listOptionKeys(failure.message);
    if (keys.empty() && failure.code == DiagnosticCode::IncompleteInput)
        return findTraceCountRemedies(document, *partialResult.traces);
    std::vector<Remedy> remedies;
    for (const std::string& key : keys) {
        const Parameter* parameter = findParameter(key);
        if (parameter == nullptr) {
            if (auto remedy = findInputRemedy(key, document, partialResult)) remedies.push_back(std::move(*remedy));
        } else if (parameter->hasEffect(document.analysis, document.parameters)) {
            remedies.push_back(findParameterRemedy(*parameter, document, *partialResult.traces, currentTrace));
        }
    }
    // A remedy that needs no typing is preferred.
    if (std::ranges::any_of(remedies, &Remedy::editsDocument))
        std::erase_if(remedies, [](const Remedy& remedy) { return remedy.kind == Remedy::Kind::EditParameter; });
    return remedies;
}

void applyRemedy(Document& document, const Remedy& remedy, const Result& partialResult) {
    if (remedy.kind == Remedy::Kind::SetParameter) return overrideParameter(document, remedy.key, remedy.value);
    for (const std::string& id : listKernelsToDisable(document, *partialResult.kernels))
        document.edits[id].disabled = true;
}

}  // namespace laglens::project
