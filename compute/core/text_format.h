#pragma once

#include <string>
#include <string_view>
#include <type_traits>

#include "compute/core/types.h"

namespace laglens {

/// Up to `digits` significant digits, the same in every locale.
std::string formatRounded(double value, int digits = 6);

/// `1 record`, `2 records`.
std::string formatCount(Index count, std::string_view noun);

std::string foldAsciiCase(const std::string& name);

/// Concatenates strings and numbers; floating-point values are rounded as by formatRounded.
template <class... Parts>
std::string concatText(const Parts&... parts) {
    std::string text;
    const auto add = [&text](const auto& part) {
        using Part = std::decay_t<decltype(part)>;
        if constexpr (std::is_floating_point_v<Part>) {
            text += formatRounded(part);
        } else if constexpr (std::is_integral_v<Part> && !std::is_same_v<Part, char>) {
            text += std::to_string(part);
        } else {
            text += part;
        }
    };
    (add(parts), ...);
    return text;
}

}  // namespace laglens
