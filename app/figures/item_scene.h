#pragma once

#include "app/figures/scene.h"
#include "widgets/layers/heat_map_layer.h"

namespace laglens::figures {

/// Base of the pairs and matrix scenes: item x item matrices with one current cell.
class ItemScene : public Scene {
public:
    using Scene::Scene;

    void updateSelectionFromContext() override;
    widgets::Zoom& xZoom() override { return *m_columnZoom; }
    widgets::Zoom& yZoom() override { return *m_rowZoom; }

protected:
    /// `order` lists the item indices in display order.
    void setItems(Shared<Items> items, std::vector<Index> order);
    const Shared<Items>& items() const { return m_items; }
    const Shared<std::vector<Index>>& order() const { return m_order; }
    const std::shared_ptr<widgets::Zoom>& rowZoom() const { return m_rowZoom; }
    Index itemCount() const { return std::ssize(m_items->names); }
    QString getItemName(Index item) const { return widgets::toDisplayText(m_items->names[item]); }

    /// The current cell, as item indices.
    Index firstItem() const { return m_firstItem; }
    Index secondItem() const { return m_secondItem; }
    void setPair(Index firstItem, Index secondItem);

    /// Calls setPair() and updates the context's current kernel and trace, so that list commands apply to the pair.
    void selectPair(Index firstItem, Index secondItem);

    /// The item of the pair that the kernel and trace lists highlight.
    virtual Index getListItem() const { return m_firstItem; }

    /// Called when `item` is selected in a list.
    virtual void selectItem(Index item) { selectPair(item, item == m_secondItem ? m_firstItem : m_secondItem); }

    widgets::Axis makeOrderedItemAxis(const std::shared_ptr<widgets::Zoom>& zoom) const;

    /// Rows are first items and columns second items. A click selects a cell. `surface` may be null.
    widgets::Pane makeMatrixPane(const QString& name, const std::shared_ptr<const widgets::Surface>& surface,
                                 const widgets::ColorScale& scale);

    /// Overlays the second item on the first, shifted earlier by `lag` samples and scaled to the same RMS.
    /// It is inverted if `score` is negative; for a weighted score that sign may differ from the unweighted
    /// correlation's.
    static Overlay makeAlignedOverlay(const Items& items, Index firstItem, Index secondItem, Index lag, double score,
                                      const QString& title);

private:
    std::string getListSelectionName() const;
    Index findDisplayIndex(Index item) const { return std::ranges::find(*m_order, item) - m_order->begin(); }

    Shared<Items> m_items;
    Shared<std::vector<Index>> m_order;
    std::string m_listSelectionName;  ///< The lists' current item at the last synchronisation.
    Index m_firstItem = 0;
    Index m_secondItem = 0;
    std::shared_ptr<widgets::Zoom> m_rowZoom = std::make_shared<widgets::Zoom>();
    std::shared_ptr<widgets::Zoom> m_columnZoom = std::make_shared<widgets::Zoom>();
};

/// Returns a `count` x `count` surface whose tiles are computed on demand.
widgets::Surface makeMatrixSurface(Index count, const std::function<float(Index row, Index column)>& valueAt,
                                   const Job& job);

}  // namespace laglens::figures
