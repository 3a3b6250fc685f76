#include "compute/dsp/fft_plans.h"

#include <map>
#include <mutex>
#include <tuple>

#include "compute/core/memory.h"

namespace laglens {
namespace {

/// Measuring would take longer than most jobs, and would let the last digits differ from run to run.
constexpr unsigned kPlannerFlags = FFTW_ESTIMATE;

fftwf_plan createPlan(FftKind kind, int size, float* input, float* output) {
    auto* complexInput = reinterpret_cast<fftwf_complex*>(input);
    auto* complexOutput = reinterpret_cast<fftwf_complex*>(output);
    if (kind == FftKind::RealForward) return fftwf_plan_dft_r2c_1d(size, input, complexOutput, kPlannerFlags);
    if (kind == FftKind::RealInverse) return fftwf_plan_dft_c2r_1d(size, complexInput, output, kPlannerFlags);
    return fftwf_plan_dft_1d(size, complexInput, complexOutput, FFTW_BACKWARD, kPlannerFlags | FFTW_DESTROY_INPUT);
}

fftw_plan createPlan(FftKind kind, int size, double* input, double* output) {
    auto* complexInput = reinterpret_cast<fftw_complex*>(input);
    auto* complexOutput = reinterpret_cast<fftw_complex*>(output);
    if (kind == FftKind::RealForward) return fftw_plan_dft_r2c_1d(size, input, complexOutput, kPlannerFlags);
    if (kind == FftKind::RealInverse) return fftw_plan_dft_c2r_1d(size, complexInput, output, kPlannerFlags);
    return fftw_plan_dft_1d(size, complexInput, complexOutput, FFTW_BACKWARD, kPlannerFlags | FFTW_DESTROY_INPUT);
}

}  // namespace

template <class Real>
FftwPlan<Real> getFftPlan(FftKind kind, int size, int inputOffset, int outputOffset) {
    // Each precision has its own planner, which needs a lock. Executing a plan does not.
    static std::mutex plannerMutex;
    static auto* const plans = new std::map<std::tuple<FftKind, int, int, int>, FftwPlan<Real>>;
    const std::scoped_lock lock(plannerMutex);
    FftwPlan<Real>& plan = (*plans)[{kind, size, inputOffset, outputOffset}];
    if (plan == nullptr) {
        // With FFTW_ESTIMATE the planner uses only the arrays' addresses.
        const Index length = (kind == FftKind::ComplexInverse ? 2 : 1) * Index{size} + 32;
        const auto input = allocateLargeArray<Real>(length);
        const auto output = allocateLargeArray<Real>(length);
        plan = createPlan(kind, size, &input[inputOffset / sizeof(Real)], &output[outputOffset / sizeof(Real)]);
    }
    return plan;
}

template fftwf_plan getFftPlan<float>(FftKind, int, int, int);
template fftw_plan getFftPlan<double>(FftKind, int, int, int);

}  // namespace laglens
