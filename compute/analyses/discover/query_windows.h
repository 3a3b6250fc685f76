#pragma once

// The record that discover compares with itself, and the windows of it that serve as kernels.

#include <functional>

#include "compute/data/signal.h"

namespace laglens {

/// Positions and lengths are in samples of `signal`, also where that is a spectrogram.
struct DiscoverRecord {
    Signal signal;
    Index length = 0;  ///< Of a query window.
    Index step = 0;    ///< Query i starts at i * step. A multiple of Signal::samplesPerPosition.

    Index maxSeparation = kUnboundedRange.end;      ///< Between the starts of two windows that are compared.
    std::optional<std::pair<double, double>> band;  ///< Kernel::band of every window.
    Index maxChunkLength = kUnboundedRange.end;     ///< Limits the samples per trace that are loaded at once.

    /// Returns a signal with the samples of `ranges`, in any order, in memory. The default suits one that has all.
    std::function<Signal(const Signal&, std::vector<Range> ranges)> loadRanges = [](const Signal& whole, const auto&) {
        return whole;
    };

    Signal load(std::vector<Range> ranges) const { return loadRanges(signal, std::move(ranges)); }

    /// One past the last sample.
    Index getEnd() const;

    /// Returns the sorted ranges of samples at which a window of any trace can start.
    std::vector<Range> findWindowStarts() const;

    /// Returns the sorted chunks in which a window can start. Each begins at a multiple of `step`.
    std::vector<Range> listChunks() const;

    /// Converts a range of samples to the positions of `signal` that start in it.
    Range toPositions(Range samples) const;
};

/// Returns the indices of the queries that start in `samples`, in consecutive ranges of at most `maxCount`.
std::vector<Range> listQueryBatches(const DiscoverRecord& record, Range samples, Index maxCount);

/// Returns how many scores the queries that start in `samples` have with later windows, per channel.
double countLaterScores(const DiscoverRecord& record, Range samples = kUnboundedRange);

struct Queries {
    Dictionary kernels;
    std::vector<Index> positions;  ///< For each kernel, its first sample.
};

/// Cuts the query windows of one range of a record.
class QueryCutter {
public:
    /// `loaded` has the samples of getRangeToLoad(record, starts). Both must outlive this object.
    QueryCutter(const DiscoverRecord& record, const Signal& loaded, Range starts);

    static Range getRangeToLoad(const DiscoverRecord& record, Range starts);

    /// Leaves out each channel that is constant or has a missing sample, and each query that then has no channel.
    Queries cut(Range queryIndices) const;

    /// Whether the window at `position` is near an end of a long run of signal. A gap, a fill or the filter's start
    /// leaves the same transient at every such end.
    bool isAtEdge(Index position) const { return anyRangeContains(m_edgeStarts, {position, position + 1}); }

private:
    struct Channel {
        std::vector<Range> finiteRanges;
        std::vector<Range> constantRanges;
    };

    const DiscoverRecord& m_record;
    const Signal& m_loaded;
    std::vector<Channel> m_channels;
    std::vector<Range> m_edgeStarts;
};

}  // namespace laglens
