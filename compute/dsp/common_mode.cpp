#include "compute/dsp/common_mode.h"

#include <tbb/collaborative_call_once.h>
#include <tbb/parallel_for.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "compute/core/lru_cache.h"
#include "compute/dsp/sample_buffer.h"

namespace laglens {
namespace {

void writeChannelMeans(std::span<const Samples> channels, Range range, double* out) {
    std::vector<double> counts(range.size());
    std::fill_n(out, range.size(), 0);
    for (const Samples& channel : channels) {
        channel.visit([&](auto values) {
            for (Index index = 0; index < std::ssize(counts); ++index) {
                const double value = values[range.begin + index];
                const bool isFinite = std::abs(value) < HUGE_VAL;
                out[index] += isFinite ? value : 0;
                counts[index] += isFinite ? 1 : 0;
            }
        });
    }
    for (Index index = 0; index < range.size(); ++index) out[index] /= counts[index];
}

void writeChannelMedians(std::span<const Samples> channels, Range range, double* out) {
    std::vector<double> values;
    for (Index position = range.begin; position < range.end; ++position) {
        values.clear();
        for (const Samples& channel : channels) {
            if (const double value = channel[position]; std::isfinite(value)) values.push_back(value);
        }
        const auto upper = values.begin() + std::ssize(values) / 2;
        std::nth_element(values.begin(), upper, values.end());
        *out++ = values.empty()           ? NAN
                 : values.size() % 2 == 1 ? *upper
                                          : (*std::max_element(values.begin(), upper) + *upper) / 2;
    }
}

/// Loads `range` of each channel and returns its common mode.
Samples computeCommonMode(std::span<const LazySamples> channels, Range range, CommonMode mode) {
    std::vector<Samples> loaded(channels.size());
    tbb::parallel_for(std::size_t{0}, channels.size(),
                      [&](std::size_t channel) { loaded[channel] = loadSamples(channels[channel].slice(range)); });
    const SampleBuffer buffer(range.size());
    using Blocks = tbb::blocked_range<Index>;
    const auto write = mode == CommonMode::Mean ? writeChannelMeans : writeChannelMedians;
    tbb::parallel_for(
        Blocks(0, range.size(), 1024),
        [&](const Blocks& block) { write(loaded, {block.begin(), block.end()}, buffer.data() + block.begin()); },
        tbb::simple_partitioner());
    return buffer.samples();
}

/// The result has the type of `samples`.
Samples subtractSamples(const Samples& samples, const Samples& commonMode) {
    return samples.visit([&]<class Value>(std::span<const Value> values) {
        const auto differences = allocateLargeArray<Value>(std::ssize(values));
        const auto* subtrahends = static_cast<const double*>(commonMode.data());
        for (Index index = 0; index < std::ssize(values); ++index)
            differences[index] = static_cast<Value>(values[index] - subtrahends[index]);
        return Samples(std::span<const Value>(differences.get(), values.size()), differences);
    });
}

/// The common mode of lazy channels, which is computed in cached tiles.
class LazyCommonMode {
public:
    LazyCommonMode(std::vector<LazySamples> channels, CommonMode mode)
        : m_channels(std::move(channels)),
          m_mode(mode),
          m_tileLength(std::clamp<Index>((1 << 24) / std::ssize(m_channels), 1 << 10, 1 << 16)) {}

    const LazySamples& getChannel(Index index) const { return m_channels[index]; }

    Samples read(Range range) const {
        std::vector<Samples> parts;
        for (Index tile = range.begin / m_tileLength; tile * m_tileLength < range.end; ++tile) {
            const Range tileRange{tile * m_tileLength, std::min((tile + 1) * m_tileLength, m_channels.front().size())};
            const auto samples = m_cache.get<Samples>(tile, [&](Index& bytes) {
                bytes = tileRange.size() * Index{sizeof(double)};
                return computeCommonMode(m_channels, tileRange, m_mode);
            });
            parts.push_back(samples->slice(range.movedBy(-tileRange.begin)));
        }
        return Samples::concatenate(parts);
    }

    /// Some channel must have all samples of `range`. Channels mostly have the same statistics blocks, so those of the
    /// first take one pass over the record, and serve the others.
    BlockStatistics getStatistics(Range range) const {
        tbb::collaborative_call_once(m_statisticsFlag, [this] {
            for (const BlockStatistics& block : computeBlockStatistics(m_channels.front()))
                m_statistics[{block.range.begin, block.range.end}] = readStatistics(block.range);
        });
        const auto entry = m_statistics.find({range.begin, range.end});
        return entry != m_statistics.end() ? entry->second : readStatistics(range);
    }

private:
    BlockStatistics readStatistics(Range range) const {
        const std::vector<BlockStatistics> runs = computeRunStatistics(read(range), range.begin);
        return runs.empty() ? BlockStatistics{range} : runs.front();
    }

    std::vector<LazySamples> m_channels;
    CommonMode m_mode;
    Index m_tileLength;
    LruCache m_cache{LruCache::Pool::ArrayTiles};
    mutable tbb::collaborative_once_flag m_statisticsFlag;
    mutable std::map<std::pair<Index, Index>, BlockStatistics> m_statistics;
};

class CommonModeFreeSource final : public SampleSource {
public:
    CommonModeFreeSource(std::shared_ptr<const LazyCommonMode> commonMode, Index channel)
        : m_commonMode(std::move(commonMode)), m_channel(channel) {}

    SampleBlock read(Range range) const override {
        const Samples commonMode = m_commonMode->read(range);
        return {subtractSamples(loadSamples(m_commonMode->getChannel(m_channel).slice(range)), commonMode)};
    }

    /// The extremes are bounds.
    std::vector<BlockStatistics> getBlockStatistics() const override {
        std::vector<BlockStatistics> blocks = computeBlockStatistics(m_commonMode->getChannel(m_channel));
        for (BlockStatistics& block : blocks) {
            const BlockStatistics common = m_commonMode->getStatistics(block.range);
            block = {block.range, block.mean - common.mean, block.slope - common.slope, block.minimum - common.maximum,
                     block.maximum - common.minimum};
        }
        return blocks;
    }

private:
    std::shared_ptr<const LazyCommonMode> m_commonMode;
    Index m_channel;
};

}  // namespace

std::vector<Trace> removeCommonMode(std::vector<Trace> channels, CommonMode mode) {
    const bool areLazy = isLazy(channels);
    for (std::size_t segment = 0; segment < channels.front().segments.size(); ++segment) {
        std::vector<LazySamples> inputs;
        inputs.reserve(channels.size());
        for (const Trace& channel : channels) inputs.push_back(channel.segments[segment].samples);
        const Index size = inputs.front().size();
        const auto lazyCommonMode = areLazy ? std::make_shared<const LazyCommonMode>(inputs, mode) : nullptr;
        const Samples commonMode = areLazy ? Samples() : computeCommonMode(inputs, {0, size}, mode);
        tbb::parallel_for(Index{0}, std::ssize(channels), [&](Index channel) {
            channels[channel].segments[segment].samples =
                areLazy ? LazySamples(std::make_shared<CommonModeFreeSource>(lazyCommonMode, channel), size)
                        : subtractSamples(loadSamples(inputs[channel]), commonMode);
        });
    }
    return channels;
}

}  // namespace laglens
