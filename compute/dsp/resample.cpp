#include "compute/dsp/resample.h"

#include <soxr.h>
#include <tbb/parallel_for.h>

#include <cmath>
#include <mutex>
#include <numeric>
#include <set>
#include <shared_mutex>

#include "compute/core/error.h"
#include "compute/data/splice.h"
#include "compute/dsp/lazy_preprocessing.h"
#include "compute/dsp/runs.h"
#include "compute/dsp/sample_buffer.h"

namespace laglens {
namespace {

/// In samples at the lower rate. The margin is several times the half-length of soxr's longest filter.
constexpr Index kResampleMargin = 1024;
constexpr Index kResampleChunk = 128 * kResampleMargin;

/// In input samples. Grids that meet more rarely are not aligned to the clock.
constexpr Index kMaxPeriod = 1 << 14;

using Resampler = std::unique_ptr<soxr, decltype(&soxr_delete)>;

Resampler openResampler(double fromRate, double toRate) {
    const soxr_io_spec_t types = soxr_io_spec(SOXR_FLOAT64_I, SOXR_FLOAT64_I);
    const soxr_quality_spec_t quality =
        soxr_quality_spec(SOXR_VHQ, SOXR_ROLLOFF_NONE | SOXR_HI_PREC_CLOCK | SOXR_DOUBLE_PRECISION);
    soxr_error_t error = nullptr;

    // The first resampler of each ratio enlarges tables that all share. Later ones only read them.
    static std::shared_mutex mutex;
    static std::set<double> knownRatios;
    std::shared_lock sharedLock(mutex);
    std::unique_lock exclusiveLock(mutex, std::defer_lock);
    if (!knownRatios.contains(fromRate / toRate)) {
        sharedLock.unlock();
        exclusiveLock.lock();
        knownRatios.insert(fromRate / toRate);
    }
    Resampler resampler(soxr_create(fromRate, toRate, 1, &error, &types, &quality, nullptr), &soxr_delete);
    if (error) throw Error(std::string("Resampling failed: ") + error);
    return resampler;
}

/// Resamples `input` minus `dcOffset` from index `first` on, with zeros outside it, and writes the outputs of
/// `outputRange`, plus `dcOffset`.
void resampleChunk(const Samples& input, Index first, double dcOffset, double fromRate, double toRate,
                   Range outputRange, double* output) {
    const Resampler resampler = openResampler(fromRate, toRate);
    constexpr Index kBufferLength = 4096;
    std::vector<double> in(kBufferLength);
    std::vector<double> out(kBufferLength);
    for (Index read = first, written = 0; written < outputRange.end;) {
        const auto begin = std::fill_n(in.begin(), std::clamp<Index>(-read, 0, kBufferLength), 0);
        input.slice({std::max<Index>(read, 0), std::max<Index>(read + kBufferLength, 0)}).visit([&](auto values) {
            const auto end =
                std::transform(values.begin(), values.end(), begin, [&](double x) { return x - dcOffset; });
            std::fill(end, in.end(), 0);
        });
        std::size_t consumedCount = 0;
        std::size_t producedCount = 0;
        if (const soxr_error_t error = soxr_process(resampler.get(), in.data(), kBufferLength, &consumedCount,
                                                    out.data(), kBufferLength, &producedCount)) {
            throw Error(std::string("Resampling failed: ") + error);
        }
        const Range copiedRange = outputRange.intersection({written, written + static_cast<Index>(producedCount)});
        for (Index i = copiedRange.begin; i < copiedRange.end; ++i)
            output[i - outputRange.begin] = out[i - written] + dcOffset;
        read += consumedCount;
        written += producedCount;
    }
}

/// The fewest input and output samples that last equally long. Nothing unless both rates are whole millihertz.
std::optional<std::pair<Index, Index>> findCommonPeriod(double fromRate, double toRate) {
    const auto millihertz = [](double rate) -> Index {
        return rate < 1e12 && std::round(rate * 1000) / 1000 == rate ? std::llround(rate * 1000) : 0;
    };
    const Index from = millihertz(fromRate);
    const Index to = millihertz(toRate);
    if (from == 0 || to == 0) return {};
    return std::pair(from / std::gcd(from, to), to / std::gcd(from, to));
}

/// Where a run starts, counted from the last time at which the input and output grids meet on the clock.
struct GridPhase {
    Index inputOffset = 0;
    Index outputOffset = 0;  ///< Of the first output sample that is not before the run.
    double delay = 0;        ///< Of that sample after the run's first, in output samples: 0 to 1.
};

/// All zero if the grids meet too rarely, as they do for rates that differ by a clock's drift.
GridPhase computeGridPhase(const Trace& trace, Index position, double toRate) {
    // Not 0.5, since clocks that are exactly half a sample off are common and must round the same way every time.
    constexpr double kRoundingBias = 0.5617;
    const auto period = findCommonPeriod(*trace.rate, toRate);
    if (!period || period->first > kMaxPeriod) return {};
    const auto [periodIn, periodOut] = *period;

    // Grids of whole millihertz meet every 1000 s.
    const std::chrono::duration<double> start =
        trace.start.value_or(UtcTime()).time_since_epoch() % std::chrono::seconds(1000);
    const auto clockIndex =
        position + static_cast<Index>(std::floor(start.count() * *trace.rate + trace.skewAt(position) + kRoundingBias));
    const Index inputOffset = (clockIndex % periodIn + periodIn) % periodIn;
    const Index outputOffset = divideRoundingUp(inputOffset * periodOut, periodIn);
    return {inputOffset, outputOffset, 1.0 * (outputOffset * periodIn - inputOffset * periodOut) / periodIn};
}

/// Chunks start where the two sample grids coincide, so that they can be resampled in parallel.
LazySamples resampleRun(const LazySamples& run, double fromRate, double toRate, const GridPhase& phase,
                        Index minConstantLength) {
    const Index size = std::max<Index>(std::llround(run.size() * toRate / fromRate - phase.delay), 1);
    const auto [periodIn, periodOut] = findCommonPeriod(fromRate, toRate).value_or(std::pair(run.size(), size));
    const Index margin = divideRoundingUp(kResampleMargin, std::min(periodIn, periodOut));
    if (isLazy(run)) {
        if (!findCommonPeriod(fromRate, toRate)) {
            throw ChunkingError("it can be resampled only between rates of whole millihertz, not from " +
                                formatRounded(fromRate, 10) + " to " + formatRounded(toRate, 10) + " Hz.");
        }
        return makeLazyResampledSamples(
            run, {fromRate, toRate, periodIn, periodOut, margin, phase.inputOffset, phase.outputOffset}, size,
            minConstantLength);
    }
    const Index chunk = std::max(divideRoundingUp(kResampleChunk, std::min(periodIn, periodOut)), 8 * margin);
    const Samples input = loadSamples(run);
    const double dcOffset = fitTrend(input, false).dcOffset;
    // soxr drops the ringing that precedes its first input between its stages. So the first chunk has a margin too, as
    // lazy samples have, unless a period of padding would be most of the work.
    const bool isStartPadded = findCommonPeriod(fromRate, toRate) && periodIn <= std::max(run.size(), kMaxPeriod);
    const SampleBuffer buffer(size);
    tbb::parallel_for(
        Index{0}, divideRoundingUp(size, chunk * periodOut), [&, in = periodIn, out = periodOut](Index index) {
            const Index first = index > 0 || isStartPadded ? index * chunk - margin : 0;
            const Range outputRange{index * chunk * out, std::min((index + 1) * chunk * out, size)};
            resampleChunk(input, first * in - phase.inputOffset, dcOffset, fromRate, toRate,
                          outputRange.movedBy(phase.outputOffset - first * out), buffer.data() + outputRange.begin);
        });
    return buffer.samples();
}

/// One run without missing samples at the new rate, with the times that it had less `initialSkew`.
Trace resampleRunOnClock(const Trace& trace, const Segment& run, double rate, double initialSkew,
                         Index minConstantLength) {
    const double ratio = rate / *trace.rate;
    const GridPhase phase = computeGridPhase(trace, run.position, rate);
    const LazySamples samples = resampleRun(run.samples, *trace.rate, rate, phase, minConstantLength);
    const double delay = phase.delay - initialSkew;
    const double start = (run.position + trace.skewAt(run.position)) * ratio + delay;
    Trace result;
    Range outputPositions{std::llround(start), std::llround(start)};
    bool hasClockCorrection = false;
    for (const Range subrange : trace.splitAtSkewChanges(run.range())) {
        const auto toOutputIndex = [&](Index position) -> Index {
            return std::clamp<Index>(std::llround((position - run.position) * ratio - phase.delay), 0, samples.size());
        };
        const Range part{toOutputIndex(subrange.begin),
                         subrange.end < run.range().end ? toOutputIndex(subrange.end) : samples.size()};
        const double truePosition = (run.position + trace.skewAt(subrange.begin)) * ratio + delay + part.begin;
        hasClockCorrection |= appendOnClock(result, outputPositions.end, truePosition, samples.slice(part));
        outputPositions.end = std::max(outputPositions.end, result.length());
    }
    result.segments = {{outputPositions.begin,
                        hasClockCorrection ? LazySamples::concatenate(getSlicesIn(result, outputPositions)) : samples}};
    return result;
}

/// Where downsampling has closed a gap, reopens it by dropping the earlier segment's last samples.
std::vector<Segment> separateSegments(std::vector<Segment> segments) {
    for (std::size_t i = 1; i < segments.size(); ++i) {
        Segment& earlier = segments[i - 1];
        earlier.samples = earlier.samples.slice({0, segments[i].position - earlier.position - 1});
    }
    std::erase_if(segments, [](const Segment& segment) { return segment.samples.empty(); });
    return segments;
}

}  // namespace

bool ratesAgree(double first, double second, Index length) { return std::abs(first / second - 1) * length < 0.01; }

Trace resample(const Trace& trace, double rate, Index minConstantLength) {
    Trace result = trace;
    result.rate = rate;
    if (!trace.rate || ratesAgree(*trace.rate, rate, trace.length())) return result;
    const double ratio = rate / *trace.rate;
    if (ratio > 1e6 || ratio < 1e-6) {
        throw Error(trace.name + " is at " + formatRounded(*trace.rate) + " Hz, too far from " + formatRounded(rate) +
                    " Hz to resample.");
    }
    std::vector<Segment> runs;
    for (const Segment& segment : trace.segments) {
        for (const Range run : findFiniteRuns(segment.samples))
            runs.push_back({segment.position + run.begin, segment.samples.slice(run)});
    }
    const double initialSkew = computeGridPhase(trace, 0, rate).delay;
    std::vector<std::vector<Skew>> skews(runs.size());
    tbb::parallel_for(std::size_t{0}, runs.size(), [&](std::size_t index) {
        Trace run = resampleRunOnClock(trace, runs[index], rate, initialSkew, minConstantLength);
        runs[index] = std::move(run.segments.front());
        skews[index] = std::move(run.skews);
    });
    result.skews.clear();
    result.setSkewFrom(0, initialSkew);
    for (std::size_t index = 0; index < runs.size(); ++index) {
        result.setSkewFrom(runs[index].position, initialSkew);
        for (const Skew& skew : skews[index]) result.setSkewFrom(skew.position, skew.samples + initialSkew);
    }
    result.segments = separateSegments(std::move(runs));
    result.constantRanges.clear();
    for (const Range constantRange : findConstantRanges(trace, std::max<Index>((minConstantLength - 1) / ratio, 2))) {
        const auto toOutputPosition = [&](Index position) { return result.positionAt(trace.secondsAt(position)); };
        const Range inner{static_cast<Index>(std::ceil(toOutputPosition(constantRange.begin) - 1e-6)),
                          static_cast<Index>(std::floor(toOutputPosition(constantRange.end - 1) + 1e-6)) + 1};
        if (inner.size() > 1) result.constantRanges.push_back(inner);
    }
    return result;
}

Samples resample(const Samples& waveform, double fromRate, double toRate) {
    if (ratesAgree(fromRate, toRate, waveform.size())) return waveform;
    const Trace trace = resample(Trace::of("A kernel", waveform, fromRate), toRate);
    return trace.samplesIn({0, std::max<Index>(std::llround(waveform.size() * toRate / fromRate), 1)});
}

}  // namespace laglens
