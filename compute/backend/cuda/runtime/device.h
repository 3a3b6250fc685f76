#pragma once

#include <cuda_runtime_api.h>

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "compute/backend/host_array.h"
#include "compute/backend/open.h"

namespace laglens::cuda {

/// Throws DeviceError, or OutOfDeviceMemory, with `operation` in the message unless `status` is cudaSuccess.
void checkCuda(cudaError_t status, const char* operation);

/// Owns one of CUDA's handles, which are pointers.
template <class Handle, auto kRelease>
class UniqueHandle {
public:
    UniqueHandle() = default;
    UniqueHandle(const UniqueHandle&) = delete;
    UniqueHandle& operator=(const UniqueHandle&) = delete;
    ~UniqueHandle() {
        if (m_handle != nullptr) kRelease(m_handle);
    }

    operator Handle() const { return m_handle; }
    Handle* getOutPointer() { return &m_handle; }

private:
    Handle m_handle = nullptr;
};

/// Device memory. It is freed in stream order, so it may go out of scope while kernels that use it are still queued.
template <class Value>
using DeviceArray = std::shared_ptr<Value[]>;

class Uploader;
class Fp16Gemm;
class BatchedRealFft;

/// A GPU with its compute stream and memory pool.
class Device {
public:
    explicit Device(const DeviceLimits& limits);
    ~Device();

    const std::string& name() const { return m_name; }
    int multiprocessorCount() const { return m_multiprocessorCount; }
    int computeCapability() const { return m_computeCapability; }  ///< 10 * major + minor.
    int sharedBytesPerBlock() const { return m_sharedBytesPerBlock; }
    int sharedBytesPerMultiprocessor() const { return m_sharedBytesPerMultiprocessor; }

    /// Scratch memory budget of one tile.
    Index tileBytes() const { return m_tileBytes; }

    /// Number of times that tileBytes has been halved after running out of memory.
    int tileReductionCount() const { return m_tileReductionCount; }
    bool reduceTileSize();

    /// Flushes staged uploads and returns the compute stream.
    cudaStream_t stream();

    /// Each loads its shared library on first use.
    Fp16Gemm& getFp16Gemm();
    BatchedRealFft& getRealFft();

    template <class Value>
    DeviceArray<Value> allocate(Index count) {
        return std::static_pointer_cast<Value[]>(allocateBytes(count * sizeof(Value)));
    }

    template <class Value>
    DeviceArray<Value> allocateZeroed(Index count) {
        const Index bytes = count * sizeof(Value);
        return std::reinterpret_pointer_cast<Value[]>(allocateWithZeroedPrefix(bytes, bytes));
    }

    /// Allocates `bytes` bytes and clears only the first `zeroedBytes`.
    DeviceArray<char> allocateWithZeroedPrefix(Index zeroedBytes, Index bytes);

    /// `values` may change as soon as it returns.
    template <class Values>
    auto upload(const Values& values) {
        using Value = std::remove_cvref_t<decltype(values[0])>;
        return std::static_pointer_cast<Value[]>(uploadBytes(values.data(), values.size() * sizeof(Value)));
    }

    /// Enqueues a copy of `rowCount` rows of `count` values, `stride` apart. The result is valid after synchronize().
    template <class Value>
    HostArray<Value> copyToHost(const Value* values, Index count, Index rowCount = 1, Index stride = 0) {
        if (count * rowCount == 0) return {};
        HostArray<Value> copy = allocateHostArray<Value>(rowCount * count);
        copyRows(values, std::max(stride, count) * sizeof(Value), copy.data(), count * sizeof(Value),
                 count * sizeof(Value), rowCount, stream());
        return copy;
    }

    /// Enqueues a copy of rows to memory from allocateHostBuffer on the copy stream. It starts after all work enqueued
    /// so far, and does not block later work. Strides are in bytes.
    void copyToHostAsync(std::shared_ptr<const void> device, Index deviceStride, void* host, Index hostStride,
                         Index bytes, Index rowCount);

    /// Returns a callable that blocks until all earlier copyToHostAsync calls have completed. Any thread may call it.
    std::function<void()> recordCopyEvent();

    /// Waits for the compute stream, but not for copyToHostAsync.
    void synchronize();

    /// Returns pinned memory. Released buffers are pooled, since pinning takes 0.4 ms per MB.
    std::shared_ptr<void> allocateHostBuffer(Index bytes);

    template <class Value>
    HostArray<Value> allocateHostArray(Index count) {
        return count > 0 ? HostArray<Value>(allocateHostBuffer(count * sizeof(Value)), count) : HostArray<Value>();
    }

    // Any thread may call the next three functions. Their stream runs concurrently with the compute stream.

    /// Also makes the device current on the calling thread.
    cudaStream_t uploadStream() const;

    /// The memory is freed on the compute stream, so work on the upload stream must have completed by then.
    DeviceArray<char> allocateOnUploadStream(Index bytes);
    Uploader& getConcurrentUploader() { return *m_concurrentUploader; }

    /// Called when an allocation fails, to release cached memory.
    std::function<void()> onOutOfMemory = [] {};

private:
    std::shared_ptr<void> allocateBytes(Index bytes);

    /// Returns null if the device is out of memory.
    std::shared_ptr<void> tryAllocate(Index bytes, cudaStream_t stream);

    std::shared_ptr<void> uploadBytes(const void* host, Index bytes);

    /// Returns device memory, and the pinned staging memory that the next flush copies to it.
    std::pair<std::shared_ptr<void>, void*> allocateStaging(Index bytes);
    static void copyRows(const void* device, Index deviceStride, void* host, Index hostStride, Index bytes,
                         Index rowCount, cudaStream_t stream);

    /// Batches small uploads, which stream() flushes in one copy.
    struct StagingBuffer {
        std::shared_ptr<char[]> host;
        DeviceArray<char> device;
        Index flushedBytes = 0;
        Index usedBytes = 0;
    };

    int m_ordinal;
    std::string m_name;
    int m_multiprocessorCount = 0;
    int m_computeCapability = 0;
    int m_sharedBytesPerBlock = 0;
    int m_sharedBytesPerMultiprocessor = 0;

    Index m_memoryBytes = 0;
    Index m_tileBytes = 0;
    std::atomic<Index> m_bytesInUse = 0;
    int m_tileReductionCount = 0;
    UniqueHandle<cudaStream_t, cudaStreamDestroy> m_stream;
    UniqueHandle<cudaStream_t, cudaStreamDestroy> m_copyStream;
    UniqueHandle<cudaEvent_t, cudaEventDestroy> m_computeDoneEvent;
    UniqueHandle<cudaMemPool_t, cudaMemPoolDestroy> m_pool;
    std::multimap<Index, std::shared_ptr<void>> m_hostBuffers;  ///< By size.
    StagingBuffer m_staging;
    std::vector<std::shared_ptr<void>> m_inFlightStaging;  ///< Pinned memory, until the next synchronize().
    std::vector<std::shared_ptr<const void>> m_pendingCopySources;
    std::unique_ptr<Uploader> m_uploader;
    std::unique_ptr<Fp16Gemm> m_fp16Gemm;
    std::unique_ptr<BatchedRealFft> m_realFft;
    UniqueHandle<cudaStream_t, cudaStreamDestroy> m_uploadStream;
    std::unique_ptr<Uploader> m_concurrentUploader;
};

}  // namespace laglens::cuda
