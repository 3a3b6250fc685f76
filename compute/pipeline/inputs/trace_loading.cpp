#include "compute/pipeline/inputs/trace_loading.h"

#include "compute/backend/device_samples.h"
#include "compute/backend/upload_batch.h"
#include "compute/core/error.h"
#include "compute/data/segment_parts.h"
#include "compute/dsp/lazy_preprocessing.h"
#include "compute/dsp/runs.h"
#include "compute/pipeline/batches.h"

namespace laglens {
namespace {

/// The fixed cost of a read, as the number of samples that take as long to decode and filter.
constexpr Index kReadOverheadSamples = 1 << 13;

/// A read that serves several parts is at most this long, so that it stays in a core's cache.
constexpr Index kMaxSharedReadLength = 1 << 17;

/// Consecutive parts of one segment.
using PartGroup = std::span<SegmentPart>;

Range getGroupRange(PartGroup group) { return {group.front().range.begin, group.back().range.end}; }

void appendPartGroups(std::span<SegmentPart> parts, std::vector<PartGroup>& groups) {
    for (std::size_t first = 0, end = 1; first < parts.size(); first = end++) {
        while (end < parts.size() && parts[end].segment == parts[first].segment &&
               parts[end].range.begin - parts[end - 1].range.end <= kReadOverheadSamples &&
               parts[end].range.end - parts[first].range.begin <= kMaxSharedReadLength)
            ++end;
        groups.push_back(parts.subspan(first, end - first));
    }
}

void loadGroupOnHost(PartGroup group) {
    const LazySamples& samples = group.front().segment->samples;
    std::vector<Range> ranges(group.size());
    std::ranges::transform(group, ranges.begin(), &SegmentPart::range);
    const SampleBlock block = loadSparseBlock(samples, ranges);
    for (SegmentPart& part : group) {
        const Range local = part.range.movedBy(-ranges.front().begin);
        // A short slice would keep the gaps between parts and the filter's margins in memory.
        const bool needsCopy = isLazy(samples) && local.size() < kMaxSharedReadLength;
        part.samples = needsCopy ? copySamples(block.samples.slice(local)) : block.samples.slice(local);
        part.constantRanges = cropRanges(block.constantRanges, local, local.begin);
    }
}

/// Copies the parts of segments on a device to the host in one transfer, and removes their groups.
void downloadDeviceGroups(std::vector<PartGroup>& groups) {
    const auto isGroupOnDevice = [](PartGroup group) { return isOnDevice(group.front().segment->samples); };
    std::vector<LazySamples> slices;
    std::vector<SegmentPart*> parts;
    for (const PartGroup group : groups) {
        for (SegmentPart& part : isGroupOnDevice(group) ? group : PartGroup()) {
            slices.push_back(part.segment->samples.slice(part.range));
            parts.push_back(&part);
        }
    }
    Samples gathered;
    try {
        if (!slices.empty()) gathered = loadSamples(gatherSamples(slices));
    } catch (const DeviceError&) {
        return;  // Reading one group needs no device memory, and may fall back to the host.
    }
    for (Index offset = 0; SegmentPart* part : parts) {
        part->samples = gathered.slice({offset, offset + part->range.size()});
        offset += part->range.size();
    }
    std::erase_if(groups, isGroupOnDevice);
}

void loadPartOnDevice(SegmentPart& part, Backend& backend, UploadBatch& batch, bool findsFiniteRuns) {
    if (const std::optional<FilterInput> input = loadFilterInput(part.segment->samples, part.range)) {
        const Range local = part.range.movedBy(-input->origin);
        ResidentSamples resident = batch.addFiltered(input->block.samples, input->filter);
        resident.data = resident.at(local.begin);
        std::vector<Range> finiteRuns;
        for (const FilterRun& run : input->filter.runs) finiteRuns.push_back(run.range);
        part.samples =
            makeDeviceSamples({&backend, resident, local.size()}, cropRanges(finiteRuns, local, local.begin));
        part.constantRanges = cropRanges(input->block.constantRanges, local, local.begin);
        return;
    }
    SampleBlock block = loadSampleBlock(part.segment->samples.slice(part.range));
    part.samples = makeDeviceSamples({&backend, batch.add(block.samples), part.range.size()},
                                     findsFiniteRuns ? std::optional(findFiniteRuns(block.samples)) : std::nullopt);
    part.constantRanges = std::move(block.constantRanges);
}

std::vector<Trace> loadPartGroups(std::span<const TraceRanges> requests, bool isForHost,
                                  const std::function<void(PartGroup)>& loadGroup,
                                  const std::function<void(double)>& checkpoint) {
    constexpr Index kSamplesPerBatch = 1 << 26;
    std::vector<std::vector<SegmentPart>> partsPerTrace(requests.size());
    std::vector<PartGroup> groups;
    for (std::size_t index = 0; index < requests.size(); ++index) {
        partsPerTrace[index] = listSegmentParts(*requests[index].trace, requests[index].ranges);
        appendPartGroups(partsPerTrace[index], groups);
    }
    if (isForHost) downloadDeviceGroups(groups);
    // Interleaved channels share cached tiles, which must be used before they are evicted.
    std::ranges::stable_sort(groups, {}, [](PartGroup group) {
        return (group.front().segment->position + group.front().range.begin) / kMaxSharedReadLength;
    });
    parallelForInBatches(
        std::ssize(groups),
        [&](Index group) {
            return std::min(getGroupRange(groups[group]).size(), Index{1} << 20) + kReadOverheadSamples;
        },
        kSamplesPerBatch, [&](Index group) { loadGroup(groups[group]); }, checkpoint);
    std::vector<Trace> traces(requests.size());
    for (std::size_t index = 0; index < requests.size(); ++index)
        traces[index] = assembleTrace(*requests[index].trace, requests[index].ranges, partsPerTrace[index]);
    return traces;
}

}  // namespace

std::vector<Trace> loadTraceRanges(std::span<const TraceRanges> requests,
                                   const std::function<void(double)>& checkpoint) {
    return loadPartGroups(requests, true, loadGroupOnHost, checkpoint);
}

std::vector<Trace> loadTraceRanges(std::span<const TraceRanges> requests, Backend& backend) {
    // Backend::upload combines shorter parts into one copy.
    constexpr Index kMinDevicePartLength = 1 << 11;
    std::shared_ptr<UploadBatch> batch = backend.createUploadBatch();
    if (!batch) return loadTraceRanges(requests);
    const auto loadGroup = [&](PartGroup group) {
        SegmentPart& part = group.front();
        if (isOnDevice(part.segment->samples, backend)) {
            for (SegmentPart& member : group) member.samples = member.segment->samples.slice(member.range);
            return;
        }
        if (group.size() > 1 || part.range.size() < kMinDevicePartLength || !isLazy(part.segment->samples))
            return loadGroupOnHost(group);
        // Only the scan of a network asks which samples are missing.
        loadPartOnDevice(part, backend, *batch, requests.size() > 1);
    };
    try {
        std::vector<Trace> traces = loadPartGroups(requests, false, loadGroup, [](double) {});
        batch->finish();
        return traces;
    } catch (const OutOfDeviceMemory&) {
        batch.reset();
        return loadTraceRanges(requests);
    }
}

}  // namespace laglens
