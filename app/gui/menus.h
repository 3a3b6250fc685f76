#pragma once

#include <QMenu>

#include "app/gui/session.h"

namespace laglens::gui {

class AnalysisSelector;
class MainWindow;

/// Every action of the window, with its menu, shortcut and toolbar button. To add one, call addAction() in its menu's
/// function.
class Menus : public QObject {
    Q_OBJECT

public:
    explicit Menus(MainWindow& window);

    QAction* findAction(const QString& name) const { return findChild<QAction*>(name); }

private:
    using Condition = std::function<bool()>;

    struct ActionSpec {
        QString text;
        QKeySequence shortcut = {};
        Condition enabled = {};  ///< Always, if empty.
        const char* icon = nullptr;
    };

    /// Returns an action's object name: `text` without the ampersand and the ellipsis.
    static QString makeActionName(QString text) { return text.remove('&').remove(QChar(0x2026)); }

    QAction* addAction(QMenu* menu, const ActionSpec& spec, const std::function<void()>& onTriggered);
    QAction* addToggle(QMenu* menu, const ActionSpec& spec, const Condition& isOn, const std::function<void()>& toggle);

    void updateActions();

    void addFileMenu();
    void addExportMenu(QMenu* menu);
    void addEditMenu();
    void addKernelMenu();
    void addAnalysisMenu();
    void addReviewMenu();
    void addClassAction(QMenu* menu);
    void addCalibrationActions(QMenu* menu);
    void addVerdictActions(QMenu* menu);
    void addViewMenu();
    void addTraceViewActions(QMenu* menu);
    void addToolBar();
    void showPlotMenu(const QString& paneName, const QPoint& globalPosition);
    void askColorRange();

    bool isAnalysis(Analysis analysis) const { return m_session.document().analysis == analysis; }
    bool hasTraces() const { return !m_session.result().traces->empty(); }
    bool hasCurrentMatch() const { return m_session.tableResult().get<ScanOutput>() && m_session.scene().currentRow(); }
    bool hasKernels() const { return !m_session.result().kernels->entries.empty() && !isAnalysis(Analysis::Match); }

    MainWindow& m_window;
    Session& m_session;
    QMenu* m_exportMenu = nullptr;
    AnalysisSelector* m_selector = nullptr;
    std::vector<std::function<void()>> m_actionUpdaters;
};

}  // namespace laglens::gui
