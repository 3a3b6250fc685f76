#include "compute/backend/cuda/runtime/resident_copies.h"

namespace laglens::cuda {

ResidentSamples ResidentCopies::upload(const Samples& samples) {
    const auto* begin = static_cast<const char*>(samples.data());
    const std::span bytes(begin, samples.size() * samples.bytesPerSample());
    const char* end = begin + bytes.size();
    if (const auto it = m_owners.find(samples.owner()); it != m_owners.end()) {
        const auto copy = std::make_reverse_iterator(it->second.upper_bound(begin));
        if (copy != it->second.rend() && copy->second.hostEnd >= end) {
            return {copy->second.memory.get() + (begin - copy->first), samples.isDouble(), copy->second.memory};
        }
    }
    // Sweeping expired owners before every small upload would take quadratic time.
    if (bytes.size() > 1 << 20 || std::ssize(m_owners) >= m_sweepThreshold) {
        std::erase_if(m_owners, [](const auto& entry) { return entry.first.expired(); });
        m_sweepThreshold = 2 * std::ssize(m_owners) + 1;
    }
    const DeviceArray<char> memory = m_device.upload(bytes);
    if (samples.owner()) {
        auto& copies = m_owners[samples.owner()];
        copies.erase(copies.lower_bound(begin), copies.lower_bound(end));
        copies[begin] = {end, memory};
    }
    return {memory.get(), samples.isDouble(), memory};
}

}  // namespace laglens::cuda
