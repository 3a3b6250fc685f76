#pragma once

#include <functional>
#include <random>
#include <vector>

#include "compute/data/samples.h"

namespace laglens::reference {

/// Seeded generator of test data.
class Random {
public:
    explicit Random(unsigned seed) : m_engine(seed) {}

    /// Returns a uniform integer in [`low`, `high`].
    Index nextInt(Index low, Index high) { return std::uniform_int_distribution<Index>(low, high)(m_engine); }

    /// Returns Gaussian noise whose values are exactly representable in float32.
    template <class Value = double>
    std::vector<Value> makeNoise(Index count, double standardDeviation = 1) {
        std::vector<Value> values(count);
        if (count <= kChunkLength) {
            for (Value& value : values) value = static_cast<float>(standardDeviation * m_normal(m_engine));
        } else {
            const auto seed = static_cast<unsigned>(m_engine());
            forEachChunk(count, [&](Index chunk, Range range) {
                const std::vector<Value> chunkValues =
                    Random(seed + chunk).makeNoise<Value>(range.size(), standardDeviation);
                std::copy(chunkValues.begin(), chunkValues.end(), &values[range.begin]);
            });
        }
        return values;
    }

private:
    static constexpr Index kChunkLength = 1 << 20;

    /// Calls `fill(chunkIndex, range)` in parallel for the chunks of [0, `count`).
    static void forEachChunk(Index count, const std::function<void(Index, Range)>& fill);

    std::mt19937_64 m_engine;
    std::normal_distribution<float> m_normal;
};

}  // namespace laglens::reference
