#pragma once

#include "compute/pipeline/inputs/item_stages.h"

namespace laglens {

/// The windows of one phase on one trace, and their pairs.
struct EventChannel {
    std::string trace;
    Shared<PairsOutput> pairs;
    std::vector<Index> eventIndices;  ///< For each item of `pairs`, in increasing order.
    std::vector<double> starts;       ///< For each item, in seconds from an origin that all channels share.
    std::vector<double> weights;      ///< For each item.
};

struct EventChannels {
    std::vector<EventChannel> channels;
};

/// The report families for picks on several traces or of several phases. Windows are compared within each trace and
/// phase, and the score of two events is the weighted mean over the channels that they share.
class EventFamilyStage {
public:
    /// Sets a PairsOutput with one item per event, and `eventChannels`. Returns false, and does nothing, unless the
    /// report is families and the windows at picks have more than one trace or phase.
    bool run(AnalysisRun& run);

private:
    Cached<std::pair<Shared<KernelSet>, Parameters>, std::tuple<PairsOutput, Shared<EventChannels>, std::string>>
        m_comparison;
    Cached<std::pair<Shared<std::vector<PairRow>>, Linkage>, Shared<std::vector<Merge>>> m_tree;
};

/// One family on one channel, as the arguments of computeFamilyWaveforms.
struct FamilyChannel {
    std::string trace;  ///< Empty unless the items are events.
    Shared<PairsOutput> pairs;
    std::vector<FamilyMember> members;  ///< For each item of `pairs`.
    Index family = 0;                   ///< In `members`.
    double offset = 0;                  ///< Seconds after the window of the earliest channel.
    double weight = 1;
};

/// The channels on which the centre of `family` has a window. `eventChannels` is null unless the items are events.
std::vector<FamilyChannel> splitFamilyByChannel(const Shared<PairsOutput>& pairs, const EventChannels* eventChannels,
                                                Index family);

}  // namespace laglens
