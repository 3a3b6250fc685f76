#include "compute/analyses/scan/stage/stereo.h"

#include <map>

namespace laglens {

void pairStereoChannels(ScanInputs& scanInputs, const AnalysisRun& run) {
    if (run.parameters.text("channels")) return;
    std::map<Index, std::vector<Index>> inputsBySource;
    for (Index index = 0; index < std::ssize(scanInputs); ++index) {
        const ScanInput& scanInput = *scanInputs[index];
        const Index trace = scanInput.traceIndices.front();
        const bool isAudio = (*run.result.rawTraces)[trace].recorder != nullptr;
        if (isAudio && scanInput.signal.kind() == Signal::Kind::Spectrogram)
            inputsBySource[run.sourceIndices[trace]].push_back(index);
    }
    for (const auto& [source, indices] : inputsBySource) {
        if (indices.size() != 2) continue;
        for (const Index side : {0, 1}) {
            ScanInput copy = *scanInputs[indices[side]];
            copy.stereoPartner = indices[1 - side];
            scanInputs[indices[side]] = makeShared(std::move(copy));
        }
    }
}

}  // namespace laglens
