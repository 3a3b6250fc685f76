#pragma once

#include <memory>

#include "app/formats/recording.h"

namespace laglens::formats {

/// Joins the DAS files of each acquisition in order of time. The earliest recording is replaced by one with the joined
/// traces, under its names, and the others by empty ones. Files that cover mostly the same time stay separate.
void joinAcquisitions(std::vector<std::shared_ptr<const Recording>>& recordings, std::vector<std::string>& warnings);

}  // namespace laglens::formats
