#include "compute/backend/cpu/cpu_score_sample.h"

#include <tbb/parallel_for.h>

#include "compute/dsp/vector_math/noise_statistics.h"

namespace laglens::cpu {
namespace {

class CpuSampledScoreBuffer final : public SampledScoreBuffer {
public:
    explicit CpuSampledScoreBuffer(Index valueCount) : m_values(valueCount, NAN) {}

    float* getValues() override { return m_values.data(); }

    std::vector<float> computeThresholds(std::span<const NoiseRule> rules) override {
        std::vector<float> thresholds(m_values.size() / kScoresPerNoiseWindow);
        tbb::parallel_for(std::size_t{0}, thresholds.size(), [&](std::size_t row) {
            thresholds[row] = rules[row % rules.size()].computeWindowThreshold([&](float centre, float radius) {
                return countScoresWithin(&m_values[row * kScoresPerNoiseWindow], centre, radius);
            });
        });
        return thresholds;
    }

    std::vector<float> download(Range indices) override {
        return {m_values.begin() + indices.begin, m_values.begin() + indices.end};
    }

private:
    std::vector<float> m_values;
};

}  // namespace

std::unique_ptr<SampledScoreBuffer> makeCpuSampledScoreBuffer(Index valueCount) {
    return std::make_unique<CpuSampledScoreBuffer>(valueCount);
}

}  // namespace laglens::cpu
