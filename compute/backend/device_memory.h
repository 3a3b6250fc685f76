#pragma once

#include "compute/backend/backend.h"

namespace laglens {

enum class ElementType : std::uint8_t {
    Int8,
    Int16,
    Int32,
    Int64,
    UInt8,
    UInt16,
    UInt32,
    UInt64,
    Float16,
    BFloat16,
    Float32,
    Float64
};

/// A two-dimensional array in device memory. Strides are in elements, and may be negative or 0.
struct StridedArray {
    const void* data = nullptr;
    ElementType type = ElementType::Float32;
    Index rowCount = 1;
    Index rowLength = 0;
    Index rowStride = 0;
    Index columnStride = 1;

    Index size() const { return rowCount * rowLength; }
};

/// Contiguous samples in device memory.
struct DeviceSpan {
    const void* data = nullptr;
    Index size = 0;
    bool isDouble = false;
};

/// The arguments of makeBlockStatistics.
struct BlockSums {
    double pivot = 0;
    double sum = 0;
    double moment = 0;
    float minimum = 0;
    float maximum = 0;
};

enum class RunKind { Finite, Constant };

/// Operations on arrays in a GPU's memory, for inputs and results that other libraries share. Any threads may call them
/// at the same time. Each returns when it has completed, and throws DeviceError.
class DeviceMemory {
public:
    /// The maximum size of a span for `computeSums`.
    static constexpr Index kMaxBlockLength = 1 << 13;

    virtual ~DeviceMemory() = default;

    virtual int getOrdinal() const = 0;

    /// Returns the handle of the stream that `waitForStream` waits for, and makes the device current on this thread.
    virtual std::uintptr_t getStream() const = 0;
    virtual void waitForStream() = 0;

    /// Waits for all streams of the device, including those of other libraries. Ignores errors.
    virtual void waitForAllStreams() noexcept = 0;

    virtual std::shared_ptr<void> allocate(Index bytes) = 0;

    /// Either pointer may be to host memory.
    virtual void copy(const void* from, void* to, Index bytes) = 0;

    /// Fills the `columns` of each of `rowCount` rows.
    virtual void fillWithNan(float* rows, Index rowCount, Index rowLength, std::span<const Range> columns) = 0;

    /// Returns the rows of all `arrays`, one after another, as float32 or float64.
    virtual ResidentSamples gather(std::span<const StridedArray> arrays, bool isDouble) = 0;

    /// Returns for each span, in order, the maximal ranges of at least `minLength` finite samples, or equal finite
    /// ones.
    virtual std::vector<std::vector<Range>> findRuns(std::span<const DeviceSpan> spans, RunKind kind,
                                                     Index minLength) = 0;

    /// No block may be empty.
    virtual std::vector<BlockSums> computeSums(std::span<const DeviceSpan> blocks) = 0;
};

}  // namespace laglens
