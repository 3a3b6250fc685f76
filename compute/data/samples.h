#pragma once

#include <memory>
#include <span>
#include <vector>

#include "compute/core/types.h"

namespace laglens {

/// An immutable run of float32 or float64 samples in memory. Copies and slices share the storage and may cross
/// threads. NaN and infinity mark missing samples.
///
/// Stored values are never rounded: counts on a large offset do not survive float32, so they are held as float64.
class Samples {
public:
    Samples() = default;
    explicit Samples(std::vector<float> values);
    explicit Samples(std::vector<double> values);

    /// A view of memory that `owner` keeps alive and unchanged.
    Samples(std::span<const float> values, std::shared_ptr<const void> owner);
    Samples(std::span<const double> values, std::shared_ptr<const void> owner);

    /// A copy as float32 if that changes no value, else as float64.
    static Samples copyLossless(std::span<const double> values);
    static Samples copyLossless(std::span<const std::int32_t> values);

    /// Concatenates `parts`. Nothing is copied if they are consecutive slices of one buffer.
    static Samples concatenate(std::span<const Samples> parts);

    Index size() const { return m_size; }
    bool empty() const { return m_size == 0; }
    bool isDouble() const { return m_isDouble; }
    Index bytesPerSample() const { return m_isDouble ? sizeof(double) : sizeof(float); }
    const void* data() const { return m_data; }
    const std::shared_ptr<const void>& owner() const { return m_owner; }

    /// Calls `visitor` with a span of const float or of const double.
    template <class Visitor>
    decltype(auto) visit(Visitor&& visitor) const {
        if (m_isDouble) return visitor(std::span(static_cast<const double*>(m_data), m_size));
        return visitor(std::span(static_cast<const float*>(m_data), m_size));
    }

    double operator[](Index index) const {
        return visit([index](auto values) -> double { return values[index]; });
    }

    /// Returns a view that keeps nothing alive, so threads that copy it do not contend for a reference count.
    Samples unowned() const {
        return visit([](auto values) { return Samples(values, nullptr); });
    }

    /// The part of `range` that exists.
    Samples slice(Range range) const;
    std::vector<double> toDoubles() const;

private:
    std::shared_ptr<const void> m_owner;
    const void* m_data = nullptr;
    Index m_size = 0;
    bool m_isDouble = false;
};

/// Returns a copy that owns its memory, so that the buffer which `samples` is a slice of can be freed.
Samples copySamples(const Samples& samples);

/// Items of one length, one after another.
struct Rows {
    Samples samples;
    Index length = 0;

    Index count() const { return length > 0 ? samples.size() / length : 0; }
    Samples row(Index index) const { return samples.slice({index * length, (index + 1) * length}); }
    Rows slice(Range rows) const { return {samples.slice({rows.begin * length, rows.end * length}), length}; }
};

}  // namespace laglens
