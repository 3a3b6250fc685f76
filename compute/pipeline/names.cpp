#include "compute/pipeline/names.h"

#include "compute/parameters/parameters.h"

namespace laglens {

std::optional<double> parseChannelIndex(const std::string& name) {
    const std::size_t colon = name.rfind(':');
    return colon == std::string::npos ? std::nullopt : parseFiniteNumber(std::string_view(name).substr(colon + 1));
}

std::string formatTraceNames(const std::vector<Trace>& traces) {
    constexpr Index kMaxListedCount = 6;
    std::string names;
    for (Index index = 0; index < std::min(std::ssize(traces), kMaxListedCount); ++index) {
        names += (index > 0 ? ", " : "") + traces[index].name;
    }
    return std::ssize(traces) > kMaxListedCount
               ? names + " and " + std::to_string(traces.size() - kMaxListedCount) + " more"
               : names;
}

std::string UniqueNames::makeUnique(const std::string& name) {
    const Index useCount = ++m_useCounts[name];
    return useCount == 1 ? name : makeUnique(name + " (" + std::to_string(useCount) + ')');
}

}  // namespace laglens
