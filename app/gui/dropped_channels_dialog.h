#pragma once

#include <QWidget>

#include "compute/pipeline/analysis_result.h"

namespace laglens::gui {

/// Shows a modal table of `channels`, which can be sorted by any column.
void showDroppedChannels(QWidget* parent, const Shared<std::vector<DroppedChannel>>& channels);

}  // namespace laglens::gui
