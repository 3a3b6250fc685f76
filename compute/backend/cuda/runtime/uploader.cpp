#include "compute/backend/cuda/runtime/uploader.h"

#include <tbb/parallel_for.h>

#include <atomic>
#include <cstring>

namespace laglens::cuda {
namespace {

constexpr Index kChunkBytes = 2 << 20;

}  // namespace

void Uploader::upload(const void* host, void* device, Index bytes) {
    // Driver calls are serialised, so for a few chunks it is faster if one thread enqueues them and all threads fill
    // each.
    if (bytes <= kThreadCount * kChunkBytes) {
        for (Index begin = 0; begin < bytes; begin += kChunkBytes)
            uploadChunk(m_slots[begin / kChunkBytes][0], static_cast<const char*>(host) + begin,
                        static_cast<char*>(device) + begin, std::min(kChunkBytes, bytes - begin),
                        kChunkBytes / kThreadCount);
        return;
    }
    std::atomic<Index> next = 0;
    tbb::parallel_for(0, kThreadCount, [&](int thread) {
        checkCuda(cudaSetDevice(m_device), "choosing the GPU");
        for (Index begin = 0, iteration = 0; (begin = next.fetch_add(kChunkBytes)) < bytes; ++iteration) {
            uploadChunk(m_slots[thread][iteration % 2], static_cast<const char*>(host) + begin,
                        static_cast<char*>(device) + begin, std::min(kChunkBytes, bytes - begin), kChunkBytes);
        }
    });
}

void Uploader::uploadFromAnyThread(const void* host, void* device, Index bytes) {
    tbb::parallel_for(Index{0}, bytes, kChunkBytes, [&](Index begin) {
        checkCuda(cudaSetDevice(m_device), "choosing the GPU");
        const unsigned index = m_nextSlot++;
        Slot& slot = m_slots[index / 2 % kThreadCount][index % 2];
        const std::scoped_lock lock(slot.mutex);
        uploadChunk(slot, static_cast<const char*>(host) + begin, static_cast<char*>(device) + begin,
                    std::min(kChunkBytes, bytes - begin), kChunkBytes);
    });
}

void Uploader::uploadChunk(Slot& slot, const char* host, char* device, Index bytes, Index bytesPerThread) {
    if (slot.buffer == nullptr) checkCuda(cudaMallocHost(slot.buffer.getOutPointer(), kChunkBytes), "pinning memory");
    if (slot.copyDoneEvent == nullptr)
        checkCuda(cudaEventCreateWithFlags(slot.copyDoneEvent.getOutPointer(), cudaEventDisableTiming), "uploading");
    checkCuda(cudaEventSynchronize(slot.copyDoneEvent), "uploading");
    void* const buffer = slot.buffer;
    const auto copyPart = [&](Index begin) {
        std::memcpy(static_cast<char*>(buffer) + begin, host + begin, std::min(bytesPerThread, bytes - begin));
    };
    // A thread that holds the slot's mutex must not run other tasks.
    if (bytes <= bytesPerThread) {
        copyPart(0);
    } else {
        tbb::parallel_for(Index{0}, bytes, bytesPerThread, copyPart);
    }
    checkCuda(cudaMemcpyAsync(device, slot.buffer, bytes, cudaMemcpyHostToDevice, m_stream), "uploading");
    checkCuda(cudaEventRecord(slot.copyDoneEvent, m_stream), "uploading");
}

}  // namespace laglens::cuda
