#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace laglens::formats {

/// Recognises text that has rows of numbers but is not a delimited signal: an unsupported seismological format, labels
/// or a recorder's log. Returns an error message that names the format. Reads only the start of `text`.
std::optional<std::string> describeUnsupportedText(std::string_view text);

/// Whether the first rows are `START<tab>END` with an optional label, as Audacity writes them. With `requiresText`,
/// some label must be a word.
bool isLabelTrack(std::string_view text, bool requiresText);

}  // namespace laglens::formats
