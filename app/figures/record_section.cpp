#include "app/figures/record_section.h"

#include "widgets/layers/curve_layers.h"

namespace laglens::figures {

void addRecordSection(widgets::Pane& pane, Index laneCount, const std::function<SectionLane(Index)>& getLane) {
    constexpr Index kMaxSectionLanes = 100;
    const Range lanes = widgets::UniformCells::fromCentres(0, 1, laneCount).findOverlapping(pane.y.range);
    const Index stride = divideRoundingUp(lanes.size(), kMaxSectionLanes);
    // Close lanes may overlap a little, as in a printed section.
    const double height = stride * (lanes.size() > 16 ? 1.8 : 0.92);
    for (Index index = lanes.begin; index < lanes.end; index += stride) {
        const SectionLane lane = getLane(index);
        if (!lane.envelope) continue;
        const widgets::Extent values = widgets::WaveformLayer(lane.envelope, lane.start, lane.step, {})
                                           .computeValueRange(pane.x.range)
                                           .withPadding(0);
        const double gain = -height / values.span();
        pane.addLayer(widgets::WaveformLayer(
            lane.envelope, lane.start, lane.step,
            {pane.y.getItemName(index), lane.colorRole, 1, gain, index - gain * values.centre()}));
    }
}

}  // namespace laglens::figures
