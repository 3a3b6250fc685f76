#include "compute/pipeline/backends.h"

#include <tbb/info.h>

#include "compute/backend/open.h"
#include "compute/core/error.h"

namespace laglens {
namespace {

/// Time to initialise CUDA and create its first FFT plans.
constexpr double kGpuStartSeconds = 0.5;

Diagnostic makeCpuFallbackNotice(const std::string& cause) {
    return {Severity::Information, DiagnosticCode::CpuFallback, "Using the CPU: " + cause, cause};
}

bool shouldUseGpu(BackendChoice choice, double coreSeconds) {
    return choice == BackendChoice::Cuda ||
           (choice == BackendChoice::Auto && coreSeconds > kGpuStartSeconds * tbb::info::default_concurrency());
}

}  // namespace

Backends::Backends(Factory openGpu)
    : m_openGpu(openGpu ? std::move(openGpu) : [](int device) { return openCudaBackend({.device = device}); }) {}

Backends::Request Backends::makeRequest(const Parameters& parameters, double coreSeconds) {
    return {parameters.choice<BackendChoice>("backend"), static_cast<int>(*parameters.integer("device")), coreSeconds};
}

void Backends::startGpu(int device) {
    Gpu& gpu = m_gpus[device];
    if (!gpu.backend && !gpu.pendingBackend.valid() && gpu.failureReason.empty())
        gpu.pendingBackend = std::async(std::launch::async, m_openGpu, device);
}

void Backends::prestartGpu(const Parameters& parameters, double coreSeconds) {
    const Request request = makeRequest(parameters, coreSeconds);
    if (shouldUseGpu(request.choice, coreSeconds)) startGpu(request.device);
}

void Backends::waitForGpuStartup() {
    for (const auto& [device, gpu] : m_gpus) {
        if (gpu.pendingBackend.valid()) gpu.pendingBackend.wait();
    }
}

Backend* Backends::selectGpu(const Request& request) {
    using namespace std::chrono_literals;
    if (request.choice == BackendChoice::Cpu) return nullptr;
    m_totalCoreSeconds += request.coreSeconds;
    if (shouldUseGpu(request.choice, m_totalCoreSeconds)) startGpu(request.device);
    Gpu& gpu = m_gpus[request.device];
    const bool shouldWait = shouldUseGpu(request.choice, request.coreSeconds);
    while (gpu.pendingBackend.valid() &&
           gpu.pendingBackend.wait_for(shouldWait ? 10ms : 0ms) != std::future_status::ready) {
        if (!shouldWait) return nullptr;
        request.checkpoint(0);
    }
    try {
        if (gpu.pendingBackend.valid()) gpu.backend = gpu.pendingBackend.get();
    } catch (const DeviceError& error) {
        gpu.failureReason = error.what();
    }
    if (gpu.failureReason.empty()) {
        if (!gpu.backend) request.warn(makeCpuFallbackNotice("a job this small is done before a GPU has started."));
        return gpu.backend.get();
    }
    if (request.choice == BackendChoice::Auto) {
        request.warn(makeCpuFallbackNotice(gpu.failureReason));
        return nullptr;
    }
    // An explicit BackendChoice::Cuda retries a GPU that failed earlier.
    if (!gpu.backend) throw DeviceError(gpu.failureReason);
    gpu.failureReason.clear();
    return gpu.backend.get();
}

std::shared_ptr<Backend> Backends::waitForGpu(const Request& request) {
    if (!shouldUseGpu(request.choice, request.coreSeconds)) return nullptr;
    try {
        return selectGpu(request) != nullptr ? m_gpus[request.device].backend : nullptr;
    } catch (const DeviceError&) {
        return nullptr;
    }
}

std::string Backends::run(const Request& request, const std::function<void(const Job&)>& work) {
    Backend* gpu = selectGpu(request);
    m_lastChoice = gpu ? request.choice : BackendChoice::Cpu;
    m_lastDevice = request.device;
    return runOn(gpu, request, work);
}

void Backends::runOnLastBackend(const std::function<void(double)>& checkpoint,
                                const std::function<void(const Diagnostic&)>& warn,
                                const std::function<void(const Job&)>& work) {
    const Gpu& gpu = m_gpus[m_lastDevice];
    const bool onGpu = m_lastChoice != BackendChoice::Cpu && gpu.failureReason.empty();
    runOn(onGpu ? gpu.backend.get() : nullptr,
          {.choice = m_lastChoice, .device = m_lastDevice, .checkpoint = checkpoint, .warn = warn}, work);
}

std::string Backends::runOn(Backend* gpu, const Request& request, const std::function<void(const Job&)>& work) {
    if (gpu) {
        try {
            work({*gpu, request.checkpoint, request.warn});
            return gpu->description();
        } catch (const DeviceError& error) {
            m_gpus[request.device].failureReason = std::string("the GPU failed. ") + error.what();
            if (request.choice == BackendChoice::Cuda) throw;
            request.warn("The GPU failed, so the job was done again on the CPU. " + std::string(error.what()));
        }
    }
    if (!m_cpu) m_cpu = openCpuBackend();
    work({*m_cpu, request.checkpoint, request.warn});
    return m_cpu->description();
}

}  // namespace laglens
