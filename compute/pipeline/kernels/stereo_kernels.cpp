#include "compute/pipeline/kernels/stereo_kernels.h"

#include <algorithm>
#include <map>

#include "compute/correlation/banks/kernel_checks.h"
#include "compute/correlation/banks/spectrogram_template.h"
#include "compute/dsp/vector_math/standardisation.h"

namespace laglens {
namespace {

bool areStereoNames(const std::string& left, const std::string& right) {
    return left.ends_with(":0") && right == left.substr(0, left.size() - 1) + '1';
}

}  // namespace

std::vector<Window> expandStereoWindows(const std::vector<Window>& windows, const Traces& traces) {
    if (traces.size() != 2 || !areStereoNames(traces[0].name, traces[1].name)) return windows;
    std::map<std::string_view, Index> countsByName;
    for (const Window& window : windows) ++countsByName[window.name];
    const std::string labelTrace = concatText(kChannelIndexPrefix, 0);
    std::vector<Window> expanded;
    for (const Window& window : windows) {
        expanded.push_back(window);
        if ((!window.trace.empty() && window.trace != labelTrace) || countsByName[window.name] > 1) continue;
        expanded.back().trace = traces[0].name;
        expanded.emplace_back(window).trace = traces[1].name;
    }
    return expanded;
}

bool isStereoKernel(const Kernel& kernel) {
    const std::vector<KernelChannel>& channels = kernel.channels;
    return channels.size() == 2 && areStereoNames(channels[0].trace, channels[1].trace) &&
           channels[0].offset == channels[1].offset && channels[0].waveform.size() == channels[1].waveform.size();
}

KernelChannel findStrongestChannel(const Kernel& kernel, const Parameters& parameters) {
    const Index window = makeSpectrogramOptions(parameters).window;
    const Signal signal = Signal::fromSpectrogram({.rate = kernel.rate}, {.window = window, .hop = window / 2});
    Kernel single{.band = kernel.band};
    if (const auto band = parameters.interval("band"); band && !single.band) single.band = {band->low, band->high};
    return *std::ranges::max_element(kernel.channels, {}, [&](const KernelChannel& channel) {
        single.channels = {channel};
        if (!findEmptyTemplateError(signal, single).empty()) return 0.0;
        const Samples cells = computeTemplateCells(signal, single);
        std::vector<float> normalized(cells.size());
        return standardise(cells, Score::Pearson, normalized.data());
    });
}

}  // namespace laglens
