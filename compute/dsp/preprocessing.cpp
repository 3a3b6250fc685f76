#include "compute/dsp/preprocessing.h"

#include <tbb/parallel_for.h>

#include <cmath>

#include "compute/backend/filter_arithmetic.h"
#include "compute/core/error.h"
#include "compute/dsp/lazy_preprocessing.h"
#include "compute/dsp/runs.h"
#include "compute/dsp/sample_buffer.h"
#include "compute/dsp/spectrum.h"

namespace laglens {
namespace {

/// Below this fraction of the rate, float64 coefficients cannot represent the poles accurately.
constexpr double kMinRelativeCorner = 1e-7;

std::vector<Biquad> designBiquads(const PreprocessingOptions& options, std::optional<double> rate) {
    const auto toRelativeCorner = [&](double corner, const char* key) {
        const double relativeCorner = corner / rate.value_or(1);
        if (relativeCorner >= kMinRelativeCorner && relativeCorner < 0.5) return relativeCorner;
        const std::string start = "A filter corner of " + formatRounded(corner) + " Hz ";
        if (!rate) throw UsageError(start + "needs a sample rate, and the files state none. Give {--rate}."_message);
        if (relativeCorner >= 0.5)
            throw UsageError(start + "must be under " + formatRounded(*rate / 2) + " Hz, half the rate. Lower " +
                             Message::referToOption(key) + ".");
        throw UsageError(start + "is too low for a rate of " + formatRounded(*rate) +
                         " Hz. Lower it with {--resample}."_message);
    };
    std::vector<Biquad> sections;
    const auto add = [&](const std::vector<Biquad>& addedSections) {
        sections.insert(sections.end(), addedSections.begin(), addedSections.end());
    };
    if (const auto& band = options.band) {
        add(designButterworthBandPass(options.order, toRelativeCorner(band->low, "band"),
                                      toRelativeCorner(band->high, "band")));
    }
    if (options.highpass)
        add(designButterworthHighPass(options.order, toRelativeCorner(*options.highpass, "highpass")));
    if (options.lowpass) add(designButterworthLowPass(options.order, toRelativeCorner(*options.lowpass, "lowpass")));
    return sections;
}

bool removesMean(const PreprocessingOptions& options) {
    return options.hasFilter() || options.detrend != Detrend::None;
}

Samples preprocessSamples(const Samples& samples, std::optional<double> rate, const PreprocessingOptions& options,
                          bool padded, const EnclosingRunFinder& findEnclosingRun = {},
                          std::span<const Range> requestedRanges = {&kUnboundedRange, 1}) {
    const std::vector<Biquad> sections = designBiquads(options, rate);
    const SampleBuffer buffer(samples.size());
    const SampleBuffer envelope = options.envelope ? SampleBuffer(samples.size()) : buffer;
    const std::vector<Range> runs = findFiniteRuns(samples);
    tbb::parallel_for(Index{0}, std::ssize(runs) + 1, [&](Index index) {
        const bool isRun = index < std::ssize(runs);
        std::fill(envelope.data() + (index > 0 ? runs[index - 1].end : 0),
                  envelope.data() + (isRun ? runs[index].begin : samples.size()), std::nan(""));
        if (!isRun) return;
        const Samples run = samples.slice(runs[index]);
        const std::optional<BlockStatistics> enclosingRun =
            findEnclosingRun ? findEnclosingRun(runs[index]) : std::nullopt;
        filterZeroPhase(run, makeDetrendTaper(run, enclosingRun, rate, options), sections, padded,
                        buffer.data() + runs[index].begin, cropRanges(requestedRanges, runs[index], runs[index].begin));
        if (!options.envelope) return;
        // The contribution of a long run's edge transients to its mean is not removed, so that any slice of the run
        // gives the same envelope.
        std::optional<double> mean = enclosingRun ? std::optional(enclosingRun->mean) : std::nullopt;
        if (removesMean(options) && (enclosingRun || run.size() > kEnvelopeBlock)) mean = 0;
        writeEnvelope(buffer.samples().slice(runs[index]), envelope.data() + runs[index].begin, mean);
    });
    return envelope.samples();
}

}  // namespace

PreprocessingOptions PreprocessingOptions::fromParameters(const Parameters& parameters) {
    return {.detrend = parameters.choice<Detrend>("detrend"),
            .taper = parameters.number("taper"),
            .band = parameters.bandIsMask() ? std::nullopt : parameters.interval("band"),
            .highpass = parameters.number("highpass"),
            .lowpass = parameters.number("lowpass"),
            .order = static_cast<int>(*parameters.integer("filter-order")),
            .envelope = parameters.text("features") == "envelope"};
}

Index PreprocessingOptions::getSettlingLength(std::optional<double> rate) const {
    return hasFilter() ? computeDecayLength(designBiquads(*this, rate), 0.01) : 0;
}

DetrendTaper makeDetrendTaper(const LazySamples& run, const std::optional<BlockStatistics>& enclosingRun,
                              std::optional<double> rate, const PreprocessingOptions& options) {
    const bool isSloped = options.detrend == Detrend::Linear;
    DetrendTaper detrendTaper;
    if (removesMean(options) && enclosingRun) {
        detrendTaper = isSloped ? DetrendTaper{enclosingRun->evaluateLine(0), enclosingRun->slope}
                                : DetrendTaper{enclosingRun->mean};
    } else if (removesMean(options)) {
        detrendTaper = fitTrend(loadSamples(run), isSloped);
    }
    const double taper = std::round(options.taper.value_or(0) * rate.value_or(1));
    detrendTaper.taper = std::min(taper, run.size() / 2.0);
    return detrendTaper;
}

Trace preprocessTrace(const Trace& trace, const PreprocessingOptions& options, Index minConstantLength) {
    Trace result = trace;
    if (options.isIdentity()) return result;
    result.constantRanges = findConstantRanges(trace, minConstantLength);
    tbb::parallel_for(std::size_t{0}, result.segments.size(), [&](std::size_t index) {
        LazySamples& samples = result.segments[index].samples;
        samples = isLazy(samples) ? makeLazyFilteredSamples(samples, trace.rate, options, minConstantLength)
                                  : preprocessSamples(loadSamples(samples), trace.rate, options, false);
    });
    return result;
}

Samples preprocessSlice(const Samples& part, std::optional<double> rate, const PreprocessingOptions& options,
                        const EnclosingRunFinder& findEnclosingRun, std::span<const Range> requestedRanges) {
    if (options.envelope) requestedRanges = {&kUnboundedRange, 1};
    return preprocessSamples(part, rate, options, false, findEnclosingRun, requestedRanges);
}

std::optional<FilterSpecification> designDeviceFilter(std::optional<double> rate, const PreprocessingOptions& options) {
    FilterSpecification filter{.sections = designBiquads(options, rate)};
    if (!filter.sections.empty()) filter.warmUpLength = computeDecayLength(filter.sections, kWarmUpTolerance);
    if (options.envelope || std::ssize(filter.sections) > FilterSpecification::kMaxSectionCount ||
        filter.warmUpLength > FilterSpecification::kMaxWarmUpLength)
        return {};
    return filter;
}

std::vector<FilterRun> listFilterRuns(const Samples& part, std::optional<double> rate,
                                      const PreprocessingOptions& options, const EnclosingRunFinder& findEnclosingRun) {
    std::vector<FilterRun> runs;
    for (const Range run : findFiniteRuns(part))
        runs.push_back({run, makeDetrendTaper(part.slice(run), findEnclosingRun(run), rate, options)});
    return runs;
}

Samples preprocessWaveform(const Samples& waveform, std::optional<double> rate, const PreprocessingOptions& options) {
    const bool isConstant = waveform.visit([](auto values) {
        return std::adjacent_find(values.begin(), values.end(), std::not_equal_to()) == values.end();
    });
    PreprocessingOptions applied = options;
    if (isConstant) applied.taper.reset();
    return applied.isIdentity() ? waveform : preprocessSamples(waveform, rate, applied, true);
}

Samples cutWindow(const Trace& trace, Range positions) {
    if (!anyRangeContains(trace.constantRanges, positions)) return trace.samplesIn(positions);
    return Samples(std::vector<float>(positions.size()));
}

Trace mixChannels(std::span<const Trace> channels, std::string name) {
    Trace mix = channels.front();
    mix.name = std::move(name);
    for (Segment& segment : mix.segments) {
        if (isLazy(segment.samples)) {
            segment.samples = makeLazyMixedSamples(channels, segment.range());
            continue;
        }
        const SampleBuffer buffer(segment.samples.size());
        const double channelWeight = 1.0 / std::ssize(channels);
        using Blocks = tbb::blocked_range<Index>;
        tbb::parallel_for(
            Blocks(0, segment.samples.size(), 1 << 14),
            [&](const Blocks& block) {
                double* sums = buffer.data() + block.begin();
                std::fill_n(sums, block.size(), 0);
                const Range positions{segment.position + block.begin(), segment.position + block.end()};
                for (const Trace& channel : channels) {
                    channel.samplesIn(positions).visit([&](auto values) {
                        for (std::size_t i = 0; i < values.size(); ++i) sums[i] += channelWeight * values[i];
                    });
                }
            },
            tbb::simple_partitioner());
        segment.samples = buffer.samples();
    }
    return mix;
}

}  // namespace laglens
