#pragma once

#include "app/figures/item_scene.h"

namespace laglens::figures {

/// A record section of the items, both as cut and aligned by their arrival times. Each table row is an item.
class ArrivalsScene : public ItemScene {
public:
    using ItemScene::ItemScene;

    void update() override;
    widgets::Figure buildFigure() override;
    std::vector<DetailView> listDetails() override;
    void setCurrentRow(Index row, Index column) override;
    std::optional<Index> currentRow() const override { return m_output ? std::optional(firstItem()) : std::nullopt; }
    widgets::Zoom& xZoom() override { return *m_timeZoom; }

private:
    void selectItem(Index item) override { selectPair(item, item); }
    widgets::Pane makeItemPane(const QString& name, widgets::Axis x);
    widgets::Figure buildShiftsDetail();

    Shared<PairsOutput> m_output;
    std::vector<double> m_shifts;  ///< Each item's arrival time in its window minus the mean, in seconds.
    std::shared_ptr<widgets::Zoom> m_timeZoom = std::make_shared<widgets::Zoom>();
    widgets::AsyncCache<std::vector<std::shared_ptr<const widgets::Envelope>>, Shared<Items>> m_envelopes;
};

}  // namespace laglens::figures
