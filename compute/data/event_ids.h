#pragma once

#include <span>
#include <string>
#include <unordered_map>
#include <vector>

// The names that events and picks get, whichever format or language they come from.
namespace laglens {

/// Spells an integer in one way: 007 and 7.0 become 7. Other ids are unchanged.
std::string normalizeEventId(std::string id);

class UniqueEventIds {
public:
    /// Returns `id` the first time, then `id-2` and so on.
    std::string makeUnique(const std::string& id);

private:
    std::unordered_map<std::string, int> m_useCounts;
};

/// Returns distinct ids for QuakeML resource identifiers: the value of a query's `eventid`, else the last path segment.
/// Identifiers are kept whole if those would not tell them apart.
std::vector<std::string> makeEventIds(std::span<const std::string> publicIds);

/// Returns NET.STA.LOC.CHA, or NET.STA or STA if the other codes are empty, so that they match any.
std::string makePickChannelName(const std::string& network, const std::string& station, const std::string& location,
                                const std::string& channel);

}  // namespace laglens
