#pragma once

#include "app/project/document/document.h"
#include "compute/pipeline/analysis_registry.h"
#include "compute/pipeline/result_table.h"

namespace laglens {
struct AnnotationSet;
struct Evaluation;
}  // namespace laglens

namespace laglens::project {

struct LoadedTraces;

/// A file that was left out because it could not be read.
struct UnreadableFile {
    QString path;
    Message message;                  ///< Names the file and the cause.
    bool hasAmbiguousLayout = false;  ///< It can be read once the parameter `layout` is set.
};

/// The result of analysing a document. Cheap to copy.
struct Result : AnalysisResult {
    Document document;
    Shared<LoadedTraces> inputs;  ///< The files that the traces come from. Set in a complete result.
    Shared<LoadedTraces> files;   ///< The same before channels were selected or mixed.
    std::vector<UnreadableFile> unreadable;
    std::map<Index, Index> reviewedRows;   ///< Maps a row of a scan to an index in Document::reviews.
    std::map<Index, Index> reviewedTimes;  ///< Maps a row of differential times to an index in Document::timeReviews.
    Shared<AnnotationSet> annotations;     ///< Those of Document::annotationFiles that lie on the traces. May be null.
    Shared<Evaluation> evaluation;         ///< Of a complete scan against `annotations`. May be null.
};

inline AnalysisKind getAnalysisKind(const Document& document) {
    return findAnalysis(document.analysis, document.parameters).kind;
}

/// Returns the document's parameters, with defaults for those that do not affect its analysis.
inline Parameters getEffectiveParameters(const Result& result) {
    return result.document.parameters.filterUpToStage(Stage::Selection, result.document.analysis);
}

/// Returns the analysis table, with columns for the reviews if there are any.
ResultTable makeResultTable(const Result& result);

/// Fills Result::reviewedRows.
void attachReviews(Result& result);

/// The review of a row of a scan, or null.
const Review* findReview(const Result& result, Index row);

/// The same from `document`, which may be newer than the result's.
const Review* findReview(const Document& document, const Result& result, Index row);

/// Records a review of a row of `result` in `document`, which may be newer. The edits of its picks stay. A review with
/// no verdict, note or edit is removed.
void setReview(Document& document, const Result& result, Index row, Verdict verdict, const std::string& note);

/// Gives each of `rows` the `verdict`, in one pass over the reviews. Their notes and the edits of their picks stay.
void setVerdicts(Document& document, const Result& result, std::span<const Index> rows, Verdict verdict);

/// Replaces the edit of the same trace and phase in the review of `row`. One that changes nothing is removed.
void setPickEdit(Document& document, const Result& result, Index row, const PickEdit& edit);

/// Fills Result::reviewedTimes, and moves the differential times whose reviews select another peak.
void attachTimeReviews(Result& result);

/// Returns the review of a row of differential times in `document`, which may be newer, or one that changes nothing.
TimeReview getTimeReview(const Document& document, const Result& result, Index row);

/// Replaces the review of the same events, trace and phase. One that changes nothing is removed.
void setTimeReview(Document& document, const TimeReview& review);

bool isTimeRejected(const Result& result, Index row);

/// Adds `positions` of one of `result.traces` as a window with a unique name, which it returns: the kernel's id. With
/// `band`, it is a spectrogram template.
std::string addSelection(Document& document, const Result& result, Index trace, Range positions,
                         std::optional<Interval> band = {});

/// The same for ranges of several traces, which become the channels of one network template.
std::string addSelection(Document& document, const Result& result,
                         const std::vector<std::pair<Index, Range>>& traceRanges);

}  // namespace laglens::project
