#pragma once

#include <QSplitter>

#include "app/gui/render_task_runner.h"
#include "app/gui/results_panel.h"

class QTabBar;

namespace laglens::gui {

/// The central widget: the scene's figure, above the table and the detail plots.
class PlotArea : public QSplitter {
    Q_OBJECT

public:
    explicit PlotArea(Session& session);

    widgets::PlotView& mainView() const { return *m_mainView; }
    widgets::PlotView& detailView() const { return *m_detailView; }
    ResultsPanel& results() const { return *m_results; }
    QSplitter& lowerSplitter() const { return *m_lowerSplitter; }
    void resetSizes();

    widgets::Figure buildDetailFigure() const;
    void showNextDetail();

    /// Gives most of the area to the detail, or restores the default sizes if it has that already.
    void toggleLargeDetail();
    bool isDetailLarge() const;

    /// Whether what is on the screen is up to date.
    bool isUpToDate() const;

signals:
    void readoutChanged(const QString& text);
    void menuRequested(const QString& paneName, const QPoint& globalPosition);

protected:
    void resizeEvent(QResizeEvent* event) override;

private:
    void connectView(widgets::PlotView& view, widgets::PlotView& other);
    void updateTabs();

    /// Widens the detail at the table's expense if its tabs do not fit.
    void fitTabs();
    void bindScene();
    void refresh();

    Session& m_session;
    widgets::PlotView* m_mainView;
    widgets::PlotView* m_detailView;
    ResultsPanel* m_results;
    QSplitter* m_lowerSplitter;
    QTabBar* m_tabs;
    std::vector<RenderTaskRunner*> m_runners;
};

}  // namespace laglens::gui
