// Mock CUDA module, loaded through LAGLENS_CUDA_MODULE: two devices that compute on the CPU. Each operation reads
// LAGLENS_GPU_FAULT:
// - "error N": the Nth operation and all later ones throw DeviceError.
// - "memory N": operations throw OutOfDeviceMemory until the tile size has been halved N times (4 at most).
#include <cstdlib>

#include "compute/backend/channel_sums.h"
#include "compute/backend/cross_spectra.h"
#include "compute/backend/module.h"
#include "compute/backend/scanner.h"
#include "compute/core/error.h"

namespace laglens {
namespace {

class FailingGpu : public Backend {
public:
    explicit FailingGpu(int device) : m_device(device) {}

    void maybeInjectFault() {
        const char* faultVariable = std::getenv("LAGLENS_GPU_FAULT");
        const std::string fault = faultVariable != nullptr ? faultVariable : "";
        const auto parseCount = [&] { return std::stoi(fault.substr(fault.find(' '))); };
        if (fault.starts_with("error") && ++m_operationCount >= parseCount())
            throw DeviceError("an illegal memory access was met");
        if (fault.starts_with("memory") && m_halvingCount < parseCount()) throw OutOfDeviceMemory("out of memory");
    }

    std::string description() const override { return "Stand-in " + std::to_string(m_device); }
    bool isGpu() const override { return true; }
    bool reduceTileSize() override {
        if (m_halvingCount == 4) return false;
        ++m_halvingCount;
        return true;
    }
    Index scoresPerBatch() const override { return m_cpu->scoresPerBatch() >> m_halvingCount; }
    Index productsPerBatch() const override { return m_cpu->productsPerBatch() >> m_halvingCount; }
    Index channelScoreCapacity() const override { return m_cpu->channelScoreCapacity() >> m_halvingCount; }
    int selectScanFftSize(Index kernelCount, Index maxKernelLength, Index length) const override {
        return m_cpu->selectScanFftSize(kernelCount, maxKernelLength, length);
    }
    ResidentSamples upload(const Samples& samples) override { return m_cpu->upload(samples); }
    std::shared_ptr<void> allocateHostBuffer(Index bytes) override { return m_cpu->allocateHostBuffer(bytes); }
    std::unique_ptr<Scanner> createScanner(const KernelBank& bank) override;
    std::unique_ptr<RowProducts> createRowProducts(RowsRef rows) override;
    std::unique_ptr<SampledScoreBuffer> createSampledScoreBuffer(Index valueCount) override {
        return m_cpu->createSampledScoreBuffer(valueCount);
    }
    std::unique_ptr<ChannelSums> createChannelSums(const NetworkBank& bank) override {
        return m_cpu->createChannelSums(bank);
    }

    std::vector<Hit> findBestShifts(RowsRef queries, RowsRef entries, std::span<const float> thresholds,
                                    Index top) override {
        maybeInjectFault();
        return m_cpu->findBestShifts(queries, entries, thresholds, top);
    }

    void findBestLags(const PairTile& tile) override {
        maybeInjectFault();
        m_cpu->findBestLags(tile);
    }

    std::unique_ptr<CrossSpectra> createCrossSpectra(const CrossSpectraLayout& layout) override {
        maybeInjectFault();
        return m_cpu->createCrossSpectra(layout);
    }
    int selectCrossSpectraFftSize(Index minSize) const override { return m_cpu->selectCrossSpectraFftSize(minSize); }
    Index crossSpectraCapacity() const override { return m_cpu->crossSpectraCapacity() >> m_halvingCount; }

private:
    std::unique_ptr<Backend> m_cpu = openCpuBackend();
    int m_device;
    int m_operationCount = 0;
    int m_halvingCount = 0;
};

struct FailingScanner : Scanner {
    FailingScanner(FailingGpu& owner, std::unique_ptr<Scanner> wrapped) : gpu(owner), inner(std::move(wrapped)) {}

    int kernelCount() const override { return inner->kernelCount(); }
    ReductionResult evaluate(std::span<const Block> blocks, std::span<const Fill> fills,
                             const Reduction& reduction) override {
        gpu.maybeInjectFault();
        return inner->evaluate(blocks, fills, reduction);
    }

    FailingGpu& gpu;
    std::unique_ptr<Scanner> inner;
};

struct FailingProducts : RowProducts {
    FailingProducts(FailingGpu& owner, std::unique_ptr<RowProducts> wrapped) : gpu(owner), inner(std::move(wrapped)) {}

    void computeTile(Range rows, Range columns) override {
        gpu.maybeInjectFault();
        inner->computeTile(rows, columns);
    }
    const float* fetchTile() override { return inner->fetchTile(); }
    std::vector<Hit> findCellsOutside(float low, float high) override { return inner->findCellsOutside(low, high); }

    FailingGpu& gpu;
    std::unique_ptr<RowProducts> inner;
};

std::unique_ptr<Scanner> FailingGpu::createScanner(const KernelBank& bank) {
    return std::make_unique<FailingScanner>(*this, m_cpu->createScanner(bank));
}

std::unique_ptr<RowProducts> FailingGpu::createRowProducts(RowsRef rows) {
    return std::make_unique<FailingProducts>(*this, m_cpu->createRowProducts(rows));
}

}  // namespace
}  // namespace laglens

laglens::Backend* laglensOpenCudaBackend(const char* /*version*/, const laglens::DeviceLimits& limits) {
    if (limits.device > 1) throw laglens::DeviceError("there are only 2 GPUs");
    return new laglens::FailingGpu(limits.device);
}
