#include "compute/core/text_format.h"

#include <algorithm>
#include <array>
#include <charconv>

namespace laglens {

std::string formatRounded(double value, int digits) {
    std::array<char, 40> text{};
    return {text.data(), std::to_chars(text.begin(), text.end(), value, std::chars_format::general, digits).ptr};
}

std::string formatCount(Index count, std::string_view noun) {
    return concatText(count, " ", noun, count == 1 ? "" : "s");
}

std::string foldAsciiCase(const std::string& name) {
    std::string folded = name;
    for (char& character : folded) {
        if (character >= 'A' && character <= 'Z') character += 'a' - 'A';
    }
    return folded;
}

}  // namespace laglens
