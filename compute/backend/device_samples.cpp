#include "compute/backend/device_samples.h"

#include <tbb/task_arena.h>

#include <mutex>
#include <ranges>

#include "compute/core/error.h"
#include "compute/core/memory.h"

namespace laglens {
namespace {

/// What all slices of some device samples share.
class DeviceBuffer {
public:
    DeviceBuffer(DeviceLocation location, std::optional<std::vector<Range>> finiteRuns, HostFallback fallback)
        : m_fallback(std::move(fallback)), m_location(std::move(location)), m_finiteRuns(std::move(finiteRuns)) {}

    bool hasFallback() const { return m_fallback != nullptr; }

    /// Returns `useDevice()` or, if that fails and there is a fallback, `useHost` of the range `range` of the samples.
    template <class UseDevice, class UseHost>
    auto runWithFallback(Range range, UseDevice useDevice, UseHost useHost) {
        try {
            return useDevice();
        } catch (const DeviceError&) {
            if (!m_fallback) throw;
        }
        // While this thread waits for the fallback's parallel tasks, it must not start one that waits for the flag.
        std::call_once(m_fallbackFlag, [this] { m_hostSamples = tbb::this_task_arena::isolate(m_fallback); });
        return useHost(m_hostSamples.slice(range));
    }

    const DeviceLocation& getLocation() const { return m_location; }

    const std::vector<Range>& getFiniteRuns() {
        std::call_once(m_finiteRunsFlag, [this] {
            const DeviceSpan span = m_location.getSpan();
            if (!m_finiteRuns) m_finiteRuns = m_location.getMemory().findRuns({&span, 1}, RunKind::Finite, 1).front();
        });
        return *m_finiteRuns;
    }

private:
    HostFallback m_fallback;  ///< Destroyed last, since it may own the back end.
    std::once_flag m_fallbackFlag;
    Samples m_hostSamples;
    DeviceLocation m_location;
    std::once_flag m_finiteRunsFlag;
    std::optional<std::vector<Range>> m_finiteRuns;
};

class DeviceSource final : public SampleSource {
public:
    DeviceSource(std::shared_ptr<DeviceBuffer> buffer, Range range)
        : m_buffer(std::move(buffer)), m_origin(range.begin), m_location(m_buffer->getLocation()) {
        m_location.samples.data = m_location.samples.at(range.begin);
        m_location.size = range.size();
    }

    const DeviceLocation& getLocation() const { return m_location; }

    bool hasFallback() const { return m_buffer->hasFallback(); }
    bool areFinite(Range range) const { return anyRangeContains(m_buffer->getFiniteRuns(), range.movedBy(m_origin)); }

    SampleBlock read(Range range) const override {
        const auto readDevice = [&] {
            return m_location.samples.isDouble ? download<double>(range) : download<float>(range);
        };
        return {
            m_buffer->runWithFallback(range.movedBy(m_origin), readDevice, [](Samples samples) { return samples; })};
    }

    /// The blocks are short enough for a plot's outline.
    std::vector<BlockStatistics> getBlockStatistics() const override {
        constexpr Index kPreferredBlockCount = 1 << 14;
        const DeviceSpan span = m_location.getSpan();
        const Index blockLength =
            std::clamp<Index>(span.size / kPreferredBlockCount, 128, DeviceMemory::kMaxBlockLength);
        return m_buffer->runWithFallback(
            Range{0, span.size}.movedBy(m_origin),
            [&] { return std::move(computeDeviceStatistics({&span, 1}, m_location.getMemory(), blockLength).front()); },
            [&](const Samples& samples) { return computeBlockStatistics(samples, blockLength); });
    }

    std::shared_ptr<const SampleSource> trySlice(Range range) const override {
        return std::make_shared<DeviceSource>(m_buffer, range.movedBy(m_origin));
    }

private:
    template <class Value>
    Samples download(Range range) const {
        const auto values = allocateLargeArray<Value>(range.size());
        m_location.getMemory().copy(m_location.samples.at(range.begin), values.get(), range.size() * sizeof(Value));
        return {std::span<const Value>(values.get(), range.size()), values};
    }

    std::shared_ptr<DeviceBuffer> m_buffer;
    Index m_origin;  ///< In the buffer.
    DeviceLocation m_location;
};

}  // namespace

LazySamples makeDeviceSamples(DeviceLocation location, std::optional<std::vector<Range>> finiteRuns,
                              HostFallback fallback) {
    const auto buffer = std::make_shared<DeviceBuffer>(std::move(location), std::move(finiteRuns), std::move(fallback));
    const Index size = buffer->getLocation().size;
    return {std::make_shared<DeviceSource>(buffer, Range{0, size}), size};
}

bool hasHostFallback(const LazySamples& samples) {
    return dynamic_cast<const DeviceSource&>(*samples.getSource()).hasFallback();
}

LazySamples importDeviceArray(const StridedArray& array, std::shared_ptr<const void> owner, Backend& backend) {
    using enum ElementType;
    if (array.size() == 0) return {};
    const bool isContiguous = (array.rowLength == 1 || array.columnStride == 1) &&
                              (array.rowCount == 1 || array.rowStride == array.rowLength);
    const ElementType type = array.type;
    const bool isDouble = type == Float64 || type == Int32 || type == UInt32 || type == Int64 || type == UInt64;
    if (isContiguous && (type == Float32 || type == Float64))
        return makeDeviceSamples({&backend, {array.data, isDouble, std::move(owner)}, array.size()});
    return makeDeviceSamples({&backend, backend.getDeviceMemory()->gather({&array, 1}, isDouble), array.size()});
}

const DeviceLocation* findDeviceLocation(const LazySamples& samples) {
    const auto* source = dynamic_cast<const DeviceSource*>(samples.getSource());
    return source != nullptr ? &source->getLocation() : nullptr;
}

bool isOnDevice(const LazySamples& samples, const Backend& backend) {
    const DeviceLocation* location = findDeviceLocation(samples);
    return location != nullptr && location->backend == &backend;
}

bool needsReading(const Trace& trace) {
    return std::ranges::any_of(
        trace.segments, [](const Segment& segment) { return isLazy(segment.samples) && !isOnDevice(segment.samples); });
}

bool needsReading(const std::vector<Trace>& traces) {
    return std::ranges::any_of(traces, [](const Trace& trace) { return needsReading(trace); });
}

bool areFiniteOnDevice(const LazySamples& samples, Range range) {
    return dynamic_cast<const DeviceSource&>(*samples.getSource()).areFinite(range);
}

LazySamples copyToDevice(const Samples& samples, Backend& backend) {
    if (samples.empty()) return {};
    DeviceMemory& memory = *backend.getDeviceMemory();
    const Index bytes = samples.size() * samples.bytesPerSample();
    const std::shared_ptr<void> copy = memory.allocate(bytes);
    memory.copy(samples.data(), copy.get(), bytes);
    return makeDeviceSamples({&backend, {copy.get(), samples.isDouble(), copy}, samples.size()});
}

LazySamples gatherSamples(std::span<const LazySamples> parts) {
    const auto devicePart = std::ranges::find_if(parts, [](const LazySamples& part) { return isOnDevice(part); });
    if (devicePart == parts.end()) {
        std::vector<Samples> loadedParts(parts.size());
        std::ranges::transform(parts, loadedParts.begin(), [](const LazySamples& part) { return loadSamples(part); });
        return Samples::concatenate(loadedParts);
    }
    Backend& backend = *findDeviceLocation(*devicePart)->backend;
    std::vector<LazySamples> uploadedParts;
    std::vector<StridedArray> arrays;
    Index size = 0;
    bool isDouble = false;
    for (const LazySamples& part : parts) {
        if (part.empty()) continue;
        const ResidentSamples& resident =
            findDeviceLocation(
                isOnDevice(part, backend) ? part : uploadedParts.emplace_back(copyToDevice(loadSamples(part), backend)))
                ->samples;
        arrays.push_back(
            {resident.data, resident.isDouble ? ElementType::Float64 : ElementType::Float32, 1, part.size()});
        size += part.size();
        isDouble = isDouble || resident.isDouble;
    }
    return makeDeviceSamples({&backend, backend.getDeviceMemory()->gather(arrays, isDouble), size});
}

Trace downloadTrace(Trace trace) {
    for (Segment& segment : trace.segments) {
        if (isOnDevice(segment.samples)) segment.samples = loadSamples(segment.samples);
    }
    return trace;
}

std::vector<std::vector<BlockStatistics>> computeDeviceStatistics(std::span<const DeviceSpan> spans,
                                                                  DeviceMemory& memory, Index blockLength) {
    std::vector<std::vector<BlockStatistics>> statistics(spans.size());
    std::vector<DeviceSpan> blocks;
    for (std::size_t index = 0; const std::vector<Range>& runs : memory.findRuns(spans, RunKind::Finite, 1)) {
        const ResidentSamples samples{spans[index].data, spans[index].isDouble};
        for (const Range run : runs) {
            for (Index begin = run.begin; begin < run.end; begin += blockLength) {
                const Range range{begin, std::min(begin + blockLength, run.end)};
                statistics[index].push_back({range});
                blocks.push_back({samples.at(begin), range.size(), samples.isDouble});
            }
        }
        ++index;
    }
    const std::vector<BlockSums> blockSums = memory.computeSums(blocks);
    for (auto sums = blockSums.begin(); BlockStatistics& block : statistics | std::views::join) {
        block = makeBlockStatistics(block.range, sums->pivot, sums->sum, sums->moment, sums->minimum, sums->maximum);
        ++sums;
    }
    return statistics;
}

}  // namespace laglens
