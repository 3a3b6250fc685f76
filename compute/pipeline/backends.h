#pragma once

#include <functional>
#include <future>
#include <map>
#include <memory>

#include "compute/backend/backend.h"
#include "compute/core/diagnostic.h"
#include "compute/core/job.h"
#include "compute/parameters/parameters.h"

namespace laglens {

/// In the order of the parameter `backend`.
enum class BackendChoice { Auto, Cpu, Cuda };

/// Rough speeds of one core, for deciding whether a job is worth starting the GPU.
inline constexpr double kScoresPerCoreSecond = 1e9;
inline constexpr double kProductsPerCoreSecond = 4e10;

/// Opens the CPU and the GPUs when they are first needed, and chooses between them. For one thread.
class Backends {
public:
    using Factory = std::function<std::unique_ptr<Backend>(int device)>;

    /// `openGpu` is called on a background thread. The default opens CUDA.
    explicit Backends(Factory openGpu = {});

    /// Starts the GPU that `parameters` select in the background, if a job of `coreSeconds` (time on one core) would
    /// use it.
    void prestartGpu(const Parameters& parameters, double coreSeconds);

    /// Returns once no GPU is starting. A process must not end or fork while one is.
    void waitForGpuStartup();

    struct Request {
        BackendChoice choice = BackendChoice::Auto;
        int device = 0;
        double coreSeconds = 0;  ///< A rough estimate. A small job does not wait for the GPU to start.
        std::function<void(double)> checkpoint = [](double) {};
        std::function<void(const Diagnostic&)> warn = [](const Diagnostic&) {};
    };

    /// Reads the parameters `backend` and `device`.
    static Request makeRequest(const Parameters& parameters, double coreSeconds);

    /// Runs `work` and returns the description of the back end that ran it. With Auto, a missing or failing GPU causes
    /// a warning and `work` runs (again) on the CPU; with Cuda it throws DeviceError. May be called from within a
    /// checkpoint.
    std::string run(const Request& request, const std::function<void(const Job&)>& work);

    /// Returns the back end that runs on `device`, once it has started. Throws DeviceError.
    Backend& openGpu(int device) { return *selectGpu({.choice = BackendChoice::Cuda, .device = device}); }

    /// Returns the GPU that `run` would wait for, once it has started. Returns null if the job is too small for that,
    /// or the GPU fails; `run` reports why.
    std::shared_ptr<Backend> waitForGpu(const Request& request);

    /// Runs follow-up work for the last run, such as an export or a plot tile, on the back end that holds that run's
    /// samples. Uses the CPU if there was no run or its GPU has failed.
    void runOnLastBackend(const std::function<void(double)>& checkpoint,
                          const std::function<void(const Diagnostic&)>& warn,
                          const std::function<void(const Job&)>& work);

private:
    struct Gpu {
        std::shared_ptr<Backend> backend;  ///< Kept after a failure: an interrupted job may still be on it.
        std::future<std::unique_ptr<Backend>> pendingBackend;
        std::string failureReason;
    };

    void startGpu(int device);
    std::string runOn(Backend* gpu, const Request& request, const std::function<void(const Job&)>& work);

    /// Returns null if the job is to run on the CPU.
    Backend* selectGpu(const Request& request);

    Factory m_openGpu;
    std::unique_ptr<Backend> m_cpu;
    std::map<int, Gpu> m_gpus;
    double m_totalCoreSeconds = 0;                    ///< Cumulative, so that many small jobs start the GPU too.
    BackendChoice m_lastChoice = BackendChoice::Cpu;  ///< Cpu unless the last run began on a GPU.
    int m_lastDevice = 0;
};

}  // namespace laglens
