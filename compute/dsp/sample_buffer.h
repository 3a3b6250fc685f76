#pragma once

#include <memory>

#include "compute/core/memory.h"
#include "compute/data/samples.h"

namespace laglens {

/// Uninitialised float64 storage that is filled and then becomes Samples.
class SampleBuffer {
public:
    explicit SampleBuffer(Index size) : m_values(allocateLargeArray<double>(size)), m_size(size) {}

    double* data() const { return m_values.get(); }

    /// Nothing may be written afterwards.
    Samples samples() const { return {std::span<const double>(m_values.get(), m_size), m_values}; }

private:
    std::shared_ptr<double[]> m_values;
    Index m_size;
};

}  // namespace laglens
