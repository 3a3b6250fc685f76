#pragma once

#include <optional>
#include <string>
#include <unordered_map>

#include "compute/core/text_format.h"
#include "compute/data/trace.h"

namespace laglens {

/// Abbreviates a list of `count` names for a message: "a", "a and 1 other", "a and 2 others".
inline std::string formatFirstAndOthers(const std::string& first, Index count) {
    return count > 1 ? first + " and " + formatCount(count - 1, "other") : first;
}

/// Returns the N of a name of the form `stem:N`, which readers assign to unnamed channels.
std::optional<double> parseChannelIndex(const std::string& name);

/// "a, b, c and 7 more", for messages.
std::string formatTraceNames(const std::vector<Trace>& traces);

/// Makes names unique by appending a counter.
class UniqueNames {
public:
    /// The name itself the first time, then "name (2)" and so on.
    std::string makeUnique(const std::string& name);

private:
    std::unordered_map<std::string, Index> m_useCounts;
};

}  // namespace laglens
