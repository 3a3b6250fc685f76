#pragma once

// Multi-channel kernels: all their channels go through one scanner, trace by trace, and are summed in the back end.

#include "compute/correlation/banks/bank_setup.h"
#include "compute/correlation/banks/network_plan.h"

namespace laglens {

/// `region`, `members` and `backend` must outlive the scanner, and `members` are of `region.networkPlan`. All blocks of
/// one call must have the same shifts.
std::unique_ptr<Scanner> makeNetworkScanner(const ScoreRegion& region, NetworkMembers members, const RowSizes& sizes,
                                            Backend& backend);

}  // namespace laglens
