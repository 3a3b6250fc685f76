#include "compute/data/phase_labels.h"

#include <algorithm>
#include <array>

#include "compute/core/text_format.h"

namespace laglens {

std::optional<DirectPhase> parseDirectPhase(std::string_view label) {
    std::string letters = foldAsciiCase(std::string(label));
    if (letters.starts_with('i') || letters.starts_with('e')) letters.erase(0, 1);  // Impulsive or emergent onset.
    if (!letters.starts_with('p') && !letters.starts_with('s')) return {};
    const char wave = letters.front() == 'p' ? 'P' : 'S';
    const std::string suffix = letters.substr(1);
    if (suffix.empty() || suffix == "1" || letters == "sh" || letters == "sv") return DirectPhase{wave, 0};
    if (suffix == "*") return DirectPhase{wave, 'b'};
    if (suffix == "g" || suffix == "b" || suffix == "n") return DirectPhase{wave, suffix.front()};
    return {};
}

bool isAmplitudeLabel(std::string_view label) {
    constexpr std::array kPrefixes{"iam", "ivm", "am"};
    constexpr std::array kLabels{"ml", "mlv", "mlh", "mb", "ms", "mwp", "md", "pmax", "smax", "max", "end", "coda"};
    const std::string letters = foldAsciiCase(std::string(label));
    return label == "A" ||
           std::ranges::any_of(kPrefixes, [&](const char* prefix) { return letters.starts_with(prefix); }) ||
           std::ranges::any_of(kLabels, [&](const char* known) { return letters == known; });
}

}  // namespace laglens
