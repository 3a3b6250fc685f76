#pragma once

#include "compute/core/memory.h"

namespace laglens {

/// Uninitialised memory that is aligned for the widest SIMD vector.
template <class Value>
class AlignedBuffer {
public:
    explicit AlignedBuffer(Index count) : m_values(allocateLargeArray<Value>(count)) {}

    Value* data() const { return m_values.get(); }
    Value& operator[](Index index) const { return m_values[index]; }

private:
    std::shared_ptr<Value[]> m_values;
};

}  // namespace laglens
