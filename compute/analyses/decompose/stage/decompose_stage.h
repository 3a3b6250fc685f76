#pragma once

#include "compute/pipeline/stage.h"

namespace laglens {

class DecomposeStage {
public:
    void run(AnalysisRun& run);

private:
    Cached<std::tuple<Shared<Traces>, WaveformCacheKey, Parameters>, std::pair<Shared<Decomposition>, std::string>>
        m_decomposition;
};

}  // namespace laglens
