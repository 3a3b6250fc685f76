#pragma once

#include "app/figures/scene_context.h"

namespace laglens::figures {

/// Stations and epicentres, in an equirectangular projection.
class MapPlot {
    Q_DECLARE_TR_FUNCTIONS(MapPlot)

public:
    explicit MapPlot(SceneContext& context) : m_context(context) {}

    /// Whether the context's result has any station or epicentre.
    bool hasPositions() const;

    /// A click on a template makes it the current kernel, and then calls `onKernelSelected`.
    widgets::Figure buildFigure(const std::function<void()>& onKernelSelected);

private:
    SceneContext& m_context;
    std::shared_ptr<widgets::Zoom> m_longitudeZoom = std::make_shared<widgets::Zoom>();
    std::shared_ptr<widgets::Zoom> m_latitudeZoom = std::make_shared<widgets::Zoom>();
};

}  // namespace laglens::figures
