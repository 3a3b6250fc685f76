#pragma once

#include "compute/data/trace.h"

namespace laglens {

/// As mixChannels, but channels of the opposite polarity to the first are negated, so that they do not cancel.
Trace mixCoherently(std::vector<Trace> channels, std::string name);

}  // namespace laglens
