#include "app/gui/menus.h"

#include <QFileInfo>
#include <QGuiApplication>
#include <QInputDialog>
#include <QMenuBar>
#include <QToolBar>
#include <QToolButton>

#include "app/gui/analysis_selector.h"
#include "app/gui/appearance.h"
#include "app/gui/commands.h"
#include "app/gui/file_dialogs.h"
#include "app/gui/form_dialog.h"
#include "app/gui/help_pages.h"
#include "app/gui/main_window.h"
#include "app/project/examples/examples.h"
#include "app/project/export/exports.h"
#include "app/project/export/extra_outputs.h"

namespace laglens::gui {
namespace {

constexpr qsizetype kMaxListedFiles = 40;

/// Adds a submenu that is repopulated from `paths` each time it opens.
QMenu* addPathMenu(QMenu* parent, const QString& title, const std::function<QStringList()>& paths,
                   const std::function<void(const QString&)>& onSelected) {
    QMenu* menu = parent->addMenu(title);
    QObject::connect(menu, &QMenu::aboutToShow, menu, [=] {
        menu->clear();
        for (const QString& path : paths().mid(0, kMaxListedFiles))
            menu->addAction(QFileInfo(path).fileName().replace('&', "&&"), menu, [=] { onSelected(path); });
        if (menu->isEmpty()) menu->addAction(QObject::tr("None"))->setEnabled(false);
    });
    return menu;
}

}  // namespace

Menus::Menus(MainWindow& window) : m_window(window), m_session(window.session()) {
    addFileMenu();
    addEditMenu();
    addViewMenu();
    addAnalysisMenu();
    addKernelMenu();
    addReviewMenu();
    QMenu* help = window.menuBar()->addMenu(tr("&Help"));
    addAction(help, {tr("&Keys and gestures"), {"?"}}, [this] { showKeyReference(&m_window, *m_window.menuBar()); });
    addAction(help, {tr("&About laglens")}, [this] { showAbout(&m_window); });
    addToolBar();

    for (const auto signal : {&Session::documentChanged, &Session::resultChanged, &Session::viewChanged})
        connect(&m_session, signal, this, &Menus::updateActions);
    connect(&window.player(), &Player::started, this, &Menus::updateActions);
    connect(&window.player(), &Player::positionChanged, this, [this](std::optional<double> time) {
        if (!time) updateActions();
    });
    connect(&window.plots(), &PlotArea::menuRequested, this, &Menus::showPlotMenu);
    updateActions();
}

QAction* Menus::addAction(QMenu* menu, const ActionSpec& spec, const std::function<void()>& onTriggered) {
    auto* action = new QAction(spec.text, this);
    const QString name = makeActionName(spec.text);
    action->setObjectName(name);
    action->setShortcut(spec.shortcut);
    action->setToolTip(spec.shortcut.isEmpty()
                           ? name
                           : QStringLiteral("%1 (%2)").arg(name, spec.shortcut.toString(QKeySequence::NativeText)));
    action->setIconVisibleInMenu(false);
    if (spec.icon) action->setIcon(loadIcon(spec.icon));
    connect(action, &QAction::triggered, this, [this, onTriggered] { m_session.tryAction(onTriggered); });
    if (spec.enabled)
        m_actionUpdaters.emplace_back([action, enabled = spec.enabled] { action->setEnabled(enabled()); });
    menu->addAction(action);
    return action;
}

QAction* Menus::addToggle(QMenu* menu, const ActionSpec& spec, const Condition& isOn,
                          const std::function<void()>& toggle) {
    QAction* action = addAction(menu, spec, [this, toggle] {
        toggle();
        updateActions();
    });
    action->setCheckable(true);
    m_actionUpdaters.emplace_back([action, isOn] { action->setChecked(isOn()); });
    connect(menu, &QMenu::aboutToShow, this, &Menus::updateActions, Qt::UniqueConnection);
    return action;
}

void Menus::updateActions() {
    for (const auto& updater : m_actionUpdaters) updater();
}

void Menus::addFileMenu() {
    ProjectFiles& files = m_window.files();
    QMenu* menu = m_window.menuBar()->addMenu(tr("&File"));
    QAction* newProject =
        addAction(menu, {tr("&New"), QKeySequence::New, {}, "home"}, [&files] { files.newProject(); });
    newProject->setIconText(tr("Tasks"));
    newProject->setToolTip(tr("Close the project, and return to the tasks and examples (%1)")
                               .arg(newProject->shortcut().toString(QKeySequence::NativeText)));
    QAction* open = addAction(menu, {tr("&Open…"), QKeySequence::Open, {}, "open"},
                              [this, &files] { files.open(askOpenPaths(&m_window, tr("Open"))); });
    QAction* openDirectory = addAction(menu, {tr("Open a &directory…"), {"Ctrl+Shift+O"}}, [this, &files] {
        if (const QString directory = askDirectory(&m_window, tr("Open a directory")); !directory.isEmpty())
            files.open({directory});
    });
    addPathMenu(menu, tr("Open &recent"), &ProjectFiles::getRecentProjects,
                [&files](const QString& path) { files.open({path}); });
    QMenu* exampleMenu = menu->addMenu(tr("Open an e&xample"));
    for (const project::Example& example : project::getExamples())
        addAction(exampleMenu, {example.title}, [&files, &example] { files.openExample(example.key, example.guide); });
    QMenu* closeMenu = addPathMenu(
        menu, tr("&Close a file"), [this] { return project::getAllPaths(m_session.document()); },
        [&files](const QString& path) { files.closeFile(path); });
    menu->addSeparator();
    const Condition hasFiles = [this] { return !project::getAllPaths(m_session.document()).isEmpty(); };
    addAction(menu, {tr("&Save"), QKeySequence::Save, hasFiles, "save"}, [&files] { files.save(); });
    addAction(menu, {tr("Save &as…"), {"Ctrl+Shift+S"}, hasFiles}, [&files] { files.saveAs(); });
    m_exportMenu = menu->addMenu(tr("&Export"));
    addExportMenu(m_exportMenu);
    menu->addSeparator();
    addAction(menu, {tr("&Quit"), {"Ctrl+Q"}}, [this] { m_window.close(); });

    auto* traceMenu = new QMenu(&m_window);
    traceMenu->addActions({open, openDirectory, closeMenu->menuAction()});
    m_window.tracesPanel().setMenu(traceMenu, tr("Open or close recordings"));
}

void Menus::addExportMenu(QMenu* menu) {
    Exporter& exporter = m_window.exporter();
    const Condition isUpToDate = [this] { return m_session.isUpToDate(); };
    const Condition hasPlots = [this] {
        return hasTraces() && !m_session.isAnalysing() && !m_session.context().isStale;
    };

    addAction(menu, {tr("&Table as CSV…"), {"Ctrl+T"}, isUpToDate}, [&exporter] { exporter.exportTable(); });
    addAction(menu, {tr("&Figure…"), {"Ctrl+P"}, hasPlots}, [&exporter] { exporter.exportFigure({}); });
    addAction(menu, {tr("A plot's &data as CSV…"), {}, hasPlots}, [&exporter] { exporter.exportPlotData({}); });
    addAction(menu, {tr("Every &score as NPY…"), {}, isUpToDate}, [&exporter] { exporter.exportSurface(); });
    menu->addSeparator();
    for (const project::ExtraOutput& output : project::getExtraOutputs()) {
        QAction* action = addAction(menu, {output.label + QStringLiteral("…"), {}, isUpToDate},
                                    [&exporter, &output] { exporter.exportExtra(output); });
        const auto show = [this, action, &output] {
            action->setVisible(output.isOfferedFor(m_session.document(), *m_session.result().rawTraces));
        };
        connect(&m_session, &Session::documentChanged, action, show);
        connect(&m_session, &Session::resultChanged, action, show);
        show();
    }
    menu->addSeparator();
    addAction(menu, {tr("&Copy the figure"), {"Ctrl+Shift+P"}, hasPlots}, [&exporter] { exporter.copyFigure({}); });
    addAction(menu, {tr("Copy as c&ommand"), {"Ctrl+Shift+C"}, [this] { return hasTraces(); }},
              [&exporter] { exporter.copyCommand(); });
}

void Menus::addEditMenu() {
    QMenu* menu = m_window.menuBar()->addMenu(tr("&Edit"));
    QAction* undo = addAction(
        menu, {tr("&Undo"), QKeySequence::Undo, [this] { return !m_session.history().undoText().isEmpty(); }, "undo"},
        [this] { m_session.undo(); });
    QAction* redo = addAction(
        menu, {tr("&Redo"), {"Ctrl+Shift+Z"}, [this] { return !m_session.history().redoText().isEmpty(); }, "redo"},
        [this] { m_session.redo(); });
    redo->setShortcuts({redo->shortcut(), {"Ctrl+Y"}});
    m_actionUpdaters.emplace_back([this, undo, redo] {
        const auto label = [](const QString& verb, const QString& description) {
            return description.isEmpty() ? verb : verb + ": " + description;
        };
        undo->setText(label(tr("&Undo"), m_session.history().undoText()));
        redo->setText(label(tr("&Redo"), m_session.history().redoText()));
    });
    menu->addSeparator();
    addAction(menu, {tr("Select what is in &view"), QKeySequence::SelectAll, [this] { return hasTraces(); }}, [this] {
        m_session.context().selectTimeRange(m_session.timeline().zoom()->visibleRange());
        m_session.notifyViewChanged();
    });
    addAction(menu, {tr("&Dismiss selection and notices"), Qt::Key_Escape}, [this] {
        if (!std::exchange(m_session.context().selection, {})) m_window.notices().closeAll();
        m_window.plots().mainView().setFocus();
        m_session.notifyViewChanged();
    });
    menu->addSeparator();
    const Condition canExclude = [this] {
        return m_session.context().selection &&
               (isAnalysis(Analysis::Scan) ||
                (isAnalysis(Analysis::Pairs) && m_session.document().parameters.usesMovingWindows()));
    };
    addAction(menu, {tr("E&xclude the selection"), {"X"}, canExclude}, [this] { excludeSelection(m_session, {}); });
    addAction(menu,
              {tr("Exclude it for this &kernel"), {"Shift+X"}, [=, this] { return canExclude() && hasKernels(); }},
              [this] { excludeSelection(m_session, m_session.context().findCurrentKernelEntry()->id); });
    addAction(menu, {tr("&Include again"), {"I"}, [this] { return !m_session.document().exclusions.empty(); }},
              [this] { removeExclusions(m_session); });
    addAction(menu,
              {tr("Analyse &only the selection"),
               {"O"},
               [this] { return m_session.context().selection && !isAnalysis(Analysis::Match); }},
              [this] { restrictToSelection(m_session); });
}

void Menus::addViewMenu() {
    QMenu* menu = m_window.menuBar()->addMenu(tr("&View"));
    const Condition showsTraces = [this] { return hasTraces(); };
    addAction(menu, {tr("Zoom &in"), {"Ctrl+1"}, showsTraces}, [this] { zoomHorizontally(m_session, 0.5); });
    addAction(menu, {tr("Zoom &out"), {"Ctrl+3"}, showsTraces}, [this] { zoomHorizontally(m_session, 2); });
    addAction(menu, {tr("Zoom to the s&election or match"), {"Ctrl+E"}, showsTraces},
              [this] { zoomToSelection(m_session); });
    addAction(menu, {tr("Zoom to &all"), {"Ctrl+F"}, showsTraces, "fit"}, [this] { zoomToAll(m_session); });
    addAction(menu, {tr("Fewer rows"), {"Ctrl+Up"}, showsTraces}, [this] { zoomVertically(m_session, 0.5); });
    addAction(menu, {tr("More rows"), {"Ctrl+Down"}, showsTraces}, [this] { zoomVertically(m_session, 2); });
    addAction(menu, {tr("Pan &left"), {"Shift+Left"}, showsTraces}, [this] { panHorizontally(m_session, -0.25); });
    addAction(menu, {tr("Pan &right"), {"Shift+Right"}, showsTraces}, [this] { panHorizontally(m_session, 0.25); });
    addAction(menu, {tr("Next trace"), {"T"}, showsTraces}, [this] { advanceCurrentTrace(m_session, 1); });
    addAction(menu, {tr("Previous trace"), {"Shift+T"}, showsTraces}, [this] { advanceCurrentTrace(m_session, -1); });
    addTraceViewActions(menu);
    menu->addSeparator();
    const auto addOption = [&](const ActionSpec& spec, bool figures::SceneContext::* option) {
        addToggle(
            menu, spec, [this, option] { return m_session.context().*option; },
            [this, option] {
                m_session.context().*option ^= true;
                m_session.notifyViewChanged();
            });
    };
    addOption({tr("&Spectrogram"), {"S"}, showsTraces, "spectrogram"}, &figures::SceneContext::showsSpectrogram);
    addOption(
        {tr("Times in &UTC"), {"U"}, [this] { return hasTraces() && m_session.timeline().currentTrace()->start; }},
        &figures::SceneContext::showsUtc);
    addOption({tr("P and S mar&ks"), {}, showsTraces}, &figures::SceneContext::showsPicks);
    addAction(menu, {tr("Ne&xt detail"), {"D"}, showsTraces}, [this] { m_window.plots().showNextDetail(); });
    addAction(menu, {tr("Enlar&ge or shrink the detail"), {"Shift+D"}, showsTraces},
              [this] { m_window.plots().toggleLargeDetail(); });
    addAction(menu, {tr("&Colour range…"), {}, showsTraces}, [this] { askColorRange(); });
    menu->addSeparator();
    const Condition isDark = [] { return widgets::detectTheme(QGuiApplication::palette()) == widgets::Theme::Dark; };
    addToggle(menu, {tr("&Dark theme"), {"Ctrl+D"}}, isDark,
              [=, this] { m_window.setTheme(isDark() ? widgets::Theme::Light : widgets::Theme::Dark); });
    QMenu* panels = menu->addMenu(tr("&Panels"));
    for (const QDockWidget* dock : m_window.findChildren<QDockWidget*>()) panels->addAction(dock->toggleViewAction());
    addAction(panels, {tr("&Reset the layout")}, [this] { m_window.resetLayout(); });
}

void Menus::askColorRange() {
    std::map<QString, std::shared_ptr<widgets::Zoom>> colorBarZooms;
    const std::vector<widgets::PaneLayout>& panes = m_window.plots().mainView().figureLayout().panes;
    for (const widgets::PaneLayout& paneLayout : panes) {
        if (const auto& side = paneLayout.pane->sidePane; side && side->y.labelled)
            colorBarZooms[paneLayout.pane->name] = side->y.zoom;
    }
    QStringList names;
    for (const auto& [name, zoom] : colorBarZooms) names << name;
    if (names.isEmpty()) return emit m_session.failed(tr("No plot in view has a colour bar."));
    bool isAccepted = true;
    const QString name = names.size() == 1 ? names[0]
                                           : QInputDialog::getItem(&m_window, tr("Colour range"), tr("Plot"), names, 0,
                                                                   false, &isAccepted);
    if (const auto range = isAccepted ? askRange(&m_window, tr("Colour range"), *colorBarZooms[name]) : std::nullopt)
        colorBarZooms[name]->setVisibleRange(*range);
    m_session.notifyViewChanged();
}

void Menus::addToolBar() {
    QToolBar* bar = m_window.addToolBar(tr("Toolbar"));
    bar->setObjectName("toolbar");
    bar->setMovable(false);
    bar->setIconSize({18, 18});
    bar->toggleViewAction()->setVisible(false);
    const auto addButton = [bar](QAction* action, Qt::ToolButtonStyle style) {
        bar->addAction(action);
        auto* button = static_cast<QToolButton*>(bar->widgetForAction(action));
        button->setToolButtonStyle(style);
        button->setFocusPolicy(Qt::NoFocus);
        return button;
    };
    const auto addSpacer = [bar] {
        auto* spacer = new QWidget;
        spacer->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Preferred);
        bar->addWidget(spacer);
    };
    for (const QString& name : {tr("New"), tr("Open"), tr("Save")})
        addButton(findAction(name), Qt::ToolButtonTextBesideIcon);
    auto* exportAction = new QAction(loadIcon("export"), tr("Export"), this);
    QToolButton* exportButton = addButton(exportAction, Qt::ToolButtonTextBesideIcon);
    connect(exportAction, &QAction::triggered, this, [this, exportButton] {
        m_exportMenu->popup(exportButton->mapToGlobal(exportButton->rect().bottomLeft()));
    });
    m_actionUpdaters.emplace_back([this, exportAction] { exportAction->setEnabled(hasTraces()); });
    for (const QString& name : {tr("Undo"), tr("Redo")}) addButton(findAction(name), Qt::ToolButtonIconOnly);
    addSpacer();
    bar->addWidget(m_selector);
    addSpacer();
    for (const QString& name :
         {tr("Make a kernel of the selection"), tr("Play or stop"), tr("Spectrogram"), tr("Gallery")})
        addButton(findAction(name), Qt::ToolButtonTextBesideIcon);
    addButton(findAction(tr("Zoom to all")), Qt::ToolButtonIconOnly);
}

void Menus::showPlotMenu(const QString& paneName, const QPoint& globalPosition) {
    QMenu menu(&m_window);
    for (const QString& name :
         {tr("Make a kernel of the selection"), tr("Exclude the selection"), tr("Analyse only the selection")}) {
        if (m_session.context().selection) menu.addAction(findAction(name));
    }
    menu.addActions({findAction(tr("Play or stop")), findAction(tr("Zoom to the selection or match")),
                     findAction(tr("Zoom to all"))});
    if (!paneName.isEmpty() && findAction(tr("Figure"))->isEnabled()) {
        Exporter& exporter = m_window.exporter();
        menu.addSeparator();
        menu.addAction(tr("Export this plot…"), this, [&] { exporter.exportFigure(paneName); });
        menu.addAction(tr("Copy this plot"), this, [&] { exporter.copyFigure(paneName); });
        menu.addAction(tr("Export its data as CSV…"), this, [&] { exporter.exportPlotData(paneName); });
    }
    menu.exec(globalPosition);
}

}  // namespace laglens::gui
