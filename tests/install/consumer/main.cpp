// A downstream program that uses the installed engine: it slices a kernel from noise and locates it with scan().
#include <iostream>
#include <random>

#include "compute/analyses/scan/scan.h"
#include "compute/backend/open.h"
#include "compute/core/error.h"

namespace {

std::unique_ptr<laglens::Backend> openBackend() {
    try {
        return laglens::openCudaBackend();
    } catch (const laglens::DeviceError& error) {
        std::cerr << "Using the CPU: " << error.what() << '\n';
        return laglens::openCpuBackend();
    }
}

}  // namespace

int main() {
    using namespace laglens;
    std::mt19937 random;
    std::vector<float> noise(100'000);
    for (float& sample : noise) sample = std::normal_distribution<float>()(random);
    const Samples samples(std::move(noise));

    const std::unique_ptr<Backend> backend = openBackend();
    const Dictionary kernels{Kernel::of("cut", samples.slice({4321, 4521}))};
    const ScanResult result = scan(Trace::of("noise", samples), kernels, {.selection = {.top = 1}}, Job{*backend});
    std::cout << "The kernel is at sample " << result.kernels.at(0).peaks.at(0).position << '\n';
}
