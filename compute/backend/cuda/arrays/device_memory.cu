#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "compute/backend/cuda/operations.h"
#include "compute/backend/cuda/runtime/launch.cuh"
#include "compute/backend/device_memory.h"

namespace laglens::cuda {
namespace {

constexpr int kThreadsPerBlock = 256;
constexpr int kLanesPerWarp = 32;

/// The work of one block of threads: up to kLength elements of one input, from `begin` on.
struct ArrayTask {
    static constexpr Index kLength = 1 << 14;

    Index input;
    Index begin;
    Index end;
    Index inputOffset;  ///< The total size of the earlier inputs.
};

template <class Input, class GetSize>
std::vector<ArrayTask> listArrayTasks(std::span<const Input> inputs, GetSize getSize) {
    std::vector<ArrayTask> tasks;
    for (Index input = 0, offset = 0; input < std::ssize(inputs); ++input) {
        const Index size = getSize(inputs[input]);
        for (Index begin = 0; begin < size; begin += ArrayTask::kLength)
            tasks.push_back({input, begin, std::min(begin + ArrayTask::kLength, size), offset});
        offset += size;
    }
    return tasks;
}

__device__ double loadSample(const DeviceSpan& span, Index index) {
    return span.isDouble ? static_cast<const double*>(span.data)[index] : static_cast<const float*>(span.data)[index];
}

template <class Value>
__device__ Value loadElement(const StridedArray& array, Index offset) {
    const auto load = [&](auto element) { return static_cast<const decltype(element)*>(array.data)[offset]; };
    switch (array.type) {
        case ElementType::Int8: return load(std::int8_t{});
        case ElementType::Int16: return load(std::int16_t{});
        case ElementType::Int32: return load(std::int32_t{});
        case ElementType::Int64: return load(std::int64_t{});
        case ElementType::UInt8: return load(std::uint8_t{});
        case ElementType::UInt16: return load(std::uint16_t{});
        case ElementType::UInt32: return load(std::uint32_t{});
        case ElementType::UInt64: return load(std::uint64_t{});
        case ElementType::Float16: return __half2float(load(__half{}));
        case ElementType::BFloat16: return __bfloat162float(load(__nv_bfloat16{}));
        case ElementType::Float32: return load(float{});
        default: return load(double{});
    }
}

template <class Value>
__global__ void gatherElements(const ArrayTask* tasks, const StridedArray* arrays, Value* output) {
    const ArrayTask task = tasks[blockIdx.x];
    const StridedArray array = arrays[task.input];
    for (Index index = task.begin + threadIdx.x; index < task.end; index += blockDim.x) {
        const Index row = array.rowCount > 1 ? index / array.rowLength : 0;
        output[task.inputOffset + index] =
            loadElement<Value>(array, row * array.rowStride + (index - row * array.rowLength) * array.columnStride);
    }
}

/// The rows are divided among gridDim.y.
__global__ void fillColumnsWithNan(const ArrayTask* tasks, const Range* columns, float* rows, Index rowCount,
                                   Index rowLength) {
    const ArrayTask task = tasks[blockIdx.x];
    for (Index row = blockIdx.y; row < rowCount; row += gridDim.y) {
        float* values = rows + row * rowLength + columns[task.input].begin;
        for (Index index = task.begin + threadIdx.x; index < task.end; index += blockDim.x) values[index] = NAN;
    }
}

/// Lists the begin and the end of each run, as indices in the concatenation of the spans.
__global__ void listRunBoundaries(const ArrayTask* tasks, const DeviceSpan* spans, RunKind kind, Index minLength,
                                  ListWriter<Index> boundaries) {
    const ArrayTask task = tasks[blockIdx.x];
    const DeviceSpan span = spans[task.input];
    for (Index index = task.begin + threadIdx.x; index < task.end; index += blockDim.x) {
        const double value = loadSample(span, index);
        if (!isFinite(value)) continue;
        const auto isInRun = [&](Index other) {
            if (other < 0 || other >= span.size) return false;
            return kind == RunKind::Constant ? loadSample(span, other) == value : isFinite(loadSample(span, other));
        };
        for (int step = -1; step <= 1; step += 2) {
            if (isInRun(index - step)) continue;
            Index length = 1;
            while (length < minLength && isInRun(index + length * step)) ++length;
            if (length >= minLength) boundaries.append(task.inputOffset + index + (step < 0 ? 1 : 0));
        }
    }
}

/// Each warp takes one block of samples.
__global__ void sumBlocks(const DeviceSpan* blocks, Index blockCount, BlockSums* results) {
    const Index blockIndex = globalThreadIndex() / kLanesPerWarp;
    if (blockIndex >= blockCount) return;
    const DeviceSpan block = blocks[blockIndex];
    const int lane = threadIdx.x % kLanesPerWarp;
    BlockSums sums{loadSample(block, 0), 0, 0, INFINITY, -INFINITY};
#pragma unroll 4
    for (int index = lane; index < block.size; index += kLanesPerWarp) {
        const double value = loadSample(block, index);
        sums.sum += value - sums.pivot;
        sums.moment += (value - sums.pivot) * index;
        sums.minimum = fminf(sums.minimum, static_cast<float>(value));
        sums.maximum = fmaxf(sums.maximum, static_cast<float>(value));
    }
    for (int distance = kLanesPerWarp / 2; distance > 0; distance /= 2) {
        const auto exchange = [&](auto value) { return __shfl_xor_sync(~0U, value, distance); };
        sums.sum += exchange(sums.sum);
        sums.moment += exchange(sums.moment);
        sums.minimum = fminf(sums.minimum, exchange(sums.minimum));
        sums.maximum = fmaxf(sums.maximum, exchange(sums.maximum));
    }
    if (lane == 0) results[blockIndex] = sums;
}

/// Uses the upload stream, since any thread may call it.
class CudaDeviceMemory final : public DeviceMemory {
public:
    CudaDeviceMemory(Device& device, int ordinal) : m_device(device), m_ordinal(ordinal) {}

    int getOrdinal() const override { return m_ordinal; }
    std::uintptr_t getStream() const override { return reinterpret_cast<std::uintptr_t>(m_device.uploadStream()); }
    void waitForStream() override { checkCuda(cudaStreamSynchronize(m_device.uploadStream()), "waiting for an array"); }

    void waitForAllStreams() noexcept override {
        if (cudaSetDevice(m_ordinal) != cudaSuccess || cudaDeviceSynchronize() != cudaSuccess) cudaGetLastError();
    }

    std::shared_ptr<void> allocate(Index bytes) override {
        DeviceArray<char> memory = m_device.allocateOnUploadStream(bytes);
        waitForStream();
        return memory;
    }

    void copy(const void* from, void* to, Index bytes) override {
        checkCuda(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, m_device.uploadStream()), "copying an array");
        waitForStream();
    }

    void fillWithNan(float* rows, Index rowCount, Index rowLength, std::span<const Range> columns) override {
        constexpr Index kMaxGridHeight = 1024;
        const std::vector<ArrayTask> tasks = listArrayTasks(columns, [](Range range) { return range.size(); });
        if (tasks.empty() || rowCount == 0) return;
        runKernel(fillColumnsWithNan, dim3(tasks.size(), std::min(rowCount, kMaxGridHeight)), upload(tasks).get(),
                  upload(columns).get(), rows, rowCount, rowLength);
    }

    ResidentSamples gather(std::span<const StridedArray> arrays, bool isDouble) override {
        return isDouble ? gatherAs<double>(arrays) : gatherAs<float>(arrays);
    }

    std::vector<std::vector<Range>> findRuns(std::span<const DeviceSpan> spans, RunKind kind,
                                             Index minLength) override {
        const std::vector<Index> boundaries = findRunBoundaries(spans, kind, minLength);
        std::vector<std::vector<Range>> runs(spans.size());
        auto next = boundaries.begin();
        for (Index index = 0, offset = 0; index < std::ssize(spans); offset += spans[index++].size) {
            for (; next != boundaries.end() && *next < offset + spans[index].size; next += 2)
                runs[index].push_back({next[0] - offset, next[1] - offset});
        }
        return runs;
    }

    std::vector<BlockSums> computeSums(std::span<const DeviceSpan> blocks) override {
        const Index count = std::ssize(blocks);
        if (count == 0) return {};
        const auto sums = allocateArray<BlockSums>(count);
        runKernel(sumBlocks, dim3(divideRoundingUp(count * kLanesPerWarp, kThreadsPerBlock)), upload(blocks).get(),
                  count, sums.get());
        return download(sums.get(), count);
    }

private:
    template <class Value>
    DeviceArray<Value> allocateArray(Index count) {
        return std::reinterpret_pointer_cast<Value[]>(m_device.allocateOnUploadStream(count * sizeof(Value)));
    }

    /// Waits, since memory is freed on the compute stream if a later step throws.
    template <class Values>
    DeviceArray<typename Values::value_type> upload(const Values& values) {
        auto array = allocateArray<typename Values::value_type>(std::ssize(values));
        copy(values.data(), array.get(), values.size() * sizeof(values[0]));
        return array;
    }

    template <class Value>
    std::vector<Value> download(const Value* array, Index count) {
        std::vector<Value> values(count);
        if (count > 0) copy(array, values.data(), count * sizeof(Value));
        return values;
    }

    template <class... Parameters, class... Arguments>
    void runKernel(void (*kernel)(Parameters...), dim3 grid, const Arguments&... arguments) {
        kernel<<<grid, kThreadsPerBlock, 0, m_device.uploadStream()>>>(arguments...);
        checkCuda(cudaGetLastError(), "starting a kernel");
        waitForStream();
    }

    template <class Value>
    ResidentSamples gatherAs(std::span<const StridedArray> arrays) {
        const std::vector<ArrayTask> tasks = listArrayTasks(arrays, std::mem_fn(&StridedArray::size));
        if (tasks.empty()) return {};
        const auto output = allocateArray<Value>(tasks.back().inputOffset + tasks.back().end);
        runKernel(gatherElements<Value>, dim3(tasks.size()), upload(tasks).get(), upload(arrays).get(), output.get());
        return {output.get(), std::is_same_v<Value, double>, output};
    }

    /// Returns the sorted output of listRunBoundaries.
    std::vector<Index> findRunBoundaries(std::span<const DeviceSpan> spans, RunKind kind, Index minLength) {
        const std::vector<ArrayTask> tasks = listArrayTasks(spans, std::mem_fn(&DeviceSpan::size));
        if (tasks.empty()) return {};
        const auto deviceTasks = upload(tasks);
        const auto deviceSpans = upload(spans);
        for (Index capacity = 2 * std::ssize(spans) + (1 << 14);;) {
            const auto counter = upload(std::vector<unsigned long long>{0});
            const auto values = allocateArray<Index>(capacity);
            runKernel(listRunBoundaries, dim3(tasks.size()), deviceTasks.get(), deviceSpans.get(), kind, minLength,
                      ListWriter<Index>{counter.get(), values.get(), capacity});
            const auto count = static_cast<Index>(download(counter.get(), 1).front());
            if (count <= capacity) {
                std::vector<Index> boundaries = download(values.get(), count);
                std::sort(boundaries.begin(), boundaries.end());
                return boundaries;
            }
            capacity = count;
        }
    }

    Device& m_device;
    int m_ordinal;
};

}  // namespace

std::unique_ptr<DeviceMemory> makeDeviceMemory(Device& device, int ordinal) {
    return std::make_unique<CudaDeviceMemory>(device, ordinal);
}

}  // namespace laglens::cuda
