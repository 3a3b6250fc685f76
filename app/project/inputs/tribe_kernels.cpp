#include "app/project/inputs/tribe_kernels.h"

#include <QFileInfo>

#include "compute/dsp/preprocessing.h"

namespace laglens::project {
namespace {

formats::TribeFilter getSignalFilter(const Parameters& parameters) {
    const PreprocessingOptions options = PreprocessingOptions::fromParameters(parameters);
    if (options.band) return {options.band->low, options.band->high, options.order};
    return {options.highpass, options.lowpass, options.order};
}

Message describeFilterOptions(const formats::TribeFilter& filter) {
    if (!filter.lowHz && !filter.highHz) return "no filter";
    const Message corners = !filter.highHz  ? "{--highpass} "_message + toText(*filter.lowHz)
                            : !filter.lowHz ? "{--lowpass} "_message + toText(*filter.highHz)
                                            : "{--band} "_message + toText(Interval{*filter.lowHz, *filter.highHz});
    return corners + " and {--filter-order} "_message + std::to_string(filter.order);
}

bool areFiltersEqual(const formats::TribeFilter& first, const formats::TribeFilter& second) {
    return first.lowHz == second.lowHz && first.highHz == second.highHz &&
           (!(first.lowHz || first.highHz) || first.order == second.order);
}

}  // namespace

std::map<QString, QString> findTribePaths(const std::vector<ListedFile>& files) {
    std::map<QString, QString> tribePaths;
    QString previousDirectory;
    bool isInTribe = false;
    for (const ListedFile& file : files) {
        const QString directory = file.isFromDirectory ? QFileInfo(file.path).path() : QString();
        const bool startsDirectory = std::exchange(previousDirectory, directory) != directory;
        if (startsDirectory) isInTribe = file.isFromDirectory && formats::isTribeDirectory(directory);
        if (isInTribe) {
            tribePaths.try_emplace(file.path, startsDirectory ? directory : QString());
        } else if (formats::isTribeArchive(file.path)) {
            tribePaths[file.path] = file.path;
        }
    }
    return tribePaths;
}

LoadedKernels makeTribeKernels(const formats::Tribe& tribe, const std::string& origin) {
    LoadedKernels kernels;
    for (const formats::TribeTemplate& source : tribe.templates) {
        KernelEntry& entry =
            kernels.emplace_back(makeKernelFromTraces(source.channels, source.name, origin, true)).entry;
        entry.picks.assign(source.picks.begin(), source.picks.end());
        if (source.event) entry.event = makeShared(*source.event);
    }
    return kernels;
}

void applyTribePreprocessing(const QString& path, Parameters& parameters) {
    if (PreprocessingOptions::fromParameters(parameters).hasFilter()) return;
    const bool isDirectory = QFileInfo(path).isDir();
    const bool isUnpacked = isDirectory && formats::isTribeDirectory(path);
    const QString tribePath = isDirectory && !isUnpacked ? formats::listDirectoryFiles(path).value(0) : path;
    if (!isUnpacked && !formats::isTribeArchive(tribePath)) return;

    const formats::Tribe tribe = formats::readTribe(tribePath);
    const formats::TribeTemplate& first = tribe.templates.front();
    for (const formats::TribeTemplate& other : tribe.templates) {
        if (areFiltersEqual(first.filter, other.filter)) continue;
        throw UsageError(concatText(tribePath.toStdString(), ": the template ", first.name, " was made with ") +
                         describeFilterOptions(first.filter) + concatText(", and ", other.name, " with ") +
                         describeFilterOptions(other.filter) + ". Set the signal's filter, and scan once for each.");
    }
    const auto& [lowHz, highHz, order] = first.filter;
    if (lowHz && highHz) {
        parameters.set("band", Interval{*lowHz, *highHz});
    } else if (lowHz) {
        parameters.set("highpass", *lowHz);
    } else if (highHz) {
        parameters.set("lowpass", *highHz);
    }
    if (parameters.isDefault("filter-order")) parameters.set("filter-order", static_cast<double>(order));
    if (const auto rate = first.channels.front().rate; rate && parameters.isDefault("resample"))
        parameters.set("resample", *rate);
}

void checkTribeFilter(const formats::Tribe& tribe, const Parameters& parameters, Warnings& warnings) {
    const formats::TribeFilter applied = getSignalFilter(parameters);
    const auto differs = [&](const formats::TribeTemplate& source) { return !areFiltersEqual(source.filter, applied); };
    const auto first = std::ranges::find_if(tribe.templates, differs);
    if (first == tribe.templates.end()) return;
    warnings.emplace_back(concatText("The signal is filtered differently from the Tribe's template ",
                                     formatFirstAndOthers(first->name, std::ranges::count_if(tribe.templates, differs)),
                                     ", so scores may be low. A Tribe is used as stored, and was made with ") +
                          describeFilterOptions(first->filter) + ".");
}

}  // namespace laglens::project
