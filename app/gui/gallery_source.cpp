#include "app/gui/gallery_source.h"

#include <numeric>

#include "app/figures/match_plots.h"
#include "app/gui/discover_gallery.h"
#include "compute/analyses/scan/stage/matched_kernel.h"
#include "compute/backend/portable.h"
#include "compute/core/utc.h"
#include "compute/data/recorder_metadata.h"
#include "widgets/plot/text.h"

namespace laglens::gui {
namespace {

std::vector<Index> sortChannelsByMoveout(const Kernel& kernel) {
    std::vector<Index> channels(kernel.channels.size());
    std::ranges::iota(channels, 0);
    std::ranges::stable_sort(channels, {}, [&](Index channel) { return kernel.channels[channel].offset; });
    return channels;
}

widgets::ThumbnailContent::Lane makeTraceLane(const project::Result& result, Index trace, Range positions) {
    return {Shared<Trace>(result.traces, &(*result.traces)[trace]), positions};
}

/// Returns the lanes of a network match in the order of makeKernelContent; none for a kernel of one channel.
std::vector<widgets::ThumbnailContent::Lane> listMatchLanes(const project::Result& result, Index row) {
    const Kernel& kernel = result.kernels->dictionary[result.get<ScanOutput>()->detections[row].kernel];
    if (kernel.channels.size() == 1) return {};
    const std::vector<figures::MatchedChannel> matches = figures::getMatchedChannels(result, row);
    std::vector<widgets::ThumbnailContent::Lane> lanes;
    for (const Index channel : sortChannelsByMoveout(kernel)) {
        const auto match = std::ranges::find(matches, channel, &figures::MatchedChannel::kernelChannel);
        lanes.push_back(match == matches.end() ? widgets::ThumbnailContent::Lane()
                                               : makeTraceLane(result, match->trace, match->positions));
    }
    return lanes;
}

void supplyScanItems(GallerySource& source) {
    const project::Result& result = source.result;
    source.referenceTitle = QObject::tr("Kernel");
    source.allGroupsText = QObject::tr("All kernels");
    std::vector<std::optional<widgets::Extent>> bands;
    for (const Index entryIndex : result.kernels->entryIndices) {
        const KernelEntry& entry = result.kernels->entries[entryIndex];
        bands.push_back(getKernelBand(entry.kernel, result.document.parameters));
        source.groups.push_back({widgets::toDisplayText(entry.kernel.name), widgets::toDisplayText(entry.className),
                                 [kernels = result.kernels, entryIndex, band = bands.back()] {
                                     return makeKernelContent(*kernels, entryIndex, band);
                                 }});
    }
    source.items.reserve(result.get<ScanOutput>()->detections.size());
    for (Index row = 0; const auto& [kernel, trace, peak] : result.get<ScanOutput>()->detections) {
        const Kernel& matchedKernel = getMatchedKernel(*result.get<ScanOutput>(), row++);
        const Range positions = Range{0, matchedKernel.length()}.movedBy(peak.position);
        const auto band =
            peak.pitchPercent == 0 ? bands[kernel] : getKernelBand(matchedKernel, result.document.parameters);
        source.items.push_back({trace, positions, band, peak.score, kernel});
    }
    source.listLanes = [result = makeShared(result)](Index row) { return listMatchLanes(*result, row); };
    source.verdicts.resize(source.items.size());
    for (const auto& [row, review] : result.reviewedRows)
        source.verdicts[row] = result.document.reviews[review].verdict;
}

/// Fills a source whose `result` is set.
using ItemSupplier = void (*)(GallerySource&);

ItemSupplier findItemSupplier(AnalysisKind kind) {
    switch (kind) {
        case AnalysisKind::Scan: return supplyScanItems;
        case AnalysisKind::Discover: return supplyDiscoverItems;
        default: return nullptr;
    }
}

}  // namespace

bool hasGallery(AnalysisKind kind) { return findItemSupplier(kind) != nullptr; }

GallerySource makeGallerySource(const project::Result& result) {
    GallerySource source{.result = result};
    if (const ItemSupplier supplyItems = findItemSupplier(project::getAnalysisKind(result.document)))
        supplyItems(source);
    source.rowsByScore.resize(source.items.size());
    std::ranges::iota(source.rowsByScore, 0);
    std::ranges::stable_sort(source.rowsByScore, std::greater(),
                             [&](int row) { return applyPolarity(source.items[row].score, result.polarity); });
    return source;
}

widgets::ThumbnailContent makeItemContent(const GallerySource& source, Index row) {
    const GalleryItem& item = source.items[row];
    widgets::ThumbnailContent content{.band = item.band};
    if (source.listLanes) content.lanes = source.listLanes(row);
    if (content.lanes.empty()) content.lanes.push_back(makeTraceLane(source.result, item.trace, item.positions));
    return content;
}

QString formatItemScore(const GalleryItem& item) {
    const bool fitsFixedFormat = std::abs(item.score) >= 0.01F && std::abs(item.score) < 10;
    return fitsFixedFormat ? widgets::useUnicodeMinus(QString::number(item.score, 'f', 3))
                           : widgets::formatDisplayNumber(item.score, 3);
}

QString formatItemTime(const GallerySource& source, Index row) {
    constexpr qsizetype kWholeSecondsLength = 19;
    const GalleryItem& item = source.items[row];
    const Trace& trace = (*source.result.traces)[item.trace];
    if (const std::optional<UtcTime> time = getRecordedTimeAt(trace, item.positions.begin))
        return widgets::toDisplayText(formatUtc(*time)).left(kWholeSecondsLength).replace('T', ' ');
    if (!trace.rate) return QObject::tr("sample %1").arg(item.positions.begin);
    return QObject::tr("%1 s").arg(trace.secondsAt(item.positions.begin), 0, 'f', 2);
}

QString formatItemCaption(const GallerySource& source, Index row) {
    if (source.getCaption) return source.getCaption(row);
    const Trace& trace = (*source.result.traces)[source.items[row].trace];
    const bool needsTraceName = source.result.traces->size() > 1 && !getRecordedStart(trace);
    return (needsTraceName ? widgets::toDisplayText(trace.name) + ", " : QString()) + formatItemTime(source, row);
}

std::optional<widgets::Extent> getKernelBand(const Kernel& kernel, const Parameters& parameters) {
    if (kernel.band) return widgets::Extent{kernel.band->first, kernel.band->second};
    return parameters.interval("band").transform([](Interval band) { return widgets::Extent{band.low, band.high}; });
}

widgets::ThumbnailContent makeKernelContent(const KernelSet& kernels, Index entry,
                                            std::optional<widgets::Extent> band) {
    const KernelEntry& kernelEntry = kernels.entries[entry];
    const Kernel& kernel = kernelEntry.kernel;
    widgets::ThumbnailContent content{.band = band};
    if (!kernelEntry.sourceTrace) return content;
    if (kernel.channels.size() == 1) {
        content.lanes.push_back({kernelEntry.sourceTrace, kernelEntry.positions});
        return content;
    }
    for (const Index channel : sortChannelsByMoveout(kernel))
        content.addWaveformLane(kernel.channels[channel].waveform, kernelEntry.sourceTrace->rate);
    return content;
}

std::vector<int> filterGalleryRows(const GallerySource& source, std::span<const project::Verdict> verdicts,
                                   const GalleryFilter& filter) {
    std::vector<bool> passesByGroup;
    passesByGroup.reserve(source.groups.size());
    for (const GalleryGroup& group : source.groups) {
        passesByGroup.push_back((filter.className.isEmpty() || group.className == filter.className) &&
                                (filter.groupName.isEmpty() || group.name == filter.groupName));
    }
    const bool passesAnyVerdict = !filter.verdict || verdicts.empty();
    std::vector<int> rows;
    std::ranges::copy_if(source.rowsByScore, std::back_inserter(rows), [&](int row) {
        return passesByGroup[source.items[row].group] && (passesAnyVerdict || verdicts[row] == filter.verdict);
    });
    return rows;
}

}  // namespace laglens::gui
