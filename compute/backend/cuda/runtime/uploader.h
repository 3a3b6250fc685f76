#pragma once

#include <array>
#include <atomic>
#include <mutex>

#include "compute/backend/cuda/runtime/device.h"

namespace laglens::cuda {

/// Copies pageable memory to the device in stream order. Several threads fill a ring of pinned buffers while DMA drains
/// them, which is four times as fast as a pageable cudaMemcpy.
class Uploader {
public:
    Uploader(int device, cudaStream_t stream) : m_device(device), m_stream(stream) {}

    /// Returns once `host` has been read.
    void upload(const void* host, void* device, Index bytes);

    /// The same, for several threads at once. It must not be mixed with `upload` on one object.
    void uploadFromAnyThread(const void* host, void* device, Index bytes);

private:
    struct Slot {
        UniqueHandle<void*, cudaFreeHost> buffer;
        UniqueHandle<cudaEvent_t, cudaEventDestroy> copyDoneEvent;
        std::mutex mutex;
    };
    static constexpr int kThreadCount = 8;

    void uploadChunk(Slot& slot, const char* host, char* device, Index bytes, Index bytesPerThread);

    int m_device;
    cudaStream_t m_stream;
    std::array<std::array<Slot, 2>, kThreadCount> m_slots;
    std::atomic<unsigned> m_nextSlot = 0;
};

}  // namespace laglens::cuda
