#include "compute/pipeline/inputs/trace_stage.h"

#include "compute/backend/device_samples.h"
#include "compute/data/lazy_samples.h"
#include "compute/dsp/device_preprocessing.h"
#include "compute/dsp/lazy_preprocessing.h"
#include "compute/dsp/resample.h"

namespace laglens {
namespace {

Shared<Traces> transformTraces(const Traces& traces, const char* step, const RunOptions& options,
                               const std::function<Trace(const Trace&)>& transform) {
    Traces results(traces.size());
    parallelForInBatches(
        std::ssize(traces), [&](Index index) { return std::min<Index>(traces[index].length(), 1 << 21) + 256; },
        1 << 24, [&](Index index) { results[index] = transform(traces[index]); },
        [&](double progress) { options.checkpoint(step, progress); });
    return makeShared(std::move(results));
}

bool shouldFilterOnGpu(const Traces& traces, const PreprocessingPlan& plan, const RunOptions& options) {
    // A plot of samples on a device has an outline of blocks, and loads the waveform when it is zoomed in.
    const Index minSampleCount = options.forDisplay ? 1 << 26 : 1 << 24;
    return !plan.options.isIdentity() && !isLazy(traces) && countTraceSamples(traces) >= minSampleCount &&
           designDeviceFilter(plan.rate, plan.options);
}

Shared<Traces> preprocessTraces(const Traces& traces, const PreprocessingPlan& plan, const RunOptions& options) {
    const auto deviceResults = preprocessOnDevice(traces, plan.options, plan.minConstantLength,
                                                  [&](double progress) { options.checkpoint("Filtering", progress); });
    return transformTraces(traces, "Filtering", options, [&](const Trace& trace) {
        if (const auto entry = deviceResults.find(&trace); entry != deviceResults.end()) return entry->second;
        return preprocessTrace(downloadTrace(trace), plan.options, plan.minConstantLength);
    });
}

/// Presents samples that are in memory as lazy ones.
class LoadedSampleSource final : public SampleSource {
public:
    explicit LoadedSampleSource(Samples samples) : m_samples(std::move(samples)) {}

    SampleBlock read(Range range) const override { return {m_samples.slice(range)}; }
    std::vector<BlockStatistics> getBlockStatistics() const override { return computeBlockStatistics(m_samples); }

private:
    Samples m_samples;
};

/// Avoids a float64 copy of the whole record. Returns null if that is small, or cannot be computed in chunks.
Shared<Traces> preprocessLazilyIfLarge(Traces traces, const PreprocessingPlan& plan, const RunOptions& options) {
    constexpr Index kMinSampleCount = 1 << 25;
    if (isLazy(traces) || countTraceSamples(traces) < kMinSampleCount) return nullptr;
    for (Trace& trace : traces) {
        for (Segment& segment : trace.segments)
            segment.samples = {std::make_shared<LoadedSampleSource>(loadSamples(segment.samples)),
                               segment.samples.size()};
    }
    try {
        return preprocessTraces(traces, plan, options);
    } catch (const ChunkingError&) {
        return nullptr;
    }
}

}  // namespace

Shared<Traces> TraceStage::uploadIfFits(const Shared<Traces>& traces, const std::shared_ptr<Backend>& gpu) {
    // The raw samples, the output of both passes and the previous result take 28 bytes per sample. This limit is about
    // a third of the device's memory.
    constexpr Index kChannelScoresPerSample = 5;
    Warnings unused;
    return m_uploaded.get({traces, gpu.get()}, unused, [&](Warnings&) {
        const bool fits = gpu && gpu->getDeviceMemory() != nullptr &&
                          kChannelScoresPerSample * countTraceSamples(*traces) <= gpu->channelScoreCapacity();
        return fits ? makeShared(uploadTraces(*traces, gpu)) : traces;
    });
}

PreprocessedTraces TraceStage::preprocess(const Shared<Traces>& rawTraces, const PreprocessingPlan& plan,
                                          const RunOptions& options, Warnings& warnings, const GpuSelector& selectGpu,
                                          bool readsInChunks) {
    plan.options.getSettlingLength(plan.rate);  // Throws for invalid corners before any work.
    PreprocessingPlan rateOnly = plan;
    rateOnly.options = {};
    const Shared<Traces>& raw = m_resampled.get({rawTraces, rateOnly}, warnings, [&](Warnings& newWarnings) {
        if (std::ranges::all_of(*rawTraces, [&](const Trace& trace) {
                return trace.rate == plan.rate || (plan.keepsRates && trace.rate);
            }))
            return rawTraces;
        ResamplingWarnings resampling(plan.rate);
        double bytes = 0;
        for (const Trace& trace : *rawTraces) {
            const double rate = trace.rate.value_or(*plan.defaultRate);
            resampling.add(trace.name, rate, trace.length());
            if (rate == plan.rate || isLazy(trace)) continue;
            for (const Segment& segment : trace.segments) bytes += 8 * *plan.rate / rate * segment.samples.size();
        }
        checkFitsInMemory(bytes, "The traces at " + formatRounded(*plan.rate) + " Hz",
                          "Choose a lower rate with {--resample}."_message);
        resampling.appendTo(newWarnings);
        return transformTraces(*rawTraces, "Resampling", options, [&](Trace trace) {
            if (!trace.rate) trace.rate = plan.defaultRate;
            if (trace.rate != plan.rate) trace = downloadTrace(std::move(trace));
            return resample(trace, *plan.rate, plan.minConstantLength);
        });
    });
    const std::shared_ptr<Backend> gpu = selectGpu && shouldFilterOnGpu(*raw, plan, options) ? selectGpu() : nullptr;
    const Shared<Traces>& filtered =
        m_preprocessed.get({raw, plan, gpu.get()}, warnings, [&](Warnings&) -> Shared<Traces> {
            try {
                const Shared<Traces> input = uploadIfFits(raw, gpu);
                if (plan.options.isIdentity()) return raw;
                const Shared<Traces> lazyTraces =
                    readsInChunks ? preprocessLazilyIfLarge(*input, plan, options) : nullptr;
                return lazyTraces ? lazyTraces : preprocessTraces(*input, plan, options);
            } catch (const DeviceError&) {
                if (!gpu) throw;
            }
            return preprocessTraces(*uploadIfFits(raw, nullptr), plan, options);
        });
    return {raw, filtered};
}

Index countTraceSamples(const Traces& traces) {
    Index sampleCount = 0;
    for (const Trace& trace : traces) {
        for (const Segment& segment : trace.segments) sampleCount += segment.samples.size();
    }
    return sampleCount;
}

std::optional<double> findMaxRate(const Traces& traces) {
    std::optional<double> maxRate;
    for (const Trace& trace : traces) maxRate = std::max(maxRate, trace.rate);
    return maxRate;
}

void ResamplingWarnings::add(const std::string& name, std::optional<double> rate, Index length) {
    if (rate && m_rate && !ratesAgree(*rate, *m_rate, length))
        ++m_firstAndCount.try_emplace(*rate, name, 0).first->second.second;
}

void ResamplingWarnings::appendTo(Warnings& warnings) const {
    for (const auto& [rate, firstAndCount] : m_firstAndCount) {
        const auto& [first, count] = firstAndCount;
        warnings.push_back("Resampled " + formatFirstAndOthers(first, count) + " from " + formatRounded(rate, 10) +
                           " Hz to " + formatRounded(*m_rate, 10) + " Hz.");
    }
}

}  // namespace laglens
