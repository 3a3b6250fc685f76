#include "compute/correlation/banks/channel_count_correction.h"

#include "compute/backend/resident_source.h"

namespace laglens {
namespace {

bool hasAllSamples(const Trace& trace, Range samples) {
    const Segment* segment = trace.findSegmentContaining(samples);
    return segment != nullptr && areLoadedAndFinite(segment->samples, samples.movedBy(-segment->position));
}

}  // namespace

bool ChannelCountCorrection::haveAllTracesSamples(Range samples) {
    constexpr Index kPageLength = 256;
    if (samples.begin < 0) return false;
    for (Index page = samples.begin / kPageLength; page * kPageLength < samples.end; ++page) {
        auto entry = m_isPageComplete.find(page);
        if (entry == m_isPageComplete.end()) {
            const auto isComplete = [&](const Trace& trace) {
                return hasAllSamples(trace, {page * kPageLength, (page + 1) * kPageLength});
            };
            entry = m_isPageComplete.emplace(page, std::ranges::all_of(m_signal.traces(), isComplete)).first;
        }
        if (!entry->second) return false;
    }
    return true;
}

float ChannelCountCorrection::apply(const NetworkMember& member, Index position, float rectifiedScore) {
    // With many traces that the kernel does not use, its own channels are quicker to test. A delay can make a shift -1.
    constexpr std::size_t kMaxTracesPerChannel = 4;
    if (m_signal.traces().size() <= kMaxTracesPerChannel * member.channels.size() &&
        haveAllTracesSamples({position - 1, position + member.extent}))
        return rectifiedScore;
    const auto hasScore = [&](const ShiftedChannel& channel) {
        const auto hasScoreAt = [&](Index extraShift) {
            const Index begin = position + channel.shift + extraShift;
            return hasAllSamples(m_signal.traces()[channel.trace], {begin, begin + channel.length});
        };
        return hasScoreAt(0) || hasScoreAt(-m_maxChannelShift) || hasScoreAt(m_maxChannelShift);
    };
    return correctForChannelFraction(rectifiedScore, getChannelFraction(member.channels, hasScore));
}

}  // namespace laglens
