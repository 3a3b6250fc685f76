#include "compute/pipeline/kernels/mean_kernel.h"

#include <algorithm>

#include "compute/core/error.h"
#include "compute/correlation/banks/kernel_checks.h"
#include "compute/dsp/mean_example.h"

namespace laglens {

Range getKernelBandRows(const Kernel& kernel, const Spectrogram& spectrogram) {
    return getBandRows(Signal::fromSpectrogram(Trace(), spectrogram), kernel);
}

void averageExamples(KernelEntry& entry, Index exampleCount, const std::optional<Spectrogram>& spectrogram) {
    std::vector<KernelChannel>& channels = entry.kernel.channels;
    if (std::ssize(channels) % exampleCount != 0) {
        throw Error(concatText("is the mean of ", formatCount(exampleCount, "example"), ", but its ",
                               formatCount(std::ssize(channels), "window"), " cannot be divided equally among them"));
    }
    const Index channelCount = std::ssize(channels) / exampleCount;
    const double earliestOffset =
        std::ranges::min_element(std::span(channels).first(channelCount), {}, &KernelChannel::offset)->offset;
    for (Index channel = 0; channel < channelCount; ++channel) {
        std::vector<Samples> examples;
        for (Index index = channel; index < std::ssize(channels); index += channelCount)
            examples.push_back(channels[index].waveform);
        // Rounding to samples and frames can make the lengths differ.
        const Index length = std::ranges::min_element(examples, {}, &Samples::size)->size();
        for (Samples& example : examples) example = example.slice({0, length});
        const Range rows = spectrogram ? getKernelBandRows(entry.kernel, *spectrogram) : Range();
        channels[channel].waveform = !rows.empty() && length >= spectrogram->window
                                         ? computeSpectralMean(examples, *spectrogram, rows)
                                         : computeMeanWaveform(examples, channelCount == 1);
        channels[channel].offset -= earliestOffset;
    }
    channels.resize(channelCount);
    entry.raw.assign(channelCount, {});
    entry.picks.clear();
    entry.event = nullptr;
    entry.origin = "the mean of " + formatCount(exampleCount, "example");
    entry.trace.reset();
    entry.positions = {0, entry.kernel.length()};
    entry.sourceTrace = makeShared(Trace::of(entry.kernel.name, entry.kernel.waveform(), entry.kernel.rate));
}

}  // namespace laglens
