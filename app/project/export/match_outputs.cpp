// Exports a scan's matches for audio annotation programs.
#include <QFileInfo>

#include <numeric>
#include <ranges>

#include "app/project/export/exports.h"
#include "app/project/export/output_writers.h"
#include "app/project/inputs/file_set.h"
#include "compute/analyses/scan/stage/matched_kernel.h"

namespace laglens::project {
namespace {

/// Rejected matches are omitted.
std::vector<formats::Annotation> matchesToAnnotations(const Result& result) {
    const LoadedTraces& inputs = *result.inputs;
    std::vector<double> fileStarts(inputs.sources.size() + 1);
    for (const auto& [trace, source] : std::views::zip(*result.traces, inputs.sourceIndices))
        fileStarts[source + 1] = trace.secondsAt(trace.length());
    std::partial_sum(fileStarts.begin(), fileStarts.end(), fileStarts.begin());
    const std::optional<Interval> band = getEffectiveParameters(result).interval("band");

    std::vector<formats::Annotation> annotations;
    for (Index row = 0; row < std::ssize(result.get<ScanOutput>()->detections); ++row) {
        const Review* review = findReview(result, row);
        if (review && review->verdict == Verdict::Rejected) continue;
        const auto& [index, traceIndex, peak] = result.get<ScanOutput>()->detections[row];
        const Kernel& kernel = getMatchedKernel(*result.get<ScanOutput>(), row);
        const Trace& trace = (*result.traces)[traceIndex];
        const double rate = trace.rate.value_or(1);
        const double nyquist = std::min(rate, (*inputs.traces)[traceIndex].rate.value_or(rate)) / 2;
        const double begin = std::max(trace.secondsAt(peak.position + double{peak.offset}), 0.0);
        annotations.push_back({result.kernels->dictionary[index].name, begin, begin + kernel.length() / rate,
                               kernel.band,
                               QFileInfo(inputs.sources[inputs.sourceIndices[traceIndex]].path).absoluteFilePath(),
                               static_cast<int>(parseChannelIndex(trace.name).value_or(0)), peak.score, nyquist,
                               fileStarts[inputs.sourceIndices[traceIndex]]});
        if (!kernel.band && band) annotations.back().band = {band->low, band->high};
        annotations.back().className = result.kernels->entry(index).className;
        if (!review) continue;
        annotations.back().verdict = getVerdictName(review->verdict);
        annotations.back().note = review->note;
    }
    return annotations;
}

}  // namespace

void writeMatches(const Result& result, const QString& path, formats::AnnotationFormat format, const Job& /*job*/) {
    formats::OutputFile file = openOutput(result.document, path);
    formats::writeAnnotations(file, matchesToAnnotations(result), format);
    file.commit();
}

void checkMatches(const Result& prepared, formats::AnnotationFormat format) {
    const std::vector<Index>& sources = prepared.inputs->sourceIndices;
    formats::checkRecordingCount(format, std::ranges::adjacent_find(sources, std::not_equal_to()) != sources.end());
}

}  // namespace laglens::project
