#pragma once

#include "compute/analyses/discover/query_windows.h"
#include "compute/correlation/banks/bank_scan.h"
#include "compute/correlation/thresholds/noise_windows.h"

namespace laglens {

/// Multiplies atanh(`score`) by `factor`, which scales a threshold's margin in standard deviations.
float scaleThreshold(float score, double factor);

/// Measures each query's threshold: that of a scan by default, raised for the number of windows that are compared.
class LinkThresholds {
public:
    struct Measurement {
        float typical = 0;  ///< On the median of the noise windows that were sampled.
        float link = 0;     ///< The higher of that and the threshold on the noise around the query.
    };

    /// `record` must outlive this object.
    explicit LinkThresholds(const DiscoverRecord& record);

    /// Appends the ranges of samples that measure() reads for the queries around the sample `centre`.
    void appendRangesToLoad(Index centre, std::vector<Range>& ranges) const;

    /// Returns one element for each kernel of `bank`.
    std::vector<Measurement> measure(BankScan& bank, Index centre, const Job& job) const;

private:
    Index findLocalWindow(Index centre) const;

    /// Returns the sorted indices of evenly spaced noise windows and of the local one.
    std::vector<Index> selectWindows(Index centre) const;

    const DiscoverRecord& m_record;
    NoiseWindows m_windows;
    NoiseRule m_rule;
    float m_unmeasuredThreshold = 1;
    double m_marginFactor = 1;
};

}  // namespace laglens
