#pragma once

// The sites and the time zone of a survey's recordings.

#include "app/project/inputs/file_set.h"

namespace laglens::project {

/// Converts Trace::recorder from local time to UTC, unless its zone is known.
void applyUtcOffset(Trace& trace, double utcOffsetHours);

/// Returns the site of a recording in `subdirectory`: that path, without the levels that recorders create below a site
/// (`Data`, or a date).
QString getSiteName(const QString& subdirectory);

/// Gives the traces of `files` their sites, and applies the parameter `utc-offset`. Returns `loaded` if nothing
/// changes.
Shared<LoadedTraces> applySurveyMetadata(const Shared<LoadedTraces>& loaded, const std::vector<ListedFile>& files,
                                         std::optional<double> utcOffsetHours);

}  // namespace laglens::project
