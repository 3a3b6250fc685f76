#pragma once

#include <span>
#include <vector>

#include "compute/pipeline/kernels/kernel_classes.h"

namespace laglens {

/// The time range of a match. Only matches of the same recording and class compete.
struct ClassMatch {
    Index recording = 0;
    Index classIndex = 0;
    double begin = 0;  ///< Seconds.
    double end = 0;
    float statistic = 0;

    double centre() const { return (begin + end) / 2; }
};

/// Returns one match for each row of `output`. Its recording is the index of its trace, from whose start its times
/// count, and its class is an index into listDictionaryClasses.
std::vector<ClassMatch> listClassMatches(const ScanOutput& output, const AnalysisResult& result);

/// Visits the matches by descending statistic, and drops each that overlaps a retained one. Returns the indices of the
/// retained ones in that order.
std::vector<Index> selectBestPerClass(std::span<const ClassMatch> matches);

/// Returns whether the parameter `best-per-class` keeps each row of `output`. `ignoredRows` are not kept, and
/// suppress no others.
std::vector<bool> findBestRowsPerClass(const ScanOutput& output, const AnalysisResult& result,
                                       std::span<const Index> ignoredRows = {});

}  // namespace laglens
