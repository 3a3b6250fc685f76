#pragma once

// Patterns that stand for several traces: wildcards, and inclusive ranges of channel indices such as 100-200.

#include <optional>
#include <string>
#include <string_view>

#include "compute/core/types.h"

namespace laglens {

/// Parses `N` or `FIRST-LAST`.
std::optional<Range> parseIndexRange(std::string_view text);

/// Whether `text` has a wildcard, or ends with a range.
bool isTracePattern(const std::string& text);

/// Whether `name` matches `pattern`, which has wildcards or is `stem:FIRST-LAST`.
bool matchesTracePattern(const std::string& pattern, const std::string& name);

}  // namespace laglens
