#pragma once

#include <optional>

#include "compute/backend/cuda/runtime/device.h"
#include "compute/backend/portable.h"

namespace laglens::cuda {

struct LaunchConfig {
    dim3 grid;
    int threadsPerBlock = 256;
    int sharedBytes = 0;
};

/// Returns a 1-D configuration with one thread per element, indexed by globalThreadIndex.
inline LaunchConfig makeLinearConfig(Index count) { return {dim3(divideRoundingUp(count, 256))}; }
__device__ __forceinline__ Index globalThreadIndex() { return Index{blockIdx.x} * blockDim.x + threadIdx.x; }

template <class... Parameters, class... Arguments>
void launchKernel(Device& device, void (*kernel)(Parameters...), const LaunchConfig& launchConfig,
                  const Arguments&... arguments) {
    if (launchConfig.grid.x == 0 || launchConfig.grid.y == 0) return;
    if (launchConfig.sharedBytes > 32 << 10) {
        checkCuda(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, launchConfig.sharedBytes),
                  "reserving shared memory");
    }
    kernel<<<launchConfig.grid, launchConfig.threadsPerBlock, launchConfig.sharedBytes, device.stream()>>>(
        arguments...);
    checkCuda(cudaGetLastError(), "starting a kernel");
}

/// A list that threads append to. What exceeds the capacity is counted and dropped.
template <class Value>
struct ListWriter {
    unsigned long long* count;
    Value* values;
    Index capacity;

    __device__ void append(const Value& value) const {
        const Index index = atomicAdd(count, 1ULL);
        if (index < capacity) values[index] = value;
    }
};

/// A device-side append list. The count precedes the values in memory, so that a short list is downloaded in one copy.
template <class Value>
class DeviceList {
public:
    DeviceList(Device& device, Index capacity)
        : m_device(device),
          m_capacity(capacity),
          m_memory(device.allocateWithZeroedPrefix(kHeaderBytes, kHeaderBytes + capacity * sizeof(Value))) {}

    ListWriter<Value> writer() const {
        return {reinterpret_cast<unsigned long long*>(m_memory.get()),
                reinterpret_cast<Value*>(m_memory.get() + kHeaderBytes), m_capacity};
    }

    /// Waits for all earlier work. Returns nullopt if the list overflowed.
    std::optional<std::vector<Value>> download() const {
        const Index initialCount = std::min<Index>(m_capacity, (32 << 10) / sizeof(Value));
        HostArray<char> copy = m_device.copyToHost(m_memory.get(), kHeaderBytes + initialCount * sizeof(Value));
        m_device.synchronize();
        const Index count = *reinterpret_cast<const Index*>(copy.data());
        if (count > m_capacity) return std::nullopt;
        if (count > initialCount) {
            copy = m_device.copyToHost(m_memory.get(), kHeaderBytes + count * sizeof(Value));
            m_device.synchronize();
        }
        const auto* values = reinterpret_cast<const Value*>(copy.data() + kHeaderBytes);
        return std::vector<Value>(values, values + count);
    }

private:
    static constexpr Index kHeaderBytes = 16;

    Device& m_device;
    Index m_capacity;
    DeviceArray<char> m_memory;
};

}  // namespace laglens::cuda
