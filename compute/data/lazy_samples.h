#pragma once

#include <variant>

#include "compute/data/samples.h"

namespace laglens {

/// The maximum number of samples that are loaded to make one channel of a kernel.
inline constexpr Index kMaxLazyKernelLength = 1 << 24;

/// The least-squares line and the extremes of a range without missing samples.
struct BlockStatistics {
    Range range;
    double mean = 0;
    double slope = 0;  ///< Per sample.
    float minimum = 0;
    float maximum = 0;

    double evaluateLine(double position) const {
        return mean + slope * (position - (range.begin + range.end - 1) / 2.0);
    }
};

/// `sum` is that of value - `pivot` over `range`, and `moment` that of (value - `pivot`) * (index - range.begin).
BlockStatistics makeBlockStatistics(Range range, double pivot, double sum, double moment, float minimum, float maximum);

/// Loaded samples, with the ranges of them that Trace::constantRanges would list.
struct SampleBlock {
    Samples samples;
    std::vector<Range> constantRanges;
};

/// The source of lazy samples: a file, or a processing step that is applied to other samples.
class SampleSource {
public:
    virtual ~SampleSource() = default;

    /// `range` is not empty, and within the samples. Any thread may call it. Throws Error.
    virtual SampleBlock read(Range range) const = 0;

    /// Returns, in order, statistics that cover all samples that are not missing. It reads few samples, unless
    /// they are those of a file that was indexed without statistics.
    virtual std::vector<BlockStatistics> getBlockStatistics() const = 0;

    /// Returns a source of the same type for `range`, or null if a slice should refer to this source.
    virtual std::shared_ptr<const SampleSource> trySlice(Range /*range*/) const { return nullptr; }
};

/// Samples that need not be in memory, so that a record of any length can be represented. They have a size, and can be
/// sliced and concatenated without being read. Their values are accessible only as the Samples that loadSamples
/// returns. Cheap to copy.
class LazySamples {
public:
    LazySamples() = default;

    /// Wraps samples that are in memory already. Loading them copies nothing.
    LazySamples(Samples samples) : m_state(std::move(samples)) {}

    /// The first `size` samples of `source`.
    LazySamples(std::shared_ptr<const SampleSource> source, Index size);

    /// The result is in memory if all `parts` are.
    static LazySamples concatenate(std::span<const LazySamples> parts);

    Index size() const { return getIfLoaded() ? getIfLoaded()->size() : std::get<Unloaded>(m_state).size; }
    bool empty() const { return size() == 0; }

    /// The part of `range` that exists.
    LazySamples slice(Range range) const;

    /// Null unless the samples are in memory.
    const Samples* getIfLoaded() const { return std::get_if<Samples>(&m_state); }

    /// Null if the samples are in memory.
    const SampleSource* getSource() const { return getIfLoaded() ? nullptr : std::get<Unloaded>(m_state).source.get(); }

private:
    struct Unloaded {
        std::shared_ptr<const SampleSource> source;
        Index size;
    };

    std::variant<Samples, Unloaded> m_state;
};

/// Whether loading `samples` reads from a SampleSource.
inline bool isLazy(const LazySamples& samples) { return samples.getIfLoaded() == nullptr; }

/// Reads `samples`, unless they are in memory. Throws Error.
SampleBlock loadSampleBlock(const LazySamples& samples);
inline Samples loadSamples(const LazySamples& samples) { return loadSampleBlock(samples).samples; }

/// Rows that need not be in host memory.
struct LazyRows {
    LazyRows() = default;
    LazyRows(LazySamples values, Index rowLength) : samples(std::move(values)), length(rowLength) {}
    LazyRows(const Rows& rows) : LazyRows(rows.samples, rows.length) {}

    Index count() const { return length > 0 ? samples.size() / length : 0; }
    LazyRows slice(Range rows) const { return {samples.slice({rows.begin * length, rows.end * length}), length}; }
    Rows load() const { return {loadSamples(samples), length}; }
    Samples loadRow(Index index) const { return loadSamples(slice({index, index + 1}).samples); }

    LazySamples samples;
    Index length = 0;
};

/// Returns `size` NaNs, which take no memory.
LazySamples makeLazyMissingSamples(Index size);

/// Returns statistics in order of position. Samples that are not in memory give the blocks that their source has, of
/// any length, and the output of a filter gives those of its input.
std::vector<BlockStatistics> computeBlockStatistics(const LazySamples& samples, Index maxBlockLength = 1 << 16);

/// Returns the sum of squared deviations of `count` consecutive integers from their mean.
inline double sumSquaredDeviations(double count) { return count * (count * count - 1) / 12; }

/// Returns the least-squares line of the part `range` of `whole`, given that `removed` cover the rest. The extremes
/// are those of `whole`.
BlockStatistics subtractStatistics(const BlockStatistics& whole, std::span<const BlockStatistics> removed, Range range);

/// Merges contiguous blocks until each has at least `length` samples.
std::vector<BlockStatistics> mergeAdjacentBlocks(std::span<const BlockStatistics> blocks, Index length);

/// Returns the statistics of each maximal run between missing samples, with `origin` as the position of the first
/// sample.
std::vector<BlockStatistics> computeRunStatistics(const LazySamples& samples, Index origin = 0);

}  // namespace laglens
