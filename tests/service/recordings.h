#pragma once

#include <QCoreApplication>

#include <random>

#include "tests/cli/program.h"

namespace laglens::test {

inline QString getBuildPath(const QString& name) { return QCoreApplication::applicationDirPath() + '/' + name; }

inline std::vector<double> makeUniformNoise(unsigned seed, Index count) {
    std::mt19937 random(seed);
    std::uniform_real_distribution uniform(-0.1, 0.1);
    std::vector<double> samples(count);
    for (double& sample : samples) sample = uniform(random);
    return samples;
}

inline constexpr double kAudioRate = 1000;
inline std::vector<double> makeTestKernel() { return makeUniformNoise(0, 200); }

/// Returns noise seeded by `position`, with 3 * makeTestKernel() added at `position`.
inline std::vector<double> makeSignalWithKernelAt(Index position, Index count = 5000) {
    std::vector<double> samples = makeUniformNoise(position + 1, count);
    for (Index index = position; const double sample : makeTestKernel()) samples[index++] += 3 * sample;
    return samples;
}

/// Returns the environment that injects a fault of `kind` at disk operation number `step`: see failing_disk.cpp.
inline QStringList makeDiskFaultEnvironment(const QString& kind, int step) {
    return {"LD_PRELOAD=" + getBuildPath("failing-disk.so"), QString("LAGLENS_DISK_FAULT=%1 %2").arg(kind).arg(step),
            "ASAN_OPTIONS=verify_asan_link_order=0"};
}

inline void addDiskFaultRows() {
    QTest::addColumn<QString>("fault");
    for (const char* fault : {"kill", "interrupt", "full"}) QTest::newRow(fault) << fault;
}

}  // namespace laglens::test
