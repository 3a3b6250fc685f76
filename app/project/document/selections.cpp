#include "app/project/inputs/stable_names.h"

namespace laglens::project {

std::string addSelection(Document& document, const Result& result, Index trace, Range positions,
                         std::optional<Interval> band) {
    std::string name = addSelection(document, result, {{trace, positions}});
    document.kernels.windows.back().band = band;
    return name;
}

std::string addSelection(Document& document, const Result& result,
                         const std::vector<std::pair<Index, Range>>& traceRanges) {
    const auto isTaken = [&](const std::string& name) {
        return document.edits.contains(name) || std::ranges::count(document.kernels.windows, name, &Window::name) > 0 ||
               std::ranges::any_of(result.kernels->entries, [&](const KernelEntry& entry) {
                   return entry.id == name || entry.kernel.name == name;
               });
    };
    std::string name;
    for (int number = 1; name.empty() || isTaken(name); ++number) name = "selection " + std::to_string(number);
    for (auto [trace, positions] : traceRanges) {
        const Trace& source = result.traces->at(trace);
        pinTraceName(document, result, trace);
        positions = positions.intersection({0, source.length()});
        document.kernels.windows.push_back({name, source.name, makeTimeSpecAt(source, positions.begin),
                                            std::max<Index>(positions.size(), 1) / source.rate.value_or(1)});
    }
    return name;
}

}  // namespace laglens::project
