#pragma once

#include <vector>

#include "compute/backend/rows.h"

namespace laglens {

/// Keeps the `count` highest-scoring hits of a stream. Ties go to the lowest row, then column.
class TopHits {
public:
    explicit TopHits(Index count) : m_count(count) {}

    void add(const Hit& hit) {
        if (std::ssize(m_heap) == m_count) {
            if (m_count == 0 || !isBetter(hit, m_heap.front())) return;
            std::pop_heap(m_heap.begin(), m_heap.end(), isBetter);
            m_heap.pop_back();
        }
        m_heap.push_back(hit);
        std::push_heap(m_heap.begin(), m_heap.end(), isBetter);
    }

    /// The score that a later hit must exceed.
    float getThreshold() const {
        return m_heap.empty() || std::ssize(m_heap) < m_count ? -INFINITY : m_heap.front().score;
    }

    /// Highest first.
    std::vector<Hit> takeSorted() {
        std::sort_heap(m_heap.begin(), m_heap.end(), isBetter);
        return std::move(m_heap);
    }

private:
    static bool isBetter(const Hit& a, const Hit& b) {
        return a.score != b.score ? a.score > b.score : std::pair(a.row, a.column) < std::pair(b.row, b.column);
    }

    Index m_count;
    std::vector<Hit> m_heap;
};

}  // namespace laglens
