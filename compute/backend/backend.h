#pragma once

#include <functional>
#include <memory>
#include <string>

#include "compute/backend/rows.h"
#include "compute/data/samples.h"

namespace laglens {

class BankCache;
class ChannelSums;
class CrossSpectra;
class DeviceMemory;
class Scanner;
class SampledScoreBuffer;
class UploadBatch;
struct CrossSpectraLayout;
struct KernelBank;
struct NetworkBank;

/// Samples in a back end's memory, which the host may not be able to read.
struct ResidentSamples {
    const void* data = nullptr;
    bool isDouble = false;
    std::shared_ptr<const void> owner;

    const void* at(Index index) const {
        return static_cast<const char*>(data) + index * (isDouble ? sizeof(double) : sizeof(float));
    }
    RowsRef asRows(Index length, Index count) const {
        return {{data, static_cast<int>(length), isDouble}, static_cast<int>(count)};
    }
};

/// Computes scores on a CPU or GPU. Not thread-safe. It must outlive every object that it creates.
class Backend {
public:
    virtual ~Backend() = default;

    /// For the user, such as "NVIDIA H100" or "CPU, 8 threads".
    virtual std::string description() const = 0;
    virtual bool isGpu() const = 0;

    /// Approximate number of scores that are computed in 20 ms.
    virtual Index scoresPerBatch() const = 0;

    /// Makes `samples` accessible to the back end. A device caches its copy while the samples are alive and memory
    /// suffices, so a second analysis of the same data uploads nothing.
    virtual ResidentSamples upload(const Samples& samples) = 0;

    /// Returns the fastest FFT size for `kernelCount` kernels of up to `maxKernelLength` samples and a signal of
    /// `signalLength` samples. It is at least `maxKernelLength` + 16.
    virtual int selectScanFftSize(Index kernelCount, Index maxKernelLength, Index signalLength) const = 0;

    /// The bank must outlive the scanner.
    virtual std::unique_ptr<Scanner> createScanner(const KernelBank& bank) = 0;

    /// The bank must outlive the sums.
    virtual std::unique_ptr<ChannelSums> createChannelSums(const NetworkBank& bank) = 0;

    /// Whether ChannelSums::computeCoarseBounds is available for that FFT size.
    virtual bool supportsNetworkPruning(int /*fftSize*/) const { return false; }

    /// Maximum number of channel scores that callers should reserve at once.
    virtual Index channelScoreCapacity() const = 0;

    /// Returns, in any order, the best circular shift of each query (row) and entry (column) whose score exceeds the
    /// query's threshold. Hits that are not among a query's best `top` may be omitted.
    virtual std::vector<Hit> findBestShifts(RowsRef queries, RowsRef entries, std::span<const float> thresholds,
                                            Index top) = 0;

    /// Fills `tile.table`, possibly asynchronously: see recordCopyEvent.
    virtual void findBestLags(const PairTile& tile) = 0;

    /// Returns host memory that the back end writes at full bandwidth (pinned, on a GPU).
    virtual std::shared_ptr<void> allocateHostBuffer(Index bytes) = 0;

    virtual std::unique_ptr<RowProducts> createRowProducts(RowsRef rows) = 0;

    /// Approximate number of multiplications that RowProducts performs in 20 ms.
    virtual Index productsPerBatch() const = 0;

    /// Called after OutOfDeviceMemory: halves the tile and batch sizes. Returns false if they are at their minimum.
    virtual bool reduceTileSize() { return false; }

    /// Returns a callable that blocks until the device-to-host copies of all earlier findBestLags() calls have
    /// completed. It does not wait for later calls.
    virtual std::function<void()> recordCopyEvent() {
        return [] {};
    }

    /// Returns memory for `valueCount` sampled scores.
    virtual std::unique_ptr<SampledScoreBuffer> createSampledScoreBuffer(Index valueCount) = 0;

    /// Returns null if the back end computes in host memory. Unlike the other functions, any thread may call it.
    virtual std::shared_ptr<UploadBatch> createUploadBatch() { return nullptr; }

    virtual std::unique_ptr<CrossSpectra> createCrossSpectra(const CrossSpectraLayout& layout) = 0;

    /// Returns an FFT size of at least `minSize` for CrossSpectra. Every power of two from 2 on is supported too.
    virtual int selectCrossSpectraFftSize(Index minSize) const = 0;

    /// Maximum number of bytes that the spectra of one CrossSpectra should take.
    virtual Index crossSpectraCapacity() const = 0;

    /// Returns null if the back end computes in host memory. Any thread may call it.
    virtual DeviceMemory* getDeviceMemory() { return nullptr; }

    /// Set by enableBankCache.
    std::weak_ptr<BankCache> bankCache;
};

}  // namespace laglens
