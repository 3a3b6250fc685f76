#pragma once

#include "app/project/document/document.h"

namespace laglens::bench {

/// 30 channels of red noise at 100 Hz as Steim-2 miniSEED, with an event of one of 10 families every 80 s.
struct NetworkRecord {
    Index seconds = 86'400;

    Index getEventCount() const;

    /// Returns a scan of the files, with up to 100 of the first events as templates.
    project::Document write(const QString& directory) const;
};

}  // namespace laglens::bench
