#include "compute/data/seismic_codes.h"

#include <vector>

namespace laglens {
namespace {

std::string trimCode(std::string_view code) {
    while (code.starts_with(' ')) code.remove_prefix(1);
    while (code.ends_with(' ')) code.remove_suffix(1);
    return std::string(code);
}

}  // namespace

std::string_view stripRateSuffix(std::string_view name) {
    return name.ends_with("Hz") ? name.substr(0, name.rfind('@')) : name;
}

SeismicId parseSeismicId(std::string_view name) {
    SeismicId id;
    if (const std::size_t colon = name.rfind(':'); colon != std::string_view::npos) {
        id.filePrefix = name.substr(0, colon + 1);
        name.remove_prefix(colon + 1);
    }
    std::vector<std::string> codes;
    for (std::string_view remaining = stripRateSuffix(name);;) {
        const std::size_t dot = remaining.find('.');
        codes.push_back(trimCode(remaining.substr(0, dot)));
        if (dot == std::string_view::npos) break;
        remaining.remove_prefix(dot + 1);
    }
    if (codes.size() == 1 || codes.size() > 4) {
        id.station = trimCode(name);
        return id;
    }
    id.network = codes[0] == "--" ? "" : codes[0];
    id.station = codes[1];
    if (codes.size() > 2) id.location = codes[2] == "--" ? "" : codes[2];
    if (codes.size() > 3) id.channel = codes[3];
    return id;
}

}  // namespace laglens
