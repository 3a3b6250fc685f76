#include "compute/pipeline/kernels/kernel_classes.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <unordered_map>

#include "compute/core/error.h"

namespace laglens {
namespace {

constexpr const char* kClassThresholdsKey = "class-thresholds";

template <class GetEntry>
KernelClasses collectClasses(Index kernelCount, GetEntry getEntry) {
    KernelClasses classes;
    std::unordered_map<std::string_view, Index> indicesByName;
    for (Index kernel = 0; kernel < kernelCount; ++kernel) {
        const std::string& name = getEntry(kernel).className;
        const auto [entry, isNew] = indicesByName.try_emplace(name, std::ssize(classes.names));
        if (isNew) classes.names.push_back(name);
        classes.indices.push_back(entry->second);
    }
    return classes;
}

std::string_view trimClassTerm(std::string_view text) {
    text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
    return text.substr(0, text.find_last_not_of(' ') + 1);
}

}  // namespace

KernelClasses listDictionaryClasses(const KernelSet& kernels) {
    return collectClasses(std::ssize(kernels.dictionary),
                          [&](Index kernel) -> const KernelEntry& { return kernels.entry(kernel); });
}

KernelClasses listEntryClasses(const KernelSet& kernels) {
    return collectClasses(std::ssize(kernels.entries),
                          [&](Index entry) -> const KernelEntry& { return kernels.entries[entry]; });
}

bool hasNamedClasses(const KernelSet& kernels) {
    return std::ranges::any_of(kernels.entries,
                               [](const KernelEntry& entry) { return entry.className != entry.kernel.name; });
}

std::vector<Index> orderEntriesByClass(const KernelSet& kernels) {
    std::vector<Index> order(kernels.entries.size());
    std::iota(order.begin(), order.end(), 0);
    if (!hasNamedClasses(kernels)) return order;
    const KernelClasses classes = listEntryClasses(kernels);
    std::ranges::stable_sort(order, {}, [&](Index entry) { return classes.indices[entry]; });
    return order;
}

double getMatchSeconds(const KernelEntry& entry) {
    double seconds = 0;
    for (const KernelChannel& channel : entry.kernel.channels)
        seconds = std::max(seconds, channel.offset + channel.waveform.size() / entry.kernel.rate.value_or(1));
    return seconds + entry.roundingSeconds;
}

ClassThresholds getClassThresholds(const Parameters& parameters) {
    const std::string text = parameters.text(kClassThresholdsKey).value_or("");
    ClassThresholds thresholds;
    for (std::string_view rest = trimClassTerm(text); !rest.empty();) {
        // A term ends at the first comma after an equals sign, and its score follows its last equals sign, so that a
        // class may contain either character.
        const std::string_view term = rest.substr(0, rest.find(',', rest.find('=')));
        rest = trimClassTerm(rest.substr(std::min(term.size() + 1, rest.size())));
        const std::size_t separator = std::min(term.rfind('='), term.size());
        const std::string name(trimClassTerm(term.substr(0, separator)));
        const std::string_view score = trimClassTerm(term.substr(std::min(separator + 1, term.size())));
        if (name.empty() || score.empty()) {
            throw UsageError(
                "{--class-thresholds} takes CLASS=SCORE terms between commas, such as "
                "wren=0.55,robin=0.4, not "_message +
                concatText('"', term, "\"."));
        }
        Threshold threshold;
        try {
            threshold = std::get<Threshold>(getParameter("threshold").parse(score));
        } catch (const UsageError&) {
            throw UsageError("{--class-thresholds} needs a score such as 0.55 or 9mad for "_message +
                             concatText(name, ", not \"", score, "\"."));
        }
        if (!thresholds.try_emplace(name, threshold).second)
            throw UsageError("{--class-thresholds} has more than one score for "_message + (name + '.'));
    }
    return thresholds;
}

void setClassThresholds(Parameters& parameters, const ClassThresholds& thresholds) {
    std::string text;
    for (const auto& [name, threshold] : thresholds)
        text += concatText(text.empty() ? "" : ",", name, '=', toText(threshold));
    parameters.setText(kClassThresholdsKey, text);
}

KernelSet applyClassThresholds(KernelSet kernels, const ClassThresholds& thresholds,
                               const std::map<std::string, KernelEdit>& edits, Warnings& warnings) {
    std::set<std::string_view> usedNames;
    for (KernelEntry& entry : kernels.entries) {
        const auto threshold = thresholds.find(entry.className);
        if (threshold == thresholds.end()) continue;
        usedNames.insert(threshold->first);
        const auto edit = edits.find(entry.id);
        if (edit == edits.end() || edit->second.threshold == Threshold{}) entry.threshold = threshold->second;
    }
    for (const auto& [name, threshold] : thresholds) {
        if (usedNames.contains(name)) continue;
        warnings.emplace_back(concatText("No kernel has the class \"", name, '"') +
                              ", so its entry in {--class-thresholds} has no effect."_message);
    }
    return kernels;
}

}  // namespace laglens
