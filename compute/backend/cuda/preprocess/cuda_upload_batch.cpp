#include "compute/backend/cuda/preprocess/cuda_upload_batch.h"

#include <mutex>

#include "compute/backend/cuda/preprocess/zero_phase_filter.h"
#include "compute/backend/cuda/runtime/uploader.h"

namespace laglens::cuda {
namespace {

/// Serves small requests from shared slabs, since driver calls are serialised. Thread-safe.
class SlabAllocator {
public:
    explicit SlabAllocator(Device& device) : m_device(device) {}

    DeviceArray<char> allocate(Index bytes) {
        constexpr Index kSlabBytes = 32 << 20;
        constexpr Index kAlignment = 256;
        if (bytes > kSlabBytes / 4) return m_device.allocateOnUploadStream(bytes);
        const std::scoped_lock lock(m_mutex);
        if (!m_slab || m_usedBytes + bytes > kSlabBytes) {
            m_slab = m_device.allocateOnUploadStream(kSlabBytes);
            m_usedBytes = 0;
        }
        DeviceArray<char> memory(m_slab, &m_slab[m_usedBytes]);
        m_usedBytes += divideRoundingUp(bytes, kAlignment) * kAlignment;
        return memory;
    }

private:
    Device& m_device;
    std::mutex m_mutex;
    DeviceArray<char> m_slab;
    Index m_usedBytes = 0;
};

class CudaUploadBatch final : public UploadBatch {
public:
    explicit CudaUploadBatch(Device& device)
        : m_device(device), m_results(device), m_temporaries(device), m_stream(device.uploadStream()) {}

    /// Memory is freed on the compute stream, which is not ordered after the uploads.
    ~CudaUploadBatch() override {
        if (!m_isFinished) cudaStreamSynchronize(m_stream);
    }

    ResidentSamples add(const Samples& samples) override {
        const DeviceArray<char> memory = upload(m_results, samples.data(), samples.size() * samples.bytesPerSample());
        return {memory.get(), samples.isDouble(), memory};
    }

    ResidentSamples addFiltered(const Samples& samples, const FilterSpecification& filter) override {
        const DeviceArray<char> input =
            upload(m_temporaries, samples.data(), samples.size() * samples.bytesPerSample());
        return addFiltered({input.get(), samples.isDouble()}, samples.size(), filter);
    }

    ResidentSamples addFiltered(const ResidentSamples& samples, Index size,
                                const FilterSpecification& filter) override {
        const Index outputBytes = size * sizeof(double);
        const DeviceArray<char> forwardOutput = allocate(m_temporaries, outputBytes);
        const DeviceArray<char> output = allocate(m_results, outputBytes);
        if (filter.runs.size() != 1 || filter.runs.front().range.size() != size) {
            constexpr int kNanByte = 0xff;
            checkCuda(cudaMemsetAsync(output.get(), kNanByte, outputBytes, m_device.uploadStream()), "filtering");
        }
        const std::scoped_lock lock(m_mutex);
        for (const auto& [range, detrendTaper] : filter.runs) {
            appendTasks({.input = samples.at(range.begin),
                         .forwardOutput = reinterpret_cast<double*>(forwardOutput.get()) + range.begin,
                         .output = reinterpret_cast<double*>(output.get()) + range.begin,
                         .runLength = range.size(),
                         .detrendTaper = detrendTaper,
                         .firstSection = static_cast<int>(m_sections.size()),
                         .sectionCount = static_cast<int>(filter.sections.size()),
                         .isInputDouble = samples.isDouble},
                        filter.warmUpLength);
        }
        m_sections.insert(m_sections.end(), filter.sections.begin(), filter.sections.end());
        return {output.get(), true, output};
    }

    void finish() override {
        if (!m_tasks.empty()) {
            const auto tasks = upload(m_temporaries, m_tasks.data(), m_tasks.size() * sizeof(FilterTask));
            const auto sections = upload(m_temporaries, m_sections.data(), m_sections.size() * sizeof(Biquad));
            launchZeroPhaseFilter(reinterpret_cast<const FilterTask*>(tasks.get()), std::ssize(m_tasks),
                                  reinterpret_cast<const Biquad*>(sections.get()), m_device.uploadStream());
        }
        // An event does not wait for what other batches enqueue later.
        const cudaStream_t stream = m_device.uploadStream();
        UniqueHandle<cudaEvent_t, cudaEventDestroy> done;
        checkCuda(cudaEventCreateWithFlags(done.getOutPointer(), cudaEventDisableTiming), "uploading");
        checkCuda(cudaEventRecord(done, stream), "uploading");
        checkCuda(cudaEventSynchronize(done), "uploading");
        m_isFinished = true;
    }

private:
    /// The memory stays allocated until the batch is destroyed, even if an exception discards the result.
    DeviceArray<char> allocate(SlabAllocator& allocator, Index bytes) {
        DeviceArray<char> memory = allocator.allocate(bytes);
        const std::scoped_lock lock(m_mutex);
        m_allocations.push_back(memory);
        return memory;
    }

    DeviceArray<char> upload(SlabAllocator& allocator, const void* host, Index bytes) {
        DeviceArray<char> memory = allocate(allocator, bytes);
        m_device.getConcurrentUploader().uploadFromAnyThread(host, memory.get(), bytes);
        return memory;
    }

    /// Lanes depend only on the run and the filter, so rounding does not depend on the rest of the batch.
    void appendTasks(FilterTask task, Index warmUpLength) {
        constexpr Index kMinLaneLength = 1024;
        constexpr Index kLaneCount = FilterTask::kLaneCount;
        const auto roundUp = [](Index count) {
            return static_cast<int>(divideRoundingUp(count, kLaneCount) * kLaneCount);
        };
        task.warmUpLength = roundUp(std::min(warmUpLength, task.runLength));
        task.laneLength =
            roundUp(std::min(std::max(warmUpLength, kMinLaneLength), divideRoundingUp(task.runLength, kLaneCount)));
        for (; task.first < task.runLength; task.first += kLaneCount * task.laneLength) m_tasks.push_back(task);
    }

    Device& m_device;
    SlabAllocator m_results;
    SlabAllocator m_temporaries;
    std::mutex m_mutex;
    std::vector<DeviceArray<char>> m_allocations;
    std::vector<FilterTask> m_tasks;
    std::vector<Biquad> m_sections;
    cudaStream_t m_stream;  ///< For the destructor, since Device::uploadStream can throw.
    bool m_isFinished = false;
};

}  // namespace

std::unique_ptr<UploadBatch> makeUploadBatch(Device& device) { return std::make_unique<CudaUploadBatch>(device); }

}  // namespace laglens::cuda
