#include "compute/analyses/scan/stage/scan_input_views.h"

#include "compute/analyses/scan/stage/chunk_grid.h"
#include "compute/analyses/scan/stage/pitch_variants.h"
#include "compute/correlation/banks/accumulation.h"

namespace laglens {
namespace {

/// `partialBins` has the same rows as `total`, and a subrange of its columns.
void mergeBins(SurfaceBins& total, const SurfaceBins& partialBins) {
    for (Index row = 0; row < partialBins.rowCount; ++row) {
        Index column = (partialBins.first - total.first) / partialBins.width;
        for (const Bin& bin : partialBins.row(row)) {
            if (column >= total.columnCount) break;
            Bin& sum = total.bins[row * total.columnCount + column++];
            if (bin.minimum < sum.minimum)
                std::tie(sum.minimum, sum.minimumOffset) = std::tie(bin.minimum, bin.minimumOffset);
            if (bin.maximum > sum.maximum)
                std::tie(sum.maximum, sum.maximumOffset) = std::tie(bin.maximum, bin.maximumOffset);
        }
    }
}

}  // namespace

SurfaceBins computeInputBins(const ScanInput& scanInput, const Traces& traces, const SurfaceOptions& options,
                             Range kernels, Range positions, Index width, const Job& job) {
    if (const PitchVariants* variants = scanInput.pitchVariants.get()) {
        return mergeVariantBins(
            *variants, kernels,
            computeInputBins(makeVariantInput(scanInput), traces, makeVariantSurface(scanInput, options),
                             variants->getVariantRows(kernels), positions, width, job));
    }
    const Dictionary& dictionary = *scanInput.dictionary;
    if (!needsReading(scanInput))
        return computeScanBins(scanInput.signal, dictionary, options, kernels, positions, width, job);
    const ChunkGrid grid(scanInput, {options}, {});
    const Index length = std::max<Index>(grid.subchunkLength() / width, 1) * width;
    const auto getProgressAt = [&](Index position) { return 1.0 * (position - positions.begin) / positions.size(); };
    SurfaceBins bins = makeEmptyBins(kernels.size(), positions, width);
    for (Index first = positions.begin; first < positions.end; first += length) {
        const Range subchunk{first, std::min(first + length, positions.end)};
        const Signal signal =
            loadSignal(scanInput, traces, std::array{grid.getRequiredSamples(subchunk)}, &job.backend);
        const Job subJob = job.makeSubJob(getProgressAt(subchunk.begin), getProgressAt(subchunk.end));
        mergeBins(bins, computeScanBins(signal, dictionary, options, kernels, subchunk, width, subJob));
    }
    return bins;
}

std::vector<float> computeInputScores(const ScanInput& scanInput, const Traces& traces, const SurfaceOptions& options,
                                      Range kernels, Range positions, const Job& job) {
    if (const PitchVariants* variants = scanInput.pitchVariants.get()) {
        return mergeVariantScores(
            *variants, kernels,
            computeInputScores(makeVariantInput(scanInput), traces, makeVariantSurface(scanInput, options),
                               variants->getVariantRows(kernels), positions, job));
    }
    if (!needsReading(scanInput))
        return computeScanScores(scanInput.signal, *scanInput.dictionary, options, kernels, positions, job);
    const Range samples = ChunkGrid(scanInput, {options}, {}).getRequiredSamples(positions);
    return computeScanScores(loadSignal(scanInput, traces, {&samples, 1}, &job.backend), *scanInput.dictionary, options,
                             kernels, positions, job);
}

Histogram computeInputHistogram(const ScanInput& scanInput, const Traces& traces, const SurfaceOptions& options,
                                Index kernel, Interval scores, Index binCount, const Job& job) {
    const auto computeHistogram = [&](const Signal& signal, const SurfaceOptions& surface) {
        return computeScanHistogram(signal, *scanInput.dictionary, surface, kernel, scores.low, scores.high, binCount,
                                    job);
    };
    if (!needsReading(scanInput)) return computeHistogram(scanInput.signal, options);
    const SignalSample signalSample =
        ChunkGrid(scanInput, {options}, {}).sampleSignal(scanInput, traces, options, job.backend);
    return computeHistogram(signalSample.signal, signalSample.surface);
}

}  // namespace laglens
