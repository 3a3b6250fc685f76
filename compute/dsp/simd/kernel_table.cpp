#include "compute/dsp/simd/lanes.h"

namespace laglens::LAGLENS_UNIT {

extern const SimdKernels kKernels{kLaneCount,           computeFft,          correlate,         finishCorrelation,
                                  boundRemainingPasses, findLastPassMaximum, correlateToCodes,  findExtremes,
                                  findWeightedExtremes, findFirstIndex,      subtractScaled,    findIndicesAtLeast,
                                  findTopTwoPeaks,      packPanel,           accumulateProducts};

}  // namespace laglens::LAGLENS_UNIT
