#include "app/gui/discover_gallery.h"

#include "compute/analyses/discover/stage/discover_output.h"
#include "widgets/plot/text.h"

namespace laglens::gui {

void supplyDiscoverItems(GallerySource& source) {
    const Shared<DiscoverOutput> output = source.result.get<DiscoverOutput>();
    const DiscoverRecord& record = output->input->record;
    const auto band = record.band.transform([](auto hertz) { return widgets::Extent{hertz.first, hertz.second}; });
    source.referenceTitle = QObject::tr("Stack");
    source.allGroupsText = QObject::tr("All families");
    for (Index family = 0; family < std::ssize(output->discovery.families); ++family) {
        const auto makeStackContent = [output, family, band] {
            const Kernel& stack = output->discovery.families[family].stack;
            widgets::ThumbnailContent content{.band = band};
            for (const KernelChannel& channel : stack.channels) content.addWaveformLane(channel.waveform, stack.rate);
            return content;
        };
        source.groups.push_back({widgets::toDisplayText(getFamilyKernelName(family)), {}, makeStackContent});
    }
    for (const Occurrence& occurrence : output->discovery.occurrences) {
        const auto [trace, position] = output->input->locate(occurrence.position);
        source.items.push_back(
            {trace, {position, position + record.length}, band, occurrence.score, static_cast<int>(occurrence.family)});
    }
    if (record.signal.kind() != Signal::Kind::Network) return;
    source.listLanes = [output](Index row) {
        const Occurrence& occurrence = output->discovery.occurrences[row];
        const DiscoverRecord& searched = output->input->record;
        std::vector<widgets::ThumbnailContent::Lane> lanes;
        for (const KernelChannel& channel : output->discovery.families[occurrence.family].stack.channels) {
            lanes.push_back({Shared<Trace>(output, searched.signal.findTrace(channel)),
                             Range{0, searched.length}.movedBy(occurrence.position)});
        }
        return lanes;
    };
}

}  // namespace laglens::gui
