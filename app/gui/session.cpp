#include "app/gui/session.h"

#include "app/project/document/analysis_switch.h"
#include "app/project/inputs/audio_inputs.h"
#include "app/project/inputs/stable_names.h"
#include "app/project/runner/document_runner.h"
#include "compute/core/error.h"
#include "widgets/controls/parameter_form.h"

namespace laglens::gui {
namespace {

/// Dimming for less than this would only flicker.
constexpr int kDimAfterMs = 200;
constexpr int kMaxFastAnalysisMs = 400;

QString formatAdaptationMessage(const std::vector<const Parameter*>& adapted, const Parameters& previous,
                                const Parameters& current) {
    QStringList changes;
    for (const Parameter* parameter : adapted) {
        changes << Session::tr("“%1” is %2 (was %3)")
                       .arg(parameter->label, widgets::formatParameterValue(*parameter, current[parameter->key]),
                            widgets::formatParameterValue(*parameter, previous[parameter->key]));
    }
    if (changes.isEmpty()) return {};
    return (changes.size() == 1 ? Session::tr("In this analysis, %1. Switching back restores the previous value.")
                                : Session::tr("In this analysis, %1. Switching back restores the previous values."))
        .arg(QLocale(QLocale::English, QLocale::UnitedKingdom).createSeparatedList(changes));
}

QString formatFirstKernelHint(const project::Result& result, Analysis analysis) {
    const QString hint = project::areInputsAudio(result) && analysis == Analysis::Scan
                             ? Session::tr(
                                   "Draw a box around a call on the spectrogram and press K to find every "
                                   "occurrence.\nThe wheel zooms in. Or drop Audacity or Raven labels on the window.")
                             : Session::tr(
                                   "Drag across something in the signal and press K to find every occurrence.\nOr add "
                                   "or generate kernels from the Kernels menu.");
    return analysis == Analysis::Scan
               ? hint + Session::tr("\nNo template yet? Press 6, and Discover finds what repeats.")
               : hint;
}

}  // namespace

Session::Session(QObject* parent) : QObject(parent) {
    m_dimTimer.setSingleShot(true);
    m_dimTimer.setInterval(kDimAfterMs);
    connect(&m_dimTimer, &QTimer::timeout, this, [this] {
        m_context->isStale = true;
        notifyViewChanged();
    });
    connect(&m_worker, &project::Worker::resultReady, this, &Session::onResultReady);
    connect(&m_worker, &project::Worker::analysisFailed, this, &Session::onAnalysisFailed);
    connect(&m_worker, &project::Worker::taskFailed, this, [this](project::Worker::TaskId, const Diagnostic& failure) {
        emit failed(widgets::renderWithLabels(failure.message));
    });
    reset({});
}

Session::~Session() { m_worker.disconnect(this); }

void Session::reset(project::Document document) {
    m_history = UndoHistory(std::move(document));
    m_adaptationMessage.clear();
    m_parametersAtSwitch.reset();
    auto context = std::make_unique<figures::SceneContext>();
    if (m_context) context->showsUtc = m_context->showsUtc;
    context->document = this->document();
    context->edit = [this](const QString& description, const figures::SceneContext::Change& change) {
        applyEdit(description, change);
    };
    m_signalPanes = std::make_unique<figures::SignalPanes>(*context);
    m_context = std::move(context);
    replaceScene();
    startAnalysis();
    emit documentChanged();
    emit resultChanged();
}

void Session::replaceScene() {
    m_scene = figures::createScene(document(), *m_context, *m_signalPanes);
    m_tableResult = figures::SceneContext().result;
    emit sceneReplaced();
}

bool Session::tryAction(const std::function<void()>& action) {
    try {
        action();
        return true;
    } catch (const Error& error) {
        emit failed(widgets::renderWithLabels(error.message()));
        return false;
    }
}

void Session::applyEdit(const QString& description, const figures::SceneContext::Change& change) {
    project::Document changed = document();
    if (!tryAction([&] { change(changed); }) || changed == document()) return;
    if (changed.inputs != document().inputs) project::pinReferencedTraceNames(changed, result());
    project::setParametersForNewLabels(changed, document());
    const std::vector<const Parameter*> adapted = project::adaptParametersToAnalysis(changed, document());
    const QString adaptationMessage = formatAdaptationMessage(adapted, document().parameters, changed.parameters);
    m_history.pushState(std::move(changed), description);
    onDocumentEdited(adaptationMessage);
}

void Session::applyRemedy(const QString& description, const project::Remedy& remedy) {
    applyEdit(description, [&](project::Document& document) { project::applyRemedy(document, remedy, result()); });
    if (m_parametersAtSwitch) m_parametersAtSwitch = document().parameters;
}

void Session::amendDocument(const figures::SceneContext::Change& change) {
    project::Document changed = document();
    change(changed);
    if (changed == document()) return;
    m_history.amendState(std::move(changed));
    onDocumentEdited();
}

void Session::endGesture() {
    m_history.endGesture();
    emit gestureEnded();
}

void Session::undo() {
    m_history.undo();
    onDocumentEdited();
}

void Session::redo() {
    m_history.redo();
    onDocumentEdited();
}

void Session::onDocumentEdited(const QString& adaptationMessage) {
    m_adaptationMessage = adaptationMessage;
    const bool isOtherAnalysis = project::getAnalysisKind(std::exchange(m_context->document, document())) !=
                                 project::getAnalysisKind(document());
    // Submitting a document cancels the running analysis. Defer it if this edit leaves the scores valid, or during a
    // drag with fast scoring, where cancelling would yield no result until the pointer stops.
    m_isAnalysisPending =
        m_worker.isAnalysing() && !isOtherAnalysis &&
        (!project::needsNewScores(m_submittedDocument, document()) || (m_history.isInGesture() && m_isScoringFast));
    if (!m_isAnalysisPending) startAnalysis();
    if (isOtherAnalysis) {
        m_parametersAtSwitch = document().parameters;
        project::Result& result = m_context->result;
        result = {{.rawTraces = result.rawTraces, .traces = result.traces, .kernels = result.kernels}, result.document};
        replaceScene();
    }
    emit documentChanged();
    if (isOtherAnalysis) emit resultChanged();
}

void Session::startAnalysis() {
    m_isRescoring = !m_tableResult.isComplete || project::needsNewScores(m_tableResult.document, document());
    if (m_isRescoring && !m_dimTimer.isActive() && !m_context->isStale) m_dimTimer.start();
    m_isAnalysisPending = m_isCancelled = m_hasReceivedResult = false;
    m_failureMessage.clear();
    m_hintMessage.clear();
    m_remedies.clear();
    m_context->placeholderText = tr("Working…");
    m_submittedDocument = document();
    m_analysisTimer.start();
    m_worker.setDocument(m_submittedDocument);
}

void Session::resume() {
    startAnalysis();
    emit resultChanged();
}

void Session::cancel() {
    if (!isAnalysing()) return;
    m_worker.cancelAnalysis();
    m_isAnalysisPending = false;
    m_isCancelled = true;
    m_context->placeholderText = tr("Stopped.");
    emit resultChanged();
}

void Session::onResultReady(const project::Result& result) {
    m_hasReceivedResult = true;
    m_context->result = result;
    m_signalPanes->update();
    m_scene->update();
    if (!result.isComplete) return emit resultChanged();
    m_tableResult = result;
    m_parametersAtSwitch.reset();
    m_dimTimer.stop();
    m_context->isStale = false;
    if (m_isRescoring) m_isScoringFast = m_analysisTimer.elapsed() < kMaxFastAnalysisMs;
    finishAnalysis();
}

void Session::onAnalysisFailed(const Diagnostic& failure) {
    m_deviceFailed = failure.code == DiagnosticCode::DeviceFailure;
    const bool isHint =
        failure.code == DiagnosticCode::IncompleteInput || (!m_deviceFailed && isCausedBySwitch(failure));
    m_dimTimer.stop();
    m_context->isStale = !isHint;
    if (isHint && !m_hasReceivedResult) m_context->result = figures::SceneContext().result;
    m_remedies = project::findRemedies(failure, document(), result(), m_context->currentTrace);
    if (isHint) {
        showHint(failure);
    } else {
        m_context->placeholderText.clear();
        m_failureMessage = widgets::renderWithLabels(failure.message);
    }
    finishAnalysis();
}

bool Session::isCausedBySwitch(const Diagnostic& failure) const {
    const Parameters& parameters = document().parameters;
    return m_parametersAtSwitch &&
           std::ranges::none_of(project::listOptionKeys(failure.message), [&](const std::string& key) {
               return findParameter(key) != nullptr && parameters[key] != (*m_parametersAtSwitch)[key];
           });
}

void Session::showHint(const Diagnostic& failure) {
    const QString message = widgets::renderWithLabels(failure.message);
    const bool isIncomplete = failure.code == DiagnosticCode::IncompleteInput;
    if (isIncomplete && result().traces->empty() && document().inputs.isEmpty()) {
        m_context->placeholderText = message;
    } else if (isIncomplete && usesKernels(document().analysis) && !result().traces->empty() &&
               result().kernels->entries.empty()) {
        // The first step of every new scan, which the plots explain without a notice.
        m_context->placeholderText = formatFirstKernelHint(result(), document().analysis);
        if (m_parametersAtSwitch) m_hintMessage = tr("This analysis needs kernels.");
    } else {
        m_context->placeholderText = tr("No result yet.");
        m_hintMessage = message;
    }
    m_signalPanes->update();
    replaceScene();
}

void Session::finishAnalysis() {
    if (m_isAnalysisPending) startAnalysis();
    emit resultChanged();
}

void Session::setCurrentRow(Index row, Index column) {
    m_scene->setCurrentRow(row, column);
    notifyViewChanged();
}

void Session::setCurrentKernel(const std::string& id) {
    m_context->currentKernelId = id;
    m_scene->updateSelectionFromContext();
    notifyViewChanged();
}

void Session::setCurrentTrace(Index trace) {
    m_context->currentTrace = figures::roundToItemIndex(trace, std::ssize(*result().traces));
    timeline().laneZoom()->ensureItemVisible(timeline().getLane(m_context->currentTrace));
    m_scene->updateSelectionFromContext();
    notifyViewChanged();
}

std::optional<figures::Scene::TraceRange> Session::getSelectedRange() const {
    const Trace* trace = m_signalPanes->timeline().currentTrace();
    if (!trace || !m_context->selection || result().document.inputs != document().inputs) return {};
    const Range positions = m_signalPanes->timeline().mapTimesToPositions(*trace, *m_context->selection);
    return positions.empty() ? std::nullopt
                             : std::optional(figures::Scene::TraceRange{m_context->currentTrace, positions});
}

}  // namespace laglens::gui
