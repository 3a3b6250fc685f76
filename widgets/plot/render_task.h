#pragma once

#include <array>
#include <functional>
#include <memory>
#include <mutex>
#include <tuple>
#include <vector>

#include "compute/core/job.h"
#include "compute/core/types.h"

namespace laglens::widgets {

/// Slow work that a figure needs before it is complete, such as computing a tile. Painting never runs it: the figure's
/// owner runs it, on any thread, and then rebuilds the figure.
struct RenderTask {
    /// Equal for tasks that do the same work.
    struct Id {
        const void* owner = nullptr;
        std::array<Index, 4> key{};
        bool operator==(const Id&) const = default;
    };
    Id id;
    std::function<void(const Job&)> run;
};

using RenderTasks = std::vector<RenderTask>;

/// A single-entry cache whose value is computed by a RenderTask whenever the key changes.
template <class Value, class... Key>
class AsyncCache {
public:
    /// Returns the value for `key`. On a miss, appends a task that runs `compute` to `tasks` and returns the previous
    /// value, or null. A Value must therefore stay valid without the inputs that it was computed from.
    template <class Compute>
    std::shared_ptr<const Value> get(RenderTasks& tasks, const std::tuple<Key...>& key, Compute compute) {
        if (!m_slot || key != m_key) m_slot = std::make_shared<Slot>();
        m_key = key;
        const std::scoped_lock lock(m_slot->mutex);
        m_isStale = !m_slot->value;
        if (!m_isStale) return m_lastValue = m_slot->value;
        tasks.push_back({{m_slot.get()}, [slot = m_slot, compute = std::move(compute)](const Job& job) {
                             auto value = std::make_shared<const Value>(compute(job));
                             const std::scoped_lock storeLock(slot->mutex);
                             slot->value = std::move(value);
                         }});
        return m_lastValue;
    }

    /// Whether the last get() was a miss.
    bool isStale() const { return m_isStale; }

    /// The value returned by the last get(), or null if that was a miss.
    std::shared_ptr<const Value> currentValue() const { return m_isStale ? nullptr : m_lastValue; }

private:
    struct Slot {
        std::mutex mutex;
        std::shared_ptr<const Value> value;
    };
    std::tuple<Key...> m_key;
    std::shared_ptr<Slot> m_slot;
    std::shared_ptr<const Value> m_lastValue;
    bool m_isStale = false;
};

}  // namespace laglens::widgets
