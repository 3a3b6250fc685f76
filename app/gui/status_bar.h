#pragma once

#include <QStatusBar>

#include "app/gui/session.h"
#include "compute/pipeline/stopwatch.h"

class QLabel;
class QProgressBar;
class QToolButton;

namespace laglens::gui {

/// Displays the readout under the pointer, the progress of long operations, and the back end.
class StatusBar : public QStatusBar {
    Q_OBJECT

public:
    explicit StatusBar(Session& session);

    void showReadout(const QString& text);

    /// The CPU fallback warning is displayed here, since as a notice it would be permanent on machines with no GPU.
    static bool displaysWarning(const Diagnostic& warning) { return warning.code == DiagnosticCode::CpuFallback; }

signals:
    void cancelRequested();

private:
    void showProgress(const QString& stage, double fraction);
    void showBackend();
    void updateProgressVisibility();

    Session& m_session;
    QLabel* m_readout;
    QLabel* m_stageLabel;
    QProgressBar* m_progress;
    QToolButton* m_cancel;
    QLabel* m_backend;
    QTimer m_pollTimer;
    RemainingTimeEstimator m_timeLeft;
    bool m_isExporting = false;
};

}  // namespace laglens::gui
