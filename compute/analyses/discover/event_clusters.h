#pragma once

#include "compute/analyses/discover/linked_events.h"
#include "compute/correlation/clustering.h"

namespace laglens {

struct EventCluster {
    Kernel stack;

    /// Aligned with the stack. `partnerScore` is the mean with the other members.
    std::vector<LinkedEvent> members;
    std::vector<float> stackScores;  ///< For each member.
    Index medoid = 0;                ///< Index of the member that resembles the others most.
};

/// Returns where `score` lies between the `partnerScore` of `event`, which gives 0, and chance, which gives 1. So a
/// weak event is as near to its family as a strong one, and two strong events must be very alike to be near.
float computeEventDistance(const LinkedEvent& event, float score);

/// Aligns every pair of `events`, clusters them up to the distance `cut`, and stacks each cluster of two or more.
/// Returns the largest first. Time and memory grow with the square of the number of events.
std::vector<EventCluster> clusterEvents(const DiscoverRecord& record, std::vector<LinkedEvent> events, Linkage linkage,
                                        double cut, const Job& job);

}  // namespace laglens
