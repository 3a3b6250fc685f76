#include <tbb/parallel_for.h>
#include <tbb/task_group.h>

#include <cmath>

#include "compute/backend/device_samples.h"
#include "compute/backend/resident_source.h"
#include "compute/correlation/item_trace.h"
#include "compute/data/lazy_samples.h"
#include "compute/dsp/device_preprocessing.h"
#include "compute/dsp/preprocessing.h"
#include "compute/dsp/vector_math/standardisation.h"
#include "compute/pipeline/inputs/item_stages.h"
#include "compute/pipeline/kernels/stereo_kernels.h"

namespace laglens {
namespace {

/// Lags are 32-bit.
constexpr Index kMaxItemSpan = Index{1} << 30;

struct ItemSource {
    const std::string& name;
    Shared<Trace> trace;
    Range window;
    double roundingSeconds = 0;
    std::optional<std::pair<double, double>> band;  ///< Hz.
};

/// Returns the one trace that the window `entry` is an item of, or null if it has several.
Shared<Trace> findItemTrace(const KernelEntry& entry, const Shared<Traces>& traces, const Parameters& parameters) {
    if (entry.kernel.channels.size() == 1) return entry.sourceTrace;
    if (parameters.text("features") != "spectrogram" || !isStereoKernel(entry.kernel)) return nullptr;
    const auto trace = std::ranges::find(*traces, findStrongestChannel(entry.kernel, parameters).trace, &Trace::name);
    return trace != traces->end() ? Shared<Trace>(traces, &*trace) : entry.sourceTrace;
}

std::vector<ItemSource> listItemSources(const AnalysisResult& result, const Parameters& parameters,
                                        Warnings& warnings) {
    std::vector<ItemSource> sources;
    const KernelSet& kernels = *result.kernels;
    if (kernels.entryIndices.empty()) {
        const bool hasTimeRange = parameters.text("from") || parameters.text("to");
        sources.reserve(result.traces->size());
        for (const Trace& trace : *result.traces) {
            const Range window =
                (hasTimeRange ? getTimeRange(trace, parameters) : kUnboundedRange).intersection({0, trace.length()});
            if (window.empty())
                throw Error(trace.name + " has no samples" +
                            (hasTimeRange ? " in the time range between {--from} and {--to}."_message : Message(".")));
            sources.push_back({trace.name, {result.traces, &trace}, window});
        }
        return sources;
    }
    for (const Index index : kernels.entryIndices) {
        const KernelEntry& entry = kernels.entries[index];
        const Shared<Trace> trace = findItemTrace(entry, result.traces, parameters);
        if (!trace) {
            throw Error("Several windows are named \"" + entry.kernel.name +
                        "\", which makes them the channels of one item. " +
                        "Items have one channel, so cut separately named windows with {--windows}."_message);
        }
        if (getTimeRange(*trace, parameters).intersection(entry.positions) == entry.positions) {
            sources.push_back({entry.kernel.name, trace, entry.positions, entry.roundingSeconds, entry.kernel.band});
        }
    }
    if (const Index outsideCount = std::ssize(kernels.entryIndices) - std::ssize(sources); outsideCount > 0) {
        warnings.push_back("Left out " + formatCount(outsideCount, "window") + " beyond the time range.");
    }
    return sources;
}

/// The segments of `trace` in `range` if its gaps there are too long to fill with NaN, and otherwise none.
std::vector<Segment> getSparseSegments(const Trace& trace, Range range) {
    constexpr Index kMaxFilledGapLength = 1 << 16;
    if (range.size() <= kMaxFilledGapLength) return {};
    std::vector<Segment> segments = cropSegments(trace.segments, range);
    const Index sampleCount = countSamples(segments);
    if (range.size() - sampleCount <= std::max(sampleCount, kMaxFilledGapLength)) return {};
    if (segments.empty()) segments.push_back({0, Samples(std::vector<float>{NAN})});
    for (Segment& segment : segments) segment.samples = loadSamples(segment.samples);
    return segments;
}

/// Returns the item's own band, or else the common one, in cycles per sample.
std::optional<std::pair<double, double>> normalizeItemBand(std::optional<std::pair<double, double>> band,
                                                           const Parameters& parameters, double rate) {
    if (const auto commonBand = parameters.interval("band"); commonBand && !band)
        band = {commonBand->low, commonBand->high};
    return band ? std::optional(std::pair(band->first / rate, band->second / rate)) : std::nullopt;
}

Items cutItems(const std::vector<ItemSource>& sources, const Parameters& parameters) {
    Items items{.rate = sources.front().trace->rate};
    Index margin = 0;
    if (parameters.flag("sliding")) {
        // The longest window may slide past the start of the shortest by the maximum lag.
        Index maxLength = 0;
        for (const ItemSource& itemSource : sources) maxLength = std::max(maxLength, itemSource.window.size());
        const double maxLag = std::ceil(parameters.number("max-lag").value_or(INFINITY) * items.rate.value_or(1));
        margin = maxLength + std::min<double>(maxLag, kMaxItemSpan);
    }
    const auto firstTimestamped =
        std::ranges::find_if(sources, [](const ItemSource& itemSource) { return itemSource.trace->start.has_value(); });
    const ItemSource& origin = firstTimestamped != sources.end() ? *firstTimestamped : sources.front();
    std::map<const Trace*, LazySamples> fullTraceSamples;
    items.names.reserve(sources.size());
    items.samples.reserve(sources.size());
    for (const auto& [name, source, window, roundingSeconds, band] : sources) {
        const Trace& trace = *source;
        const Range paddedRange = Range{window.begin - margin, window.end + margin}.intersection({0, trace.length()});
        if (paddedRange.size() > kMaxItemSpan) {
            throw Error(name + " spans " + std::to_string(paddedRange.size()) + " samples, but an item may span " +
                        std::to_string(kMaxItemSpan) +
                        " at most. Cut it with {--windows}, or {--from} and {--to}."_message);
        }
        // Filling in a trace's gaps copies it, so the windows that slide over all of it share one copy.
        const bool isShared = margin > 0 && paddedRange.size() == trace.length();
        std::vector<Segment> segments = getSparseSegments(trace, paddedRange);
        const auto cutSamples = [&] {
            return segments.empty() ? cutResidentWindow(trace, paddedRange)
                                    : LazySamples::concatenate(getSlicesIn(trace, paddedRange));
        };
        if (isShared && !fullTraceSamples.contains(&trace)) fullTraceSamples[&trace] = cutSamples();
        items.names.push_back(name);
        items.samples.push_back({isShared ? fullTraceSamples[&trace] : cutSamples(), window.movedBy(-paddedRange.begin),
                                 cropRanges(trace.constantRanges, paddedRange, paddedRange.begin), std::move(segments),
                                 normalizeItemBand(band, parameters, items.rate.value_or(1))});
        items.starts.push_back(getStartDifference(*origin.trace, trace) + trace.secondsAt(window.begin));
        items.requestedStarts.push_back(items.starts.back() - roundingSeconds);
        if (margin > 0) items.origins.emplace_back(source, window.begin);
    }
    return items;
}

LazyRows makeItemMatrix(const Items& items) {
    const Index length = items.samples.front().samples.size();
    for (std::size_t index = 0; index < items.samples.size(); ++index) {
        const Index itemLength = items.samples[index].samples.size();
        if (itemLength == length) continue;
        throw Error("A matrix needs items of one length, but " + items.names.front() + " has " +
                    formatCount(length, "sample") + " and " + items.names[index] + " has " +
                    std::to_string(itemLength) +
                    ". Cut them with {--windows}, or {--from} and {--to}, or use pairs."_message);
    }
    // Items that are mostly gap have no scores, so their rows need the full length only beside those of other items.
    const bool areAllSparse =
        std::ranges::all_of(items.samples, [](const PairItem& item) { return !item.segments.empty(); });
    std::vector<LazySamples> rows;
    rows.reserve(items.samples.size());
    for (const PairItem& item : items.samples) rows.push_back(areAllSparse ? item.windowSamples() : item.samples);
    return {gatherSamples(rows), rows.front().size()};
}

Items makeItemsFromTraces(const AnalysisRun& run, Warnings& warnings) {
    const std::vector<ItemSource> sources = listItemSources(run.result, run.parameters, warnings);
    if (sources.size() < 2) {
        const char* noun = run.result.kernels->entryIndices.empty() ? "trace" : "window";
        throw IncompleteDocument(std::string("It takes at least two ") + noun + "s to compare, and there is " +
                                 (sources.empty() ? "none." : "only " + sources.front().name + '.'));
    }
    Items items = cutItems(sources, run.parameters);
    if (run.analysis == Analysis::Matrix) items.rows = makeItemMatrix(items);
    return items;
}

Items makeItemsFromRows(const AnalysisRun& run) {
    const LazyRows& rows = *run.itemMatrix;
    Items items{.rate = run.parameters.number("rate")};
    items.names.reserve(rows.count());
    for (Index row = 0; row < rows.count(); ++row) items.names.push_back(std::to_string(row));
    if (run.analysis == Analysis::Matrix) {
        items.rows = rows;
        return items;
    }
    items.samples.reserve(rows.count());
    for (Index row = 0; row < rows.count(); ++row) items.samples.push_back({rows.slice({row, row + 1}).samples});
    items.starts = items.requestedStarts = std::vector<double>(rows.count());
    return items;
}

void warnAboutItemsWithGaps(const Items& items, Warnings& warnings) {
    const LazyRows& rows = items.rows;
    const auto isComplete = [&](Index item) {
        if (rows.count() > 0)
            return areLoadedAndFinite(rows.samples, Range{0, rows.length}.movedBy(item * rows.length));
        const PairItem& pairItem = items.samples[item];
        return pairItem.segments.empty() ? areLoadedAndFinite(pairItem.samples, pairItem.windowRange())
                                         : allFinite(pairItem.windowSamples());
    };
    std::vector<char> hasGaps(items.names.size());
    const Index itemLength = rows.count() > 0 ? rows.length : items.samples.front().windowRange().size();
    const Index grainSize = 1 + (1 << 18) / (itemLength + 1);
    tbb::parallel_for(tbb::blocked_range<Index>(0, std::ssize(hasGaps), grainSize), [&](const auto& subrange) {
        for (Index item = subrange.begin(); item < subrange.end(); ++item)
            hasGaps[item] = static_cast<char>(!isComplete(item));
    });
    const auto first = std::ranges::find(hasGaps, 1);
    if (first == hasGaps.end()) return;
    warnings.push_back(
        "Gaps or missing samples leave " +
        formatFirstAndOthers(items.names[first - hasGaps.begin()], std::ranges::count(hasGaps, 1)) +
        " without some or all scores. Cut whole time ranges with {--windows}, or {--from} and {--to}."_message);
}

}  // namespace

void ItemStage::run(AnalysisRun& run, const std::function<void(const Shared<Items>&)>& analyse) {
    AnalysisResult& result = run.result;
    const Parameters& parameters = run.parameters;
    const std::vector<ParameterValue> cutParameters{
        parameters["rate"], parameters["from"],
        parameters["to"],   parameters["sliding"],
        parameters["band"], parameters.flag("sliding") ? parameters["max-lag"] : ParameterValue()};
    const Shared<Items> items = m_items.get(
        {{result.traces, result.kernels, run.itemMatrix}, cutParameters}, result.warnings, [&](Warnings& warnings) {
            return makeShared(run.itemMatrix->count() > 0 ? makeItemsFromRows(run)
                                                          : makeItemsFromTraces(run, warnings));
        });

    // The gap check runs concurrently, since reading every sample takes a tenth as long as the whole job on a GPU.
    Warnings gapWarnings;
    tbb::task_group gapCheck;
    if (items != m_gapCheckedItems) gapCheck.run([&] { warnAboutItemsWithGaps(*items, gapWarnings); });
    analyse(items);
    gapCheck.wait();
    if (std::exchange(m_gapCheckedItems, items) != items) m_gapWarnings = std::move(gapWarnings);
    std::ranges::copy(m_gapWarnings, std::back_inserter(result.warnings));
}

}  // namespace laglens
