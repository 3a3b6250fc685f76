#pragma once

#include <numbers>

#include "compute/analyses/pairs/pair_statistics.h"
#include "compute/analyses/pairs/weighting.h"
#include "tests/compute/backend_fixture.h"

namespace laglens::test {

inline std::vector<PairRow> computePairRows(const std::vector<PairItem>& items, const PairsOptions& options,
                                            const Job& job, const Weighting& weighting = {}) {
    std::vector<PairRow> rows;
    const auto sink = [&](Index first, Index second, std::span<const PairLag> lags) {
        for (const PairLag& lag : lags)
            rows.push_back({static_cast<std::int32_t>(first), static_cast<std::int32_t>(second++), lag});
    };
    correlateWeightedPairs(applyWeighting(items, options, weighting), sink, job);
    return rows;
}

/// Noise that can be evaluated at fractional positions: a sum of sines of up to `maxFrequency` cycles per sample.
class BandLimitedNoise {
public:
    explicit BandLimitedNoise(unsigned seed, double maxFrequency = 0.1) {
        reference::Random random(seed);
        for (auto& [frequency, phase] : m_sines) {
            frequency = 2 * std::numbers::pi * maxFrequency * random.nextInt(1, 1'000'000) / 1e6;
            phase = random.nextInt(0, 6283) / 1e3;
        }
    }

    std::vector<double> sample(double start, Index count, double step = 1) const {
        std::vector<double> values(count);
        for (const auto& [frequency, phase] : m_sines) {
            for (Index i = 0; i < count; ++i) values[i] += std::sin(frequency * (start + i * step) + phase);
        }
        return values;
    }

private:
    std::array<std::pair<double, double>, 200> m_sines;
};

}  // namespace laglens::test
