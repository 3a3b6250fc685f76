#include "compute/data/event_ids.h"

#include <algorithm>

#include "compute/core/text_format.h"

namespace laglens {
namespace {

std::string shortenPublicId(const std::string& publicId) {
    const std::string folded = foldAsciiCase(publicId);
    for (const std::string_view key : {"eventid=", "evid="}) {
        if (const std::size_t keyIndex = folded.find(key); keyIndex != std::string::npos) {
            const std::string value = publicId.substr(keyIndex + key.size());
            return normalizeEventId(value.substr(0, value.find('&')));
        }
    }
    return normalizeEventId(publicId.substr(publicId.rfind('/') + 1));
}

}  // namespace

std::string normalizeEventId(std::string id) {
    std::string_view digits = id;
    if (digits.ends_with(".0") || digits.ends_with(",0")) digits.remove_suffix(2);
    if (digits.empty() || digits.find_first_not_of("0123456789") != std::string_view::npos) return id;
    return std::string(digits.substr(std::min(digits.find_first_not_of('0'), digits.size() - 1)));
}

std::string UniqueEventIds::makeUnique(const std::string& id) {
    int& useCount = m_useCounts[id];
    if (++useCount == 1) return id;
    std::string uniqueId = concatText(id, "-", useCount);
    while (!m_useCounts.try_emplace(uniqueId, 1).second) uniqueId = concatText(id, "-", ++useCount);
    return uniqueId;
}

std::vector<std::string> makeEventIds(std::span<const std::string> publicIds) {
    std::vector<std::string> ids;
    std::unordered_map<std::string, std::string_view> publicIdsByShortId;
    bool areDistinct = true;
    for (const std::string& publicId : publicIds) {
        const std::string& id = ids.emplace_back(shortenPublicId(publicId));
        areDistinct = areDistinct && publicIdsByShortId.try_emplace(id, publicId).first->second == publicId;
    }
    UniqueEventIds uniqueIds;
    for (std::size_t index = 0; index < ids.size(); ++index) {
        const std::string& id = areDistinct && !ids[index].empty() ? ids[index] : publicIds[index];
        ids[index] = uniqueIds.makeUnique(id.empty() ? std::to_string(index + 1) : id);
    }
    return ids;
}

std::string makePickChannelName(const std::string& network, const std::string& station, const std::string& location,
                                const std::string& channel) {
    if (!location.empty() || !channel.empty()) return concatText(network, ".", station, ".", location, ".", channel);
    return network.empty() ? station : concatText(network, ".", station);
}

}  // namespace laglens
