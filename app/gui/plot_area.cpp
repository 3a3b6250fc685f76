#include "app/gui/plot_area.h"

#include <QBoxLayout>
#include <QTabBar>

#include "app/gui/panel_widgets.h"

namespace laglens::gui {

PlotArea::PlotArea(Session& session)
    : QSplitter(Qt::Vertical),
      m_session(session),
      m_mainView(new widgets::PlotView),
      m_detailView(new widgets::PlotView),
      m_results(new ResultsPanel(session)),
      m_lowerSplitter(new QSplitter),
      m_tabs(new QTabBar) {
    m_mainView->setObjectName("plots");
    m_mainView->setAccessibleName(tr("Plots"));
    m_detailView->setObjectName("detail");
    m_detailView->setAccessibleName(tr("Detail"));
    m_tabs->setDrawBase(false);
    m_tabs->setExpanding(false);
    m_tabs->setFocusPolicy(Qt::NoFocus);
    auto* header = new PanelHeader;
    header->contentLayout()->setContentsMargins({});
    header->contentLayout()->addWidget(m_tabs, 1, Qt::AlignBottom);
    auto* details = new QWidget;
    setPanelLayout(details, header, m_detailView);
    m_lowerSplitter->addWidget(m_results);
    m_lowerSplitter->addWidget(details);
    addWidget(m_mainView);
    addWidget(m_lowerSplitter);
    setCollapsible(0, false);
    resetSizes();
    setStretchFactor(0, 2);
    setStretchFactor(1, 1);

    connectView(*m_mainView, *m_detailView);
    connectView(*m_detailView, *m_mainView);
    connect(m_tabs, &QTabBar::currentChanged, m_detailView, &widgets::PlotView::refresh);
    connect(&session, &Session::sceneReplaced, this, &PlotArea::bindScene);

    connect(&session, &Session::viewChanged, this, &PlotArea::refresh);
    connect(&session, &Session::resultChanged, this, [this] {
        updateTabs();
        refresh();
        for (RenderTaskRunner* runner : m_runners) runner->syncTasks();
    });
    bindScene();
}

void PlotArea::resetSizes() {
    setSizes({6800, 3200});
    m_lowerSplitter->setSizes({5200, 4800});
    fitTabs();
}

void PlotArea::resizeEvent(QResizeEvent* event) {
    QSplitter::resizeEvent(event);
    fitTabs();
}

void PlotArea::fitTabs() {
    const QList<int> widths = m_lowerSplitter->sizes();
    const int missingWidth = m_tabs->sizeHint().width() - widths.back();
    const bool isCollapsed = widths.contains(0);
    // Enough for a name, a UTC time and a score. In a smaller window the tabs scroll.
    const int minTableWidth = 26 * fontMetrics().height();
    if (missingWidth > 0 && !isCollapsed && widths.front() - missingWidth >= minTableWidth)
        m_lowerSplitter->setSizes({widths.front() - missingWidth, widths.back() + missingWidth});
}

void PlotArea::connectView(widgets::PlotView& view, widgets::PlotView& other) {
    m_runners.push_back(new RenderTaskRunner(m_session.worker(), view));
    connect(&m_session, &Session::documentChanged, &view, &widgets::PlotView::scheduleRefresh);
    connect(&view, &widgets::PlotView::readoutChanged, this, &PlotArea::readoutChanged);
    connect(&view, &widgets::PlotView::menuRequested, this, &PlotArea::menuRequested);
    connect(&view, &widgets::PlotView::zoomChanged, &other, &widgets::PlotView::refreshIfZoomChanged);
    connect(&view, &widgets::PlotView::clicked, &m_session, &Session::notifyViewChanged);
    connect(&view, &widgets::PlotView::dragStarted, &m_session, &Session::beginGesture);
    connect(&view, &widgets::PlotView::dragFinished, this, [this] {
        m_session.endGesture();
        m_session.scene().updateSelectionFromContext();
        m_session.notifyViewChanged();
    });
}

void PlotArea::updateTabs() {
    const std::vector<figures::Scene::DetailView> details = m_session.scene().listAllDetails();
    const QSize previousSize = m_tabs->sizeHint();
    const int keptCount = m_tabs->tabText(0) == details.front().name ? std::ssize(details) : 0;
    while (m_tabs->count() > keptCount) m_tabs->removeTab(m_tabs->count() - 1);
    while (m_tabs->count() < std::ssize(details)) m_tabs->addTab({});
    for (int index = 0; index < m_tabs->count(); ++index) m_tabs->setTabText(index, details[index].name);
    if (m_tabs->sizeHint() != previousSize) fitTabs();
}

void PlotArea::bindScene() {
    updateTabs();
    m_mainView->setBuilder([this] { return m_session.scene().buildFigure(); });
    m_detailView->setBuilder([this] { return buildDetailFigure(); });
}

widgets::Figure PlotArea::buildDetailFigure() const {
    m_session.context().detailSize = QSizeF(m_detailView->size()) / m_detailView->fontMetrics().height();
    return m_session.scene().listAllDetails()[m_tabs->currentIndex()].buildFigure();
}

void PlotArea::showNextDetail() { m_tabs->setCurrentIndex((m_tabs->currentIndex() + 1) % m_tabs->count()); }

void PlotArea::toggleLargeDetail() {
    if (isDetailLarge()) return resetSizes();
    setSizes({2400, 7600});
    m_lowerSplitter->setSizes({1500, 8500});
}

bool PlotArea::isDetailLarge() const { return sizes().back() > sizes().front(); }

void PlotArea::refresh() {
    m_mainView->refresh();
    m_detailView->refresh();
}

bool PlotArea::isUpToDate() const {
    return m_mainView->isUpToDate() && m_detailView->isUpToDate() && m_results->isUpToDate();
}

}  // namespace laglens::gui
