#include "compute/backend/cuda/runtime/device.h"

#include <bit>
#include <cstring>
#include <utility>

#include "compute/backend/cuda/fft/batched_real_fft.h"
#include "compute/backend/cuda/matrix/fp16_gemm.h"
#include "compute/backend/cuda/runtime/transfers.h"
#include "compute/backend/cuda/runtime/uploader.h"
#include "compute/core/error.h"
#include "compute/core/memory.h"
#include "compute/core/text_format.h"

namespace laglens::cuda {
namespace {

constexpr Index kStagingBytes = 1 << 20;
constexpr int kMinComputeCapability = 75;
constexpr Index kMinTileBytes = 1 << 20;

void requireGpu(int ordinal) {
    int driverVersion = 0;
    if (cudaDriverGetVersion(&driverVersion) != cudaSuccess || driverVersion == 0)
        throw DeviceError("no NVIDIA driver is installed");
    int count = 0;
    checkCuda(cudaGetDeviceCount(&count), "looking for a GPU");
    if (ordinal < 0 || ordinal >= count) {
        throw DeviceError("there is no GPU " + std::to_string(ordinal) + "; this machine has " + std::to_string(count) +
                          ", numbered from 0");
    }
}

Index applyLimit(Index deviceValue, Index limit) { return limit > 0 ? std::min(deviceValue, limit) : deviceValue; }

[[noreturn]] void throwOutOfMemory(Index bytes) {
    throw OutOfDeviceMemory("CUDA failed while reserving " + formatGigabytes(bytes) +
                            " on the GPU: " + cudaGetErrorString(cudaErrorMemoryAllocation));
}

}  // namespace

void checkCuda(cudaError_t status, const char* operation) {
    if (status == cudaSuccess) return;
    cudaGetLastError();
    const std::string message = std::string("CUDA failed while ") + operation + ": " + cudaGetErrorString(status);
    if (status == cudaErrorMemoryAllocation) throw OutOfDeviceMemory(message);
    if (status == cudaErrorNoKernelImageForDevice || status == cudaErrorUnsupportedPtxVersion)
        throw DeviceError(message +
                          ". The CUDA module was built for another GPU; rebuild it with -DLAGLENS_ALL_GPUS=ON");
    throw DeviceError(message);
}

Device::Device(const DeviceLimits& limits) : m_ordinal(limits.device) {
    requireGpu(m_ordinal);
    checkCuda(cudaSetDevice(m_ordinal), "starting the GPU");
    const auto getAttribute = [&](cudaDeviceAttr attributeId) {
        int value = 0;
        checkCuda(cudaDeviceGetAttribute(&value, attributeId, m_ordinal), "reading the GPU's limits");
        return value;
    };
    cudaDeviceProp properties{};
    checkCuda(cudaGetDeviceProperties(&properties, m_ordinal), "starting the GPU");
    m_name = properties.name;
    if (10 * properties.major + properties.minor < kMinComputeCapability) {
        throw DeviceError(concatText("the ", m_name, " has compute capability ", properties.major, ".",
                                     properties.minor, ", and laglens needs 7.5 or later"));
    }
    m_multiprocessorCount = getAttribute(cudaDevAttrMultiProcessorCount);
    m_computeCapability = applyLimit(10 * properties.major + properties.minor, limits.computeCapability);
    m_sharedBytesPerBlock = applyLimit(getAttribute(cudaDevAttrMaxSharedMemoryPerBlockOptin), limits.sharedMemoryBytes);
    m_sharedBytesPerMultiprocessor =
        applyLimit(getAttribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor), limits.sharedMemoryBytes);

    std::size_t freeBytes = 0;
    std::size_t totalBytes = 0;
    checkCuda(cudaMemGetInfo(&freeBytes, &totalBytes), "starting the GPU");
    m_memoryBytes = applyLimit(static_cast<Index>(totalBytes), limits.memoryBytes);
    m_tileBytes =
        applyLimit(std::min<Index>(applyLimit(static_cast<Index>(freeBytes), limits.memoryBytes) / 8, 8LL << 30),
                   limits.tileBytes);

    checkCuda(cudaStreamCreateWithFlags(m_stream.getOutPointer(), cudaStreamNonBlocking), "starting the GPU");
    checkCuda(cudaStreamCreateWithFlags(m_copyStream.getOutPointer(), cudaStreamNonBlocking), "starting the GPU");
    checkCuda(cudaEventCreateWithFlags(m_computeDoneEvent.getOutPointer(), cudaEventDisableTiming), "starting the GPU");
    const cudaMemPoolProps pool{.allocType = cudaMemAllocationTypePinned,
                                .location = {cudaMemLocationTypeDevice, m_ordinal}};
    checkCuda(cudaMemPoolCreate(m_pool.getOutPointer(), &pool), "starting the GPU");
    std::uint64_t releaseThreshold = m_memoryBytes / 2;
    checkCuda(cudaMemPoolSetAttribute(m_pool, cudaMemPoolAttrReleaseThreshold, &releaseThreshold), "starting the GPU");
    m_uploader = std::make_unique<Uploader>(m_ordinal, m_stream);

    // The filter of the next chunk must not wait for the scan of the current one.
    constexpr int kHighPriority = -1;
    checkCuda(cudaStreamCreateWithPriority(m_uploadStream.getOutPointer(), cudaStreamNonBlocking, kHighPriority),
              "starting the GPU");
    m_concurrentUploader = std::make_unique<Uploader>(m_ordinal, m_uploadStream);
}

Device::~Device() {
    cudaStreamSynchronize(m_stream);
    cudaStreamSynchronize(m_copyStream);
    cudaStreamSynchronize(m_uploadStream);
}

Fp16Gemm& Device::getFp16Gemm() {
    if (!m_fp16Gemm) m_fp16Gemm = std::make_unique<Fp16Gemm>(*this);
    return *m_fp16Gemm;
}

BatchedRealFft& Device::getRealFft() {
    if (!m_realFft) m_realFft = std::make_unique<BatchedRealFft>(*this);
    return *m_realFft;
}

bool Device::reduceTileSize() {
    if (m_tileBytes <= kMinTileBytes) return false;
    m_tileBytes /= 2;
    ++m_tileReductionCount;
    return true;
}

cudaStream_t Device::stream() {
    checkCuda(cudaSetDevice(m_ordinal), "choosing the GPU");
    const Index flushedBytes = std::exchange(m_staging.flushedBytes, m_staging.usedBytes);
    copyPinned(m_staging.host.get() + flushedBytes, m_staging.device.get() + flushedBytes,
               m_staging.usedBytes - flushedBytes, m_stream);
    return m_stream;
}

cudaStream_t Device::uploadStream() const {
    checkCuda(cudaSetDevice(m_ordinal), "choosing the GPU");
    return m_uploadStream;
}

DeviceArray<char> Device::allocateOnUploadStream(Index bytes) {
    const std::shared_ptr<void> memory = tryAllocate(bytes, m_uploadStream);
    if (!memory) throwOutOfMemory(bytes);
    return std::static_pointer_cast<char[]>(memory);
}

std::shared_ptr<void> Device::allocateBytes(Index bytes) {
    if (bytes == 0) return nullptr;
    if (std::shared_ptr<void> memory = tryAllocate(bytes, m_stream)) return memory;
    onOutOfMemory();
    recordCopyEvent()();
    synchronize();
    checkCuda(cudaMemPoolTrimTo(m_pool, 0), "freeing memory");
    std::shared_ptr<void> memory = tryAllocate(bytes, m_stream);
    if (!memory) throwOutOfMemory(bytes);
    return memory;
}

std::shared_ptr<void> Device::tryAllocate(Index bytes, cudaStream_t stream) {
    if (m_bytesInUse + bytes > m_memoryBytes) return nullptr;
    checkCuda(cudaSetDevice(m_ordinal), "choosing the GPU");
    void* memory = nullptr;
    const cudaError_t status = cudaMallocFromPoolAsync(&memory, bytes, m_pool, stream);
    if (status == cudaErrorMemoryAllocation) {
        cudaGetLastError();
        return nullptr;
    }
    checkCuda(status, "reserving memory on the GPU");
    m_bytesInUse += bytes;
    return {memory, [this, bytes](void* released) {
                cudaFreeAsync(released, m_stream);
                m_bytesInUse -= bytes;
            }};
}

std::pair<std::shared_ptr<void>, void*> Device::allocateStaging(Index bytes) {
    constexpr Index kAlignment = 256;
    constexpr std::size_t kMaxInFlightBuffers = 8;
    if (!m_staging.device || m_staging.usedBytes + bytes > kStagingBytes) {
        stream();
        if (m_inFlightStaging.size() >= kMaxInFlightBuffers) synchronize();
        StagingBuffer next{std::static_pointer_cast<char[]>(allocateHostBuffer(kStagingBytes)),
                           allocate<char>(kStagingBytes)};
        m_inFlightStaging.push_back(std::exchange(m_staging, std::move(next)).host);
    }
    const Index offset = m_staging.usedBytes;
    m_staging.usedBytes += divideRoundingUp(bytes, kAlignment) * kAlignment;
    return {{m_staging.device, &m_staging.device[offset]}, &m_staging.host[offset]};
}

DeviceArray<char> Device::allocateWithZeroedPrefix(Index zeroedBytes, Index bytes) {
    if (bytes == 0) return nullptr;
    if (bytes > kStagingBytes / 16) {
        auto memory = allocate<char>(bytes);
        checkCuda(cudaMemsetAsync(memory.get(), 0, zeroedBytes, m_stream), "clearing memory");
        return memory;
    }
    auto [memory, pinned] = allocateStaging(bytes);
    std::memset(pinned, 0, zeroedBytes);
    return std::static_pointer_cast<char[]>(memory);
}

std::shared_ptr<void> Device::uploadBytes(const void* host, Index bytes) {
    if (bytes == 0) return nullptr;
    if (bytes > kStagingBytes / 2) {
        auto memory = allocateBytes(bytes);
        m_uploader->upload(host, memory.get(), bytes);
        return memory;
    }
    auto [memory, pinned] = allocateStaging(bytes);
    std::memcpy(pinned, host, bytes);
    return memory;
}

void Device::copyRows(const void* device, Index deviceStride, void* host, Index hostStride, Index bytes, Index rowCount,
                      cudaStream_t stream) {
    if (rowCount == 1 || (deviceStride == bytes && hostStride == bytes))
        return copyPinned(device, host, bytes * rowCount, stream);
    checkCuda(
        cudaMemcpy2DAsync(host, hostStride, device, deviceStride, bytes, rowCount, cudaMemcpyDeviceToHost, stream),
        "fetching results");
}

void Device::copyToHostAsync(std::shared_ptr<const void> device, Index deviceStride, void* host, Index hostStride,
                             Index bytes, Index rowCount) {
    checkCuda(cudaEventRecord(m_computeDoneEvent, stream()), "ordering work");
    checkCuda(cudaStreamWaitEvent(m_copyStream, m_computeDoneEvent), "ordering work");
    m_pendingCopySources.push_back(std::move(device));
    copyRows(m_pendingCopySources.back().get(), deviceStride, host, hostStride, bytes, rowCount, m_copyStream);
}

std::function<void()> Device::recordCopyEvent() {
    struct PendingCopies {
        ~PendingCopies() { cudaEventSynchronize(done); }
        UniqueHandle<cudaEvent_t, cudaEventDestroy> done;
        std::vector<std::shared_ptr<const void>> sources;
    };
    stream();
    const auto copies = std::make_shared<PendingCopies>();
    checkCuda(cudaEventCreateWithFlags(copies->done.getOutPointer(), cudaEventDisableTiming), "ordering work");
    checkCuda(cudaEventRecord(copies->done, m_copyStream), "ordering work");
    copies->sources.swap(m_pendingCopySources);
    return [copies, ordinal = m_ordinal] {
        checkCuda(cudaSetDevice(ordinal), "choosing the GPU");
        checkCuda(cudaEventSynchronize(copies->done), "computing");
    };
}

void Device::synchronize() {
    checkCuda(cudaStreamSynchronize(m_stream), "computing");
    m_inFlightStaging.clear();
}

std::shared_ptr<void> Device::allocateHostBuffer(Index bytes) {
    // Power-of-two sizes keep the pool small. Buffers of more than 4 times the size are left for larger requests.
    const auto size = static_cast<Index>(std::bit_ceil<std::uint64_t>(std::max<Index>(bytes, 64 << 10)));
    for (auto entry = m_hostBuffers.lower_bound(size); entry != m_hostBuffers.upper_bound(4 * size); ++entry) {
        if (entry->second.use_count() == 1) return entry->second;
    }
    void* memory = nullptr;
    checkCuda(cudaSetDevice(m_ordinal), "choosing the GPU");
    checkCuda(cudaMallocHost(&memory, size), "pinning memory");
    return m_hostBuffers.emplace(size, std::shared_ptr<void>(memory, cudaFreeHost))->second;
}

}  // namespace laglens::cuda
