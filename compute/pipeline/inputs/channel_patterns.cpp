#include "compute/pipeline/inputs/channel_patterns.h"

#include <fnmatch.h>

#include <charconv>

namespace laglens {
namespace {

std::optional<Index> parseUnsignedIndex(std::string_view text) {
    std::uint32_t index = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), index);
    return error == std::errc() && end == text.data() + text.size() ? std::optional<Index>(index) : std::nullopt;
}

}  // namespace

std::optional<Range> parseIndexRange(std::string_view text) {
    const std::size_t dash = text.find('-');
    const auto first = parseUnsignedIndex(text.substr(0, dash));
    const auto last = dash == text.npos ? first : parseUnsignedIndex(text.substr(dash + 1));
    return first && last ? std::optional(Range{*first, *last + 1}) : std::nullopt;
}

bool isTracePattern(const std::string& text) {
    const std::string_view suffix = std::string_view(text).substr(text.rfind(':') + 1);
    return text.find_first_of("*?[") != text.npos || (suffix.contains('-') && parseIndexRange(suffix));
}

bool matchesTracePattern(const std::string& pattern, const std::string& name) {
    // A stem that equals the name's is literal, whatever characters the file's name has.
    const std::size_t stemLength = pattern.rfind(':') + 1;
    const std::size_t literalLength = name.compare(0, stemLength, pattern, 0, stemLength) == 0 ? stemLength : 0;
    const char* patternSuffix = pattern.c_str() + literalLength;
    const char* nameSuffix = name.c_str() + literalLength;
    if (const auto range =
            std::string_view(patternSuffix).contains('-') ? parseIndexRange(patternSuffix) : std::nullopt) {
        const auto index = parseUnsignedIndex(std::string_view(name).substr(name.rfind(':') + 1));
        if (index) return range->contains(*index);
    }
    return fnmatch(patternSuffix, nameSuffix, 0) == 0;
}

}  // namespace laglens
