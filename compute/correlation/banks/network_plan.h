#pragma once

// The part of a network scan's setup that depends on the kernels and on the traces' names and delays, but not on their
// samples. All chunks of a record share it.

#include <map>

#include "compute/backend/channel_sums.h"
#include "compute/correlation/banks/network_channels.h"

namespace laglens {

struct NetworkMember {
    Index index = 0;  ///< In the dictionary.
    std::vector<ShiftedChannel> channels;
    Index extent = 0;
};

using NetworkMembers = std::span<const NetworkMember* const>;

/// So that no row of channel scores starts inside a sector of a GPU's memory.
inline constexpr Index kRowAlignment = 16;

/// A group of network blocks needs one row of scores per channel, which is longer than the group by `overhang`: the
/// moveouts, the maximum channel shift and the maximum shift correction.
struct RowSizes {
    int transformSize = 0;
    Index channelStep = 0;         ///< Positions in a block of one channel.
    Index maxShiftCorrection = 0;  ///< How far clock steps move a channel from its moveout.
    Index overhang = 0;
    Index stride = 0;
    Index step = 0;  ///< Positions owned by a block of the network.
    Index groupLength = 0;

    bool operator==(const RowSizes&) const = default;
};

/// The channels of some multi-channel kernels as one bank of single-channel kernels, and how their scores are summed.
struct NetworkTerms {
    struct Term {
        const Samples* waveform;
        Index shift;
        Index index;  ///< In `network.terms`.
        int member;   ///< The network's kernel that it belongs to.
    };

    /// The terms on one trace, which are neighbours in the channel bank.
    struct Channel {
        Index trace = 0;
        Range kernels;
        std::vector<Term> terms;
        Range shiftRange;  ///< Positions that its rows need for network position 0.
    };

    struct KernelTotals {
        double weight = 0;
        double samples = 0;
    };

    RowSizes sizes;
    NetworkBank network;
    std::vector<KernelTotals> totals;
    std::vector<Channel> channels;
    KernelBank channelBank;                 ///< Only the lengths of its kernels are set.
    std::vector<const Samples*> waveforms;  ///< One for each kernel of `channelBank`.
};

class NetworkPlan {
public:
    /// Takes the range `kernels` of `dictionary`, whose elements must outlive the plan. Throws Error as checkKernels
    /// does.
    NetworkPlan(const Signal& signal, const Dictionary& dictionary, Range kernels, SurfaceOptions options);

    /// The kernels that have a channel on the signal, in the order that they should have in banks.
    std::span<const NetworkMember> members() const { return m_members; }
    Index maxExtent() const { return m_maxExtent; }

    /// Returns the terms of `members`, which point into members(). They are cached for the next call.
    std::shared_ptr<const NetworkTerms> getTerms(NetworkMembers members, const RowSizes& sizes);

private:
    struct CachedTerms {
        std::vector<const NetworkMember*> members;
        std::shared_ptr<const NetworkTerms> terms;
    };

    NetworkTerms makeTerms(NetworkMembers members, const RowSizes& sizes) const;

    std::span<const Kernel> m_dictionary;
    SurfaceOptions m_options;
    Index m_traceCount;
    std::vector<NetworkMember> m_members;
    Index m_maxExtent = 0;
    std::map<const NetworkMember*, CachedTerms> m_termsByFirstMember;
};

}  // namespace laglens
