// Reduces the samples of many channels to the cells of an image.
#include <algorithm>
#include <cmath>

#include "app/figures/channel_image.h"
#include "compute/data/segment_parts.h"
#include "compute/pipeline/batches.h"
#include "compute/pipeline/inputs/trace_loading.h"

namespace laglens::figures {
namespace {

constexpr Index kImageSamplesPerBatch = 1 << 24;

struct NormalizedRow : ImageRow {
    double offset = 0;
    double gain = 0;
};

/// Calls `process(index, trace)` in parallel for each of `requests`, with a trace that has its ranges in memory.
void forEachLoadedTrace(std::span<const TraceRanges> requests, const Job& job,
                        const std::function<void(Index, const Trace&)>& process) {
    const bool areLazy =
        std::ranges::any_of(requests, [](const TraceRanges& request) { return isLazy(*request.trace); });
    const Traces loaded = areLazy ? loadTraceRanges(requests, job.checkpoint) : Traces();
    const auto countSamples = [&](Index index) {
        Index count = 256;
        for (const Range range : requests[index].ranges) count += range.size();
        return count;
    };
    parallelForInBatches(
        std::ssize(requests), countSamples, kImageSamplesPerBatch,
        [&](Index index) { process(index, areLazy ? loaded[index] : *requests[index].trace); }, job.checkpoint);
}

/// Returns short ranges from all over the trace, or all of a window or a short trace.
std::vector<Range> chooseNoiseRanges(const ImageRow& row) {
    constexpr Index kRangeCount = 7;
    const Trace& trace = row.trace;
    const Index halfLength = std::min<Index>(trace.length() / (4 * kRangeCount), 128);
    if (row.isWindow || halfLength < 16) return {{0, trace.length()}};
    std::vector<Range> ranges;
    for (Index index = 0; index < kRangeCount; ++index) {
        const Range segment = trace.segments[index * std::ssize(trace.segments) / kRangeCount].range();
        const Index centre = segment.begin + (2 * index + 1) * segment.size() / (2 * kRangeCount);
        ranges.push_back(segment.intersection({centre - halfLength, centre + halfLength}));
    }
    return mergeRanges(std::move(ranges));
}

/// Takes the medians over `ranges`, so that an event in one of them has no effect.
void estimateNormalization(NormalizedRow& row, const Trace& loaded, std::span<const Range> ranges) {
    std::vector<std::pair<double, double>> meansAndVariances;
    for (const Range range : ranges) {
        std::vector<double> values = loaded.samplesIn(range).toDoubles();
        std::erase_if(values, [](double value) { return !std::isfinite(value); });
        if (values.empty()) continue;
        const double mean = std::ranges::fold_left(values, 0.0, std::plus()) / std::ssize(values);
        const auto addSquare = [&](double sum, double value) { return sum + (value - mean) * (value - mean); };
        meansAndVariances.emplace_back(mean, std::ranges::fold_left(values, 0.0, addSquare) / std::ssize(values));
    }
    if (meansAndVariances.empty()) return;
    std::ranges::sort(meansAndVariances);
    row.offset = meansAndVariances[meansAndVariances.size() / 2].first;
    std::vector<double> powers;
    for (const auto& [mean, variance] : meansAndVariances) {
        if (variance > 0) powers.push_back(variance + (mean - row.offset) * (mean - row.offset));
    }
    std::ranges::sort(powers);
    row.gain = powers.empty() ? 1 : 1 / std::sqrt(powers[powers.size() / 2]);
}

struct CellSums {
    float sum = 0;
    float sumOfSquares = 0;
    float count = 0;
};

/// Adds `values`, which start `firstColumn` after the first of `cells`, to cells of `width` columns.
template <class Value>
void accumulateCells(std::span<const Value> values, const NormalizedRow& row, Index firstColumn, Index width,
                     CellSums* cells) {
    CellSums* cell = cells + firstColumn / width;
    for (Index begin = 0, end = width - firstColumn % width; begin < std::ssize(values); begin = end, end += width) {
        CellSums sums = *cell;
        for (const Value value : values.subspan(begin, std::min(end, std::ssize(values)) - begin)) {
            const auto normalized = static_cast<float>((value - row.offset) * row.gain);
            if (!std::isfinite(normalized)) continue;
            sums = {sums.sum + normalized, sums.sumOfSquares + normalized * normalized, sums.count + 1};
        }
        *cell++ = sums;
    }
}

std::vector<float> computeCells(std::span<const NormalizedRow> rows, Range columns, Index width, const Job& job) {
    const Index cellCount = divideRoundingUp(columns.size(), width);
    std::vector<CellSums> sums(rows.size() * cellCount);
    std::vector<Range> recorded;
    for (const NormalizedRow& row : rows) {
        for (const Segment& segment : row.trace.segments) recorded.push_back(segment.range().movedBy(row.firstColumn));
    }
    // All rows advance together, as a file with interleaved channels stores them.
    const Index bandLength = divideRoundingUp(kImageSamplesPerBatch, std::ssize(rows));
    for (const Range range : cropRanges(mergeRanges(std::move(recorded)), columns, 0)) {
        for (Index first = range.begin; first < range.end; first += bandLength) {
            const Range band = range.intersection({first, first + bandLength});
            std::vector<TraceRanges> requests;
            requests.reserve(rows.size());
            for (const NormalizedRow& row : rows) requests.push_back({&row.trace, {band.movedBy(-row.firstColumn)}});
            forEachLoadedTrace(requests, job, [&](Index index, const Trace& loaded) {
                for (const SegmentPart& part : listSegmentParts(loaded, requests[index].ranges)) {
                    const Index column = rows[index].firstColumn + part.segment->position + part.range.begin;
                    loadSamples(part.segment->samples.slice(part.range)).visit([&](auto values) {
                        accumulateCells(values, rows[index], column - columns.begin, width, &sums[index * cellCount]);
                    });
                }
            });
        }
    }
    std::vector<float> values(sums.size());
    std::ranges::transform(sums, values.begin(), [](const CellSums& cell) {
        return std::copysign(std::sqrt(cell.sumOfSquares / cell.count), cell.sum);
    });
    return values;
}

}  // namespace

widgets::Surface makeChannelSurface(std::vector<ImageRow> rows, widgets::UniformCells columns, const Job& job) {
    const auto normalizedRows = std::make_shared<std::vector<NormalizedRow>>();
    normalizedRows->reserve(rows.size());
    std::vector<TraceRanges> requests;
    requests.reserve(rows.size());
    for (ImageRow& row : rows) {
        const NormalizedRow& normalizedRow = normalizedRows->emplace_back(std::move(row));
        requests.push_back({&normalizedRow.trace, chooseNoiseRanges(normalizedRow)});
    }
    forEachLoadedTrace(requests, job, [&](Index index, const Trace& loaded) {
        estimateNormalization((*normalizedRows)[index], loaded, requests[index].ranges);
    });
    const auto lanes = widgets::UniformCells::fromCentres(0, 1, std::ssize(rows));
    const auto compute = [=](Range tileColumns, Index width, Range tileRows, const Job& tileJob) {
        const auto selectedRows = std::span(*normalizedRows).subspan(tileRows.begin, tileRows.size());
        return widgets::Grid::create(columns.mergeCells(tileColumns, width), lanes.mergeCells(tileRows, 1),
                                     Samples(computeCells(selectedRows, tileColumns, width, tileJob)));
    };
    return widgets::Surface({.x = columns, .y = lanes, .compute = compute, .tileRows = 128});
}

}  // namespace laglens::figures
