#include "app/gui/status_bar.h"

#include <QLabel>
#include <QProgressBar>
#include <QToolButton>

#include "app/gui/panel_widgets.h"
#include "widgets/controls/parameter_form.h"

namespace laglens::gui {
namespace {

/// Work that ends sooner shows no progress.
constexpr int kProgressDelayMs = 150;
constexpr int kProgressSteps = 200;

}  // namespace

StatusBar::StatusBar(Session& session)
    : m_session(session),
      m_readout(new QLabel),
      m_stageLabel(new QLabel),
      m_progress(new QProgressBar),
      m_cancel(makeFlatButton()),
      m_backend(new QLabel) {
    setSizeGripEnabled(false);
    setContentsMargins(6, 0, 6, 0);
    setFixedHeight(fontMetrics().height() + 12);
    m_readout->setObjectName("readout");
    m_readout->setTextFormat(Qt::PlainText);
    m_readout->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    m_progress->setRange(0, kProgressSteps);
    m_progress->setTextVisible(false);
    m_progress->setFixedSize(10 * fontMetrics().height(), 8);
    m_cancel->setText(tr("Cancel"));
    m_backend->setForegroundRole(QPalette::PlaceholderText);
    m_backend->setTextFormat(Qt::PlainText);
    addWidget(m_readout, 1);
    for (QWidget* widget : std::initializer_list<QWidget*>{m_stageLabel, m_progress, m_cancel, m_backend})
        addPermanentWidget(widget);

    m_pollTimer.setInterval(kProgressDelayMs);
    connect(&m_pollTimer, &QTimer::timeout, this, &StatusBar::updateProgressVisibility);
    connect(m_cancel, &QToolButton::clicked, this, &StatusBar::cancelRequested);
    connect(&session.worker(), &project::Worker::analysisProgress, this, &StatusBar::showProgress);
    connect(&session.worker(), &project::Worker::exportProgress, this,
            [this](project::Worker::TaskId, double fraction) {
                m_isExporting = true;
                showProgress(tr("Exporting"), fraction);
            });
    connect(&session, &Session::documentChanged, this, [this] { showProgress(tr("Working"), 0); });
    connect(&session, &Session::resultChanged, this, [this] {
        if (m_session.result().isComplete) showBackend();
        if (!m_session.isAnalysing()) updateProgressVisibility();
    });
    updateProgressVisibility();
}

void StatusBar::showReadout(const QString& text) {
    if (!text.isEmpty()) clearMessage();
    m_readout->setText(text);
}

void StatusBar::showProgress(const QString& stage, double fraction) {
    const std::string remainingText = m_timeLeft.formatRemainingTime(stage.toStdString(), fraction);
    m_stageLabel->setText(remainingText.empty() ? stage : stage + ", " + widgets::toDisplayText(remainingText));
    m_progress->setValue(fraction * kProgressSteps);
    if (!m_pollTimer.isActive()) m_pollTimer.start();
}

void StatusBar::showBackend() {
    const project::Result& result = m_session.result();
    const auto warning = std::ranges::find_if(result.warnings, displaysWarning);
    const Diagnostic fallback = warning == result.warnings.end() ? Diagnostic() : *warning;
    const QString fallbackReason = widgets::renderWithLabels(fallback.message);
    const QString shortReason =
        fontMetrics().elidedText(widgets::toDisplayText(fallback.cause), Qt::ElideRight, 22 * fontMetrics().height());
    m_backend->setText(widgets::toDisplayText(result.backend) +
                       (shortReason.isEmpty() ? shortReason : " (" + shortReason + ')'));
    m_backend->setToolTip(
        widgets::escapeToolTip(fallbackReason.isEmpty() ? tr("What computed these scores") : fallbackReason));
}

void StatusBar::updateProgressVisibility() {
    m_isExporting &= m_session.worker().isBusy();
    const bool isBusy = m_isExporting || (m_session.isAnalysing() && m_pollTimer.isActive());
    for (QWidget* widget : std::initializer_list<QWidget*>{m_stageLabel, m_progress, m_cancel})
        widget->setVisible(isBusy);
    if (!isBusy) m_pollTimer.stop();
}

}  // namespace laglens::gui
