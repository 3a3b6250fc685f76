#include "compute/correlation/banks/block_layout.h"

#include "compute/backend/resident_source.h"

namespace laglens {
namespace {

/// Returns the subspan of the sorted, disjoint `ranges` that overlaps `range`.
std::span<const Range> findOverlapping(std::span<const Range> ranges, Range range) {
    const auto begin =
        std::partition_point(ranges.begin(), ranges.end(), [&](Range r) { return r.end <= range.begin; });
    return {begin, std::partition_point(begin, ranges.end(), [&](Range r) { return r.begin < range.end; })};
}

/// The first position whose first sample is not before `sample`.
Index getFirstPositionFrom(Index sample, Index hop) {
    return sample > 0 ? divideRoundingUp(sample, hop) : sample / hop;
}

}  // namespace

Range Framing::getPositionsWithin(Range samples) const {
    return {getFirstPositionFrom(samples.begin, hop), getFirstPositionFrom(samples.end - window + 1, hop)};
}

Range Framing::getPositionsTouching(Range samples) const {
    return {getFirstPositionFrom(samples.begin - window + 1, hop), getFirstPositionFrom(samples.end, hop)};
}

std::vector<Range> subtractRanges(std::span<const Range> ranges, Range allowed, const std::vector<Range>& excluded) {
    const std::vector<Range> holes = mergeRanges(excluded);
    std::vector<Range> remaining;
    for (const Range range : ranges) {
        Range rest = range.intersection(allowed);
        if (rest.empty()) continue;
        for (const Range hole : findOverlapping(holes, rest)) {
            remaining.push_back({rest.begin, hole.begin});
            rest.begin = hole.end;
        }
        remaining.push_back(rest);
    }
    std::erase_if(remaining, [](Range range) { return range.empty(); });
    return remaining;
}

std::vector<Range> getSegmentRanges(const Trace& trace) {
    std::vector<Range> ranges(trace.segments.size());
    std::transform(trace.segments.begin(), trace.segments.end(), ranges.begin(),
                   [](const Segment& s) { return s.range(); });
    return ranges;
}

BlockLayout::BlockLayout(Shape shape)
    : m_shape(std::move(shape)),
      m_minKernelLength(*std::min_element(m_shape.lengths.begin(), m_shape.lengths.end())),
      m_maxKernelLength(*std::max_element(m_shape.lengths.begin(), m_shape.lengths.end())) {}

void BlockLayout::addRanges(const Trace* trace, std::span<const Range> ranges,
                            std::span<const Range> requestedPositions, Backend& backend) {
    std::size_t segment = 0;
    for (const Range samples : ranges) {
        const Range range = m_shape.framing.getPositionsWithin(samples);
        const auto requested = findOverlapping(requestedPositions, range);
        const Range scored = requested.empty()
                                 ? Range()
                                 : requested.front().intersection({range.begin, range.end - m_minKernelLength + 1});
        if (scored.empty()) continue;
        m_scanRanges.push_back({range, scored});
        if (trace == nullptr) continue;
        while (!trace->segments[segment].range().contains(samples.begin)) ++segment;
        ResidentSamples& resident = m_scanRanges.back().samples =
            uploadSamples(trace->segments[segment].samples, backend);
        resident.data = resident.at(range.begin * m_shape.framing.hop - trace->segments[segment].position);
    }
}

void BlockLayout::setConstantRanges(std::span<const Range> samples) {
    for (const Range range : samples) {
        const Range constantRange = m_shape.framing.getPositionsWithin(range);
        if (constantRange.size() >= m_minKernelLength) m_constantRanges.push_back(constantRange);
    }
}

void BlockLayout::exclude(int kernel, const std::vector<Range>& samples) {
    std::vector<Range> positions;
    for (const Range range : mergeRanges(samples)) positions.push_back(m_shape.framing.getPositionsTouching(range));
    m_excluded.emplace_back(kernel, mergeRanges(std::move(positions)));
}

std::span<const BlockLayout::ScanRange> BlockLayout::getScanRangesFrom(Index position) const {
    const auto isBefore = [&](const ScanRange& scanRange) { return scanRange.scored.end <= position; };
    return {std::partition_point(m_scanRanges.begin(), m_scanRanges.end(), isBefore), m_scanRanges.end()};
}

Block BlockLayout::makeBlock(const ScanRange& scanRange, Range positions) const {
    const Index margin = m_shape.hasNeighbours ? 1 : 0;
    const Range scores = Range{positions.begin - margin, positions.end + margin}.intersection(scanRange.scored);
    const Index skipped = (scores.begin - scanRange.range.begin) * m_shape.framing.hop;
    return {.samples = scanRange.samples.data != nullptr ? scanRange.samples.at(skipped) : nullptr,
            .position = scores.begin,
            .sampleCount =
                static_cast<int>(std::min(scores.end + m_maxKernelLength - 1, scanRange.range.end) - scores.begin),
            .scoreCount = static_cast<int>(scores.size()),
            .ownedBegin = static_cast<int>(positions.begin - scores.begin),
            .ownedEnd = static_cast<int>(positions.end - scores.begin),
            .firstKernel = m_shape.firstKernel,
            .endKernel = m_shape.firstKernel + static_cast<int>(m_shape.lengths.size()),
            .isDouble = scanRange.samples.isDouble};
}

void BlockLayout::appendBlocks(Range positions, std::vector<Block>& blocks) const {
    for (const ScanRange& scanRange : getScanRangesFrom(positions.begin)) {
        const Range scored = scanRange.scored.intersection(positions);
        if (scored.empty()) break;
        if (blocks.empty()) blocks.reserve(divideRoundingUp(scored.size(), m_shape.step));
        for (Index begin = scored.begin; begin < scored.end; begin += m_shape.step) {
            blocks.push_back(makeBlock(scanRange, {begin, std::min(begin + m_shape.step, scored.end)}));
        }
    }
}

/// A block that contains only the quiet samples beside a burst has a small error bound, and so is accurate for them.
void BlockLayout::appendSubBlocks(const Block& block, const IllConditionedRange& illConditioned,
                                  std::vector<Block>& blocks) const {
    const Range owned = block.ownedRange();
    // The outermost ill-conditioned scores are excluded, or the quiet block's margin would include the burst.
    Range quiet =
        Range{block.position + illConditioned.first + 1, block.position + illConditioned.last}.intersection(owned);
    if (quiet.size() + 4 >= owned.size()) quiet = {owned.begin, owned.begin + owned.size() / 2};
    for (const Range positions : {Range{owned.begin, quiet.begin}, quiet, Range{quiet.end, owned.end}}) {
        if (positions.empty()) continue;
        Block& subBlock = blocks.emplace_back(makeBlock(getScanRangesFrom(owned.begin).front(), positions));
        subBlock.firstKernel = block.firstKernel;
        subBlock.endKernel = block.endKernel;
        subBlock.channelOrigin = block.channelOrigin;
    }
}

void BlockLayout::appendFills(const Block& block, int index, std::vector<Fill>& fills) const {
    const Range samples{block.position, block.position + block.sampleCount};
    const auto getLength = [&](int kernel) { return m_shape.lengths[kernel - m_shape.firstKernel]; };
    const auto appendFill = [&](int kernel, Range positions, float value) {
        positions = positions.intersection({block.position, block.position + block.scoreCount});
        if (positions.empty()) return;
        fills.push_back({index, kernel, static_cast<int>(positions.begin - block.position),
                         static_cast<int>(positions.end - block.position), value});
    };
    for (const Range constantRange : findOverlapping(m_constantRanges, samples)) {
        for (int kernel = block.firstKernel; kernel < block.endKernel; ++kernel) {
            appendFill(kernel, {constantRange.begin, constantRange.end - getLength(kernel) + 1}, 0);
        }
    }
    for (const auto& [kernel, ranges] : m_excluded) {
        if (kernel < block.firstKernel || kernel >= block.endKernel) continue;
        for (const Range range : findOverlapping(ranges, samples))
            appendFill(kernel, {range.begin - getLength(kernel) + 1, range.end}, NAN);
    }
}

}  // namespace laglens
