#pragma once

#include "app/gui/gallery_source.h"

namespace laglens::gui {

/// Fills a source whose `result` is that of discover: each family is a group, with its stack as the reference.
void supplyDiscoverItems(GallerySource& source);

}  // namespace laglens::gui
