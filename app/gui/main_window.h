#pragma once

#include <QMainWindow>

#include "app/gui/exporter.h"
#include "app/gui/player.h"
#include "app/gui/plot_area.h"
#include "app/gui/project_files.h"
#include "app/gui/side_panels.h"

class QStackedWidget;

namespace laglens::gui {

class GalleryPanel;
class CalibrationPanel;
class Menus;
class StatusBar;

/// Creates and connects the window's components, which implement the behaviour.
class MainWindow : public QMainWindow {
    Q_OBJECT

public:
    /// If `persistsState` is false, it stores no layout, recent projects or recovery file.
    explicit MainWindow(bool persistsState = true);
    ~MainWindow() override;

    Session& session() { return m_session; }
    ProjectFiles& files() { return *m_files; }
    Exporter& exporter() { return *m_exporter; }
    Player& player() { return m_player; }
    PlotArea& plots() { return *m_plots; }
    GalleryPanel& gallery() { return *m_gallery; }
    widgets::NoticeBar& notices() { return *m_notices; }
    TracesPanel& tracesPanel() { return *m_traces; }
    KernelsPanel& kernelsPanel() { return *m_kernels; }
    CalibrationPanel& calibrationPanel() { return *m_calibration; }

    /// `name` is the action's text without the ampersand and the ellipsis.
    QAction* findAction(const QString& name) const;

    /// The gallery takes the place of the plots and the table.
    void setGalleryVisible(bool isVisible);
    bool isGalleryVisible() const;

    void setTheme(widgets::Theme theme);
    void resetLayout();

    /// Whether all work is done and drawn.
    bool isIdle() { return !m_session.worker().isBusy() && !m_session.isAnalysing() && m_plots->isUpToDate(); }

protected:
    void closeEvent(QCloseEvent* event) override;
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;

private:
    void connectMessages();
    void updateCentralPage();
    void updateNotices();
    void updateWindowTitle();

    /// Sizes the lists by their item counts. A divider moved by the user stays until those change.
    void distributeListHeights();
    void restoreLayout();
    void saveLayout();

    bool m_persistsState;
    bool m_closesAfterExports = false;
    Session m_session;
    Player m_player{m_session};
    widgets::NoticeBar* m_notices = new widgets::NoticeBar;
    PlotArea* m_plots = new PlotArea(m_session);
    TracesPanel* m_traces = new TracesPanel(m_session);
    KernelsPanel* m_kernels = new KernelsPanel(m_session);
    ParametersPanel* m_parameters = new ParametersPanel(m_session);
    CalibrationPanel* m_calibration = nullptr;
    QStackedWidget* m_pages;
    StatusBar* m_statusBar;
    std::unique_ptr<ProjectFiles> m_files;
    std::unique_ptr<Exporter> m_exporter;
    std::unique_ptr<Menus> m_menus;
    QList<int> m_listWeights;
    QByteArray m_defaultLayout;
    QByteArray m_hiddenDockState;  ///< The docks' state, kept while the welcome page hides them.
    GalleryPanel* m_gallery = nullptr;
};

}  // namespace laglens::gui
