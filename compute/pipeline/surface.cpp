#include "compute/pipeline/surface.h"

#include <cmath>

#include "compute/analyses/scan/stage/network_signal.h"
#include "compute/analyses/scan/stage/pitch_variants.h"
#include "compute/analyses/scan/stage/scan_input_views.h"
#include "compute/analyses/windowed/windowed.h"
#include "compute/backend/device_samples.h"
#include "compute/core/error.h"
#include "compute/core/memory.h"
#include "compute/correlation/banks/device_scores.h"

namespace laglens {
namespace {

/// Number of scores in memory at a time.
constexpr Index kSurfaceBatchSize = Index{1} << 22;

/// Leaves out a first axis of length 1.
std::vector<Index> makeStackShape(Index layerCount, Index rowCount, Index columnCount) {
    return layerCount == 1 ? std::vector{rowCount, columnCount} : std::vector{layerCount, rowCount, columnCount};
}

/// Writes the rows of one scan into the layer that starts at index `first`. Kernels that do not apply to it have NaN.
void writeScanLayer(SurfaceSink& sink, Index first, const TraceScan& scan, const Traces& traces, Index kernelCount,
                    Index positionCount, const Job& job) {
    const ScanInput& scanInput = *scan.input;
    const Index count = std::ssize(*scanInput.dictionary);
    const Index padding = getLeadingPadding(scanInput);
    Index maxLength = 0;
    for (const Kernel& kernel : *scanInput.dictionary)
        maxLength = std::max(maxLength, scanInput.signal.getExtent(kernel));

    // A tile is wide enough to amortise the kernels' FFTs, and has several kernels, which share the signal's FFT.
    const Index width =
        std::clamp(std::max(kSurfaceBatchSize / 16, 4 * maxLength), Index{1}, std::max<Index>(positionCount, 1));
    const Index variantCount = getVariantRows(scanInput, 0).size();
    const Index height = std::max<Index>(kSurfaceBatchSize / width / variantCount, variantCount > 1 ? 1 : 2);
    double progress = 0;
    for (Index top = 0; top < count; top += height) {
        for (Index left = 0; left < positionCount; left += width) {
            const Range rows{top, std::min(top + height, count)};
            const Range columns{left, std::min(left + width, positionCount)};
            const double nextProgress = progress + 1.0 * rows.size() * columns.size() / count / positionCount;
            const std::vector<float> scores =
                computeInputScores(scanInput, traces, scan.surface, rows, columns.movedBy(padding),
                                   job.makeSubJob(progress, nextProgress));
            for (Index row = 0; row < rows.size(); ++row) {
                sink.writeAt(first + (*scanInput.kernelIndices)[top + row] * positionCount + left,
                             std::span(scores).subspan(row * columns.size(), columns.size()));
            }
            progress = nextProgress;
        }
    }
    const std::vector<float> nanRow(width, NAN);
    for (Index kernel = 0; kernel < kernelCount; ++kernel) {
        if (std::ranges::binary_search(*scanInput.kernelIndices, kernel)) continue;
        for (Index left = 0; left < positionCount; left += width)
            sink.writeAt(first + kernel * positionCount + left,
                         std::span(nanRow).first(std::min(width, positionCount - left)));
    }
}

struct ScanSurfaceLayout {
    explicit ScanSurfaceLayout(const AnalysisResult& result) : kernelCount(std::ssize(result.kernels->dictionary)) {
        for (const TraceScan& scan : result.get<ScanOutput>()->scans) {
            const ScanInput& scanInput = *scan.input;
            if (!scanInput.dictionary->empty()) layers.push_back(&scan);
            const Index length = scanInput.signal.length() - getLeadingPadding(scanInput);
            for (const Kernel& kernel : *scanInput.dictionary)
                positionCount = std::max(positionCount, length - scanInput.signal.getExtent(kernel) + 1);
        }
    }

    std::vector<Index> getShape() const { return makeStackShape(std::ssize(layers), kernelCount, positionCount); }
    Index getLayerOffset(Index layer) const { return layer * kernelCount * positionCount; }
    Job makeLayerJob(const Job& job, Index layer) const {
        return job.makeSubJob(1.0 * layer / layers.size(), (layer + 1.0) / layers.size());
    }

    std::vector<const TraceScan*> layers;
    Index kernelCount;
    Index positionCount = 0;
};

void writeScanSurface(SurfaceSink& sink, const AnalysisResult& result, const Job& job) {
    const ScanSurfaceLayout layout(result);
    sink.begin(layout.getShape());
    for (Index layer = 0; layer < std::ssize(layout.layers); ++layer) {
        writeScanLayer(sink, layout.getLayerOffset(layer), *layout.layers[layer], *result.traces, layout.kernelCount,
                       layout.positionCount, layout.makeLayerJob(job, layer));
    }
}

SurfaceArray computeDeviceScanSurface(const AnalysisResult& result, const Job& job) {
    const ScanSurfaceLayout layout(result);
    const Index size = layout.getLayerOffset(std::ssize(layout.layers));
    if (size == 0) return {layout.getShape()};
    const auto scores = std::static_pointer_cast<float>(job.backend.getDeviceMemory()->allocate(size * sizeof(float)));
    for (Index layer = 0; const TraceScan* scan : layout.layers) {
        const ScanInput& input = *scan->input;
        const Range positions = Range{0, layout.positionCount}.movedBy(getLeadingPadding(input));
        writeDeviceScores(
            {input.signal, *input.dictionary, scan->surface, {0, std::ssize(*input.dictionary)}, {positions}},
            *input.kernelIndices, scores.get() + layout.getLayerOffset(layer), layout.kernelCount,
            layout.makeLayerJob(job, layer));
        ++layer;
    }
    return {layout.getShape(), makeDeviceSamples({&job.backend, {scores.get(), false, scores}, size})};
}

class MemorySurfaceSink : public SurfaceSink {
public:
    void begin(const std::vector<Index>& shape) override {
        double count = 1;
        for (const Index extent : shape) count *= extent;
        checkFitsInMemory(count * sizeof(float), "The surface", "Take the inputs in parts.");
        m_scores = allocateLargeArray<float>(count);
        m_surface = {shape, Samples(std::span<const float>(m_scores.get(), count), m_scores)};
    }

    void writeAt(Index index, std::span<const float> scores) override {
        std::ranges::copy(scores, m_scores.get() + index);
    }

    const SurfaceArray& getSurface() const { return m_surface; }

private:
    SurfaceArray m_surface;
    std::shared_ptr<float[]> m_scores;
};

void writeMatchSurface(SurfaceSink& sink, const MatchOutput& match, const Job& job) {
    const Index queryCount = match.queries.count();
    const Index entryCount = match.library.count();
    sink.begin(makeStackShape(queryCount, entryCount, match.library.length));
    const Index height = divideRoundingUp(kSurfaceBatchSize, match.library.length);
    for (Index query = 0; query < queryCount; ++query) {
        for (Index top = 0; top < entryCount; top += height) {
            const double progress = (query + 1.0 * top / entryCount) / queryCount;
            sink.writeAt(
                (query * entryCount + top) * match.library.length,
                computeMatchScores(match.queries.loadRow(query), match.library.slice({top, top + height}).load(),
                                   job.makeSubJob(progress, progress)));
        }
    }
}

void writePairFunctions(SurfaceSink& sink, const PairsOutput& pairs, const Job& job) {
    const std::vector<PairItem>& items = pairs.items->samples;
    const std::vector<PairRow>& rows = *pairs.rows;
    Index maxLag = 0;
    for (const PairItem& item : items) {
        const bool isUnscored = !item.segments.empty() && !pairs.options.sliding;
        if (!isUnscored) maxLag = std::max(maxLag, item.samples.size() - 1);
    }
    maxLag = std::min(maxLag, pairs.options.maxLag.value_or(maxLag)) / getLagStep(pairs.options);
    const Range lags{-maxLag, maxLag + 1};
    sink.begin({std::ssize(rows), lags.size()});
    for (Index begin = 0, end = 0; begin < std::ssize(rows); begin = end) {
        std::vector<Index> secondItems;
        for (; end < std::ssize(rows) && rows[end].first == rows[begin].first &&
               (end - begin) * lags.size() < kSurfaceBatchSize;
             ++end) {
            secondItems.push_back(rows[end].second);
        }
        const CorrelationFunctions functions =
            computeWeightedCorrelations(*pairs.weightedItems, rows[begin].first, secondItems,
                                        job.makeSubJob(1.0 * begin / rows.size(), 1.0 * end / rows.size()));
        const Range validLags = functions.lags.intersection(lags);
        std::vector<float> batch((end - begin) * lags.size(), NAN);
        for (Index row = 0; row < end - begin && !validLags.empty(); ++row) {
            std::copy_n(&functions.scores[row * functions.lags.size() + validLags.begin - functions.lags.begin],
                        validLags.size(), &batch[row * lags.size() + validLags.begin - lags.begin]);
        }
        sink.writeAt(begin * lags.size(), batch);
    }
}

void writeWindowedSurfaces(SurfaceSink& sink, const WindowPlan& plan, const Job& job) {
    // Each batch of pairs repeats the forward FFTs of its traces.
    constexpr Index kScoresPerBatch = Index{1} << 26;
    checkWindowedSurfaceSize(plan);
    const Index pairCount = std::ssize(plan.pairs);
    const Index rowCount = std::ssize(plan.surfaceRows);
    const Index lagCount = plan.lags.size();
    sink.begin(makeStackShape(pairCount, plan.windowCount, lagCount));
    const std::vector<float> missingRow(lagCount, NAN);
    const Index batchSize = std::max<Index>(kScoresPerBatch / (rowCount * lagCount), 1);
    for (Index begin = 0, position = 0; begin < pairCount; begin += batchSize) {
        const Range pairs{begin, std::min(begin + batchSize, pairCount)};
        const std::vector<float> surfaces = computeWindowSurfaces(
            plan, pairs, job.makeSubJob(1.0 * pairs.begin / pairCount, 1.0 * pairs.end / pairCount));
        for (Index pair = 0; pair < pairs.size(); ++pair) {
            for (Index window = 0, row = 0; window < plan.windowCount; ++window, position += lagCount) {
                const bool isStored = row < rowCount && plan.surfaceRows[row] == window;
                sink.writeAt(position, isStored
                                           ? std::span(surfaces).subspan((pair * rowCount + row++) * lagCount, lagCount)
                                           : std::span(missingRow));
            }
        }
    }
}

void writeMatrixSurface(SurfaceSink& sink, const MatrixOutput& matrix, const Job& job) {
    const Index count = matrix.correlationMatrix.count();
    if (count == 0) throw UsageError("With {--top} the whole matrix is not computed, so it cannot be written."_message);
    sink.begin({count, count});
    if (std::ranges::is_sorted(matrix.order)) {
        sink.writeAt(0, {static_cast<const float*>(matrix.correlationMatrix.samples.data()),
                         static_cast<std::size_t>(count * count)});
    } else {
        std::vector<float> scores(count);
        for (Index row = 0; row < count; ++row) {
            job.checkpoint(1.0 * row / count);
            const Samples rowScores = matrix.correlationMatrix.row(matrix.order[row]);
            std::ranges::transform(matrix.order, scores.begin(), [&](Index item) { return rowScores[item]; });
            sink.writeAt(row * count, scores);
        }
    }
}

}  // namespace

void checkWindowedSurfaceSize(const WindowPlan& plan) {
    if (!plan.isSurfaceAvailable())
        throw Error("The surface of one pair is over 1 GB. Lower {--max-lag}, or raise {--step}."_message);
}

void writeSurface(const AnalysisResult& result, SurfaceSink& sink, const Job& job) {
    constexpr const char* kNoSurfaceMessage = "There is no surface of scores to export.";
    if (!result.isComplete) throw Error(kNoSurfaceMessage);

    if (result.get<ScanOutput>()) return writeScanSurface(sink, result, job);
    if (result.get<MatchOutput>()) return writeMatchSurface(sink, *result.get<MatchOutput>(), job);
    if (result.get<PairsOutput>()) return writePairFunctions(sink, *result.get<PairsOutput>(), job);
    if (result.get<WindowedPairs>()) return writeWindowedSurfaces(sink, *result.get<WindowedPairs>()->plan, job);
    if (result.get<MatrixOutput>()) return writeMatrixSurface(sink, *result.get<MatrixOutput>(), job);
    throw Error(kNoSurfaceMessage);
}

SurfaceArray computeHostSurface(const AnalysisResult& result, const Job& job) {
    const MatrixOutput* matrix = result.get<MatrixOutput>().get();
    if (matrix != nullptr && matrix->correlationMatrix.count() > 0 && std::ranges::is_sorted(matrix->order))
        return {{matrix->correlationMatrix.count(), matrix->correlationMatrix.length},
                matrix->correlationMatrix.samples};
    MemorySurfaceSink sink;
    writeSurface(result, sink, job);
    return sink.getSurface();
}

SurfaceArray computeDeviceSurface(const AnalysisResult& result, const Job& job) {
    const ScanOutput* scan = result.get<ScanOutput>().get();
    if (scan != nullptr && !scan->scans.front().input->pitchVariants) return computeDeviceScanSurface(result, job);
    const MatrixOutput* matrix = result.get<MatrixOutput>().get();
    if (matrix != nullptr && matrix->deviceMatrix.count() > 0)
        return {{matrix->deviceMatrix.count(), matrix->deviceMatrix.length}, matrix->deviceMatrix.samples};
    const SurfaceArray surface = computeHostSurface(result, job);
    return {surface.shape, copyToDevice(loadSamples(surface.scores), job.backend)};
}

}  // namespace laglens
