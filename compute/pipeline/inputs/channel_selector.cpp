#include "compute/pipeline/inputs/channel_selector.h"

#include <fnmatch.h>

#include <sstream>

#include "compute/backend/device_samples.h"
#include "compute/dsp/coherent_mix.h"
#include "compute/dsp/preprocessing.h"
#include "compute/pipeline/inputs/channel_patterns.h"
#include "compute/pipeline/inputs/seismic_id.h"

namespace laglens {
namespace {

/// `pattern` is for the whole seismic id, with a blank location optionally spelt `--`, or for its channel code.
bool matchesIdPattern(std::string pattern, const std::string& id) {
    if (const std::size_t blank = pattern.find(".--."); blank != std::string::npos) pattern.erase(blank + 1, 2);
    return fnmatch(pattern.c_str(), id.c_str(), 0) == 0 || fnmatch(("*.*.*." + pattern).c_str(), id.c_str(), 0) == 0;
}

}  // namespace

ChannelSelector::ChannelSelector(const Parameters& parameters)
    : m_isMixEnabled(parameters.flag("mix")),
      m_mixesCoherently(parameters.report() == Report::Sync),
      m_commonMode(parameters.choice<CommonMode>("common-mode")),
      m_areKernelsPreprocessed(parameters.flag("kernels-conditioned")) {
    std::istringstream list(parameters.text("channels").value_or(""));
    for (std::string pattern; std::getline(list >> std::ws, pattern, ',');) {
        pattern.erase(pattern.find_last_not_of(" \t") + 1);
        if (!pattern.empty()) m_patterns.push_back(pattern);
    }
}

Traces ChannelSelector::selectChannels(const Traces& traces) {
    Traces selected;
    for (Index index = 0; index < std::ssize(traces); ++index) {
        const std::string& name = traces[index].name;
        const std::string id(stripRateSuffix(name));
        bool isMatch = m_patterns.empty();
        for (const std::string& pattern : m_patterns) {
            // A channel code such as 001 is no index.
            const bool isIndex = pattern == std::to_string(index) ||
                                 (pattern.contains('-') && parseIndexRange(pattern).value_or(Range()).contains(index));
            if (pattern == name || isIndex || matchesTracePattern(pattern, name) || matchesIdPattern(pattern, id)) {
                isMatch = true;
                m_matchedPatterns.insert(pattern);
            }
        }
        if (isMatch) selected.push_back(traces[index]);
    }
    return selected;
}

Traces ChannelSelector::makeKernelChannels(Traces rows, const std::string& name) {
    std::vector<Range> listedRanges;
    listedRanges.reserve(m_patterns.size());
    for (const std::string& pattern : m_patterns)
        listedRanges.push_back(
            parseIndexRange(std::string_view(pattern).substr(pattern.rfind(':') + 1)).value_or(Range()));
    listedRanges = mergeRanges(std::move(listedRanges));
    Index listedCount = 0;
    for (const Range range : listedRanges) listedCount += range.size();
    const bool areRowsSelected = listedCount == std::ssize(rows);
    if (!areRowsSelected) listedRanges = {{0, std::ssize(rows)}};
    auto row = rows.begin();
    for (const Range range : listedRanges) {
        for (Index index = range.begin; index < range.end; ++index) (row++)->name = concatText(name, ":", index);
    }
    if (Traces selected = areRowsSelected ? Traces() : selectChannels(rows); !selected.empty())
        rows = std::move(selected);
    if (!m_areKernelsPreprocessed) rows = removeCommonModeIfEnabled(std::move(rows), name);
    return mixIfEnabled(std::move(rows), name, name);
}

Traces ChannelSelector::removeCommonModeIfEnabled(Traces channels, const std::string& origin) {
    if (m_commonMode == CommonMode::Keep || channels.size() < 2) return channels;
    for (Trace& channel : channels) {
        const Trace& first = channels.front();
        if (channel.rate != first.rate || channel.start != first.start ||
            !std::ranges::equal(channel.segments, first.segments, {}, &Segment::range, &Segment::range)) {
            throw Error("The channels of " + origin + " differ in rate, start time, length or gaps, so " +
                        "{--common-mode} cannot be applied."_message);
        }
        channel = downloadTrace(std::move(channel));
    }
    m_hasRemovedCommonMode = true;
    return removeCommonMode(std::move(channels), m_commonMode);
}

void ChannelSelector::checkCommonModeRemoved() const {
    if (m_commonMode != CommonMode::Keep && !m_hasRemovedCommonMode)
        throw UsageError("{--common-mode} needs a file or an array with at least two selected channels."_message);
}

Traces ChannelSelector::mixIfEnabled(Traces channels, const std::string& name, const std::string& origin) const {
    if (!m_isMixEnabled || channels.size() < 2) return channels;
    for (const Trace& channel : channels) {
        if (channel.rate != channels.front().rate || channel.start != channels.front().start)
            throw Error("The channels of " + origin + " differ in rate or start time, so they cannot be mixed.");
    }
    for (Trace& channel : channels) channel = downloadTrace(std::move(channel));
    return {m_mixesCoherently ? mixCoherently(std::move(channels), name) : mixChannels(channels, name)};
}

void ChannelSelector::checkAllPatternsMatched(const Traces& traces) const {
    for (const std::string& pattern : m_patterns) {
        if (!m_matchedPatterns.contains(pattern))
            throw UsageError("{--channels} "_message + pattern + " fits none of " + formatTraceNames(traces) + ".");
    }
}

}  // namespace laglens
