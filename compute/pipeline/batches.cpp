#include "compute/pipeline/batches.h"

#include <tbb/parallel_for.h>

namespace laglens {

void parallelForInBatches(Index count, const std::function<Index(Index)>& getCost, Index batchCost,
                          const std::function<void(Index)>& work, const std::function<void(double)>& checkpoint) {
    constexpr Index kTasksInBatch = 256;
    for (Index begin = 0, end = 0; begin < count; begin = end) {
        checkpoint(static_cast<double>(begin) / count);
        Index totalCost = 0;
        while (end < count && totalCost < batchCost) totalCost += getCost(end++);
        const Index grainSize = 1 + (end - begin) * (batchCost / kTasksInBatch) / (totalCost + 1);
        tbb::parallel_for(tbb::blocked_range(begin, end, grainSize), [&](const auto& subrange) {
            for (Index index = subrange.begin(); index < subrange.end(); ++index) work(index);
        });
    }
}

}  // namespace laglens
