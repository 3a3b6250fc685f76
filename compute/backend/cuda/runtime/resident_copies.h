#pragma once

#include <map>

#include "compute/backend/cuda/runtime/device.h"

namespace laglens::cuda {

/// Device copies of Samples, kept while their owners live.
class ResidentCopies {
public:
    explicit ResidentCopies(Device& device) : m_device(device) {}

    /// Uploads the samples unless a cached copy contains them.
    ResidentSamples upload(const Samples& samples);

    /// Copies that are in use stay allocated until their last reference is released.
    void clear() { m_owners.clear(); }

private:
    struct Copy {
        const char* hostEnd;
        DeviceArray<char> memory;
    };

    Device& m_device;
    std::map<std::weak_ptr<const void>, std::map<const char*, Copy>, std::owner_less<>> m_owners;
    Index m_sweepThreshold = 0;
};

}  // namespace laglens::cuda
