#include <cmath>

#include "compute/dsp/linear_prediction.h"
#include "compute/dsp/resample.h"
#include "compute/dsp/runs.h"
#include "compute/dsp/vector_math/standardisation.h"
#include "compute/pipeline/kernels/kernel_sources.h"

namespace laglens {
namespace {

/// Returns whether a channel's waveform is used unchanged, so that it is not filtered twice.
bool skipsPreprocessing(const LoadedKernel& loadedKernel, std::size_t channel,
                        const PreprocessingOptions& preprocessing) {
    return loadedKernel.skipPreprocessing || loadedKernel.entry.raw[channel].samples.empty() ||
           (loadedKernel.appliedPreprocessing == preprocessing);
}

/// Whether `waveform` starts and ends near 0, as a pulse does. Otherwise it was cut from a longer signal.
bool isIsolatedPulse(std::span<const double> waveform) {
    constexpr double kMaxRelativeEdge = 0.01;
    constexpr std::size_t kEdgeLength = 2;
    const auto getPeak = [](std::span<const double> values) {
        return std::abs(std::ranges::max(values, {}, [](double value) { return std::abs(value); }));
    };
    return waveform.size() <= 2 * kEdgeLength ||
           std::max(getPeak(waveform.first(kEdgeLength)), getPeak(waveform.last(kEdgeLength))) <=
               kMaxRelativeEdge * getPeak(waveform);
}

/// Preprocesses a waveform that has no samples around it. Zeros around an excerpt would turn its energy outside the
/// band, such as the microseism, into steps that ring inside the band, so its margins are predicted instead.
Samples preprocessWithoutMargins(const Samples& waveform, const PreprocessingPlan& plan) {
    constexpr Index kMarginInSettlingTimes = 3;
    constexpr Index kMaxMarginInLengths = 16;
    if (!plan.options.hasFilter() || plan.options.taper || !allFinite(waveform))
        return preprocessWaveform(waveform, plan.rate, plan.options);
    std::vector<double> values = waveform.toDoubles();
    if (isIsolatedPulse(values)) return preprocessWaveform(waveform, plan.rate, plan.options);

    const DetrendTaper trend = fitTrend(waveform, plan.options.detrend == Detrend::Linear);
    for (Index i = 0; i < waveform.size(); ++i) values[i] -= trend.dcOffset + trend.slope * i;
    const Index marginLength = std::min(kMarginInSettlingTimes * plan.options.getSettlingLength(plan.rate),
                                        kMaxMarginInLengths * waveform.size());
    const Samples filtered =
        preprocessWaveform(Samples(extendByLinearPrediction(values, marginLength)), plan.rate, plan.options);
    return Samples(filtered.slice({marginLength, marginLength + waveform.size()}).toDoubles());
}

SourceKernel::Channel preprocessChannel(const LoadedKernel& loadedKernel, std::size_t index,
                                        const PreprocessingPlan& plan) {
    const KernelChannel& channel = loadedKernel.entry.kernel.channels[index];
    const RawWaveform& raw = loadedKernel.entry.raw[index];
    const double targetRate = plan.rate.value_or(1);
    double sourceRate = loadedKernel.entry.kernel.rate.value_or(targetRate);
    if (!loadedKernel.channelRates.empty()) sourceRate = loadedKernel.channelRates[index].value_or(sourceRate);
    const bool sameRate = ratesAgree(sourceRate, targetRate, channel.waveform.size());
    const auto toTargetRate = [&](const Samples& samples) {
        return sameRate ? samples : resample(samples, sourceRate, targetRate);
    };
    const auto scaleCount = [&](Index count) -> Index {
        return sameRate ? count : std::llround(count * targetRate / sourceRate);
    };
    const auto makeTrace = [&](Samples samples, Index position) {
        return makeShared(Trace{.rate = plan.rate, .segments = {{position, std::move(samples)}}});
    };

    const Index leadingSampleCount = scaleCount(raw.leadingSampleCount);
    SourceKernel::Channel result{
        .trace = channel.trace,
        .positions = {leadingSampleCount, leadingSampleCount + std::max<Index>(scaleCount(channel.waveform.size()), 1)},
        .offset = channel.offset,
        .weight = channel.weight};
    if (!raw.samples.empty()) result.raw = makeTrace(toTargetRate(loadSamples(raw.samples)), 0);
    const bool hasMargins = raw.samples.size() > channel.waveform.size();
    if (skipsPreprocessing(loadedKernel, index, plan.options) &&
        (sameRate || !hasMargins || loadedKernel.skipPreprocessing)) {
        result.preprocessed = makeTrace(toTargetRate(channel.waveform), leadingSampleCount);
    } else if (hasMargins) {
        // A taper applies to the ends of the recording, which the margins may not include.
        PreprocessingOptions untapered = plan.options;
        untapered.taper.reset();
        result.preprocessed = makeShared(preprocessTrace(*result.raw, untapered, 2));
    } else {
        const Samples samples = loadSamples(result.raw->segments.front().samples);
        result.preprocessed = makeTrace(preprocessWithoutMargins(samples, plan), 0);
    }
    result.positions.end = std::min(result.positions.end, result.preprocessed->length());
    return result;
}

SourceKernel preprocessKernel(const LoadedKernel& loadedKernel, const PreprocessingPlan& plan) {
    const KernelEntry& entry = loadedKernel.entry;
    SourceKernel kernel{.name = entry.kernel.name,
                        .origin = entry.origin,
                        .threshold = entry.threshold,
                        .band = entry.kernel.band,
                        .errorMessage = entry.errorMessage,
                        .event = entry.event,
                        .className = entry.className};
    for (std::size_t index = 0; index < entry.kernel.channels.size() && entry.errorMessage.empty(); ++index) {
        kernel.channels.push_back(preprocessChannel(loadedKernel, index, plan));
        if (!entry.picks.empty()) kernel.channels.back().pick = entry.picks[index];
    }
    return kernel;
}

void warnAboutPreprocessing(const std::vector<LoadedKernel>& kernels, const PreprocessingPlan& plan,
                            Warnings& warnings) {
    const Index settlingLength = plan.options.getSettlingLength(plan.rate);
    ResamplingWarnings resampling(plan.rate);
    const auto compareTexts = [](const Message& a, const Message& b) { return a.text() < b.text(); };
    std::map<Message, std::vector<std::string>, decltype(compareTexts)> namesByMessage;
    for (const LoadedKernel& loadedKernel : kernels) {
        const Kernel& kernel = loadedKernel.entry.kernel;
        resampling.add(kernel.name, kernel.rate, kernel.length());
        const bool isUnprocessed = skipsPreprocessing(loadedKernel, 0, plan.options);
        if (loadedKernel.appliedPreprocessing && *loadedKernel.appliedPreprocessing != plan.options &&
            !loadedKernel.skipPreprocessing) {
            namesByMessage[isUnprocessed ? "used as saved, under other conditioning, for want of raw samples."
                                         : "made anew from the raw samples, since the conditioning has changed."]
                .push_back(kernel.name);
        }
        const double ratio = kernel.rate ? *plan.rate / *kernel.rate : 1;
        if (!isUnprocessed && loadedKernel.entry.raw[0].samples.size() * ratio < settlingLength) {
            namesByMessage["shorter than the filter's settling time of " +
                           formatRounded(settlingLength / plan.rate.value_or(1), 3) +
                           " s, so scores may be low. Cut kernels from a recording with {--windows}, or give "
                           "{--kernels-conditioned} if they are filtered already."_message]
                .push_back(kernel.name);
        }
    }
    resampling.appendTo(warnings);
    for (const auto& [message, names] : namesByMessage) {
        warnings.push_back(concatText("The kernel ", formatFirstAndOthers(names.front(), std::ssize(names)),
                                      names.size() > 1 ? " are " : " is ") +
                           message);
    }
}

}  // namespace

LoadedKernel makeKernelFromTraces(std::span<const Trace> channels, std::string name, const std::string& origin,
                                  bool skipPreprocessing) {
    LoadedKernel loadedKernel{{.kernel = {.name = std::move(name)}, .origin = origin}, {}, skipPreprocessing};
    Kernel& kernel = loadedKernel.entry.kernel;
    for (const Trace& trace : channels) {
        const bool isContiguous = trace.segments.size() == 1;
        if (!isContiguous) loadedKernel.entry.errorMessage = trace.segments.empty() ? "has no samples" : "has a gap";
        kernel.channels.push_back({trace.name, isContiguous ? loadSamples(trace.segments.front().samples) : Samples(),
                                   getStartDifference(channels.front(), trace)});
        kernel.rate = std::max(kernel.rate, trace.rate);
        loadedKernel.entry.raw.push_back({skipPreprocessing ? Samples() : kernel.channels.back().waveform});
        loadedKernel.channelRates.push_back(trace.rate);
    }
    const double earliest = std::ranges::min_element(kernel.channels, {}, &KernelChannel::offset)->offset;
    for (KernelChannel& channel : kernel.channels) channel.offset -= earliest;
    return loadedKernel;
}

SourceKernels makeStandaloneKernels(LoadedKernels loadedKernels, const std::vector<Generator>& generators,
                                    const PreprocessingPlan& plan, const RunOptions& options, Warnings& warnings) {
    for (const Generator& generator : generators) {
        try {
            if (!plan.rate)
                throw IncompleteDocument(
                    "A generator needs a sample rate, and no file states one. Give {--rate}."_message);
            for (Kernel& kernel : generateKernels(generator, *plan.rate)) {
                const RawWaveform raw{kernel.waveform()};
                loadedKernels.push_back({{.kernel = std::move(kernel), .origin = generator.toText(), .raw = {raw}}});
            }
        } catch (const UsageError& error) {
            if (!options.skipInvalidInputs) throw;
            warnings.emplace_back(error.message());
        }
    }
    double resampledCount = 0;
    for (LoadedKernel& element : loadedKernels) {
        std::optional<double>& rate = element.entry.kernel.rate;
        if (!rate) rate = plan.defaultRate;
        if (rate && rate != plan.rate) resampledCount += element.entry.kernel.length() * *plan.rate / *rate;
    }
    checkFitsInMemory(16 * resampledCount, "The kernels at the signal's rate",
                      "Choose a lower rate with {--resample}."_message);
    warnAboutPreprocessing(loadedKernels, plan, warnings);

    SourceKernels kernels(loadedKernels.size());
    const auto estimateCost = [&](Index index) {
        const Kernel& kernel = loadedKernels[index].entry.kernel;
        const bool isReady = plan.options.isIdentity() && kernel.rate == plan.rate;
        return isReady ? 64 : kernel.length() + 4096;
    };
    parallelForInBatches(
        std::ssize(loadedKernels), estimateCost, 1 << 22,
        [&](Index index) { kernels[index] = preprocessKernel(loadedKernels[index], plan); },
        [&](double progress) { options.checkpoint("Preparing kernels", progress); });
    return kernels;
}

}  // namespace laglens
