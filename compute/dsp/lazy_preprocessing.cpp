#include "compute/dsp/lazy_preprocessing.h"

#include <utility>

#include "compute/core/lru_cache.h"
#include "compute/core/text_format.h"
#include "compute/dsp/resample.h"
#include "compute/dsp/runs.h"
#include "compute/dsp/spectrum.h"

namespace laglens {
namespace {

/// Returns the run that contains `position`, or else the first after it.
std::span<const BlockStatistics>::iterator findRunFrom(std::span<const BlockStatistics> runs, Index position) {
    return std::ranges::partition_point(runs, [&](const BlockStatistics& run) { return run.range.end <= position; });
}

/// Returns `range` of a block whose first sample is at position `origin`.
SampleBlock sliceSampleBlock(const SampleBlock& sampleBlock, Index origin, Range range) {
    const Range localRange{range.begin - origin, range.end - origin};
    return {sampleBlock.samples.slice(localRange),
            cropRanges(sampleBlock.constantRanges, localRange, localRange.begin)};
}

class ResampledSource final : public SampleSource {
public:
    ResampledSource(const LazySamples& run, const Resampling& resampling, Index size, Index minConstantLength)
        : m_run(run),
          m_statistics(computeRunStatistics(run).front()),
          m_resampling(resampling),
          m_size(size),
          m_minConstantLength(minConstantLength) {}

    /// `range` may also lie in the filter's ringing before or after the result.
    SampleBlock read(Range range) const override {
        const auto& [fromRate, toRate, periodIn, periodOut, margin, inputOffset, outputOffset] = m_resampling;
        range = range.movedBy(outputOffset);
        // The margin is added first, so that no negative position is divided.
        const Range periods{(range.begin + margin * periodOut) / periodOut - 2 * margin,
                            divideRoundingUp(range.end, periodOut) + margin};
        const Range input = Range{periods.begin * periodIn, periods.end * periodIn}.movedBy(-inputOffset);

        // The resampler extends a run with its mean.
        const auto makePadding = [&](Index count) {
            return Samples(std::vector<double>(std::max<Index>(count, 0), m_statistics.mean));
        };
        std::vector parts{makePadding(-input.begin), loadSamples(m_run.slice(input)),
                          makePadding(input.end - m_run.size())};
        std::erase_if(parts, std::mem_fn(&Samples::empty));
        const Trace part = resample(Trace::of("", Samples::concatenate(parts), fromRate), toRate, m_minConstantLength);
        return sliceSampleBlock({loadSamples(part.segments.front().samples), part.constantRanges},
                                periods.begin * periodOut, range);
    }

    /// Each block is that of the input at the new rate, which is approximate. One line is added to all of them, so that
    /// together they have the line of the output.
    std::vector<BlockStatistics> getBlockStatistics() const override {
        std::vector<BlockStatistics> blocks = scaleInputBlocks();
        const BlockStatistics approximate = mergeAdjacentBlocks(blocks, m_size).front();
        const BlockStatistics exact = computeOutputLine();
        for (BlockStatistics& block : blocks) {
            const double centre = (block.range.begin + block.range.end - 1) / 2.0;
            block.mean += exact.evaluateLine(centre) - approximate.evaluateLine(centre);
            block.slope += exact.slope - approximate.slope;
        }
        return blocks;
    }

private:
    /// The filter has zero phase and unit gain at 0 Hz, so the output together with its ringing at both ends has the
    /// mean and the first moment of the input. Only that ringing is computed, and subtracted.
    BlockStatistics computeOutputLine() const {
        const double ratio = m_resampling.toRate / m_resampling.fromRate;
        const Index ringingLength = m_resampling.margin * m_resampling.periodOut;
        const Range extended{-ringingLength, m_size + ringingLength};
        const double moment = ratio * ratio * m_statistics.slope * sumSquaredDeviations(m_run.size());
        std::vector<BlockStatistics> ringing;
        for (const Range range : {Range{extended.begin, 0}, Range{m_size, extended.end}})
            std::ranges::copy(computeRunStatistics(read(range).samples, range.begin), std::back_inserter(ringing));
        return subtractStatistics({extended, m_statistics.mean, moment / sumSquaredDeviations(extended.size())},
                                  ringing, {0, m_size});
    }

    std::vector<BlockStatistics> scaleInputBlocks() const {
        const double ratio = m_resampling.toRate / m_resampling.fromRate;
        std::vector<BlockStatistics> blocks;
        for (BlockStatistics block : computeBlockStatistics(m_run)) {
            const Index scaledEnd =
                std::llround((block.range.end + m_resampling.inputOffset) * ratio) - m_resampling.outputOffset;
            const Index end = block.range.end == m_run.size() ? m_size : std::clamp<Index>(scaledEnd, 0, m_size);
            block.range = {blocks.empty() ? 0 : blocks.back().range.end, end};
            block.slope /= ratio;
            if (!block.range.empty()) blocks.push_back(block);
        }
        return blocks;
    }

    LazySamples m_run;
    BlockStatistics m_statistics;
    Resampling m_resampling;
    Index m_size;
    Index m_minConstantLength;
};

class PreprocessedSource final : public SampleSource {
public:
    PreprocessedSource(const LazySamples& samples, std::optional<double> rate, const PreprocessingOptions& options,
                       Index minConstantLength)
        : m_samples(samples),
          m_runs(computeRunStatistics(samples)),
          m_rate(rate),
          m_options(options),
          m_minConstantLength(minConstantLength) {
        // Ringing falls to 1% in each settling time, so even that of a large earthquake is lost in rounding.
        constexpr double kSettlingTimes = 7;
        constexpr double kMaxMargin = 1 << 23;
        const double margin = kSettlingTimes * options.getSettlingLength(rate) +
                              2 * options.taper.value_or(0) * rate.value_or(1) + minConstantLength +
                              (options.envelope ? kEnvelopeBlock + kEnvelopeMargin : 0);
        if (std::min<double>(margin, samples.size()) > kMaxMargin) {
            throw ChunkingError(concatText("the filter and taper need ", Index(margin),
                                           " samples of overlap, where the maximum is ", Index(kMaxMargin)) +
                                ". Lower the rate with {--resample}."_message);
        }
        m_margin = std::min<double>(margin, samples.size());
    }

    /// Where the margins would be most of the work, a wider span is computed and cached for later reads. The span
    /// depends on `range` alone, so that rounding does not depend on what was read before.
    SampleBlock read(Range range) const override { return readSparse(range, {&kUnboundedRange, 1}); }

    /// Only the values in `requestedRanges` are specified.
    SampleBlock readSparse(Range range, std::span<const Range> requestedRanges) const {
        constexpr Index kWideMargin = 1 << 15;
        if (m_margin < kWideMargin || range.size() > m_margin) return preprocessRange(range, requestedRanges);
        const Index first = range.begin - range.begin % (2 * m_margin);
        const auto span = m_spans.get<SampleBlock>(first, [&](Index& bytes) {
            const SampleBlock sampleBlock = preprocessRange({first, std::min(first + 3 * m_margin, m_samples.size())});
            bytes = sampleBlock.samples.size() * sampleBlock.samples.bytesPerSample();
            return SampleBlock{copySamples(sampleBlock.samples), sampleBlock.constantRanges};
        });
        SampleBlock part = sliceSampleBlock(*span, first, range);
        part.samples = copySamples(part.samples);
        return part;
    }

    std::vector<BlockStatistics> getBlockStatistics() const override { return computeBlockStatistics(m_samples); }

    std::optional<FilterInput> loadFilterInput(Range range) const {
        std::optional<FilterSpecification> filter = designDeviceFilter(m_rate, m_options);
        if (!filter) return {};
        const Range paddedRange = addMargins(range);
        SampleBlock input = loadInput(paddedRange);
        filter->runs = listFilterRuns(input.samples, m_rate, m_options, makeEnclosingRunFinder(paddedRange.begin));
        return FilterInput{std::move(input), paddedRange.begin, std::move(*filter)};
    }

private:
    Range addMargins(Range range) const {
        Range paddedRange = Range{range.begin - m_margin, range.end + m_margin}.intersection({0, m_samples.size()});
        const auto first = findRunFrom(m_runs, paddedRange.begin);
        if (m_options.envelope && first != std::span(m_runs).end() && first->range.begin < paddedRange.begin)
            paddedRange.begin -= (paddedRange.begin - first->range.begin) % kEnvelopeBlock;
        return paddedRange;
    }

    /// For the slice that starts at `origin`.
    EnclosingRunFinder makeEnclosingRunFinder(Index origin) const {
        return [this, origin](Range run) -> std::optional<BlockStatistics> {
            BlockStatistics enclosingRun = *findRunFrom(m_runs, origin + run.begin);
            enclosingRun.range = enclosingRun.range.movedBy(-origin - run.begin);
            return enclosingRun.range.size() > run.size() ? std::optional(enclosingRun) : std::nullopt;
        };
    }

    /// Returns the unfiltered samples with their constant ranges.
    SampleBlock loadInput(Range paddedRange) const {
        const SampleBlock input = loadSampleBlock(m_samples.slice(paddedRange));
        Trace part = Trace::of("", input.samples);
        part.constantRanges = input.constantRanges;
        return {input.samples, findConstantRanges(part, m_minConstantLength)};
    }

    SampleBlock preprocessRange(Range range, std::span<const Range> requestedRanges = {&kUnboundedRange, 1}) const {
        const Range paddedRange = addMargins(range);
        SampleBlock block = loadInput(paddedRange);
        block.samples = preprocessSlice(block.samples, m_rate, m_options, makeEnclosingRunFinder(paddedRange.begin),
                                        cropRanges(requestedRanges, range, paddedRange.begin));
        return sliceSampleBlock(block, paddedRange.begin, range);
    }

    LazySamples m_samples;
    std::vector<BlockStatistics> m_runs;
    std::optional<double> m_rate;
    PreprocessingOptions m_options;
    Index m_minConstantLength;
    Index m_margin = 0;
    LruCache m_spans;
};

class MixedSource final : public SampleSource {
public:
    explicit MixedSource(std::vector<LazySamples> channels) : m_channels(std::move(channels)) {}

    SampleBlock read(Range range) const override {
        std::vector<Trace> parts;
        parts.reserve(m_channels.size());
        for (const LazySamples& channel : m_channels) parts.push_back(Trace::of("", loadSamples(channel.slice(range))));
        return {loadSamples(mixChannels(parts, "").segments.front().samples)};
    }

    std::vector<BlockStatistics> getBlockStatistics() const override {
        std::vector<BlockStatistics> common{{{0, m_channels.front().size()}}};
        const double channelWeight = 1.0 / std::ssize(m_channels);
        for (const LazySamples& channel : m_channels) {
            const std::vector<BlockStatistics> runs = computeBlockStatistics(channel);
            for (const BlockStatistics& sum : std::exchange(common, {})) {
                for (auto run = findRunFrom(runs, sum.range.begin);
                     run != std::span(runs).end() && run->range.begin < sum.range.end; ++run) {
                    const Range overlap = run->range.intersection(sum.range);
                    const double middle = (overlap.begin + overlap.end - 1) / 2.0;
                    common.push_back({overlap, sum.evaluateLine(middle) + channelWeight * run->evaluateLine(middle),
                                      sum.slope + channelWeight * run->slope,
                                      static_cast<float>(sum.minimum + channelWeight * run->minimum),
                                      static_cast<float>(sum.maximum + channelWeight * run->maximum)});
                }
            }
        }
        return common;
    }

private:
    std::vector<LazySamples> m_channels;
};

}  // namespace

LazySamples makeLazyResampledSamples(const LazySamples& run, const Resampling& resampling, Index size,
                                     Index minConstantLength) {
    return {std::make_shared<ResampledSource>(run, resampling, size, minConstantLength), size};
}

LazySamples makeLazyFilteredSamples(const LazySamples& samples, std::optional<double> rate,
                                    const PreprocessingOptions& options, Index minConstantLength) {
    return {std::make_shared<PreprocessedSource>(samples, rate, options, minConstantLength), samples.size()};
}

std::optional<FilterInput> loadFilterInput(const LazySamples& samples, Range range) {
    const auto* source = dynamic_cast<const PreprocessedSource*>(samples.getSource());
    return source != nullptr ? source->loadFilterInput(range) : std::nullopt;
}

SampleBlock loadSparseBlock(const LazySamples& samples, std::span<const Range> ranges) {
    const Range range{ranges.front().begin, ranges.back().end};
    const auto* source = dynamic_cast<const PreprocessedSource*>(samples.getSource());
    return source != nullptr ? source->readSparse(range, ranges) : loadSampleBlock(samples.slice(range));
}

LazySamples makeLazyMixedSamples(std::span<const Trace> channels, Range positions) {
    std::vector<LazySamples> parts;
    for (const Trace& channel : channels) parts.push_back(LazySamples::concatenate(getSlicesIn(channel, positions)));
    return {std::make_shared<MixedSource>(std::move(parts)), positions.size()};
}

}  // namespace laglens
