#include "compute/correlation/banks/spectrogram_template.h"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <cmath>

#include "compute/correlation/banks/kernel_checks.h"
#include "compute/dsp/vector_math/stft.h"

namespace laglens {

Samples computeTemplateCells(const Signal& signal, const Kernel& kernel) {
    constexpr int kFramesPerTask = 32;
    const Spectrogram& spectrogram = signal.spectrogram();
    const Samples waveform = kernel.waveform().unowned();
    const auto frameCount = static_cast<int>(signal.getExtent(kernel));
    const Range rows = getBandRows(signal, kernel);
    std::vector<float> cells(rows.size() * frameCount);
    std::vector<char> missing(frameCount);
    tbb::parallel_for(0, frameCount, kFramesPerTask, [&](int first) {
        Stft{spectrogram}(waveform.slice({first * spectrogram.hop, waveform.size()}),
                          std::min(kFramesPerTask, frameCount - first), rows, &cells[first], frameCount,
                          &missing[first]);
    });
    if (std::ranges::count(missing, 0) == frameCount) return Samples(std::move(cells));
    // Digital silence has no value in decibels, so in a kernel it takes the lowest value of the other frames.
    float lowest = INFINITY;
    for (Index cell = 0; cell < std::ssize(cells); ++cell) {
        if (missing[cell % frameCount] == 0) lowest = std::min(lowest, cells[cell]);
    }
    for (int frame = 0; frame < frameCount; ++frame) {
        for (Index cell = frame; missing[frame] != 0 && cell < std::ssize(cells); cell += frameCount) {
            cells[cell] = std::isinf(lowest) ? 0 : lowest;
        }
    }
    return Samples(std::move(cells));
}

}  // namespace laglens
