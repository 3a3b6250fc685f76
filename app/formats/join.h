#pragma once

#include <span>

#include "app/formats/recording.h"

namespace laglens::formats {

enum class JoinMode {
    AcrossFiles,      ///< For a signal: many files of one channel are one trace.
    WithinFiles,      ///< For a library or items: traces of different files stay separate.
    TemplateWindows,  ///< Like WithinFiles, but partially overlapping segments (P and S windows) stay separate.
};

struct Channels {
    std::vector<Trace> traces;          ///< In order of first appearance, with distinct names.
    std::vector<Index> sources;         ///< For each trace, the index of the first recording that it comes from.
    std::vector<std::string> ids;       ///< For each trace, its seismic id even if its name had to change. Else empty.
    std::vector<std::string> warnings;  ///< From joining only; excludes Recording::warnings.
};

/// Splices the raw segments of each channel: see `spliceSegments`. Only Recording::channelIds join across files. Other
/// duplicate names are prefixed with their file's name: `day2:north`.
Channels joinChannels(std::span<const Recording> recordings, JoinMode mode = JoinMode::AcrossFiles);

}  // namespace laglens::formats
