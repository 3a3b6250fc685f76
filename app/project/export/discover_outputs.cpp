#include "app/project/export/discover_outputs.h"

#include "app/project/document/dictionary_file.h"
#include "app/project/export/exports.h"
#include "compute/analyses/discover/stage/discover_output.h"

namespace laglens::project {
namespace {

void checkDiscoveredFamilies(const Result& result) {
    if (result.get<DiscoverOutput>()->discovery.families.empty())
        throw Error("There is no family to make a kernel of.");
}

}  // namespace

ExtraOutput makeProfileOutput() {
    return {.key = "profile",
            .label = "Profile",
            .help = "The best match of each query window, as CSV. With a step of one sample it is the matrix profile.",
            .analysis = Analysis::Discover,
            .write = [](const Result& result, const QString& path,
                        const Job& job) { exportCsv(result.document, makeProfileTable(result, job), path, job); },
            .suggestedExtension = "csv"};
}

ExtraOutput makeDiscoveredKernelsOutput() {
    return {.key = "family-kernels",
            .label = "Family kernels",
            .help = "A .json dictionary of each family's stack.",
            .analysis = Analysis::Discover,
            .extensions = {kDictionarySuffix},
            .write =
                [](const Result& result, const QString& path, const Job&) {
                    writeOutput(result.document, path, serializeDiscoveredDictionary(result),
                                OutputContent::Dictionary);
                },
            .checkResult = checkDiscoveredFamilies};
}

std::string serializeDiscoveredDictionary(const Result& result, std::optional<Index> family) {
    checkDiscoveredFamilies(result);
    Parameters parameters = getEffectiveParameters(result);
    const KernelSet kernelSet = makeDiscoveredKernels(result, parameters, family);
    if (parameters.bandIsMask()) parameters.reset("band");
    return serializeDictionary(kernelSet, parameters);
}

}  // namespace laglens::project
