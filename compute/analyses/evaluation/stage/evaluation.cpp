#include "compute/analyses/evaluation/stage/evaluation.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>
#include <unordered_map>

#include "compute/analyses/scan/stage/class_matches.h"
#include "compute/pipeline/names.h"
#include "compute/pipeline/table_columns.h"

namespace laglens {
namespace {

/// An annotation on the clock of its recording.
struct RecordingRange {
    Index recording = 0;
    double begin = 0;
    double end = 0;
    Index index = 0;  ///< In AnnotationSet::ranges.

    bool operator<(const RecordingRange& other) const {
        return std::tie(recording, begin, end, index) < std::tie(other.recording, other.begin, other.end, other.index);
    }
};

/// The annotations of one class that have no match yet. A segment tree of their ends finds one in O(log n), however
/// they overlap.
class UnmatchedRanges {
public:
    explicit UnmatchedRanges(std::vector<RecordingRange> ranges)
        : m_ranges(std::move(ranges)), m_leafCount(std::bit_ceil(m_ranges.size())), m_ends(2 * m_leafCount, kNoEnd) {
        std::sort(m_ranges.begin(), m_ranges.end());
        for (std::size_t index = 0; const RecordingRange& range : m_ranges)
            m_ends[m_leafCount + index++] = {range.recording, range.end};
        for (std::size_t node = m_leafCount - 1; node > 0; --node) updateNode(node);
    }

    /// Returns the earliest range of `recording` that ends at or after `seconds`, or null.
    const RecordingRange* findFirstWithEndAfter(Index recording, double seconds) const {
        const End key{recording, seconds};
        if (m_ends[1] < key) return nullptr;
        std::size_t node = 1;
        while (node < m_leafCount) node = m_ends[2 * node] < key ? 2 * node + 1 : 2 * node;
        const RecordingRange& range = m_ranges[node - m_leafCount];
        return range.recording == recording ? &range : nullptr;
    }

    void removeRange(const RecordingRange& range) {
        std::size_t node = m_leafCount + (&range - m_ranges.data());
        m_ends[node] = kNoEnd;
        while ((node /= 2) > 0) updateNode(node);
    }

    std::vector<Index> listIndices() const {
        std::vector<Index> indices;
        for (std::size_t index = 0; index < m_ranges.size(); ++index) {
            if (m_ends[m_leafCount + index] != kNoEnd) indices.push_back(m_ranges[index].index);
        }
        return indices;
    }

private:
    using End = std::pair<Index, double>;
    static constexpr End kNoEnd{-1, 0};

    void updateNode(std::size_t node) { m_ends[node] = std::max(m_ends[2 * node], m_ends[2 * node + 1]); }

    std::vector<RecordingRange> m_ranges;
    std::size_t m_leafCount;
    std::vector<End> m_ends;  ///< For each node, the maximum of its leaves.
};

/// Removes the range that `match` is assigned to, and returns whether there is one.
bool assignMatchToRange(UnmatchedRanges& ranges, const ClassMatch& match, bool isExhaustive) {
    const RecordingRange* range = ranges.findFirstWithEndAfter(match.recording, match.centre());
    if (range == nullptr || range->begin > match.centre()) {
        if (isExhaustive) return false;
        // A verdict may be on the match of a shorter kernel, which lies within this one.
        range = ranges.findFirstWithEndAfter(match.recording, match.begin);
        if (range == nullptr || std::abs((range->begin + range->end) / 2 - match.centre()) > match.end - match.centre())
            return false;
    }
    ranges.removeRange(*range);
    return true;
}

/// To four decimals, or to four significant digits if that is finer.
double roundThresholdDown(double score) {
    if (score == 0) return 0;
    const double scale = std::pow(10, std::max(4.0, 3 - std::floor(std::log10(std::abs(score)))));
    return std::floor(score * scale) / scale;
}

/// `matches` are retained ones, best first.
ClassEvaluation evaluateClass(std::span<const ClassMatch> matches, std::vector<RecordingRange> accepted,
                              std::vector<RecordingRange> rejected, bool isExhaustive) {
    ClassEvaluation evaluation{.total = {.annotationCount = std::ssize(accepted)}};
    UnmatchedRanges calls(std::move(accepted));
    UnmatchedRanges nonCalls(std::move(rejected));
    OperatingPoint& total = evaluation.total;
    for (const ClassMatch& match : matches) {
        if (assignMatchToRange(calls, match, isExhaustive)) {
            ++total.trueCount;
        } else if (!isExhaustive && !assignMatchToRange(nonCalls, match, isExhaustive)) {
            continue;
        }
        ++total.matchCount;
        total.threshold = match.statistic;
        if (!evaluation.curve.empty() && evaluation.curve.back().threshold == total.threshold)
            evaluation.curve.pop_back();
        evaluation.curve.push_back(total);
    }
    evaluation.missedRanges = calls.listIndices();
    if (total.trueCount == 0) return evaluation;
    evaluation.best = *std::ranges::max_element(evaluation.curve, {}, &OperatingPoint::getF1);
    evaluation.best->threshold = roundThresholdDown(evaluation.best->threshold);
    return evaluation;
}

bool isRangeScanned(const AnalysisResult& result, const AnnotatedRange& range) {
    const SurfaceOptions& surface = result.get<ScanOutput>()->scans[range.trace].surface;
    const double centre = (*result.traces)[range.trace].positionAt((range.begin + range.end) / 2);
    const auto containsCentre = [&](Range positions) { return positions.begin <= centre && centre < positions.end; };
    return containsCentre(surface.range) && std::ranges::none_of(surface.excluded, containsCentre);
}

}  // namespace

Evaluation evaluateScan(const AnalysisResult& result, const AnnotationSet& annotations) {
    const Traces& traces = *result.traces;
    const auto getClockOffset = [&](Index trace) {
        return getStartDifference(traces[annotations.recordings[trace]], traces[trace]);
    };
    std::vector<ClassMatch> matches = listClassMatches(*result.get<ScanOutput>(), result);
    std::erase_if(matches, [&](const ClassMatch& match) {
        return annotations.recordings[match.recording] == AnnotationSet::kNotAnnotated;
    });
    for (ClassMatch& match : matches) {
        const double offset = getClockOffset(match.recording);
        match.begin += offset;
        match.end += offset;
        match.recording = annotations.recordings[match.recording];
    }
    const std::vector<std::string> names = listDictionaryClasses(*result.kernels).names;
    std::vector<std::vector<ClassMatch>> matchesByClass(names.size());
    for (const Index index : selectBestPerClass(matches))
        matchesByClass[matches[index].classIndex].push_back(matches[index]);

    // A label belongs to the class of its exact name, or else to one that differs in case.
    std::unordered_map<std::string, Index> classesByName;
    std::unordered_map<std::string, Index> classesByFoldedName;
    for (Index index = 0; index < std::ssize(names); ++index) {
        classesByName.emplace(names[index], index);
        classesByFoldedName.emplace(foldAsciiCase(names[index]), index);
    }
    const auto findClasses = [&](const std::string& label) {
        if (label.empty()) return Range{0, std::ssize(names)};
        if (const auto exact = classesByName.find(label); exact != classesByName.end())
            return Range{exact->second, exact->second + 1};
        const auto folded = classesByFoldedName.find(foldAsciiCase(label));
        return folded == classesByFoldedName.end() ? Range() : Range{folded->second, folded->second + 1};
    };
    std::vector<std::vector<RecordingRange>> accepted(names.size());
    std::vector<std::vector<RecordingRange>> rejected(names.size());
    for (Index index = 0; index < std::ssize(annotations.ranges); ++index) {
        const AnnotatedRange& range = annotations.ranges[index];
        if (!isRangeScanned(result, range)) continue;
        const double offset = getClockOffset(range.trace);
        const Range classes = findClasses(range.className);
        for (Index classIndex = classes.begin; classIndex < classes.end; ++classIndex) {
            (range.isRejected ? rejected : accepted)[classIndex].push_back(
                {annotations.recordings[range.trace], range.begin + offset, range.end + offset, index});
        }
    }

    Evaluation evaluation;
    for (std::size_t index = 0; index < names.size(); ++index) {
        evaluation.classes.push_back(evaluateClass(matchesByClass[index], std::move(accepted[index]),
                                                   std::move(rejected[index]), annotations.isExhaustive));
        evaluation.classes.back().name = names[index];
    }
    return evaluation;
}

ResultTable makeEvaluationTable(const Shared<Evaluation>& evaluation) {
    TableBuilder columns;
    columns.add("class", [evaluation](Index row) { return std::string_view(evaluation->classes[row].name); });
    columns.add("annotations", [evaluation](Index row) { return evaluation->classes[row].total.annotationCount; });
    columns.add("best_threshold", [evaluation](Index row) {
        const std::optional<OperatingPoint>& best = evaluation->classes[row].best;
        return best ? std::optional(best->threshold) : std::nullopt;
    });
    for (const auto& [name, getValue] :
         {std::pair("precision", &OperatingPoint::getPrecision), std::pair("recall", &OperatingPoint::getRecall),
          std::pair("f1", &OperatingPoint::getF1)}) {
        columns.add(name, [evaluation, getValue](Index row) {
            return std::round((evaluation->classes[row].best.value_or(OperatingPoint()).*getValue)() * 1e4) / 1e4;
        });
    }
    return columns.build(nullptr, std::ssize(evaluation->classes));
}

Warnings diagnoseEvaluation(const Evaluation& evaluation, const AnnotationSet& annotations) {
    constexpr double kMaxBestMatchFraction = 0.9;
    std::vector<std::string> unannotated;
    std::vector<std::string> truncated;
    for (const auto& [name, curve, total, best, missedRanges] : evaluation.classes) {
        if (total.annotationCount == 0) unannotated.push_back(name);
        if (!missedRanges.empty() &&
            (best ? best->matchCount > kMaxBestMatchFraction * total.matchCount : curve.empty()))
            truncated.push_back(name);
    }
    Warnings warnings;
    if (!unannotated.empty()) {
        warnings.emplace_back(concatText("No annotation has the class ",
                                         formatFirstAndOthers(unannotated.front(), std::ssize(unannotated)), '.'));
    }
    std::set<std::string> foldedNames{""};
    for (const ClassEvaluation& element : evaluation.classes) foldedNames.insert(foldAsciiCase(element.name));
    std::set<std::string> otherLabels;
    for (const AnnotatedRange& range : annotations.ranges) {
        if (!foldedNames.contains(foldAsciiCase(range.className))) otherLabels.insert(range.className);
    }
    if (!otherLabels.empty()) {
        constexpr int kMaxListedLabelCount = 12;
        std::string list;
        for (int count = 0; const std::string& label : otherLabels) {
            if (count++ < kMaxListedLabelCount) list += concatText(list.empty() ? "\"" : ", \"", label, '"');
        }
        warnings.emplace_back(Severity::Information, DiagnosticCode::General,
                              concatText("These labels are not evaluated, since no kernel has their class: ", list,
                                         std::ssize(otherLabels) > kMaxListedLabelCount ? " and others." : "."));
    }
    if (!truncated.empty()) {
        warnings.emplace_back(concatText("The best threshold of the class ",
                                         formatFirstAndOthers(truncated.front(), std::ssize(truncated))) +
                              " may lie below that of this scan. Evaluate with a lower {--threshold}, such as "
                              "0.1."_message);
    }
    return warnings;
}

}  // namespace laglens
