#include "app/gui/main_window.h"

#include <QApplication>
#include <QBoxLayout>
#include <QCloseEvent>
#include <QMimeData>
#include <QScreen>
#include <QSettings>
#include <QStackedWidget>

#include "app/gui/analysis_notices.h"
#include "app/gui/appearance.h"
#include "app/gui/calibration_panel.h"
#include "app/gui/gallery_panel.h"
#include "app/gui/menus.h"
#include "app/gui/status_bar.h"
#include "app/gui/welcome_page.h"

namespace laglens::gui {
namespace {

constexpr int kMessageTimeoutMs = 6000;

}  // namespace

MainWindow::MainWindow(bool persistsState)
    : m_persistsState(persistsState),
      m_pages(new QStackedWidget),
      m_statusBar(new StatusBar(m_session)),
      m_files(std::make_unique<ProjectFiles>(m_session, *m_notices, this, persistsState)),
      m_exporter(
          std::make_unique<Exporter>(m_session, *m_files, this, [this] { return m_plots->buildDetailFigure(); })) {
    const QVariant dark = persistsState ? QSettings().value("dark") : QVariant();
    applyTheme(!dark.isValid() ? widgets::detectTheme(QApplication::palette())
               : dark.toBool() ? widgets::Theme::Dark
                               : widgets::Theme::Light);
    setWindowIcon(loadIcon("laglens"));
    setAcceptDrops(true);

    m_pages->addWidget(new WelcomePage(*m_files));
    m_pages->addWidget(m_plots);
    m_gallery = new GalleryPanel(m_session, m_player);
    m_pages->addWidget(m_gallery);
    auto* centralContainer = new QWidget;
    auto* columnLayout = new QVBoxLayout(centralContainer);
    columnLayout->setContentsMargins({});
    columnLayout->setSpacing(0);
    columnLayout->addWidget(m_notices);
    columnLayout->addWidget(m_pages, 1);
    setCentralWidget(centralContainer);
    setStatusBar(m_statusBar);
    addDockWidget(Qt::LeftDockWidgetArea, m_traces);
    addDockWidget(Qt::LeftDockWidgetArea, m_kernels);
    addDockWidget(Qt::RightDockWidgetArea, m_parameters);
    m_calibration = new CalibrationPanel(m_session);
    addDockWidget(Qt::RightDockWidgetArea, m_calibration);
    tabifyDockWidget(m_parameters, m_calibration);
    m_calibration->hide();
    connect(m_calibration, &CalibrationPanel::missedRangeShown, this, [this] { setGalleryVisible(false); });
    m_menus = std::make_unique<Menus>(*this);

    connectMessages();
    connect(m_files.get(), &ProjectFiles::changed, this, &MainWindow::updateWindowTitle);
    connect(&m_session, &Session::documentChanged, this, &MainWindow::updateCentralPage);
    connect(&m_session, &Session::resultChanged, this, &MainWindow::distributeListHeights);
    connect(m_gallery, &GalleryPanel::closeRequested, this, [this] { setGalleryVisible(false); });
    connect(&m_session, &Session::sceneReplaced, this, [this] {
        setGalleryVisible(false);
        // It would cover the parameters.
        if (m_session.document().analysis != Analysis::Scan) m_calibration->hide();
    });
    restoreLayout();
    updateCentralPage();
    updateWindowTitle();
}

MainWindow::~MainWindow() {
    // The widgets refer to the session, so they must go before it.
    m_menus.reset();
    m_session.disconnect();
    for (QWidget* widget : std::initializer_list<QWidget*>{m_traces, m_kernels, m_parameters, m_calibration,
                                                           m_statusBar, centralWidget()})
        delete widget;
}

void MainWindow::connectMessages() {
    using Severity = widgets::NoticeBar::Severity;
    connect(m_plots, &PlotArea::readoutChanged, m_statusBar, &StatusBar::showReadout);
    connect(m_exporter.get(), &Exporter::exportFinished, this,
            [this](const QString& message) { m_statusBar->showMessage(message, kMessageTimeoutMs); });
    connect(m_statusBar, &StatusBar::cancelRequested, this, [this] {
        if (m_session.isAnalysing()) return m_session.cancel();
        m_closesAfterExports = false;
        m_exporter->cancel();
    });
    connect(m_exporter.get(), &Exporter::allExportsFinished, this, [this] {
        if (m_closesAfterExports) QTimer::singleShot(0, this, &QWidget::close);
    });
    connect(m_exporter.get(), &Exporter::exportWarned, this, [this](const QString& message) {
        m_notices->removeNotice("action");
        m_notices->postNotice("action", Severity::Information, message);
    });
    connect(&m_session, &Session::failed, this, [this](const QString& message) {
        m_closesAfterExports = false;
        m_notices->removeNotice("action");
        m_notices->postNotice("action", Severity::Error, message);
    });
    connect(&m_session, &Session::documentChanged, this, [this] { m_notices->removeNotice("action"); });
    connectAnalysisNotices(*this);
    connect(&m_session, &Session::resultChanged, this, &MainWindow::updateNotices);
    connect(&m_session, &Session::gestureEnded, this, &MainWindow::updateNotices);
    connect(&m_player, &Player::playbackFailed, this, [this](const QString& reason) {
        m_notices->removeNotice("action");
        m_notices->postNotice("action", Severity::Information, reason);
    });
    connect(&m_player, &Player::started, this, [this](double speed) {
        if (speed > 1) m_statusBar->showMessage(tr("Playing %1 times as fast").arg(speed), kMessageTimeoutMs);
        if (speed < 1)
            m_statusBar->showMessage(tr("Playing ultrasound slowed %1 times").arg(1 / speed), kMessageTimeoutMs);
    });
    connect(&m_player, &Player::positionChanged, m_plots, [this](std::optional<double> time) {
        for (widgets::PlotView* view : {&m_plots->mainView(), &m_plots->detailView()})
            view->setPlayHead(m_session.timeline().zoom().get(), time);
    });
}

void MainWindow::updateNotices() {
    // Adding or removing a notice during a drag would move the plots under the pointer.
    if (m_session.history().isInGesture() || m_session.isCancelled()) return;
    if (m_session.isAnalysing() && !m_session.result().traces->empty()) return;
    QStringList warnings;
    for (const Diagnostic& warning : m_session.result().warnings) {
        if (!StatusBar::displaysWarning(warning)) warnings << widgets::renderWithLabels(warning.message);
    }
    m_notices->postNotice("notes", widgets::NoticeBar::Severity::Information, warnings.join('\n'));
}

void MainWindow::updateWindowTitle() {
    setWindowTitle(project::getAllPaths(m_session.document()).isEmpty()
                       ? "laglens[*]"
                       : m_files->name().replace("[*]", "[*][*]") + "[*] – laglens");
    setWindowModified(m_files->isModified());
}

void MainWindow::updateCentralPage() {
    const project::Document& document = m_session.document();
    const bool isEmpty = project::getAllPaths(document).isEmpty() && document.analysis == Analysis::Scan;
    if (isEmpty == !m_hiddenDockState.isEmpty()) return;
    m_pages->setCurrentIndex(isEmpty ? 0 : 1);
    if (isEmpty) {
        m_calibration->hide();
        m_hiddenDockState = saveState();
        for (QDockWidget* dock : findChildren<QDockWidget*>()) dock->hide();
        return;
    }
    const QByteArray docks = std::exchange(m_hiddenDockState, {});
    if (docks == m_defaultLayout) return resetLayout();
    restoreState(docks);
    m_listWeights = {};
    m_plots->mainView().setFocus();
}

void MainWindow::setGalleryVisible(bool isVisible) {
    if (isVisible == isGalleryVisible()) return;
    m_pages->setCurrentWidget(isVisible ? static_cast<QWidget*>(m_gallery) : m_plots);
    isVisible ? m_gallery->setFocus() : m_plots->mainView().setFocus();
    m_session.context().selection.reset();
    m_session.notifyViewChanged();
}

bool MainWindow::isGalleryVisible() const { return m_pages->currentWidget() == m_gallery; }

QAction* MainWindow::findAction(const QString& name) const { return m_menus->findAction(name); }

void MainWindow::setTheme(widgets::Theme theme) {
    applyTheme(theme);
    if (m_persistsState) QSettings().setValue("dark", theme == widgets::Theme::Dark);
}

void MainWindow::distributeListHeights() {
    constexpr int kMaxRowCount = 12;
    const int traceRowCount = std::clamp<Index>(std::ssize(*m_session.result().traces), 2, kMaxRowCount);
    const bool hasKernels =
        !m_session.result().kernels->entries.empty() || m_session.document().analysis == Analysis::Match;
    const QList<int> weights{traceRowCount + 1, hasKernels ? kMaxRowCount : 3};
    if (std::exchange(m_listWeights, weights) == weights) return;
    const int totalWeight = weights[0] + weights[1];
    resizeDocks({m_traces, m_kernels}, {height() * weights[0] / totalWeight, height() * weights[1] / totalWeight},
                Qt::Vertical);
}

void MainWindow::resetLayout() {
    if (!m_hiddenDockState.isEmpty()) {
        m_hiddenDockState = m_defaultLayout;
        return;
    }
    restoreState(m_defaultLayout);
    const int lineHeight = fontMetrics().height();
    resizeDocks({m_traces, m_parameters}, {15 * lineHeight, 16 * lineHeight}, Qt::Horizontal);
    m_listWeights = {};
    distributeListHeights();
    m_plots->resetSizes();
    m_plots->mainView().setFocus();
}

void MainWindow::restoreLayout() {
    resize(QSize(1500, 920).boundedTo(screen()->availableSize() * 0.95));
    m_defaultLayout = saveState();
    if (!m_persistsState) return;
    const QSettings settings;
    restoreGeometry(settings.value("layout/window").toByteArray());
    if (!settings.contains("layout/docks")) return;
    restoreState(settings.value("layout/docks").toByteArray());
    m_plots->restoreState(settings.value("layout/plots").toByteArray());
    m_plots->lowerSplitter().restoreState(settings.value("layout/lower").toByteArray());
}

void MainWindow::saveLayout() {
    QSettings settings;
    settings.setValue("layout/window", saveGeometry());
    if (m_hiddenDockState == m_defaultLayout) return settings.remove("layout/docks");
    settings.setValue("layout/docks", m_hiddenDockState.isEmpty() ? saveState() : m_hiddenDockState);
    settings.setValue("layout/plots", m_plots->saveState());
    settings.setValue("layout/lower", m_plots->lowerSplitter().saveState());
}

void MainWindow::closeEvent(QCloseEvent* event) {
    m_closesAfterExports = m_exporter->isBusy();
    if (m_closesAfterExports) m_statusBar->showMessage(tr("Closing once the export is written"), kMessageTimeoutMs);
    if (m_closesAfterExports || !m_files->confirmDiscard()) return event->ignore();
    if (m_persistsState) saveLayout();
    m_player.stop();
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
    if (std::ranges::any_of(event->mimeData()->urls(), &QUrl::isLocalFile)) event->acceptProposedAction();
}

void MainWindow::dropEvent(QDropEvent* event) {
    QStringList paths;
    for (const QUrl& url : event->mimeData()->urls()) {
        if (url.isLocalFile()) paths << url.toLocalFile();
    }
    const bool isOnKernelsPanel = m_kernels->isVisible() && m_kernels->geometry().contains(event->position().toPoint());
    // A move would let the file manager delete the files.
    event->setDropAction(Qt::CopyAction);
    event->accept();
    // Deferred, so that a prompt does not block the drag source application.
    QTimer::singleShot(0, this, [=, this] {
        m_files->open(paths, isOnKernelsPanel ? ProjectFiles::Role::Kernels : ProjectFiles::Role::Input);
    });
}

}  // namespace laglens::gui
