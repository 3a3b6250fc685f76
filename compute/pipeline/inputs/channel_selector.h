#pragma once

#include <set>

#include "compute/dsp/common_mode.h"
#include "compute/pipeline/stage.h"

namespace laglens {

/// Applies the parameters `channels`, `common-mode` and `mix` to successive files or arrays.
class ChannelSelector {
public:
    explicit ChannelSelector(const Parameters& parameters);

    bool isIdentity() const { return m_patterns.empty() && !m_isMixEnabled && m_commonMode == CommonMode::Keep; }

    /// A pattern matches a name, an index in `traces` or a range of them, or the channel code of a seismic id, such as
    /// BHZ.
    Traces selectChannels(const Traces& traces);

    /// Returns the channels of the multi-channel kernel `name`, whose `rows` match traces by index. If `channels` lists
    /// as many indices as there are rows, the rows are those channels. Otherwise they are selected like a signal's.
    Traces makeKernelChannels(Traces rows, const std::string& name);

    /// Throws Error, naming `origin`, if the channels do not have samples at the same times.
    Traces removeCommonModeIfEnabled(Traces channels, const std::string& origin);

    /// Throws UsageError if `common-mode` is set, and no call has had several channels.
    void checkCommonModeRemoved() const;

    /// Returns `channels` unchanged or, if `mix` is set, their mix named `name`. Throws Error, naming `origin`, if they
    /// differ in rate or start time.
    Traces mixIfEnabled(Traces channels, const std::string& name, const std::string& origin) const;

    /// Throws UsageError, listing `traces`, if a pattern has matched no trace.
    void checkAllPatternsMatched(const Traces& traces) const;

private:
    std::vector<std::string> m_patterns;
    std::set<std::string> m_matchedPatterns;
    bool m_isMixEnabled;
    bool m_mixesCoherently;  ///< For sync, where channels of opposite polarity must not cancel.
    CommonMode m_commonMode;
    bool m_areKernelsPreprocessed;
    bool m_hasRemovedCommonMode = false;
};

}  // namespace laglens
