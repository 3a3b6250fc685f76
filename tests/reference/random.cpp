#include "tests/reference/random.h"

#include <tbb/parallel_for.h>

namespace laglens::reference {

void Random::forEachChunk(Index count, const std::function<void(Index, Range)>& fill) {
    tbb::parallel_for(Index{0}, divideRoundingUp(count, kChunkLength), [&](Index chunk) {
        fill(chunk, {chunk * kChunkLength, std::min((chunk + 1) * kChunkLength, count)});
    });
}

}  // namespace laglens::reference
