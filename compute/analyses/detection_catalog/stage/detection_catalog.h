#pragma once

#include <functional>

#include "compute/analyses/detection_catalog/pick_edit.h"
#include "compute/pipeline/analysis_result.h"

// Turns the matches of a scan into events. The result must be complete, and computed with RunOptions::measuresPicks or
// RunOptions::forDisplay.
namespace laglens {

/// The correlation pick of one channel of a match.
struct MatchPick {
    enum class Status { Measured, Manual, Rejected, LowScore, AtEdge, NoData };

    Index channel = 0;  ///< In the kernel.
    Index trace = 0;    ///< In AnalysisResult::traces.
    std::string phase;
    UtcTime time;
    Status status = Status::Measured;
    float score = NAN;
    float amplitudeRatio = NAN;

    bool isInCatalog() const { return status == Status::Measured || status == Status::Manual; }
};

/// Returns a pick for each channel of detection `row` that was cut at a pick and has a trace with a start time.
std::vector<MatchPick> listMatchPicks(const AnalysisResult& result, Index row, std::span<const PickEdit> edits = {});

/// Returns the event of detection `row`, without an id. `picks` are from listMatchPicks.
Event makeMatchEvent(const AnalysisResult& result, Index row, std::span<const MatchPick> picks);

/// The user's review of one detection.
struct MatchReview {
    bool isRejected = false;
    std::span<const PickEdit> pickEdits;
};

struct DetectionCatalog {
    Catalog catalog;          ///< The events are numbered from 1 in order of time, and the picks are in their order.
    std::vector<Index> rows;  ///< For each event, its detection.
    std::vector<std::string> warnings;
};

/// Returns one event per earthquake: unless the scan was declustered, the best of the detections whose origin times
/// are within a template's length. `getReview` is called from several threads.
DetectionCatalog makeDetectionCatalog(
    const AnalysisResult& result,
    const std::function<MatchReview(Index row)>& getReview = [](Index) { return MatchReview(); });

/// Returns the events and picks of the templates themselves, which have what their detections will have. It needs only
/// the prepared inputs. Throws Error if the scan cannot give a catalogue.
Catalog makeTemplateCatalog(const AnalysisResult& prepared, const Parameters& parameters);

}  // namespace laglens
