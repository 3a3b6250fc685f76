#include "app/gui/side_panels.h"

#include <QBoxLayout>
#include <QLabel>
#include <QMenu>
#include <QScrollArea>
#include <QScrollBar>
#include <QToolButton>

#include "app/figures/class_colors.h"
#include "app/figures/edit_handles.h"
#include "app/gui/appearance.h"
#include "app/gui/commands.h"
#include "app/gui/gallery_source.h"
#include "app/gui/panel_widgets.h"
#include "app/gui/thumbnail_cache.h"
#include "compute/analyses/windowed/stage/windowed_table.h"
#include "compute/analyses/windowed/windowed.h"
#include "compute/core/utc.h"
#include "compute/data/recorder_metadata.h"
#include "compute/pipeline/kernels/kernel_classes.h"
#include "compute/pipeline/kernels/template_channels.h"

namespace laglens::gui {
namespace {

QString formatDuration(Index sampleCount, std::optional<double> rate) {
    if (!rate) return widgets::formatDisplayCount(sampleCount, QObject::tr("sample"), QObject::tr("samples"));
    const double seconds = sampleCount / *rate;
    if (seconds < 1) return widgets::formatDisplayNumber(seconds * 1e3, 3) + " ms";
    if (seconds < 120) return widgets::formatDisplayNumber(seconds, 3) + " s";
    return seconds < 7200 ? widgets::formatDisplayNumber(seconds / 60, 3) + " min"
                          : widgets::formatDisplayNumber(seconds / 3600, 4) + " h";
}

widgets::ItemList::Item makeTraceItem(const Trace& trace, bool holdsEvents = false) {
    widgets::ItemList::Item item{widgets::toDisplayText(trace.name), formatDuration(trace.length(), trace.rate)};
    if (holdsEvents)
        item.detail =
            widgets::formatDisplayCount(std::ssize(trace.segments), QObject::tr("record"), QObject::tr("records"));
    if (trace.rate)
        item.detail += " · " + (*trace.rate < 1000 ? widgets::formatDisplayNumber(*trace.rate, 5) + " Hz"
                                                   : widgets::formatDisplayNumber(*trace.rate / 1000, 5) + " kHz");
    item.toolTip = widgets::formatDisplayCount(trace.length(), QObject::tr("sample"), QObject::tr("samples"));
    if (const std::optional<UtcTime> start = getRecordedStart(trace))
        item.toolTip += QObject::tr(" from %1").arg(widgets::toDisplayText(formatUtc(*start)));
    if (const std::string site(getSite(trace)); !site.empty()) {
        item.detail.prepend(widgets::toDisplayText(site) + " · ");
    }
    if (trace.segments.size() > 1)
        item.toolTip +=
            ", " + widgets::formatDisplayCount(std::ssize(trace.segments) - 1, QObject::tr("gap"), QObject::tr("gaps"));
    if (!trace.segments.empty() && !isLazy(trace)) item.thumbnail = loadSamples(trace.segments.front().samples);
    return item;
}

widgets::ItemList::Item makeKernelItem(const project::Result& result, const project::Document& document,
                                       Index entryIndex) {
    const KernelEntry& entry = result.kernels->entries[entryIndex];
    const KernelEdit edit = figures::getKernelEdit(document, entry.id);
    const std::optional<double> rate =
        entry.kernel.rate || result.traces->empty() ? entry.kernel.rate : result.traces->front().rate;
    widgets::ItemList::Item item{widgets::toDisplayText(edit.name.empty() ? entry.kernel.name : edit.name),
                                 formatDuration(entry.kernel.length(), rate), widgets::toDisplayText(entry.origin),
                                 entry.kernel.waveform(), !edit.disabled};
    if (!entry.errorMessage.empty())
        return {item.name, QObject::tr("cannot be made"), widgets::toDisplayText(entry.errorMessage), {}, false};
    if (entry.kernel.channels.size() > 1) item.detail = QObject::tr("%1 ch").arg(entry.kernel.channels.size());
    if (const std::vector<DroppedChannel> dropped = findDroppedChannels(result, entry.id); !dropped.empty()) {
        const std::size_t usedCount = entry.kernel.channels.size();
        item.detail = QObject::tr("%1 of %2 ch").arg(usedCount).arg(usedCount + dropped.size());
        for (const DroppedChannel& channel : dropped)
            item.toolTip +=
                '\n' + QObject::tr("Dropped %1 %2: %3")
                           .arg(widgets::toDisplayText(channel.channel), widgets::toDisplayText(channel.phase),
                                widgets::toDisplayText(channel.reason));
    }
    const std::vector<Index>& entryIndices = result.kernels->entryIndices;
    if (result.isComplete && result.get<ScanOutput>() && entry.enabled) {
        const Index kernel = std::ranges::lower_bound(entryIndices, entryIndex) - entryIndices.begin();
        Index matchCount = 0;
        for (const TraceScan& scan : result.get<ScanOutput>()->scans) matchCount += scan.kernels[kernel].matchCount;
        item.detail += " · " + widgets::formatDisplayCount(matchCount, QObject::tr("match"), QObject::tr("matches"));
    }
    if (entry.className != entry.kernel.name)
        item.toolTip += QObject::tr("\nClass: %1").arg(widgets::toDisplayText(entry.className));
    if (entry.threshold.kind != Threshold::Kind::Default) {
        item.toolTip += QObject::tr("\nThreshold: %1").arg(widgets::toDisplayText(toText(entry.threshold)));
        item.detail = QStringLiteral("≥ %1 · %2")
                          .arg(widgets::toDisplayText(toText(entry.threshold)), item.detail.section(" · ", -1));
    }
    // Numbered labels already begin with their class.
    if (entry.className != entry.kernel.name && !entry.kernel.name.starts_with(entry.className + ' '))
        item.detail = widgets::toDisplayText(entry.className) + " · " + item.detail.section(" · ", -1);
    return item;
}

/// Returns the keys of the parameters that have no effect because the document has no input that they apply to.
std::set<std::string> findUnusedParameterKeys(const project::Document& document, const KernelSet& kernels) {
    std::set<std::string> keys;
    if (project::usesWindows(document) && document.kernels.pickFiles.isEmpty() &&
        document.parameters.isDefault("marker"))
        keys = {"length", "before", "phase-lengths", "phase-channels", "min-snr"};
    if (document.kernels.files.isEmpty()) keys.insert({"array-kernels", "kernels-conditioned"});
    const auto isNetworkTemplate = [](const KernelEntry& entry) {
        return entry.kernel.channels.size() > 1 || !entry.picks.empty();
    };
    if (std::ranges::any_of(kernels.entries, isNetworkTemplate)) return keys;
    for (const char* key : {"min-channels", "slack", "pick-lag", "pick-threshold"}) {
        if (document.parameters.isDefault(key)) keys.insert(key);
    }
    return keys;
}

}  // namespace

SidePanel::SidePanel(const QString& name) : QDockWidget(name), m_headerLabel(makeHeaderLabel(name)) {
    setObjectName(name);
    setFeatures(DockWidgetClosable | DockWidgetMovable);
    auto* header = new PanelHeader;
    header->contentLayout()->addWidget(m_headerLabel, 1);
    setTitleBarWidget(header);
}

void SidePanel::setHeaderText(const QString& text) { m_headerLabel->setText(text); }

void SidePanel::setMenu(QMenu* menu, const QString& toolTip) {
    QToolButton* button = makeFlatButton();
    button->setIcon(loadIcon("add"));
    button->setToolTip(toolTip);
    button->setAccessibleName(toolTip);
    titleBarWidget()->layout()->addWidget(button);
    connect(button, &QToolButton::clicked, menu,
            [menu, button] { menu->popup(button->mapToGlobal(button->rect().bottomLeft())); });
    widget()->setContextMenuPolicy(Qt::CustomContextMenu);
    connect(widget(), &QWidget::customContextMenuRequested, menu,
            [this, menu](QPoint position) { menu->popup(widget()->mapToGlobal(position)); });
}

TracesPanel::TracesPanel(Session& session)
    : SidePanel(tr("Traces")), m_session(session), m_list(new widgets::ItemList(widgets::ColorRole::Signal)) {
    m_list->setObjectName("traces");
    setWidget(m_list);
    connect(m_list, &widgets::ItemList::currentRowChanged, &session, &Session::setCurrentTrace);
    connect(&session, &Session::resultChanged, this, &TracesPanel::updateTraces);
    connect(&session, &Session::viewChanged, this, [this] { m_list->setCurrentRow(m_session.context().currentTrace); });
}

void TracesPanel::updateTraces() {
    const Shared<Traces> traces = m_session.result().traces;
    const QString name = m_session.document().analysis == Analysis::Match ? tr("Queries") : tr("Traces");
    setHeaderText(traces->size() > 1 ? QStringLiteral("%1 (%2)").arg(name).arg(traces->size()) : name);
    m_list->setItems(
        std::ssize(*traces),
        [traces, holdsEvents = !m_session.timeline().getEvents().empty()](int trace) {
            return makeTraceItem((*traces)[trace], holdsEvents);
        },
        m_session.document().inputs.isEmpty() ? tr("Drop recordings here.") : QString());
    m_list->setCurrentRow(m_session.context().currentTrace);
}

KernelsPanel::KernelsPanel(Session& session)
    : SidePanel(tr("Kernels")), m_session(session), m_list(new widgets::ItemList(widgets::ColorRole::Kernel)) {
    constexpr Index kThumbnailCacheByteCount = 8 << 20;
    m_thumbnails = new ThumbnailCache(session.worker(), kThumbnailCacheByteCount, this);
    connect(m_thumbnails, &ThumbnailCache::imagesAdded, m_list->viewport(), qOverload<>(&QWidget::update));
    m_list->setObjectName("kernels");
    m_list->setSelectionMode(QAbstractItemView::ExtendedSelection);
    setWidget(m_list);
    connect(m_list, &widgets::ItemList::currentRowChanged, this, [this](int row) {
        if (!showsLibrary()) return m_session.setCurrentKernel(getRowId(row));
        m_session.context().currentEntry = row;
        m_session.setCurrentTrace(m_session.context().currentTrace);
    });
    connect(m_list, &widgets::ItemList::toggled, this, [this](int row, bool enabled) {
        editKernels(m_session, tr("Switch a kernel"), {getRowId(row)},
                    [enabled](KernelEdit& edit) { edit.disabled = !enabled; });
    });
    connect(m_list, &widgets::ItemList::renamed, this, [this](int row, const QString& name) {
        editKernels(m_session, tr("Rename a kernel"), {getRowId(row)},
                    [&name](KernelEdit& edit) { edit.name = name.toStdString(); });
    });
    connect(&session, &Session::resultChanged, this, &KernelsPanel::updateKernels);
    connect(&session, &Session::viewChanged, this, &KernelsPanel::syncSelection);
}

void KernelsPanel::updateKernels() {
    const project::Result& result = m_session.result();
    const Analysis analysis = m_session.document().analysis;
    const bool listsWindows = analysis == Analysis::Pairs || analysis == Analysis::Matrix;
    if (m_kernels != result.kernels) m_thumbnails->clear();
    m_kernels = result.kernels;
    m_entryIndices = orderEntriesByClass(*m_kernels);
    if (showsLibrary()) {
        const Shared<Traces> library = m_session.tableResult().get<MatchOutput>()
                                           ? m_session.tableResult().get<MatchOutput>()->entries
                                           : std::make_shared<const Traces>();
        m_list->setItems(
            std::ssize(*library), [library](int entry) { return makeTraceItem((*library)[entry]); },
            tr("Drop a library here."));
    } else {
        m_list->setItems(
            std::ssize(m_kernels->entries),
            [this, result, colors = figures::ClassColors(*m_kernels)](int row) {
                widgets::ItemList::Item item = makeItem(result, m_entryIndices[row]);
                item.groupColor = colors.findEntryColor(m_entryIndices[row]);
                return item;
            },
            project::getAnalysisKind(m_session.document()) == AnalysisKind::DifferentialTimes
                ? tr("This report cuts its windows at the picks.")
            : listsWindows && !project::usesWindows(m_session.document()) ? tr("This report takes whole traces.")
            : listsWindows
                ? tr("Whole traces are compared. To compare time ranges, select each in the Traces detail and press K.")
                : tr("Select a time range and press K, or drop kernel files here."));
    }
    const QString name = showsLibrary() ? tr("Library") : listsWindows ? tr("Windows") : tr("Kernels");
    const int count = m_list->model()->rowCount();
    setHeaderText(count > 1 ? QStringLiteral("%1 (%2)").arg(name).arg(count) : name);
    syncSelection();
}

widgets::ItemList::Item KernelsPanel::makeItem(const project::Result& result, Index entryIndex) const {
    widgets::ItemList::Item item = makeKernelItem(result, m_session.document(), entryIndex);
    const Parameters parameters = project::getEffectiveParameters(result);
    if (parameters.text("features") != "spectrogram") return item;
    const std::optional<widgets::Extent> band = getKernelBand(result.kernels->entries[entryIndex].kernel, parameters);
    item.getImage = [this, kernels = result.kernels, entryIndex, band](QSize size) {
        const widgets::Extent bandKey = band.value_or(widgets::Extent{0, 0});
        return m_thumbnails->getImage({1.0 * entryIndex, bandKey.low, bandKey.high},
                                      {.size = size, .theme = widgets::detectTheme(palette()), .isSpectrogram = true},
                                      [=] { return makeKernelContent(*kernels, entryIndex, band); });
    };
    return item;
}

void KernelsPanel::syncSelection() {
    if (showsLibrary()) return m_list->setCurrentRow(m_session.context().currentEntry);
    const KernelEntry* currentEntry = m_session.context().findCurrentKernelEntry();
    if (currentEntry && m_kernels == m_session.result().kernels)
        m_list->setCurrentRow(std::ranges::find(m_entryIndices, currentEntry - m_kernels->entries.data()) -
                              m_entryIndices.begin());
}

std::vector<std::string> KernelsPanel::getSelectedIds() const {
    std::vector<std::string> ids;
    if (showsLibrary()) return ids;
    for (const int row : m_list->selectedRows()) ids.push_back(getRowId(row));
    if (const KernelEntry* currentEntry = m_session.context().findCurrentKernelEntry(); currentEntry && ids.empty())
        ids.push_back(currentEntry->id);
    return ids;
}

void KernelsPanel::renameCurrentKernel() {
    show();
    m_list->edit(m_list->currentIndex());
}

ParametersPanel::ParametersPanel(Session& session)
    : SidePanel(tr("Parameters")), m_session(session), m_form(new widgets::ParameterForm) {
    auto* scrollArea = new QScrollArea;
    scrollArea->setWidget(m_form);
    scrollArea->setWidgetResizable(true);
    scrollArea->setFrameShape(QFrame::NoFrame);
    scrollArea->setFocusPolicy(Qt::NoFocus);
    scrollArea->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    scrollArea->setMinimumWidth(m_form->minimumSizeHint().width() +
                                scrollArea->verticalScrollBar()->sizeHint().width());
    setWidget(scrollArea);
    connect(
        m_form, &widgets::ParameterForm::edited, this, [this](const Parameter& parameter, const ParameterValue& value) {
            m_session.applyEdit(tr("Change “%1”").arg(parameter.label),
                                [&](project::Document& document) { document.parameters.set(parameter.key, value); });
        });
    connect(m_form, &widgets::ParameterForm::inputRejected, &session, &Session::failed);
    connect(m_form, &widgets::ParameterForm::dragStarted, &session, &Session::beginGesture);
    connect(m_form, &widgets::ParameterForm::dragFinished, &session, &Session::endGesture);
    for (const auto signal : {&Session::documentChanged, &Session::resultChanged, &Session::gestureEnded})
        connect(&session, signal, this, &ParametersPanel::updateParameters);
    // The calibration panel, which may cover this one, is only for scans.
    connect(&session, &Session::sceneReplaced, this, [this] {
        if (m_session.document().analysis != Analysis::Scan) raise();
    });
}

void ParametersPanel::focusParameter(const std::string& key) {
    show();
    raise();
    QWidget* editor = m_form->revealEditor(key);
    editor->setFocus(Qt::TabFocusReason);
    // Deferred until the expanded group has been laid out.
    QTimer::singleShot(0, editor, [this, editor] { static_cast<QScrollArea*>(widget())->ensureWidgetVisible(editor); });
}

void ParametersPanel::updateParameters() {
    const project::Document& document = m_session.document();
    m_form->setParameters(document.analysis, document.parameters, makeSliderHints(),
                          findUnusedParameterKeys(document, *m_session.result().kernels));
}

widgets::ParameterForm::SliderHints ParametersPanel::makeSliderHints() const {
    widgets::ParameterForm::SliderHints hints{{"atoms", {{{1, 1e5}, true}, 1000}},
                                              {"target-snr", {{{1, 60}}}},
                                              {"cut", {{{0, 1}}}},
                                              {"water-level", {{{1e-6, 1}, true}}}};
    const project::Document& document = m_session.document();
    if (document.analysis != Analysis::Scan) hints["top"] = {{{1, 1000}, true}};
    if (document.analysis != Analysis::Scan || document.parameters.choice<Score>("score") == Score::Pearson)
        hints["threshold"] = {{{0.01, 1}}};
    const Trace* trace = m_session.timeline().currentTrace();
    if (!trace) return hints;
    const double rate = trace->rate.value_or(1);
    const widgets::Extent durations{1 / rate, std::max<Index>(trace->length(), 10) / rate};
    hints["band"] = {{figures::getBandLimits(rate), true}};
    hints["max-lag"] = {{durations, true}, durations.high};
    if (const Shared<WindowedPairs>& windowed = findWindowedPairs(m_session.tableResult())) {
        const WindowedOptions& options = windowed->plan->options;
        hints["length"] = {
            {{std::min(16 / rate, durations.high / 2), durations.high}, true}, options.length / rate, true};
        hints["max-lag"] = {
            {{1 / rate, std::max<Index>(options.length, 10) / rate}, true}, options.maxLag / rate, true};
    }
    hints["separation"] = {{durations, true}};
    if (const KernelEntry* entry = m_session.context().findCurrentKernelEntry())
        hints["separation"].effectiveValue = entry->kernel.length() / rate;
    const Shared<ScanOutput>& scan = m_session.tableResult().get<ScanOutput>();
    if (scan && hints.contains("threshold") && !scan->scans.back().kernels.empty())
        hints["threshold"].effectiveValue = scan->scans.back().kernels.front().threshold;
    return hints;
}

}  // namespace laglens::gui
