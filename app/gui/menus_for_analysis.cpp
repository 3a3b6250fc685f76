// The menus that work on the analysis, its kernels and its results.
#include <QActionGroup>
#include <QInputDialog>
#include <QMenuBar>

#include "app/gui/analysis_labels.h"
#include "app/gui/analysis_selector.h"
#include "app/gui/appearance.h"
#include "app/gui/commands.h"
#include "app/gui/dropped_channels_dialog.h"
#include "app/gui/file_dialogs.h"
#include "app/gui/gallery_panel.h"
#include "app/gui/kernel_dialogs.h"
#include "app/gui/main_window.h"
#include "app/gui/menus.h"
#include "app/project/document/analysis_switch.h"

namespace laglens::gui {

void Menus::addAnalysisMenu() {
    QMenu* menu = m_window.menuBar()->addMenu(tr("&Analysis"));
    QAction* select = addAction(menu, {tr("S&elect an analysis…"), Qt::Key_F4}, [this] { m_selector->showPopup(); });
    menu->addSeparator();
    auto* commands = new QActionGroup(this);
    for (const Analysis analysis : kAnalyses) {
        commands->addAction(addToggle(
            menu, {getCommandMenuText(analysis), {getCommandKey(analysis)}},
            [this, analysis] { return isAnalysis(analysis); },
            [this, analysis] {
                if (analysis == Analysis::Discover) return startDiscover(m_session);
                m_session.applyEdit(tr("Change the analysis"),
                                    [analysis](project::Document& document) { document.analysis = analysis; });
            }));
    }
    m_selector = new AnalysisSelector(m_session, commands->actions());
    m_selector->setToolTip(select->toolTip());
    connect(m_selector, &AnalysisSelector::analysisSelected, this,
            [this](const AnalysisInfo& info) { findAction(makeActionName(getAnalysisMenuText(info)))->trigger(); });
    menu->addSeparator();
    auto* reports = new QActionGroup(this);
    for (const AnalysisInfo& info : getAnalysisRegistry()) {
        if (info.reportKey == nullptr) continue;
        reports->addAction(addToggle(
            menu, {getAnalysisMenuText(info)},
            [this, kind = info.kind] { return project::getAnalysisKind(m_session.document()) == kind; },
            [this, key = info.reportKey] {
                m_session.applyEdit(tr("Change the analysis"), [key](project::Document& document) {
                    document.analysis = Analysis::Pairs;
                    document.parameters.setText("report", key);
                });
            }));
    }
    menu->addSeparator();
    addAction(menu, {tr("&Cancel"), {"Ctrl+."}, [this] { return m_session.isAnalysing(); }},
              [this] { m_session.cancel(); });
    addAction(menu,
              {tr("&Resume"),
               {"Ctrl+R"},
               [this] { return m_session.isCancelled() || !m_session.failureMessage().isEmpty(); }},
              [this] { m_session.resume(); });
    addAction(menu, {tr("Reset the p&arameters")},
              [this] { m_session.applyEdit(tr("Reset the parameters"), project::resetParameters); });
}

void Menus::addKernelMenu() {
    using Role = ProjectFiles::Role;
    ProjectFiles& files = m_window.files();
    KernelsPanel& panel = m_window.kernelsPanel();
    QMenu* menu = m_window.menuBar()->addMenu(tr("&Kernels"));
    const Condition canCut = [this] { return hasTraces() && !isAnalysis(Analysis::Match); };
    const Condition acceptsKernelFiles = [this] {
        return !isAnalysis(Analysis::Pairs) && !isAnalysis(Analysis::Matrix);
    };
    const Condition hasFamily = [this] {
        if (m_session.tableResult().get<DiscoverOutput>()) return m_session.scene().currentRow().has_value();
        return m_session.tableResult().get<PairsOutput>() &&
               !m_session.tableResult().get<PairsOutput>()->families.empty();
    };
    const Condition hasAnyKernel = [this] { return hasKernels(); };
    addAction(menu, {tr("Make a &kernel of the selection"), {"K"}, canCut, "kernel"}, [=, this] {
        hasFamily() && !m_session.context().selection ? m_window.files().scanWithFamily(*m_session.scene().currentRow())
                                                      : makeKernel(m_session);
    })->setIconText(tr("Make kernel"));
    addAction(menu,
              {tr("Set its &channel to the selection"),
               {"Shift+K"},
               [this] { return hasKernels() && isAnalysis(Analysis::Scan); }},
              [this] { setKernelChannelsFromSelection(m_session); });
    addAction(menu, {tr("Scan with the chosen famil&y"), {}, hasFamily},
              [this, &files] { files.scanWithFamily(*m_session.scene().currentRow()); });
    addAction(menu, {tr("Add &files…"), {"Ctrl+K"}, acceptsKernelFiles},
              [this, &files] { files.open(askOpenPaths(&m_window, tr("Add kernels or a library")), Role::Kernels); });
    addAction(menu, {tr("Add a direct&ory…"), {}, acceptsKernelFiles}, [this, &files] {
        if (const QString directory = askDirectory(&m_window, tr("Add a directory of kernels")); !directory.isEmpty())
            files.open({directory}, Role::Kernels);
    });
    for (const auto& [role, text] :
         {std::pair(Role::Windows, tr("Add a table of &windows…")),
          std::pair(Role::Picks, tr("Add a table of p&icks…")), std::pair(Role::Events, tr("Add a table of &events…")),
          std::pair(Role::Stations, tr("Add a table of stations…"))}) {
        addAction(menu, {text, {}, canCut}, [this, &files, kind = role, title = makeActionName(text)] {
            files.open(askOpenPaths(&m_window, title), kind);
        });
    }
    addAction(menu, {tr("&Generate…"), {"Ctrl+G"}, [=] { return canCut() && acceptsKernelFiles(); }}, [this] {
        const auto generator = askGenerator(&m_window, m_session.timeline().currentTrace()->rate.value_or(1));
        if (generator)
            m_session.applyEdit(tr("Generate kernels"), [&](project::Document& document) {
                document.kernels.generators.push_back(*generator);
            });
    });
    menu->addSeparator();
    addAction(menu, {tr("&Rename"), Qt::Key_F2, hasAnyKernel}, [&panel] { panel.renameCurrentKernel(); });
    addClassAction(menu);
    addAction(menu, {tr("Edi&t trim, threshold and weights…"), {"E"}, hasAnyKernel}, [this] {
        const std::string id = m_session.context().findCurrentKernelEntry()->id;
        const auto changed = askKernelEdit(&m_window, *m_session.context().findCurrentKernelEntry(),
                                           figures::getKernelEdit(m_session.document(), id));
        if (changed) editKernels(m_session, tr("Edit a kernel"), {id}, [&](KernelEdit& edit) { edit = *changed; });
    });
    addAction(menu,
              {tr("&List the dropped channels…"), {}, [this] { return !m_session.result().droppedChannels->empty(); }},
              [this] { showDroppedChannels(&m_window, m_session.result().droppedChannels); });
    addAction(menu, {tr("&Switch on or off"), {"Shift+E"}, hasAnyKernel}, [this, &panel] {
        const std::vector<std::string> ids = panel.getSelectedIds();
        const bool disabled = !figures::getKernelEdit(m_session.document(), ids.front()).disabled;
        editKernels(m_session, tr("Switch kernels"), ids, [disabled](KernelEdit& edit) { edit.disabled = disabled; });
    });
    addAction(menu, {tr("&Delete"), QKeySequence::Delete, hasAnyKernel}, [this, &panel] {
        editKernels(m_session, tr("Delete kernels"), panel.getSelectedIds(),
                    [](KernelEdit& edit) { edit.deleted = true; });
    });
    menu->addSeparator();
    addAction(menu, {tr("&Next kernel"), {"J"}, hasAnyKernel}, [this] { advanceCurrentKernel(m_session, 1); });
    addAction(menu, {tr("&Previous kernel"), {"Shift+J"}, hasAnyKernel},
              [this] { advanceCurrentKernel(m_session, -1); });
    addAction(menu, {tr("S&ave the dictionary…"), {}, [this] { return hasKernels() && !m_session.isAnalysing(); }},
              [this] { m_window.exporter().exportDictionary(); });
    panel.setMenu(menu, tr("Add or change kernels"));
}

void Menus::addVerdictActions(QMenu* menu) {
    using project::Verdict;
    ResultsPanel& results = m_window.plots().results();
    const Condition hasMatch = [this] { return hasCurrentMatch(); };
    const Condition hasTime = [this] {
        return m_session.tableResult().get<DifferentialTimes>() && m_session.scene().currentRow();
    };
    const auto setVerdict = [this, &results](Verdict verdict) {
        m_window.isGalleryVisible() ? m_window.gallery().reviewSelectedItems(verdict)
                                    : results.reviewCurrentMatch(verdict);
    };
    QAction* accept =
        addAction(menu, {tr("&Accept"), {"A"}, hasMatch, "accept"}, [=] { setVerdict(Verdict::Accepted); });
    QAction* reject =
        addAction(menu, {tr("&Reject"), {"R"}, [=] { return hasMatch() || hasTime(); }, "reject"},
                  [=, this] { hasTime() ? toggleCurrentTime(m_session) : setVerdict(Verdict::Rejected); });
    addAction(menu, {tr("C&lear the verdict"), Qt::Key_Backspace, hasMatch}, [=] { setVerdict(Verdict::None); });
    QAction* annotate = addAction(menu, {tr("Anno&tate…"), {"M"}, hasMatch, "note"}, [this] {
        bool isAccepted = false;
        const QString note =
            QInputDialog::getText(&m_window, tr("Annotate the match"), tr("Note"), QLineEdit::Normal,
                                  widgets::toDisplayText(getCurrentReview(m_session).note), &isAccepted);
        if (isAccepted) annotateCurrentMatch(m_session, note.toStdString());
    });
    for (QAction* reviewAction : {accept, reject, annotate}) {
        results.addButton(reviewAction);
        if (reviewAction != annotate) m_window.gallery().addButton(reviewAction);
        m_actionUpdaters.emplace_back([this, reviewAction, isForTimes = reviewAction == reject] {
            const AnalysisKind kind = project::getAnalysisKind(m_session.document());
            reviewAction->setVisible(kind == AnalysisKind::Scan ||
                                     (isForTimes && kind == AnalysisKind::DifferentialTimes));
        });
    }
}

void Menus::addReviewMenu() {
    QMenu* menu = m_window.menuBar()->addMenu(tr("&Review"));
    ResultsPanel& results = m_window.plots().results();
    const Condition hasTable = [this] { return m_session.tableResult().isComplete; };
    const Condition hasMatch = [this] { return hasCurrentMatch(); };
    QAction* gallery = addToggle(
        menu,
        {tr("&Gallery"),
         {"V"},
         [=, this] { return hasTable() && hasGallery(project::getAnalysisKind(m_session.document())); },
         "gallery"},
        [this] { return m_window.isGalleryVisible(); },
        [this] { m_window.setGalleryVisible(!m_window.isGalleryVisible()); });
    gallery->setToolTip(tr("Review the matches as thumbnails (%1)").arg(gallery->shortcut().toString()));
    QAction* play = addAction(menu, {tr("Pla&y or stop"), Qt::Key_Space, [this] { return hasTraces(); }},
                              [this] { m_window.player().togglePlayback(); });
    m_actionUpdaters.emplace_back([this, play, icons = std::array{loadIcon("play"), loadIcon("stop")}] {
        const bool isPlaying = m_window.player().isPlaying();
        if (play->icon().cacheKey() != icons[isPlaying].cacheKey()) play->setIcon(icons[isPlaying]);
        play->setIconText(isPlaying ? tr("Stop") : tr("Play"));
    });
    menu->addSeparator();
    const auto advanceRow = [this, &results](int offset) {
        m_window.isGalleryVisible() ? m_window.gallery().advanceCurrentItem(offset) : results.advanceCurrentRow(offset);
    };
    results.addButton(
        addAction(menu, {tr("&Previous match"), {"P"}, hasTable, "previous"}, [advanceRow] { advanceRow(-1); }));
    results.addButton(addAction(menu, {tr("&Next match"), {"N"}, hasTable, "next"}, [advanceRow] { advanceRow(1); }));
    addAction(menu, {tr("&Filter the table"), {"/"}, hasTable}, [this, &results] {
        m_window.setGalleryVisible(false);
        results.focusFilter();
    });
    menu->addSeparator();
    addVerdictActions(menu);
    menu->addSeparator();
    addCalibrationActions(menu);
    menu->addSeparator();
    const Condition hasPicks = [=, this] {
        return hasMatch() && m_session.tableResult().get<ScanOutput>()->channelLags;
    };
    addAction(menu, {tr("Next &channel"), {"C"}, hasMatch}, [this] { advanceCurrentChannel(m_session, 1); });
    addAction(menu, {tr("Previous c&hannel"), {"Shift+C"}, hasMatch}, [this] { advanceCurrentChannel(m_session, -1); });
    addAction(menu, {tr("Reject or restore the pic&k"), {"Shift+R"}, hasPicks},
              [this] { toggleCurrentPick(m_session); });
    menu->addSeparator();
    addAction(menu,
              {tr("Measure the catalogue's &differential times…"),
               {},
               [=, this] { return hasPicks() && m_session.isUpToDate(); }},
              [this] { m_window.exporter().exportCatalogForDifferentialTimes(); });
}

}  // namespace laglens::gui
