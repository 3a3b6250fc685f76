// The parameters that a form shows first.
#include "compute/parameters/parameters.h"

namespace laglens {
namespace {

std::vector<std::string_view> getPrimaryReportKeys(Report report) {
    switch (report) {
        case Report::Lags: return {"method", "band", "max-lag", "length", "reference", "threshold"};
        case Report::Families: return {"cut", "band", "features", "max-lag", "length"};
        case Report::Arrivals: return {"method", "band", "max-lag", "length"};
        case Report::DifferentialTimes: return {"threshold", "band", "length", "max-lag", "max-distance"};
        case Report::Windowed: return {"band", "method", "normalize", "length", "max-lag", "stack-length"};
        case Report::Sync: return {"reference", "band", "features"};
        case Report::VelocityChange: return {"band", "method", "coda", "max-lag", "stack-length", "baseline"};
    }
    return {};
}

}  // namespace

std::vector<std::string_view> getPrimaryParameterKeys(Analysis analysis, Report report) {
    switch (analysis) {
        case Analysis::Scan: return {"threshold", "band", "features", "length", "best-per-event"};
        case Analysis::Match: return {"top", "threshold", "period"};
        case Analysis::Pairs: return getPrimaryReportKeys(report);
        case Analysis::Matrix: return {"band", "length", "top", "by-similarity"};
        case Analysis::Decompose: return {"atoms", "target-snr", "band"};
        case Analysis::Discover: return {"length", "band", "features", "cut", "max-separation"};
    }
    return {};
}

}  // namespace laglens
