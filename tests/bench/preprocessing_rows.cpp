// Workloads for band-pass filtering and resampling, which precede scoring.
#include <random>

#include "compute/dsp/resample.h"
#include "tests/bench/bench.h"

namespace laglens::bench {
namespace {

/// 28.8 million samples: one hour at 8 kHz, or ten minutes at 48 kHz.
Trace makeLongNoiseTrace(double rate) {
    std::vector<float> values(28'800'000);
    std::minstd_rand random(1);
    for (float& value : values) value = static_cast<float>(random() % 4096);
    return Trace::of("noise", Samples(std::move(values)), rate);
}

WorkloadMetrics benchmarkBandPass(Backend& /*backend*/) {
    const Trace trace = makeLongNoiseTrace(8000);
    return {measureMedianMs([&] { preprocessTrace(trace, {.band = Interval{300, 3000}}); })};
}

WorkloadMetrics benchmarkResampling(Backend& /*backend*/) {
    const Trace trace = makeLongNoiseTrace(48000);
    return {measureMedianMs([&] { resample(trace, 44100); })};
}

const bool kPreprocessingWorkloadsRegistered =
    registerWorkload("band-pass", benchmarkBandPass, false) && registerWorkload("resample", benchmarkResampling, false);

}  // namespace
}  // namespace laglens::bench
