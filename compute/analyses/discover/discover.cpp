#include "compute/analyses/discover/discover.h"

#include <map>
#include <utility>

#include "compute/analyses/discover/event_clusters.h"
#include "compute/analyses/discover/link_thresholds.h"
#include "compute/analyses/scan/scan.h"

namespace laglens {
namespace {

struct ScannedCluster {
    EventCluster cluster;
    std::vector<Occurrence> matches;  ///< Of its stack on the whole record, by position.
};

/// Occurrences that overlap by more than a quarter are one event.
Index getOccurrenceSeparation(const DiscoverRecord& record) { return record.length - record.length / 4; }

/// Moves a bounded number of events out of `pending`, and returns them with their partners, so that a family with few
/// members is not lost among thousands of others.
std::vector<LinkedEvent> takeEventsToCluster(std::vector<LinkedEvent>& pending, std::span<const LinkedEvent> all) {
    constexpr Index kMaxEventCount = 1024;
    if (std::ssize(pending) <= kMaxEventCount && pending.size() == all.size()) return std::exchange(pending, {});
    const Index stride = divideRoundingUp(std::ssize(pending), kMaxEventCount / 2);
    std::map<Index, LinkedEvent> selected;
    std::vector<LinkedEvent> remaining;
    for (Index index = 0; const LinkedEvent& event : pending) {
        if (index++ % stride != 0) {
            remaining.push_back(event);
            continue;
        }
        auto partner = std::ranges::lower_bound(all, event.partner, {}, &LinkedEvent::position);
        if (partner == all.end() ||
            (partner != all.begin() && event.partner - partner[-1].position < partner->position - event.partner))
            --partner;
        selected.emplace(event.position, event);
        selected.emplace(partner->position, *partner);
    }
    pending = std::move(remaining);
    std::vector<LinkedEvent> events;
    events.reserve(selected.size());
    for (const auto& [position, event] : selected) events.push_back(event);
    return events;
}

std::vector<ScannedCluster> scanWithStacks(const DiscoverRecord& record, std::vector<EventCluster> clusters,
                                           const Threshold& threshold, const Job& job) {
    std::vector<ScannedCluster> scanned;
    Dictionary stacks;
    for (EventCluster& cluster : clusters) {
        stacks.push_back(cluster.stack);
        scanned.push_back({std::move(cluster)});
    }
    if (stacks.empty()) return scanned;
    const Index hop = record.signal.samplesPerPosition();
    const std::vector<Range> chunks = record.listChunks();
    for (double index = 0; const Range chunk : chunks) {
        const ScanOptions options{.surface = {.range = {chunk.begin, chunk.end + record.length - 1}},
                                  .selection = {.threshold = threshold},
                                  .polarity = Polarity::Positive};
        const Job subJob = job.makeSubJob(index / chunks.size(), (index + 1) / chunks.size());
        const ScanResult result =
            scan(record.load({options.surface.range}), stacks, options, {subJob.backend, subJob.checkpoint});
        for (auto cluster = scanned.begin(); const KernelScan& kernel : result.kernels) {
            for (const Peak& peak : std::span(kernel.peaks).first(kernel.matchCount))
                cluster->matches.push_back({0, peak.position * hop, peak.score, peak.offset * hop});
            ++cluster;
        }
        ++index;
    }
    for (ScannedCluster& cluster : scanned) std::ranges::sort(cluster.matches, {}, &Occurrence::position);
    return scanned;
}

/// A stack of narrow-band noise matches all through the bursts that its members were cut from, and its members are only
/// the best of those matches. Returns whether most members have several such weaker matches nearby.
bool isBurstNoise(const DiscoverRecord& record, const ScannedCluster& scanned) {
    constexpr Index kMinMatchCount = 2;
    // A larger cluster is a swarm, in which strong and weak events lie close together.
    constexpr std::size_t kMaxMemberCount = 8;
    const Index radius = 8 * record.length;
    const auto& [cluster, matches] = scanned;
    if (record.signal.kind() == Signal::Kind::Spectrogram || cluster.members.size() > kMaxMemberCount) return false;
    Index memberCount = 0;
    for (auto score = cluster.stackScores.begin(); const LinkedEvent& member : cluster.members) {
        const auto isWeaker = [low = scaleThreshold(*score, 0.35), high = scaleThreshold(*score, 0.75)](
                                  const Occurrence& match) { return low < match.score && match.score < high; };
        if (std::count_if(std::ranges::lower_bound(matches, member.position - radius, {}, &Occurrence::position),
                          std::ranges::upper_bound(matches, member.position + radius, {}, &Occurrence::position),
                          isWeaker) >= kMinMatchCount)
            ++memberCount;
        ++score;
    }
    return 2 * memberCount >= std::ssize(cluster.members);
}

/// The matches of the stacks that have been accepted so far.
class AcceptedMatches {
public:
    AcceptedMatches(Index separation, double cut) : m_separation(separation), m_cut(cut) {}

    void add(std::span<const Occurrence> matches) {
        for (const Occurrence& match : matches) m_scores.emplace(match.position, match.score);
    }

    /// Whether a stack matches `event` about as well as its own family does.
    bool explains(const LinkedEvent& event) const {
        return std::any_of(m_scores.lower_bound(event.position - m_separation + 1),
                           m_scores.upper_bound(event.position + m_separation - 1),
                           [&](const auto& match) { return computeEventDistance(event, match.second) <= m_cut / 2; });
    }

private:
    Index m_separation;
    double m_cut;
    std::multimap<Index, float> m_scores;
};

/// An event that is longer than the window gives several clusters. Removes each cluster most of whose members lie at
/// one lag from a stronger member of another.
void removeContinuations(const DiscoverRecord& record, std::vector<ScannedCluster>& clusters) {
    const Index maxLag = 2 * record.length;
    const Index tolerance = std::max(record.length / 50, 2 * record.signal.samplesPerPosition());
    std::multimap<Index, std::pair<Index, double>> members;  // By position: the cluster and the energy.
    for (Index index = 0; index < std::ssize(clusters); ++index) {
        for (const LinkedEvent& member : clusters[index].cluster.members)
            members.emplace(member.position, std::pair(index, member.logEnergy));
    }
    std::vector<ScannedCluster> remaining;
    for (Index index = 0; index < std::ssize(clusters); ++index) {
        std::vector<std::pair<Index, Index>> lags;  // With the other cluster first.
        for (const LinkedEvent& member : clusters[index].cluster.members) {
            const auto end = members.upper_bound(member.position + maxLag);
            for (auto other = members.lower_bound(member.position - maxLag); other != end; ++other) {
                if (other->second.first != index && other->second.second > member.logEnergy)
                    lags.emplace_back(other->second.first, other->first - member.position);
            }
        }
        std::ranges::sort(lags);
        const std::size_t half = clusters[index].cluster.members.size() / 2;
        bool isContinuation = false;
        for (std::size_t last = half; last < lags.size() && !isContinuation; ++last) {
            isContinuation = lags[last].first == lags[last - half].first &&
                             lags[last].second - lags[last - half].second <= tolerance;
        }
        if (!isContinuation) remaining.push_back(std::move(clusters[index]));
    }
    clusters = std::move(remaining);
}

/// Gives each event to the stack that matches it best. A member of a cluster needs no match of the scan by default,
/// whose threshold is high where events fill the record.
Discovery assignOccurrences(const DiscoverRecord& record, std::vector<ScannedCluster> clusters,
                            const Threshold& threshold) {
    std::vector<Occurrence> occurrences;
    for (Index family = 0; family < std::ssize(clusters); ++family) {
        const auto& [cluster, matches] = clusters[family];
        for (const Occurrence& match : matches)
            occurrences.push_back({family, match.position, match.score, match.offset});
        for (std::size_t index = 0; index < cluster.members.size() && threshold == Threshold{}; ++index) {
            const Index position = cluster.members[index].position;
            const auto match =
                std::ranges::lower_bound(matches, position - record.length / 2, {}, &Occurrence::position);
            const bool isMatched = match != matches.end() && match->position <= position + record.length / 2;
            if (!isMatched && cluster.stackScores[index] > 0)
                occurrences.push_back({family, position, cluster.stackScores[index]});
        }
    }
    std::ranges::stable_sort(occurrences, std::greater(), &Occurrence::score);
    removeOverlappingItems(occurrences, getOccurrenceSeparation(record));
    std::ranges::sort(occurrences, {}, &Occurrence::position);

    std::vector<std::vector<Occurrence>> groups(clusters.size());
    for (const Occurrence& occurrence : occurrences) groups[occurrence.family].push_back(occurrence);
    std::erase_if(groups, [](const std::vector<Occurrence>& group) { return group.size() < 2; });
    std::ranges::sort(groups, {}, [](const std::vector<Occurrence>& group) {
        return std::pair(-std::ssize(group), group.front().position);
    });
    Discovery discovery;
    for (const std::vector<Occurrence>& group : groups) {
        EventCluster& cluster = clusters[group.front().family].cluster;
        const Range indices = Range{0, std::ssize(group)}.movedBy(std::ssize(discovery.occurrences));
        for (Occurrence occurrence : group) {
            occurrence.family = std::ssize(discovery.families);
            discovery.occurrences.push_back(occurrence);
        }
        discovery.families.push_back({std::move(cluster.stack), cluster.members[cluster.medoid].position, indices});
    }
    return discovery;
}

}  // namespace

Discovery findFamilies(const DiscoverRecord& record, std::span<const Link> links, const FamilyOptions& options,
                       const Job& job) {
    const std::vector<LinkedEvent> events = mergeLinksIntoEvents(record, links, job.makeSubJob(0, 0.1));
    std::vector<ScannedCluster> accepted;
    AcceptedMatches acceptedMatches(getOccurrenceSeparation(record), options.cut);
    const auto isExplained = std::bind_front(&AcceptedMatches::explains, &acceptedMatches);
    for (std::vector<LinkedEvent> pending = events; !pending.empty();) {
        const auto getProgress = [&] { return 1 - 0.9 * pending.size() / events.size(); };
        const double previousProgress = getProgress();
        std::vector<LinkedEvent> selected = takeEventsToCluster(pending, events);
        const Job roundJob = job.makeSubJob(previousProgress, getProgress());
        std::vector<EventCluster> clusters =
            clusterEvents(record, std::move(selected), options.linkage, options.cut, roundJob.makeSubJob(0, 0.5));
        for (ScannedCluster& scanned :
             scanWithStacks(record, std::move(clusters), options.threshold, roundJob.makeSubJob(0.5, 1))) {
            const std::vector<LinkedEvent>& members = scanned.cluster.members;
            if (2 * std::ranges::count_if(members, isExplained) >= std::ssize(members)) continue;
            if (options.threshold == Threshold{} && isBurstNoise(record, scanned)) continue;
            acceptedMatches.add(scanned.matches);
            accepted.push_back(std::move(scanned));
        }
        std::erase_if(pending, isExplained);
    }
    removeContinuations(record, accepted);
    return assignOccurrences(record, std::move(accepted), options.threshold);
}

}  // namespace laglens
