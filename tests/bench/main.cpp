#include <CLI/CLI.hpp>

#include <algorithm>
#include <charconv>
#include <iostream>
#include <numeric>

#include "compute/backend/open.h"
#include "compute/core/error.h"
#include "tests/bench/bench.h"

namespace laglens::bench {
namespace {

struct RegisteredWorkload {
    std::string name;
    Workload workload;
    bool runsByDefault;
};

std::vector<RegisteredWorkload>& getWorkloadRegistry() {
    static std::vector<RegisteredWorkload> rows;
    return rows;
}

std::string formatCell(double value, std::chars_format format, int precision) {
    char text[64];
    return {text, std::isnan(value) ? text : std::to_chars(text, text + sizeof text, value, format, precision).ptr};
}

void runAndPrintRow(const RegisteredWorkload& row, Backend& backend) {
    const WorkloadMetrics metrics = row.workload(backend);
    std::cout << row.name << ',' << formatCell(metrics.residentMs, std::chars_format::fixed, 3) << ','
              << formatCell(metrics.fromHostMs, std::chars_format::fixed, 3) << ','
              << formatCell(metrics.maxError, std::chars_format::scientific, 1) << '\n'
              << std::flush;
}

int runBenchmarks(int argc, char** argv) {
    std::vector<std::string> registeredNames;
    for (const RegisteredWorkload& row : getWorkloadRegistry()) registeredNames.push_back(row.name);
    std::string backendName = "cpu";
    std::vector<std::string> requestedNames;
    CLI::App app("Times laglens on standard workloads. On the CPU their shapes are 1/16 the size.");
    app.add_option("--backend", backendName)->check(CLI::IsMember({"cpu", "cuda"}));
    app.add_option("workloads", requestedNames)->check(CLI::IsMember(registeredNames));
    CLI11_PARSE(app, argc, argv);

    const auto backend = backendName == "cuda" ? openCudaBackend() : openCpuBackend();
    std::cerr << backend->description() << '\n';
    std::cout << "workload,resident_ms,from_host_ms,max_error\n";
    for (const RegisteredWorkload& row : getWorkloadRegistry()) {
        if (requestedNames.empty() ? row.runsByDefault : std::ranges::contains(requestedNames, row.name))
            runAndPrintRow(row, *backend);
    }
    return 0;
}

}  // namespace

bool registerWorkload(std::string name, Workload workload, bool runsByDefault) {
    getWorkloadRegistry().push_back({std::move(name), std::move(workload), runsByDefault});
    return true;
}

double measureMedianMs(const std::function<void()>& run) {
    std::vector<double> times;
    while (times.size() < 4 || (times.size() < 16 && std::reduce(times.begin(), times.end()) < 1500)) {
        const auto start = std::chrono::steady_clock::now();
        run();
        times.push_back(std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
    }
    std::sort(times.begin() + 1, times.end());
    return times[1 + (times.size() - 1) / 2];
}

Samples makeUncachedAlias(const Samples& samples) {
    return samples.visit([&](auto values) { return Samples(values, std::make_shared<Samples>(samples)); });
}

}  // namespace laglens::bench

int main(int argc, char** argv) {
    try {
        return laglens::bench::runBenchmarks(argc, argv);
    } catch (const std::exception& error) {
        std::cerr << "laglens-bench: " << error.what() << '\n';
        return 1;
    }
}
