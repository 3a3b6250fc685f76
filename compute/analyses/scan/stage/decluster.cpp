#include "compute/analyses/scan/stage/decluster.h"

#include <set>

#include "compute/correlation/peaks/argsort.h"

namespace laglens {

std::vector<bool> selectBestPerEvent(std::span<const TimedMatch> matches, double minSeparationSeconds) {
    std::set<std::pair<Index, double>> events;
    std::vector<bool> isKept(matches.size());
    for (const Index index :
         argsortDescending(std::ssize(matches), [&](Index row) { return matches[row].statistic; })) {
        const auto [scan, seconds, statistic] = matches[index];
        const auto neighbour = events.upper_bound({scan, seconds - minSeparationSeconds});
        isKept[index] = neighbour == events.end() || *neighbour >= std::pair(scan, seconds + minSeparationSeconds);
        if (isKept[index]) events.emplace(scan, seconds);
    }
    return isKept;
}

}  // namespace laglens
