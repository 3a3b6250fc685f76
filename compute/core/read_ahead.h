#pragma once

#include <tbb/task_arena.h>

#include <chrono>
#include <functional>
#include <future>
#include <map>
#include <optional>

#include "compute/core/thread_pool.h"
#include "compute/core/types.h"

namespace laglens {

/// Loads the subchunks of a record by index, prefetching later ones on other threads while the current one is
/// processed.
template <class Subchunk>
class ReadAhead {
public:
    /// `load` is called on other threads: for each requested index, and to prefetch up to `depth` of the following
    /// `indices`. Prefetching starts at once, with the first.
    ReadAhead(std::function<Subchunk(Index)> load, Range indices, int depth)
        : m_load(std::move(load)),
          m_end(indices.end),
          m_depth(depth),
          m_arena(tbb::this_task_arena::max_concurrency() - 1 + depth, depth),
          m_threads(depth) {
        startLoading(indices.intersection({0, indices.begin + 1}));
    }

    /// The result is valid until another index is requested. `whileWaiting` is called every 20 ms, and may throw.
    const Subchunk& get(Index index, const std::function<void()>& whileWaiting) {
        using namespace std::chrono_literals;
        if (index == m_currentIndex) return *m_current;
        const auto waitStart = std::chrono::steady_clock::now();
        m_currentIndex = -1;
        m_current.reset();
        std::erase_if(m_pending, [&](const auto& entry) {
            if (Range{index, index + m_depth}.contains(entry.first)) return false;
            entry.second.wait();  // So that at most m_depth + 1 subchunks are in memory.
            return true;
        });
        startLoading({index, index + 1});
        while (m_pending[index].wait_for(20ms) != std::future_status::ready) whileWaiting();
        m_current = m_pending.extract(index).mapped().get();
        m_currentIndex = index;
        m_timeWaited += std::chrono::steady_clock::now() - waitStart;
        startLoading({index + 1, std::min(index + 1 + m_depth, m_end)});
        return *m_current;
    }

    double secondsWaited() const { return m_timeWaited.count(); }

private:
    void startLoading(Range indices) {
        for (Index index = indices.begin; index < indices.end; ++index) {
            if (m_pending.contains(index)) continue;
            m_pending[index] =
                m_threads.submitTask([this, index] { return m_arena.execute([&] { return m_load(index); }); });
        }
    }

    std::function<Subchunk(Index)> m_load;
    Index m_end;
    int m_depth;
    tbb::task_arena m_arena;  ///< Shared by the loading threads, each of which would otherwise create its own.
    Index m_currentIndex = -1;
    std::optional<Subchunk> m_current;
    std::map<Index, std::future<Subchunk>> m_pending;
    std::chrono::duration<double> m_timeWaited{};
    ThreadPool m_threads;  ///< Last, so that running loads finish before the other members are destroyed.
};

}  // namespace laglens
