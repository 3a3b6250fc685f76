#pragma once

#include "compute/analyses/scan/pass_planner.h"

namespace laglens {

/// Decides the passes of a scan, and turns their results into matches. A signal in memory is the case of one chunk.
///
/// The first pass takes its thresholds from a sample of the record. It collects the maxima above a value somewhat below
/// the expected threshold, and the histograms for the MAD. If the estimate proves wrong, finalize() gives the
/// thresholds of another pass.
class ScanDriver {
public:
    /// Runs one pass over a range of positions, with the thresholds of each kernel.
    using RangeScanner = std::function<PartialScan(Range, std::span<const PassThresholds>, const Job&)>;

    /// `signal` is the whole record, and must outlive this object. `kernelIndices` selects kernels of `dictionary`.
    /// Every other `kernel` and array here indexes that list.
    ScanDriver(const Signal& signal, const Dictionary& dictionary, std::span<const Index> kernelIndices,
               ScanOptions options);

    Index kernelCount() const { return std::ssize(m_kernels); }
    const ScanOptions& options() const { return m_options; }
    const KernelSelection& getSelection(Index kernel) const { return m_kernels[kernel].selection; }
    Index getSeparation(Index kernel) const { return m_kernels[kernel].separation; }

    /// Null unless the kernel uses it.
    const DefaultThreshold* getDefaultThreshold(Index kernel) const { return m_kernels[kernel].defaultThreshold.get(); }

    bool usesMadWindows() const;
    bool needsHistograms() const;
    bool hasTop() const;

    std::vector<PassThresholds> planFirstPass(std::span<const KernelSample> samples, double sampleFraction) const;

    /// Scans one window of a moving MAD, repeatedly until its MAD is resolved and its matches are among the maxima.
    PartialScan scanMadWindow(Range window, std::span<const PassThresholds> thresholds, const RangeScanner& scanRange,
                              const Job& job) const;

    /// Merges `later` into `total`, which precedes it and may be empty.
    void merge(PartialScan& total, PartialScan later) const;

    /// `partialScan` must cover the record, and loses its maxima. `passCount` counts the passes so far. If the kernel
    /// needs another pass, returns nullopt. Either way it updates `partialScan.thresholds` for such a pass.
    std::optional<KernelScan> finalize(PartialKernelScan& partialScan, Index kernel, int passCount) const;

private:
    struct KernelSettings {
        KernelSelection selection;
        Index separation = 0;
        std::shared_ptr<const DefaultThreshold> defaultThreshold;
    };

    void pruneForTop(PartialKernelScan& partialScan, Index kernel) const;
    std::optional<KernelScan> finalizeDefaultThreshold(KernelScan scan, PartialKernelScan& partialScan,
                                                       Index kernel) const;
    KernelScan takeKernelScan(PartialKernelScan& partialScan, Index kernel) const;

    ScanOptions m_options;
    std::vector<KernelSettings> m_kernels;
};

/// Returns the number of equal windows of about ScanOptions::madWindow into which `positions` is divided.
Index countMadWindows(Range positions, const Signal& signal, const ScanOptions& options);

/// Returns partition `index` of `count` equal partitions of `range`.
Range getPartition(Range range, Index index, Index count);

}  // namespace laglens
