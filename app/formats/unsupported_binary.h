#pragma once

#include <string_view>

namespace laglens::formats {

/// Throws UnknownFormat that names the format if `head` starts a known binary recording that laglens does not read.
/// Some of the signatures are short, so it is for files that every reader has declined.
void rejectUnsupportedBinary(std::string_view head);

}  // namespace laglens::formats
