#pragma once

#include <memory>
#include <span>
#include <vector>

namespace laglens {

/// A span of results that shares ownership of its host memory, which may be pinned.
template <class Value>
class HostArray : public std::span<Value> {
public:
    HostArray() = default;
    HostArray(std::shared_ptr<void> memory, std::size_t count)
        : std::span<Value>(static_cast<Value*>(memory.get()), count), m_memory(std::move(memory)) {}

    explicit HostArray(std::vector<Value> values)
        : HostArray(std::make_shared<std::vector<Value>>(std::move(values))) {}

private:
    explicit HostArray(const std::shared_ptr<std::vector<Value>>& values)
        : std::span<Value>(*values), m_memory(values) {}

    std::shared_ptr<void> m_memory;
};

}  // namespace laglens
