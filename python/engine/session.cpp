#include <mutex>
#include <set>

#include "compute/analyses/detection_catalog/stage/detection_catalog.h"
#include "compute/analyses/discover/stage/discover_output.h"
#include "compute/analyses/evaluation/stage/low_threshold_scan.h"
#include "compute/pipeline/throttle.h"
#include "python/engine/bindings.h"

namespace laglens::python {
namespace {

struct Session {
    std::recursive_timed_mutex mutex;  ///< Recursive, since a signal handler may start a job inside another.
    Backends backends;
};

/// Never destroyed: results may hold a back end's memory for as long as the interpreter lives.
Session*& getSession() {
    static auto* current = new Session;
    return current;
}

void runSignalHandlers() {
    const nb::gil_scoped_acquire gilAcquire;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

/// Releases the GIL and has the session to itself for as long as it lives.
class SessionLock {
public:
    explicit SessionLock(bool handleSignals) : m_handleSignals(handleSignals) {
        using namespace std::chrono_literals;
        while (!m_lock.try_lock_for(20ms)) handlePendingSignals();
    }

    Backends& backends() { return m_session.backends; }

    /// Throws what Python's signal handlers raise.
    void handlePendingSignals() {
        if (m_handleSignals && m_throttle.isDue()) runSignalHandlers();
    }

private:
    Session& m_session = *getSession();
    nb::gil_scoped_release m_gilRelease;
    std::unique_lock<std::recursive_timed_mutex> m_lock{m_session.mutex, std::defer_lock};
    Throttle m_throttle;  ///< Taking the GIL from a busy thread costs 5 ms.
    bool m_handleSignals;
};

void checkClassNames(const ArrayJob& job, const KernelSet& kernels) {
    std::set<std::string_view> ids;
    for (const KernelEntry& entry : kernels.entries) ids.insert(entry.id);
    for (const auto& [id, edit] : job.edits) {
        if (!ids.contains(id)) throw UsageError("classes has an entry for '" + id + "', but no kernel has that name.");
    }
}

}  // namespace

JobResult runJob(KeptSignals& kept, const ArrayJob& job, SurfaceLocation surfaceLocation, bool handleSignals) {
    SessionLock session(handleSignals);
    const auto checkpoint = [&](double /*progress*/) { session.handlePendingSignals(); };
    const CudaContextGuard contextGuard;
    JobResult jobResult;
    ArrayInputProvider provider(kept.arrays, job);
    const bool isSurfaceOnDevice = surfaceLocation == SurfaceLocation::Device;
    const RunOptions options{.measuresPicks = job.makesCatalog,
                             .keepsMatrixOnDevice = isSurfaceOnDevice,
                             .checkpoint = [&](const char*, double progress) { checkpoint(progress); }};
    kept.runner.prepare(provider, jobResult.analysisResult, options, session.backends());
    if (!job.edits.empty()) checkClassNames(job, *jobResult.analysisResult.kernels);
    if (job.makesCatalog) makeTemplateCatalog(jobResult.analysisResult, job.parameters);  // Fails before the scan.
    kept.runner.analyse(provider, jobResult.analysisResult, options, session.backends());
    deriveEventOutputs(jobResult, job);
    const MatrixOutput* matrix = jobResult.analysisResult.get<MatrixOutput>().get();
    const bool isFullMatrix = matrix != nullptr && !matrix->extremes;
    if (surfaceLocation == SurfaceLocation::Nowhere && !isFullMatrix) return jobResult;

    Backends::Request request = Backends::makeRequest(job.parameters, 0);
    request.checkpoint = checkpoint;
    request.warn = [&](const Diagnostic& warning) { jobResult.analysisResult.warnings.push_back(warning); };
    if (isSurfaceOnDevice) {
        jobResult.surfaceDevice = request.device;
        session.backends().run(request, [&](const Job& surfaceJob) {
            jobResult.surface = computeDeviceSurface(jobResult.analysisResult, surfaceJob);
        });
    } else {
        session.backends().runOnLastBackend(request.checkpoint, request.warn, [&](const Job& surfaceJob) {
            if (job.analysis == Analysis::Discover) {
                jobResult.profile = makeProfileTable(jobResult.analysisResult, surfaceJob);
            } else {
                jobResult.surface = computeHostSurface(jobResult.analysisResult, surfaceJob);
            }
        });
    }
    return jobResult;
}

Evaluation evaluateAtLowThreshold(KeptSignals& kept, const ArrayJob& job, AnalysisResult& result,
                                  const AnnotationSet& annotations, bool handleSignals) {
    SessionLock session(handleSignals);
    const CudaContextGuard contextGuard;
    const Parameters parameters = job.parameters.filterUpToStage(Stage::Selection, job.analysis);
    const RunOptions options{.checkpoint = [&](const char*, double) { session.handlePendingSignals(); }};
    AnalysisRun run{result, job.analysis, parameters, options, session.backends(), job.exclusions};
    ArrayInputProvider(kept.arrays, job).attachInputs(run);
    return LowThresholdScan().evaluateAnnotatedTraces(run, annotations);
}

Backend& openGpuBackend(int device) {
    Session& currentSession = *getSession();
    const nb::gil_scoped_release gilRelease;
    const std::scoped_lock lock(currentSession.mutex);
    return currentSession.backends.openGpu(device);
}

void registerExitAndForkHandlers() {
    const nb::object waitForGpuStartup = nb::cpp_function([] {
        const std::unique_lock lock(getSession()->mutex, std::try_to_lock);
        if (lock) getSession()->backends.waitForGpuStartup();
    });
    // A child has none of its parent's threads, and cannot use its GPU.
    const nb::object resetSession = nb::cpp_function([] { getSession() = new Session; });
    nb::module_::import_("atexit").attr("register")(waitForGpuStartup);
    nb::module_::import_("os").attr("register_at_fork")(nb::arg("before") = waitForGpuStartup,
                                                        nb::arg("after_in_child") = resetSession);
}

}  // namespace laglens::python
