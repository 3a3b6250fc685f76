#pragma once

#include <string>
#include <string_view>

#include "compute/core/text_format.h"

namespace laglens::formats {

/// Bytes from a file as valid UTF-8 on one line, composed, without control characters or surrounding space.
std::string toPrintable(std::string_view bytes);

/// A value from a file for a message: printable, shortened and in quotes.
std::string quoteForMessage(std::string_view bytes);

}  // namespace laglens::formats
