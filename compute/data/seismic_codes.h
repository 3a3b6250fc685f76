#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace laglens {

/// The parts of `[FILE:]STA`, `NET.STA`, `NET.STA.LOC` or `NET.STA.LOC.CHA[@RATEHz]`.
struct SeismicId {
    std::string filePrefix;  ///< Distinguishes traces of one id in several files.
    std::string network;
    std::string station;
    std::optional<std::string> location;  ///< Empty for a blank code, which may be spelt `--`.
    std::optional<std::string> channel;   ///< Set exactly if the name has all four codes.

    auto operator<=>(const SeismicId&) const = default;
};

/// A name of more than four codes is returned whole, as the station.
SeismicId parseSeismicId(std::string_view name);

/// `name` without the `@50Hz` that marks the part of a channel after a change of sample rate.
std::string_view stripRateSuffix(std::string_view name);

}  // namespace laglens
