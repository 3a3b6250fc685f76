// The outputs of the report families.
#include "app/formats/text/csv_writer.h"
#include "app/project/document/dictionary_file.h"
#include "app/project/export/exports.h"
#include "app/project/export/output_writers.h"
#include "compute/analyses/pairs/stage/family_kernels.h"

namespace laglens::project {
namespace {

std::string formatMergesCsv(const Result& result) {
    const std::vector<std::string>& names = result.get<PairsOutput>()->items->names;
    const Index itemCount = std::ssize(names);
    std::vector<Index> sizes(itemCount, 1);
    std::string text;
    formats::CsvWriter csv(text);
    csv.writeHeader({"step", "left", "right", "distance", "size"});
    for (const Merge& merge : *result.get<PairsOutput>()->tree) {
        csv.integer(std::ssize(sizes) - itemCount);
        for (const Index group : {merge.left, merge.right})
            csv.text(group < itemCount ? names[group] : concatText("step ", group - itemCount));
        sizes.push_back(sizes[merge.left] + sizes[merge.right]);
        csv.number(static_cast<float>(merge.distance)).integer(sizes.back()).endRow();
    }
    csv.flush();
    return text;
}

}  // namespace

void writeMerges(const Result& result, const QString& path, const Job& /*job*/) {
    formats::OutputFile file = openOutput(result.document, path);
    file.write(formatMergesCsv(result));
    file.commit();
}

void checkFamilyKernels(const Result& result) {
    if (std::ranges::none_of(result.get<PairsOutput>()->families, [](const auto& member) { return member.size > 1; }))
        throw Error("No family has two members. Raise {--cut}."_message);
}

void writeFamilyKernels(const Result& result, const QString& path, const Job& /*job*/) {
    writeOutput(result.document, path, serializeFamilyDictionary(result), OutputContent::Dictionary);
}

std::string serializeFamilyDictionary(const Result& result, std::optional<Index> family) {
    if (!family) checkFamilyKernels(result);
    const Parameters parameters = getEffectiveParameters(result);
    const KernelSet kernelSet = makeFamilyKernels(result, parameters, family);
    Parameters appliedParameters = parameters;
    if (appliedParameters.bandIsMask()) appliedParameters.reset("band");
    appliedParameters.reset("method");
    return serializeDictionary(kernelSet, appliedParameters);
}

}  // namespace laglens::project
