#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compute/pipeline/result_table.h"

// Scores a scan's matches against annotations. docs/audio-surveys.md has the definition.
namespace laglens {

struct AnnotatedRange {
    Index trace = 0;   ///< In AnalysisResult::traces.
    double begin = 0;  ///< Seconds into that trace.
    double end = 0;
    std::string className;                          ///< Empty stands for every class.
    std::optional<std::pair<double, double>> band;  ///< Hz. For display only.
    bool isRejected = false;                        ///< The range is known to contain no call of the class.
};

struct AnnotationSet {
    static constexpr Index kNotAnnotated = -1;

    std::vector<AnnotatedRange> ranges;

    /// For each trace, the first trace of its recording, or kNotAnnotated if its matches are not scored. The traces of
    /// one recording share their annotations.
    std::vector<Index> recordings;

    /// Whether every call is annotated. If not, as with verdicts, a match is false only in a rejected range.
    bool isExhaustive = true;
};

/// The retained matches of a class at or above a threshold.
struct OperatingPoint {
    double threshold = 0;
    Index matchCount = 0;
    Index trueCount = 0;
    Index annotationCount = 0;

    double getPrecision() const { return trueCount > 0 ? 1.0 * trueCount / matchCount : 0; }
    double getRecall() const { return trueCount > 0 ? 1.0 * trueCount / annotationCount : 0; }
    double getF1() const { return trueCount > 0 ? 2.0 * trueCount / (matchCount + annotationCount) : 0; }
};

struct ClassEvaluation {
    std::string name;
    std::vector<OperatingPoint> curve;  ///< One for each distinct score, the highest first.
    OperatingPoint total;               ///< Of all matches.

    /// The first point with the highest F1, with its threshold rounded down. Unset if no match is true.
    std::optional<OperatingPoint> best;

    /// The annotations that no match is assigned to, by recording and time, as indices into AnnotationSet::ranges.
    std::vector<Index> missedRanges;
};

struct Evaluation {
    std::vector<ClassEvaluation> classes;  ///< In the order of listDictionaryClasses.
};

/// `result` must have a ScanOutput. Annotations outside the scan's time range or in an excluded one do not count.
Evaluation evaluateScan(const AnalysisResult& result, const AnnotationSet& annotations);

/// Returns a row for each class: class, annotations, best_threshold, precision, recall, f1.
ResultTable makeEvaluationTable(const Shared<Evaluation>& evaluation);

/// Reports the classes that have no annotations, the labels that have no class, and the classes whose best threshold
/// may lie below the scan's.
Warnings diagnoseEvaluation(const Evaluation& evaluation, const AnnotationSet& annotations);

}  // namespace laglens
