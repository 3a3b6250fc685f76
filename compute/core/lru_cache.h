#pragma once

#include <functional>
#include <memory>

#include "compute/core/types.h"

namespace laglens {

/// A least-recently-used cache of values that are costly to recompute. The instances of a pool share one budget, which
/// is freed with the last instance. Thread-safe.
class LruCache {
public:
    static constexpr Index kMaxBytes = 256 << 20;

    enum class Pool {
        General,  ///< kMaxBytes and 1024 entries.

        /// For blocks of many channels, which many threads need at once: 768 MB if memory allows, and the threads that
        /// miss one key compute its value together.
        ArrayTiles,
    };

    explicit LruCache(Pool pool = Pool::General);

    /// Returns the value for `key`, which must always stand for the same value. On a miss, `compute` returns it and
    /// sets `bytes` to its approximate size.
    template <class Value>
    std::shared_ptr<const Value> get(Index key, const std::function<Value(Index& bytes)>& compute) const {
        return std::static_pointer_cast<const Value>(
            getAny(key, [&](Index& bytes) { return std::make_shared<const Value>(compute(bytes)); }));
    }

private:
    using AnyValue = std::shared_ptr<const void>;
    struct Store;

    AnyValue getAny(Index key, const std::function<AnyValue(Index& bytes)>& compute) const;

    std::shared_ptr<Store> m_store;
    Index m_instanceId;
};

}  // namespace laglens
