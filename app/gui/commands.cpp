#include "app/gui/commands.h"

#include "app/project/inputs/audio_inputs.h"
#include "compute/analyses/detection_catalog/stage/detection_catalog.h"
#include "compute/backend/device_samples.h"
#include "compute/core/error.h"
#include "compute/pipeline/kernels/kernel_classes.h"

namespace laglens::gui {
namespace {

/// Returns the time range of the selection, else of the current match.
std::optional<widgets::Extent> getSelectionOrMatchTimeRange(Session& session) {
    if (session.context().selection) return session.context().selection;
    const std::optional<figures::Scene::TraceRange> currentRange = session.scene().getCurrentTraceRange();
    if (!currentRange) return {};
    return session.timeline().mapPositionsToTimes((*session.result().traces)[currentRange->trace],
                                                  currentRange->positions);
}

/// Clears the selection and returns its bounds: in UTC if the current trace has a start time, else in seconds.
std::optional<std::pair<TimeSpec, TimeSpec>> takeSelection(Session& session) {
    const std::optional<figures::Scene::TraceRange> selected = session.getSelectedRange();
    if (!selected) return {};
    session.context().selection.reset();
    session.notifyViewChanged();
    const Trace& trace = *session.timeline().currentTrace();
    return {{makeTimeSpecAt(trace, selected->positions.begin), makeTimeSpecAt(trace, selected->positions.end)}};
}

[[noreturn]] void throwUsageError(const QString& message) { throw UsageError(message.toStdString()); }

/// Returns the selected positions on each trace that the selection spans. Throws Error if no kernel can be cut there.
/// Ranges start on a multiple of `hop`, so that a spectrogram template has the same frames as the displayed
/// spectrogram.
std::vector<std::pair<Index, Range>> getKernelSourceRanges(Session& session, Index hop = 1) {
    const std::optional<figures::Scene::TraceRange> selected = session.getSelectedRange();
    if (!selected) throwUsageError(QObject::tr("Drag across the signal to select a time range, then press K."));
    if (selected->positions.size() < 2) throwUsageError(QObject::tr("Select at least two samples to make a kernel."));
    const Traces& traces = *session.result().traces;
    Range lanes = session.context().selectedLanes.intersection({0, std::ssize(traces)});
    if (lanes.empty()) lanes = Range{0, 1}.movedBy(session.timeline().getLane(selected->trace));
    std::vector<std::pair<Index, Range>> sourceRanges;
    for (Index lane = lanes.begin; lane < lanes.end; ++lane) {
        const Index index = session.timeline().getLaneTrace(lane);
        Range positions = session.timeline().mapTimesToPositions(traces[index], *session.context().selection);
        positions.begin -= positions.begin % hop;

        if (needsReading(traces[index]) && positions.size() > kMaxLazyKernelLength)
            throwUsageError(QObject::tr("The selection is too long for a kernel. Zoom in, and select less."));
        const auto areAllFinite = [](auto values) {
            return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
        };
        if (positions.size() < 2 || !traces[index].samplesIn(positions).visit(areAllFinite)) {
            throwUsageError(QObject::tr("The selection touches a gap in %1. A kernel needs every one of its samples.")
                                .arg(widgets::toDisplayText(traces[index].name)));
        }
        sourceRanges.emplace_back(index, positions);
    }
    return sourceRanges;
}

}  // namespace

void makeKernel(Session& session) {
    figures::SceneContext& context = session.context();
    const Parameters& parameters = session.document().parameters;
    const bool isFirstAudioKernel = session.document().analysis == Analysis::Scan &&
                                    session.result().kernels->entries.empty() &&
                                    project::areInputsAudio(session.result());
    const bool isSpectrogramTemplate = context.showsSpectrogram && (context.selectedBand || isFirstAudioKernel);
    const bool usesFrames = isSpectrogramTemplate || parameters.text("features") == "spectrogram";
    const auto sourceRanges = getKernelSourceRanges(session, usesFrames ? makeSpectrogramOptions(parameters).hop : 1);
    context.selection.reset();
    session.applyEdit(QObject::tr("Make a kernel"), [&](project::Document& document) {
        if (document.analysis == Analysis::Discover) document.analysis = Analysis::Scan;
        context.currentKernelId = project::addSelection(document, session.result(), sourceRanges);
        if (!isSpectrogramTemplate) return;
        document.parameters.setText("features", "spectrogram");
        if (!context.selectedBand) return;
        document.kernels.windows.back().band = Interval{widgets::roundToSignificantDigits(context.selectedBand->low),
                                                        widgets::roundToSignificantDigits(context.selectedBand->high)};
    });
    session.notifyViewChanged();
}

void startDiscover(Session& session) {
    figures::SceneContext& context = session.context();
    const std::optional<widgets::Extent> selection = std::exchange(context.selection, {});
    session.applyEdit(QObject::tr("Change the analysis"), [&](project::Document& document) {
        Parameters& parameters = document.parameters;
        if (std::exchange(document.analysis, Analysis::Discover) != Analysis::Discover) parameters.reset("threshold");
        if (context.showsSpectrogram && project::areInputsAudio(session.result()))
            parameters.setText("features", "spectrogram");
        if (!selection || !(selection->span() > 0)) return;
        parameters.set("length", widgets::roundToSignificantDigits(selection->span()));
        if (const auto band = context.selectedBand; band && band->low > 0) {
            parameters.set("band", Interval{widgets::roundToSignificantDigits(band->low),
                                            widgets::roundToSignificantDigits(band->high)});
        }
    });
    session.notifyViewChanged();
}

void setKernelChannelsFromSelection(Session& session) {
    const KernelEntry* entry = session.context().findCurrentKernelEntry();
    if (!entry || std::ranges::count(session.document().kernels.windows, entry->id, &Window::name) == 0) {
        throwUsageError(QObject::tr("Channels can be added to a kernel that was made from a selection."));
    }
    const auto sourceRanges = getKernelSourceRanges(session);
    session.context().selection.reset();
    session.applyEdit(QObject::tr("Set a channel"), [&, id = entry->id](project::Document& document) {
        project::Document scratchDocument;
        project::addSelection(scratchDocument, session.result(), sourceRanges);
        std::vector<Window>& windows = document.kernels.windows;
        for (Window window : scratchDocument.kernels.windows) {
            window.name = id;
            const auto existing = std::ranges::find_if(windows, [&](const Window& candidate) {
                return candidate.name == id && candidate.trace == window.trace;
            });
            (existing == windows.end() ? windows.emplace_back() : *existing) = window;
        }
    });
    session.notifyViewChanged();
}

void excludeSelection(Session& session, const std::string& kernel) {
    const auto bounds = takeSelection(session);
    if (!bounds) return;
    session.applyEdit(QObject::tr("Exclude a time range"), [&](project::Document& document) {
        document.exclusions.push_back({bounds->first, bounds->second, kernel});
    });
}

void removeExclusions(Session& session) {
    const std::optional<figures::Scene::TraceRange> selected = session.getSelectedRange();
    session.applyEdit(QObject::tr("Include a time range again"), [&](project::Document& document) {
        std::erase_if(document.exclusions, [&](const Exclusion& exclusion) {
            if (!selected) return !session.context().selection;
            const Trace& trace = *session.timeline().currentTrace();
            return toTracePosition(trace, exclusion.start) < selected->positions.end &&
                   toTracePosition(trace, exclusion.end) > selected->positions.begin;
        });
    });
}

void restrictToSelection(Session& session) {
    auto bounds = takeSelection(session);
    if (!bounds) return;
    // One event's UTC range would exclude the recordings of all other events, so use relative seconds.
    if (const Trace& trace = *session.timeline().currentTrace(); !session.timeline().hasCommonClock())
        bounds = {toTraceSeconds(trace, bounds->first), toTraceSeconds(trace, bounds->second)};
    session.applyEdit(QObject::tr("Set the time range"), [&](project::Document& document) {
        document.parameters.set("from", formatTimeSpec(bounds->first));
        document.parameters.set("to", formatTimeSpec(bounds->second));
    });
}

void editKernels(Session& session, const QString& description, const std::vector<std::string>& ids,
                 const std::function<void(KernelEdit&)>& change) {
    session.applyEdit(description, [&](project::Document& document) {
        for (const std::string& id : ids) {
            change(document.edits[id]);
            if (document.edits[id] == KernelEdit()) document.edits.erase(id);
        }
    });
}

void advanceCurrentKernel(Session& session, int offset) {
    const std::vector<KernelEntry>& entries = session.result().kernels->entries;
    if (entries.empty()) return;
    const std::vector<Index> order = orderEntriesByClass(*session.result().kernels);
    const Index row =
        std::ranges::find(order, session.context().findCurrentKernelEntry() - entries.data()) - order.begin();
    session.setCurrentKernel(entries[order[figures::roundToItemIndex(row + offset, std::ssize(order))]].id);
}

void advanceCurrentTrace(Session& session, int offset) {
    const figures::Timeline& timeline = session.timeline();
    session.setCurrentTrace(timeline.getLaneTrace(figures::roundToItemIndex(
        timeline.getLane(session.context().currentTrace) + offset, std::ssize(*session.result().traces))));
}

project::Review getCurrentReview(Session& session) {
    const std::optional<Index> row = session.scene().currentRow();
    if (!row || !session.tableResult().get<ScanOutput>()) return {};
    // Reads the document, which is newer than the table while a result is being computed.
    const project::Review* review = project::findReview(session.document(), session.tableResult(), *row);
    return review ? *review : project::Review();
}

void annotateCurrentMatch(Session& session, const std::string& note) {
    const std::optional<Index> row = session.scene().currentRow();
    if (!row || !session.tableResult().get<ScanOutput>()) return;
    session.applyEdit(QObject::tr("Annotate a match"), [&](project::Document& document) {
        project::setReview(document, session.tableResult(), *row, getCurrentReview(session).verdict, note);
    });
}

void reviewMatches(Session& session, const project::Result& result, std::span<const Index> rows,
                   project::Verdict verdict) {
    const QString description = verdict == project::Verdict::Accepted   ? QObject::tr("Accept %1")
                                : verdict == project::Verdict::Rejected ? QObject::tr("Reject %1")
                                                                        : QObject::tr("Clear the verdict of %1");
    session.applyEdit(
        description.arg(widgets::formatDisplayCount(std::ssize(rows), QObject::tr("match"), QObject::tr("matches"))),
        [&](project::Document& document) { project::setVerdicts(document, result, rows, verdict); });
}

void advanceCurrentChannel(Session& session, int offset) {
    const project::Result& result = session.tableResult();
    const Detection& detection = result.get<ScanOutput>()->detections.at(session.scene().currentRow().value());
    Index& channel = session.context().currentChannel;
    channel =
        figures::roundToItemIndex(channel + offset, std::ssize(result.kernels->dictionary[detection.kernel].channels));
    session.notifyViewChanged();
}

void toggleCurrentPick(Session& session) {
    const project::Result& result = session.tableResult();
    const Index row = session.scene().currentRow().value();
    const std::vector<MatchPick> picks = listMatchPicks(result, row, getCurrentReview(session).picks);
    const auto pick = std::ranges::find(picks, session.context().currentChannel, &MatchPick::channel);
    if (pick == picks.end()) throwUsageError(QObject::tr("Click on a channel with a pick in the Match detail first."));
    const bool isRejected = pick->status != MatchPick::Status::Rejected;
    session.applyEdit(isRejected ? QObject::tr("Reject a pick") : QObject::tr("Restore a pick"),
                      [&](project::Document& document) {
                          project::setPickEdit(document, result, row,
                                               {(*result.traces)[pick->trace].name, pick->phase, {}, isRejected});
                      });
}

void toggleCurrentTime(Session& session) {
    project::TimeReview review =
        project::getTimeReview(session.document(), session.tableResult(), session.scene().currentRow().value());
    review.isRejected = !review.isRejected;
    if (!review.isRejected) review.seconds.reset();
    session.applyEdit(
        review.isRejected ? QObject::tr("Reject a differential time") : QObject::tr("Restore a differential time"),
        [&](project::Document& document) { project::setTimeReview(document, review); });
}

void zoomHorizontally(Session& session, double factor) {
    widgets::Zoom& zoom = session.scene().xZoom();
    const std::optional<widgets::Extent> times =
        &zoom == session.timeline().zoom().get() ? getSelectionOrMatchTimeRange(session) : std::nullopt;
    zoom.scaleAbout(
        times && zoom.visibleRange().contains(times->centre()) ? times->centre() : zoom.visibleRange().centre(),
        factor);
    session.notifyViewChanged();
}

void zoomVertically(Session& session, double factor) {
    widgets::Zoom& zoom = session.scene().yZoom();
    zoom.scaleAbout(zoom.visibleRange().centre(), factor);
    session.notifyViewChanged();
}

void panHorizontally(Session& session, double fractionOfView) {
    widgets::Zoom& zoom = session.scene().xZoom();
    zoom.panBy(fractionOfView * zoom.visibleRange().span());
    session.notifyViewChanged();
}

void zoomToSelection(Session& session) {
    if (const auto times = getSelectionOrMatchTimeRange(session))
        session.timeline().zoom()->setVisibleRange(times->withPadding(session.context().selection ? 0.03 : 1));
    session.notifyViewChanged();
}

void zoomToAll(Session& session) {
    for (widgets::Zoom* zoom : {&session.scene().xZoom(), &session.scene().yZoom(), session.timeline().zoom().get()})
        zoom->resetToDefault();
    session.notifyViewChanged();
}

}  // namespace laglens::gui
