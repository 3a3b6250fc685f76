#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "compute/analyses/evaluation/stage/evaluation.h"
#include "compute/pipeline/inputs/array_input_provider.h"
#include "compute/pipeline/runner.h"
#include "compute/pipeline/surface.h"

// The module laglens._engine. It only converts values; users call the Python package that wraps it.
namespace laglens::python {

namespace nb = nanobind;

/// Signals with the cached stages of the jobs that ran on them.
struct KeptSignals {
    ArraySignals arrays;
    Runner runner;
};

enum class SurfaceLocation { Nowhere, Host, Device };

struct JobResult {
    AnalysisResult analysisResult;
    std::optional<Catalog> catalog;
    std::optional<Dictionary> familyKernels;
    SurfaceArray surface;  ///< Its shape is empty if there is none.
    std::optional<int> surfaceDevice;
    std::optional<ResultTable> profile;  ///< Of discover, in place of a surface.
};

/// A contiguous array in the memory of a GPU.
struct DeviceArray {
    std::vector<Index> shape;
    LazySamples samples;
    int device = 0;
};

/// Restores the calling thread's CUDA context when it is destroyed, so that the current device of other libraries does
/// not change.
class CudaContextGuard {
public:
    CudaContextGuard();
    CudaContextGuard(const CudaContextGuard&) = delete;
    ~CudaContextGuard();

private:
    void* m_context = nullptr;
};

/// Runs on the process's back ends, one job at a time, without the GIL. With `handleSignals`, which is for the main
/// thread, Python's signal handlers run at checkpoints and may abort the job. A full matrix always has a surface.
JobResult runJob(KeptSignals& kept, const ArrayJob& job, SurfaceLocation surfaceLocation, bool handleSignals);

/// Scans the annotated traces of `result`, which runJob gave for `kept` and `job`, again with a low threshold.
Evaluation evaluateAtLowThreshold(KeptSignals& kept, const ArrayJob& job, AnalysisResult& result,
                                  const AnnotationSet& annotations, bool handleSignals);

/// Returns the back end on which jobs for that GPU run. It is never destroyed. Throws DeviceError.
Backend& openGpuBackend(int device);

nb::object makeNumpyArray(const Samples& samples, const std::vector<Index>& shape);

/// Makes the back ends safe at exit and across a fork.
void registerExitAndForkHandlers();

/// Returns the text of `message` with each option spelled as its Python keyword.
std::string renderWithKeywords(const Message& message);

/// Sets the result's `catalog` and `familyKernels`, if `job` gives them.
void deriveEventOutputs(JobResult& jobResult, const ArrayJob& job);

void bindEvaluation(nb::module_& module);
void bindEventOutputs(nb::module_& module);
void bindDeviceArrays(nb::module_& module);
void bindInputs(nb::module_& module);
void bindResults(nb::module_& module);
void bindCatalog(nb::module_& module);

}  // namespace laglens::python
