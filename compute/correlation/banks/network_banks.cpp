// Groups multi-channel kernels into banks whose channel scores fit the back end.
#include "compute/correlation/banks/channel_count_correction.h"
#include "compute/correlation/banks/network_scanner.h"

namespace laglens {
namespace {

/// The buffer dimensions that the channels of a set of kernels need.
struct ChannelGeometry {
    Index maxLength = 0;
    Range shifts{0, 1};
    std::vector<Index> termCountPerTrace;
    Index maxShiftCorrection = 0;

    /// Each trace's row count is padded to a multiple of four.
    Index countRows() const {
        Index countRows = 0;
        for (const Index termCount : termCountPerTrace) countRows += divideRoundingUp(termCount, 4) * 4;
        return countRows;
    }

    void include(const NetworkMember& member) {
        for (const ShiftedChannel& channel : member.channels) {
            maxLength = std::max(maxLength, channel.length);
            ++termCountPerTrace[channel.trace];
            shifts = {std::min(shifts.begin, channel.shift), std::max(shifts.end, channel.shift + 1)};
        }
    }
};

bool hasSkews(const Signal& signal) {
    return std::ranges::any_of(signal.traces(), [](const Trace& trace) { return !trace.skews.empty(); });
}

RowSizes computeRowSizes(const ChannelGeometry& geometry, Index maxChannelShift, Index maxExtent,
                         const Backend& backend) {
    // Short blocks let the pruning pass skip more positions.
    constexpr Index kPreferredStep = 4094;
    RowSizes sizes{.transformSize = backend.selectScanFftSize(std::ranges::max(geometry.termCountPerTrace),
                                                              geometry.maxLength, maxExtent),
                   .maxShiftCorrection = geometry.maxShiftCorrection,
                   .overhang = geometry.shifts.size() + 2 * (maxChannelShift + geometry.maxShiftCorrection) + 1};
    sizes.channelStep = (sizes.transformSize - geometry.maxLength + 1) / kRowAlignment * kRowAlignment;
    const Index overhang = sizes.overhang;
    const Index preferredStride =
        std::clamp<Index>(48 * overhang, 8192, std::max<Index>(2 * overhang, backend.isGpu() ? 65536 : 16384));
    sizes.stride =
        divideRoundingUp(std::min(preferredStride, maxExtent + overhang), sizes.channelStep) * sizes.channelStep;
    const Index blockCount =
        divideRoundingUp(sizes.stride - overhang, std::max({kPreferredStep, overhang, sizes.channelStep}));
    sizes.step = (sizes.stride - overhang) / blockCount;
    sizes.groupLength = blockCount * sizes.step;
    return sizes;
}

}  // namespace

void setUpNetworkBanks(const ScoreRegion& region, Index maxExtent, Backend& backend, const BankCallback& onBank) {
    constexpr Index kMaxKernelCount = 256;
    const Index maxChannelShift = region.options.maxChannelShift;
    std::vector<const NetworkMember*> pendingKernels;
    for (const NetworkMember& member : region.networkPlan->members()) {
        if (member.extent <= maxExtent) pendingKernels.push_back(&member);
    }
    ChannelCountCorrection correction(region.signal, maxChannelShift);

    for (std::span remaining(pendingKernels); !remaining.empty();) {
        ChannelGeometry geometry{.termCountPerTrace = std::vector<Index>(region.signal.traces().size()),
                                 .maxShiftCorrection = hasSkews(region.signal) ? Signal::kMaxShiftCorrection : 0};
        geometry.include(*remaining.front());
        Index count = 1;
        for (; count < std::min(std::ssize(remaining), kMaxKernelCount); ++count) {
            ChannelGeometry extended = geometry;
            extended.include(*remaining[count]);
            if (extended.countRows() * computeRowSizes(extended, maxChannelShift, maxExtent, backend).stride >
                backend.channelScoreCapacity())
                break;
            geometry = extended;
        }
        const NetworkMembers members = remaining.first(count);
        remaining = remaining.subspan(count);

        const RowSizes sizes = computeRowSizes(geometry, maxChannelShift, maxExtent, backend);
        BankSetup setup{
            .step = static_cast<int>(sizes.step),
            .blockCost =
                divideRoundingUp(geometry.countRows() * sizes.stride, count * (sizes.groupLength / sizes.step)),
            .scoresPerBatch = std::min(backend.scoresPerBatch(), backend.channelScoreCapacity()),
            .costsAllKernels = true,
            .hasPruningPass = backend.supportsNetworkPruning(sizes.transformSize),
            // The pass takes two thirds of the time of all scores, and scattered cells cost ten times their share.
            .maxCellFraction = 0.03,
            .groupLength = sizes.groupLength,
            .scanner = makeNetworkScanner(region, members, sizes, backend)};
        for (const NetworkMember* member : members) {
            setup.kernelIndices.push_back(member->index);
            setup.extents.push_back(static_cast<int>(member->extent));
            if (sizes.maxShiftCorrection == 0) continue;
            for (const Index change : region.signal.findShiftChanges(region.dictionary[member->index]))
                setup.breaks.insert(change);
        }
        setup.channelCountCorrection = [&correction, members](int kernel, Index position, float rectifiedScore) {
            return correction.apply(*members[kernel], position, rectifiedScore);
        };
        onBank(std::move(setup));
    }
}

}  // namespace laglens
