#pragma once

#include "compute/pipeline/inputs/trace_matcher.h"
#include "compute/pipeline/stage.h"

namespace laglens {

/// Traces that windows may be cut from, but that are not analyzed.
struct OtherTraces {
    Shared<Traces> windowSources =
        getSharedEmpty<Traces>();  ///< After `channels` and `mix`. They have priority over the inputs.
    Shared<Traces> allWindowSources = getSharedEmpty<Traces>();  ///< The same before `channels` and `mix`.
    Shared<Traces> allInputs = getSharedEmpty<Traces>();         ///< The inputs before `channels` and `mix`.

    bool operator==(const OtherTraces&) const = default;
};

/// A window on one trace.
struct LocatedWindow {
    Window window;
    bool isOnInput = false;
    Index traceIndex = 0;      ///< In the inputs, or else in LocatedWindows::others.
    std::string errorMessage;  ///< Set if it has no trace. To be prefixed with the kernel's name.
};

struct LocatedWindows {
    std::vector<LocatedWindow> windows;  ///< In the given order. A station or a pattern gives one per channel.
    Shared<Traces> others = getSharedEmpty<Traces>();  ///< Those of OtherTraces that windows are cut from.
};

/// Finds the traces of each window. One that names no trace belongs to `others.windowSources`, unless that is empty.
LocatedWindows locateWindows(const std::vector<Window>& listedWindows, const Shared<Traces>& inputs,
                             const OtherTraces& others, CaseFoldFunction foldCase, Warnings& warnings);

}  // namespace laglens
