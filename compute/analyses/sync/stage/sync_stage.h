#pragma once

#include "compute/pipeline/stage.h"

namespace laglens {

/// Finds the offset and clock drift of each recording against a reference.
class SyncStage {
public:
    void run(AnalysisRun& run);

private:
    /// The value is the output and the description of the back end.
    Cached<std::pair<Shared<Traces>, Parameters>, std::pair<Shared<SyncOutput>, std::string>> m_output;
};

}  // namespace laglens
