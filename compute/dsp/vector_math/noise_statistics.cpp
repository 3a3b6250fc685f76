#include "compute/dsp/vector_math/noise_statistics.h"

#include "compute/dsp/vector_math/vectorised.h"

namespace laglens {

LAGLENS_VECTORISED int countScoresWithin(const float* scores, float centre, float radius) {
    int count = 0;
    for (int index = 0; index < kScoresPerNoiseWindow; ++index)
        count += static_cast<int>(std::abs(scores[index] - centre) <= radius);
    return count;
}

}  // namespace laglens
