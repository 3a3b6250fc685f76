#include "compute/correlation/banks/kernel_checks.h"

#include <tbb/parallel_for.h>

#include "compute/core/error.h"
#include "compute/core/text_format.h"
#include "compute/dsp/vector_math/standardisation.h"

namespace laglens {
namespace {

std::string formatHertz(double rate) { return formatRounded(rate, 9) + " Hz"; }

/// Returns the reason why `kernel` cannot be scanned over `signal`, or an empty string.
std::string findKernelError(const Signal& signal, const Kernel& kernel, bool isKnownFinite) {
    constexpr Index kMaxTemplateCells = Index{1} << 26;
    if (kernel.channels.size() > 1 && signal.kind() != Signal::Kind::Network) {
        return "has " + std::to_string(kernel.channels.size()) + " channels, but this analysis takes kernels of one";
    }
    if (kernel.channels.empty()) return "has no samples";
    const Trace& trace = signal.traces().front();
    for (const KernelChannel& channel : kernel.channels) {
        const Index length = channel.waveform.size();
        if (length == 0) return "has no samples";
        // A drift of a hundredth of a sample over the kernel is rounding in a header, not another rate.
        if (kernel.rate && trace.rate && std::abs(*kernel.rate / *trace.rate - 1) * length > 0.01) {
            return "is sampled at " + formatHertz(*kernel.rate) + ", but " + trace.name + " at " +
                   formatHertz(*trace.rate);
        }
        if (!isKnownFinite && !allFinite(channel.waveform))
            return "has missing samples; cut it where the recording has no gap";
        if (!(channel.weight >= 0) || std::isinf(channel.weight))
            return "has a weight that is not a number of 0 or more";
        if (!(std::abs(channel.offset - kernel.channels.front().offset) * trace.rate.value_or(1) < kMaxKernelLength)) {
            return "has channels that start more than " + std::to_string(kMaxKernelLength) + " samples apart";
        }
        if (length > kMaxKernelLength) return "is longer than " + std::to_string(kMaxKernelLength) + " samples";
    }
    if (signal.kind() != Signal::Kind::Spectrogram) return {};
    const Index window = signal.spectrogram().window;
    if (std::string reason = findEmptyTemplateError(signal, kernel); !reason.empty()) return reason;
    if (signal.getExtent(kernel) * (window / 2 + 1) > kMaxTemplateCells)
        return "has too many frames; take a longer hop";
    return {};
}

}  // namespace

void checkKernels(const Signal& signal, const Dictionary& dictionary, Range kernels, Score score, bool areKnownFinite) {
    if (score == Score::Dot && signal.kind() != Signal::Kind::Waveform) {
        throw Error("multi-channel kernels and spectrograms take the Pearson score, not dot ({--score})"_message);
    }
    if (kernels.empty()) return;
    const Kernel& first = dictionary[kernels.begin];
    const Index typicalSamples =
        first.channels.empty() || areKnownFinite ? 0 : first.length() * std::ssize(first.channels);
    std::vector<std::string> errors(kernels.size());
    tbb::parallel_for(
        tbb::blocked_range(kernels.begin, kernels.end, 1 + 50'000 / (typicalSamples + 1)), [&](const auto& subrange) {
            for (Index index = subrange.begin(); index < subrange.end(); ++index)
                errors[index - kernels.begin] = findKernelError(signal, dictionary[index], areKnownFinite);
        });
    for (Index index = kernels.begin; index < kernels.end; ++index) {
        const std::string& error = errors[index - kernels.begin];
        if (!error.empty()) throw Error("kernel " + dictionary[index].name + ' ' + error);
    }
}

std::string findEmptyTemplateError(const Signal& signal, const Kernel& kernel) {
    const Index window = signal.spectrogram().window;
    if (kernel.length() < window)
        return "is shorter than the spectrogram's window of " + std::to_string(window) + " samples";
    if (getBandRows(signal, kernel).empty()) {
        return "has a band that holds none of the spectrogram's rows, which are " +
               formatHertz(signal.traces().front().rate.value_or(1) / window) + " apart";
    }
    return {};
}

Range getBandRows(const Signal& signal, const Kernel& kernel) {
    const Index window = signal.spectrogram().window;
    const Range allRows{0, window / 2 + 1};
    if (!kernel.band) return allRows;
    const double rate = signal.traces().front().rate.value_or(kernel.rate.value_or(1));
    const auto toRow = [&](double hertz) { return std::fmin(std::fmax(hertz * window / rate, -1), window); };
    return allRows.intersection({static_cast<Index>(std::ceil(toRow(kernel.band->first) - 1e-9)),
                                 static_cast<Index>(std::floor(toRow(kernel.band->second) + 1e-9)) + 1});
}

}  // namespace laglens
