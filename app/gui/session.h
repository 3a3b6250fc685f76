#pragma once

#include <QElapsedTimer>
#include <QTimer>

#include "app/figures/scene.h"
#include "app/gui/undo_history.h"
#include "app/project/runner/remedies.h"
#include "app/project/runner/worker.h"

namespace laglens::gui {

/// An open project: its document, the analysis that is rerun after every edit, and the scene that shows the result.
/// It has no widget. GUI thread only.
class Session : public QObject {
    Q_OBJECT

public:
    explicit Session(QObject* parent = nullptr);
    ~Session() override;

    const project::Document& document() const { return m_history.document(); }
    const UndoHistory& history() const { return m_history; }

    /// Replaces the document, and clears the undo history and the view.
    void reset(project::Document document);

    /// Applies `change` as an undo step, unless it leaves the document equal. If it throws Error, the document is
    /// unchanged and failed() is emitted. If it switches the analysis, the parameters are adapted in the same step.
    void applyEdit(const QString& description, const figures::SceneContext::Change& change);
    void amendDocument(const figures::SceneContext::Change& change);

    /// Applies one of remedies() that edits the document, as an undo step.
    void applyRemedy(const QString& description, const project::Remedy& remedy);
    void beginGesture() { m_history.beginGesture(); }
    void endGesture();
    void undo();
    void redo();

    /// Returns whether `action` completed. If it throws Error, failed() is emitted with the message.
    bool tryAction(const std::function<void()>& action);

    void cancel();
    void resume();

    /// The latest, which may be partial or for an earlier document.
    const project::Result& result() const { return m_context->result; }

    /// The result that the table shows: complete, or else empty.
    const project::Result& tableResult() const { return m_tableResult; }

    /// Whether the result is complete and is that of the document.
    bool isUpToDate() const {
        return result().isComplete && !isAnalysing() && m_failureMessage.isEmpty() && !m_isCancelled;
    }
    bool isAnalysing() const { return m_worker.isAnalysing() || m_isAnalysisPending; }
    bool isCancelled() const { return m_isCancelled; }

    /// Why the last analysis failed; empty if it did not.
    const QString& failureMessage() const { return m_failureMessage; }
    bool failedOnDevice() const { return m_deviceFailed && !m_failureMessage.isEmpty(); }

    /// What the user can do to get a result, if the last analysis lacked an input or did not suit the settings of the
    /// one before it. That is no failure. Empty otherwise.
    const QString& hintMessage() const { return m_hintMessage; }

    /// For failureMessage() or hintMessage().
    const std::vector<project::Remedy>& remedies() const { return m_remedies; }

    /// Lists the values that the last edit replaced by switching the analysis; empty if there are none.
    const QString& adaptationMessage() const { return m_adaptationMessage; }

    project::Worker& worker() { return m_worker; }
    figures::SceneContext& context() { return *m_context; }
    figures::Timeline& timeline() { return m_signalPanes->timeline(); }
    figures::Scene& scene() { return *m_scene; }

    /// Call after changing the context, the scene or a zoom.
    void notifyViewChanged() { emit viewChanged(); }
    void setCurrentRow(Index row, Index column = 0);
    void setCurrentKernel(const std::string& id);
    void setCurrentTrace(Index trace);

    /// Returns the selection as positions of the current trace; nullopt if it is empty or the traces are being
    /// replaced.
    std::optional<figures::Scene::TraceRange> getSelectedRange() const;

signals:
    void documentChanged();

    /// A result has arrived, or the analysis has ended without one.
    void resultChanged();
    void viewChanged();

    /// The old scene is gone, and its figures' callbacks must not be called.
    void sceneReplaced();
    void gestureEnded();

    /// A user command failed.
    void failed(const QString& message);

private:
    void onDocumentEdited(const QString& adaptationMessage = {});
    void startAnalysis();
    void replaceScene();
    void onResultReady(const project::Result& result);
    void onAnalysisFailed(const Diagnostic& failure);

    /// Whether `failure` follows a switch of analysis, and names no value that the user has entered since.
    bool isCausedBySwitch(const Diagnostic& failure) const;
    void showHint(const Diagnostic& failure);
    void finishAnalysis();

    UndoHistory m_history;
    std::unique_ptr<figures::SceneContext> m_context;
    std::unique_ptr<figures::SignalPanes> m_signalPanes;
    std::unique_ptr<figures::Scene> m_scene;
    project::Result m_tableResult;
    project::Document m_submittedDocument;  ///< The last document passed to the worker.
    QString m_failureMessage;
    QString m_hintMessage;
    QString m_adaptationMessage;
    std::vector<project::Remedy> m_remedies;
    std::optional<Parameters> m_parametersAtSwitch;  ///< Set from a switch of analysis until its first result.
    bool m_isAnalysisPending = false;                ///< Analyse the document as soon as the worker is idle.
    bool m_isCancelled = false;
    bool m_deviceFailed = false;
    bool m_hasReceivedResult = false;
    bool m_isRescoring = false;
    bool m_isScoringFast = false;
    QElapsedTimer m_analysisTimer;
    QTimer m_dimTimer;
    project::Worker m_worker;
};

}  // namespace laglens::gui
