#include "compute/analyses/discover/event_clusters.h"

#include <tbb/parallel_for.h>

#include <array>
#include <map>

#include "compute/analyses/discover/event_excerpts.h"
#include "compute/analyses/discover/link_thresholds.h"
#include "compute/backend/score_sample.h"
#include "compute/correlation/banks/kernel_checks.h"
#include "compute/dsp/mean_example.h"
#include "compute/dsp/vector_math/standardisation.h"

namespace laglens {
namespace {

/// The best alignment of every pair of events.
struct PairAlignments {
    Index count = 0;
    std::vector<EventExcerpts::Alignment> alignments;

    const EventExcerpts::Alignment& at(Index kernel, Index event) const { return alignments[kernel * count + event]; }

    /// The mean of both directions. A window that holds only a part of an event matches in one of them alone.
    float getScore(Index first, Index second) const {
        return (std::fmax(at(first, second).score, 0.0F) + std::fmax(at(second, first).score, 0.0F)) / 2;
    }
};

/// Returns the clusters of two or more that the merges up to `cut` form, each as sorted indices.
std::vector<std::vector<Index>> cutTree(const std::vector<Merge>& merges, double cut) {
    std::vector<std::vector<Index>> clusters;
    for (Index item = 0; item <= std::ssize(merges); ++item) clusters.push_back({item});
    for (const Merge& merge : merges) {
        if (merge.distance > cut) break;
        std::vector<Index> joined;
        std::ranges::merge(clusters[merge.left], clusters[merge.right], std::back_inserter(joined));
        clusters[merge.left].clear();
        clusters[merge.right].clear();
        clusters.push_back(std::move(joined));
    }
    std::erase_if(clusters, [](const std::vector<Index>& cluster) { return cluster.size() < 2; });
    std::ranges::sort(clusters, {},
                      [](const std::vector<Index>& cluster) { return std::pair(-std::ssize(cluster), cluster[0]); });
    return clusters;
}

/// Returns the mean score of each of `members` with the others.
std::vector<double> computeMeanScores(const PairAlignments& pairs, std::span<const Index> members) {
    std::vector<double> means;
    for (const Index member : members) {
        double sum = 0;
        for (const Index other : members) sum += other != member ? pairs.getScore(member, other) : 0;
        means.push_back(sum / (members.size() - 1));
    }
    return means;
}

/// Returns the mean square of the power of `kernel` over its squared mean: 1 for a steady signal, and more for a burst.
double computeEnergyConcentration(const Kernel& kernel) {
    constexpr Index kBlockCount = 16;
    double concentration = 0;
    std::vector<double> normalized(kernel.length());
    for (const KernelChannel& channel : kernel.channels) {
        standardise(channel.waveform, Score::Pearson, normalized.data());
        std::array<double, kBlockCount> energies{};
        for (Index index = 0; const double value : normalized)
            energies[index++ * kBlockCount / kernel.length()] += value * value;
        for (const double energy : energies) concentration += kBlockCount * energy * energy / kernel.channels.size();
    }
    return concentration;
}

/// Two bursts have fewer independent samples than a window of noise, and so match better by chance than the threshold
/// of a link allows for. That can join a few events, so a small cluster needs a higher score. Two or three events may
/// have a strong link in its place.
bool isChanceCluster(const DiscoverRecord& record, const EventCluster& cluster) {
    constexpr std::size_t kMaxChanceSize = 10;
    constexpr std::size_t kMaxLinkedSize = 3;
    // Far fewer pairs of events are compared than pairs of windows.
    constexpr double kMarginFactor = 0.7;
    constexpr float kMaxRequiredScore = 0.8F;
    if (cluster.members.size() > kMaxChanceSize) return false;
    for (const LinkedEvent& member : cluster.members) {
        const auto isPartner = [&](const LinkedEvent& other) {
            return &other != &member && std::abs(other.position - member.partner) <= record.length;
        };
        if (cluster.members.size() <= kMaxLinkedSize && member.linkScore >= kMaxRequiredScore &&
            std::ranges::any_of(cluster.members, isPartner))
            return false;
    }
    const double concentration =
        record.signal.kind() == Signal::Kind::Spectrogram ? 1 : computeEnergyConcentration(cluster.stack);
    const LinkedEvent& medoid = cluster.members[cluster.medoid];
    return medoid.partnerScore <
           std::min(scaleThreshold(medoid.threshold, kMarginFactor * std::sqrt(concentration)), kMaxRequiredScore);
}

/// Averages each channel over the `windows` that have it. The first window must be the medoid.
Kernel stackWindows(const DiscoverRecord& record, const Dictionary& windows) {
    std::map<std::string, std::vector<Samples>> waveformsByTrace;
    for (const Kernel& window : windows) {
        for (const KernelChannel& channel : window.channels)
            waveformsByTrace[channel.trace].push_back(channel.waveform);
    }
    const Signal& signal = record.signal;
    Kernel stack{.rate = windows.front().rate, .band = record.band};
    for (const Trace& trace : signal.traces()) {
        const std::vector<Samples>& waveforms = waveformsByTrace[trace.name];
        if (waveforms.empty()) continue;
        stack.channels.push_back(
            {trace.name, signal.kind() == Signal::Kind::Spectrogram
                             ? computeSpectralMean(waveforms, signal.spectrogram(), getBandRows(signal, stack))
                             : computeMeanWaveform(waveforms, false)});
    }
    return stack;
}

}  // namespace

float computeEventDistance(const LinkedEvent& event, float score) {
    // The best of all lags between unrelated events reaches about half the margin of a link.
    constexpr float kChanceFraction = 0.5F;
    // Limits how finely events that are almost free of noise are divided.
    constexpr float kMaxBestScore = 0.95F;
    constexpr auto toFisher = NoiseRule::applyFisherTransform;
    const float threshold = toFisher(event.threshold);
    const float best = std::max(toFisher(std::min(event.partnerScore, kMaxBestScore)), threshold);
    return std::clamp((best - toFisher(score)) / (best - kChanceFraction * threshold), 0.0F, 2.0F);
}

std::vector<EventCluster> clusterEvents(const DiscoverRecord& record, std::vector<LinkedEvent> events, Linkage linkage,
                                        double cut, const Job& job) {
    const Index count = std::ssize(events);
    if (count < 2) return {};
    const EventExcerpts excerpts(record, events);
    Dictionary windows;
    for (Index event = 0; event < count; ++event) windows.push_back(excerpts.cutKernel(event));
    const PairAlignments pairs{count, excerpts.align(windows, job.makeSubJob(0, 0.9))};
    for (Index event = 0; event < count; ++event) {
        events[event].partnerScore = 0;
        for (Index other = 0; other < count; ++other) {
            if (other != event)
                events[event].partnerScore = std::max(events[event].partnerScore, pairs.getScore(event, other));
        }
    }
    std::vector<float> similarities;
    similarities.reserve(count * count);
    for (Index first = 0; first < count; ++first) {
        for (Index second = 0; second < count; ++second) {
            const float score = pairs.getScore(first, second);
            similarities.push_back(
                1 - std::min(computeEventDistance(events[first], score), computeEventDistance(events[second], score)));
        }
    }
    const std::vector<std::vector<Index>> memberLists =
        cutTree(clusterHierarchically({Samples(std::move(similarities)), count}, linkage), cut);

    std::vector<EventCluster> clusters(memberLists.size());
    Dictionary stacks(memberLists.size());
    tbb::parallel_for(std::size_t{0}, clusters.size(), [&](std::size_t index) {
        const std::vector<Index>& members = memberLists[index];
        const std::vector<double> meanScores = computeMeanScores(pairs, members);
        const Index medoid = clusters[index].medoid = std::ranges::max_element(meanScores) - meanScores.begin();
        for (auto score = meanScores.begin(); const Index member : members)
            events[member].partnerScore = static_cast<float>(*score++);
        Dictionary aligned;
        for (const Index member : members)
            aligned.push_back(excerpts.cutKernel(member, pairs.at(members[medoid], member).lag));
        std::swap(aligned.front(), aligned[medoid]);
        stacks[index] = stackWindows(record, aligned);
    });
    const PairAlignments stackAlignments{count, excerpts.align(stacks, job.makeSubJob(0.9, 1))};
    for (Index index = 0; EventCluster& cluster : clusters) {
        cluster.stack = std::move(stacks[index]);
        for (const Index member : memberLists[index]) {
            cluster.members.push_back(events[member]);
            cluster.members.back().position += stackAlignments.at(index, member).lag;
            cluster.stackScores.push_back(stackAlignments.at(index, member).score);
        }
        ++index;
    }
    std::erase_if(clusters, [&](const EventCluster& cluster) {
        return cluster.stack.channels.empty() || isChanceCluster(record, cluster);
    });
    return clusters;
}

}  // namespace laglens
