// ScanScene's marks for the class of the current kernel.
#include "app/figures/calibration_plots.h"
#include "app/figures/scan_scene.h"

namespace laglens::figures {

void ScanScene::markClassMatches(widgets::Pane& signal, Index kernel) {
    constexpr Index kMaxOtherKernelCount = 64;
    const project::Result& result = m_completeHeatMap->result;
    const std::string& className = result.kernels->entry(kernel).className;
    markMissedAnnotations(signal, result, className, context(), timeline());
    // Without this parameter, the other kernels would mark the same calls again.
    const Index kernelCount =
        result.document.parameters.flag("best-per-class") ? std::ssize(result.kernels->dictionary) : 0;
    for (Index other = 0, otherCount = 0; other < kernelCount && otherCount < kMaxOtherKernelCount; ++other) {
        if (other == kernel || result.kernels->entry(other).className != className) continue;
        markMatches(signal, other);
        ++otherCount;
    }
    markMatches(signal, kernel);
}

}  // namespace laglens::figures
