#include "app/gui/calibration_panel.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QHeaderView>
#include <QLabel>
#include <QPushButton>
#include <QTreeWidget>

#include <algorithm>

#include "app/figures/calibration_plots.h"
#include "app/figures/class_colors.h"
#include "app/gui/panel_widgets.h"
#include "app/project/document/class_kernels.h"
#include "app/project/runner/document_runner.h"
#include "compute/pipeline/kernels/kernel_classes.h"

namespace laglens::gui {
namespace {

using project::CalibrationSource;

constexpr int kMaxVisibleClassCount = 5;

QString formatFraction(double value) { return QString::number(value, 'f', 2); }

QString formatOperatingPoint(const OperatingPoint& point) {
    return QObject::tr("%1 true, %2 false, %3 missed; precision %4, recall %5")
        .arg(point.trueCount)
        .arg(point.matchCount - point.trueCount)
        .arg(point.annotationCount - point.trueCount)
        .arg(formatFraction(point.getPrecision()), formatFraction(point.getRecall()));
}

QString formatLegend(const std::vector<widgets::LegendEntry>& legend, widgets::Theme theme) {
    QStringList entries;
    for (const widgets::LegendEntry& entry : legend)
        entries << QStringLiteral("<font color=\"%1\">— %2</font>")
                       .arg(widgets::getThemeColor(entry.colorRole, theme).name(), entry.text);
    return entries.join(" &nbsp;");
}

QPushButton* makePanelButton(const QString& text, const char* objectName, const QString& toolTip) {
    auto* button = new QPushButton(text);
    button->setObjectName(objectName);
    button->setToolTip(toolTip);
    button->setFocusPolicy(Qt::TabFocus);
    return button;
}

QHBoxLayout* makePanelRow(QWidget* stretched, QWidget* fixed) {
    auto* row = new QHBoxLayout;
    row->setContentsMargins(6, 0, 6, 0);
    row->addWidget(stretched, 1);
    row->addWidget(fixed);
    return row;
}

}  // namespace

CalibrationPanel::CalibrationPanel(Session& session)
    : SidePanel(tr("Calibration")),
      m_session(session),
      m_source(new QComboBox),
      m_classList(new QTreeWidget),
      m_legend(new QLabel),
      m_plot(new widgets::PlotView),
      m_setButton(makePanelButton({}, "set-best", tr("Gives this class the threshold with the best F1."))),
      m_setAllButton(
          makePanelButton(tr("Set all"), "set-all-best", tr("Gives every class the threshold with its best F1."))),
      m_missedLabel(makeHeaderLabel({})),
      m_kernelButton(
          makePanelButton(tr("Make kernel"), "missed-kernel", tr("Makes the chosen call a kernel of this class."))),
      m_missedList(new widgets::ItemList(widgets::ColorRole::Limit)) {
    m_source->setObjectName("calibration-source");
    m_source->setAccessibleName(tr("Calibrate against"));
    m_source->addItems({tr("From annotations"), tr("From verdicts")});
    m_source->setCurrentIndex(static_cast<int>(CalibrationSource::Verdicts));
    m_source->setFocusPolicy(Qt::TabFocus);
    QPushButton* addButton =
        makePanelButton(tr("Add…"), "add-annotations", tr("Adds Audacity labels, Raven tables or CSV as annotations."));
    m_classList->setObjectName("classes");
    m_classList->setHeaderLabels({tr("Class"), tr("F1 now"), tr("Best"), tr("at")});
    m_classList->setRootIsDecorated(false);
    m_classList->setMinimumWidth(19 * fontMetrics().height());
    m_classList->setUniformRowHeights(true);
    m_classList->setFrameShape(QFrame::NoFrame);
    m_classList->setFocusPolicy(Qt::TabFocus);
    m_classList->header()->setStretchLastSection(false);
    m_classList->header()->setSectionResizeMode(QHeaderView::ResizeToContents);
    m_classList->header()->setSectionResizeMode(0, QHeaderView::Stretch);
    m_legend->setAlignment(Qt::AlignCenter);
    m_legend->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    m_plot->setObjectName("calibration");
    m_plot->setAccessibleName(tr("Precision and recall"));
    m_plot->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
    m_plot->setMinimumSize(180, 140);
    m_plot->setBuilder([this] { return buildFigure(); });
    m_missedList->setObjectName("missed");

    auto* body = new QWidget;
    auto* layout = new QVBoxLayout(body);
    layout->setContentsMargins(0, 4, 0, 0);
    layout->setSpacing(3);
    layout->addLayout(makePanelRow(m_source, addButton));
    layout->addWidget(m_classList);
    layout->addWidget(m_legend);
    layout->addWidget(m_plot, 5);
    layout->addLayout(makePanelRow(m_setButton, m_setAllButton));
    layout->addLayout(makePanelRow(m_missedLabel, m_kernelButton));
    layout->addWidget(m_missedList, 3);
    setWidget(body);

    connect(addButton, &QPushButton::clicked, this, &CalibrationPanel::annotationsRequested);
    connect(m_source, &QComboBox::currentIndexChanged, this, [this] {
        m_isOutdated = true;
        requestCalibration();
    });
    connect(m_classList, &QTreeWidget::currentItemChanged, this, [this](QTreeWidgetItem* item) {
        if (item) m_session.setCurrentKernel(item->data(0, Qt::UserRole).toByteArray().toStdString());
    });
    connect(m_setButton, &QPushButton::clicked, this,
            [this] { setBestThresholds({*m_currentClass, *m_currentClass + 1}); });
    connect(m_setAllButton, &QPushButton::clicked, this,
            [this] { setBestThresholds({0, std::ssize(m_calibration->extended->classes)}); });
    connect(m_kernelButton, &QPushButton::clicked, this, &CalibrationPanel::addMissedKernel);
    connect(m_missedList, &widgets::ItemList::currentRowChanged, this, &CalibrationPanel::showMissedRange);
    connect(m_missedList, &QAbstractItemView::clicked, this,
            [this](const QModelIndex& index) { showMissedRange(index.row()); });
    connect(m_plot, &widgets::PlotView::dragStarted, &session, &Session::beginGesture);
    connect(m_plot, &widgets::PlotView::dragFinished, &session, &Session::endGesture);
    connect(this, &QDockWidget::visibilityChanged, this, [this](bool isVisible) {
        m_isInFront = isVisible;
        requestCalibration();
    });
    connect(&session, &Session::resultChanged, this, &CalibrationPanel::onResultChanged);
    connect(&session, &Session::viewChanged, this, &CalibrationPanel::updateCurrentClass);
    connect(&session, &Session::viewChanged, m_plot, &widgets::PlotView::refresh);
    connect(&session, &Session::documentChanged, m_plot, &widgets::PlotView::refresh);
    connect(&session, &Session::documentChanged, this, &CalibrationPanel::updateButtons);
    connect(&session.worker(), &project::Worker::taskFailed, this, [this](project::Worker::TaskId task) {
        if (task != m_task) return;
        m_calibration.reset();
        onCalibrationFinished();
    });
    updateClassList();
}

CalibrationPanel::~CalibrationPanel() {
    disconnect(this, &QDockWidget::visibilityChanged, this, nullptr);
    m_session.worker().cancel(m_task);
}

void CalibrationPanel::bringToFront() {
    show();
    raise();
}

void CalibrationPanel::onResultChanged() {
    const project::Result& result = m_session.tableResult();
    m_isOutdated = true;
    if (result.isComplete || m_session.document().annotationFiles.isEmpty()) {
        const QStringList files = result.annotations ? result.document.annotationFiles : QStringList();
        const bool hasNewFile =
            std::ranges::any_of(files, [&](const QString& path) { return !m_knownAnnotationFiles.contains(path); });
        if (std::exchange(m_knownAnnotationFiles, files) != files) {
            m_source->setCurrentIndex(
                static_cast<int>(files.isEmpty() ? CalibrationSource::Verdicts : CalibrationSource::Annotations));
        }
        if (hasNewFile) bringToFront();
    }
    requestCalibration();
}

void CalibrationPanel::requestCalibration() {
    const project::Result& result = m_session.tableResult();
    const auto source = static_cast<CalibrationSource>(m_source->currentIndex());
    const bool hasLabels =
        result.get<ScanOutput>() &&
        (source == CalibrationSource::Annotations ? result.evaluation != nullptr : !result.document.reviews.empty());
    // A scan whose scores are still valid finishes, since the next task reuses it.
    if (m_task != 0 && (!hasLabels || project::needsNewScores(m_taskDocument, m_session.document())))
        m_session.worker().cancel(std::exchange(m_task, 0));
    if (m_calibration && (!hasLabels || m_calibration->result.traces != result.traces)) {
        m_calibration.reset();
        updateClassList();
    }
    if (hasLabels && m_task == 0 && m_isOutdated && m_isInFront && m_session.isUpToDate()) {
        m_isOutdated = false;
        m_taskDocument = result.document;
        m_task = m_session.worker().submitBackground(
            [this, calibrator = m_calibrator, result, source](const RunOptions& options, Backends& backends) {
                return [this, calibration = calibrator->calibrate(result, source, options, backends)] {
                    m_calibration = calibration;
                    onCalibrationFinished();
                };
            });
    }
    updateButtons();
    m_plot->refresh();
}

void CalibrationPanel::onCalibrationFinished() {
    m_task = 0;
    updateClassList();
    requestCalibration();
}

void CalibrationPanel::updateClassList() {
    {
        const QSignalBlocker blocker(m_classList);
        m_classList->clear();
        const KernelSet& kernels = m_calibration ? *m_calibration->result.kernels : *getSharedEmpty<KernelSet>();
        const figures::ClassColors colors(kernels);
        QList<QTreeWidgetItem*> items;
        for (Index kernel = 0; const Index classIndex : listDictionaryClasses(kernels).indices) {
            const Index entry = kernels.entryIndices[kernel++];
            if (classIndex < items.size()) continue;
            const auto& [name, curve, total, best, missedRanges] = m_calibration->extended->classes[classIndex];
            const OperatingPoint& present = m_calibration->present->classes[classIndex].total;
            auto* item = new QTreeWidgetItem({widgets::toDisplayText(name),
                                              present.annotationCount > 0 ? formatFraction(present.getF1()) : QString(),
                                              best ? formatFraction(best->getF1()) : QString(),
                                              best ? widgets::formatDisplayNumber(best->threshold, 4) : QString()});
            item->setData(0, Qt::UserRole, QByteArray::fromStdString(kernels.entries[entry].id));
            if (const auto color = colors.findEntryColor(entry))
                item->setData(0, Qt::DecorationRole, widgets::getThemeColor(*color, widgets::detectTheme(palette())));
            item->setToolTip(0, widgets::escapeToolTip(item->text(0)));
            item->setToolTip(1, formatOperatingPoint(present));
            for (const int column : {2, 3}) item->setToolTip(column, best ? formatOperatingPoint(*best) : QString());
            items << item;
        }
        m_classList->setIconSize(QSize(9, 9));
        m_classList->addTopLevelItems(items);
        m_classList->setVisible(!items.isEmpty());
        m_classList->setFixedHeight(m_classList->header()->sizeHint().height() + 2 +
                                    std::min<int>(items.size(), kMaxVisibleClassCount) *
                                        std::max(m_classList->sizeHintForRow(0), 0));
    }
    m_currentClass.reset();
    m_legend->clear();
    m_missedLabel->clear();
    m_missedList->setItems(0, {}, {});
    updateCurrentClass();
    updateButtons();
}

void CalibrationPanel::updateCurrentClass() {
    if (!m_calibration) return;
    const std::vector<ClassEvaluation>& classes = m_calibration->present->classes;
    const KernelEntry* entry = m_session.context().findCurrentKernelEntry();
    const auto evaluation =
        entry ? std::ranges::find(classes, entry->className, &ClassEvaluation::name) : classes.end();
    const Index classIndex = evaluation != classes.end() ? evaluation - classes.begin() : m_currentClass.value_or(0);
    if (std::exchange(m_currentClass, classIndex) == classIndex) return;
    const QSignalBlocker blocker(m_classList);
    m_classList->setCurrentItem(m_classList->topLevelItem(static_cast<int>(classIndex)));

    const ClassEvaluation& extended = m_calibration->extended->classes[classIndex];
    m_legend->setText(extended.curve.empty() ? QString()
                                             : formatLegend(figures::makeCalibrationPane(extended).legend,
                                                            widgets::detectTheme(palette())));
    const ClassEvaluation& present = classes[classIndex];
    m_missedLabel->setText(tr("Missed: %1 of %2").arg(present.missedRanges.size()).arg(present.total.annotationCount));
    m_missedList->setItems(0, {}, {});
    m_missedList->setItems(static_cast<int>(present.missedRanges.size()),
                           [this](int row) {
                               const AnnotatedRange& range = *findMissedRange(row);
                               return widgets::ItemList::Item{
                                   tr("%1 to %2 s").arg(range.begin, 0, 'f', 2).arg(range.end, 0, 'f', 2),
                                   widgets::toDisplayText((*m_calibration->result.traces)[range.trace].name)};
                           },
                           {});
    updateButtons();
    m_plot->refresh();
}

void CalibrationPanel::updateButtons() {
    const ClassEvaluation* current = m_currentClass ? &m_calibration->extended->classes[*m_currentClass] : nullptr;
    const bool isCurrent =
        m_calibration && !project::needsNewScores(m_calibration->result.document, m_session.document());
    const bool hasBest = current != nullptr && current->best;
    m_setButton->setText(hasBest ? tr("Set %1").arg(widgets::formatDisplayNumber(current->best->threshold, 4))
                                 : tr("Set the best"));
    m_setButton->setEnabled(isCurrent && hasBest);
    m_setAllButton->setEnabled(
        isCurrent && std::ranges::any_of(m_calibration->extended->classes, [](const ClassEvaluation& evaluation) {
            return evaluation.best.has_value();
        }));
    m_kernelButton->setEnabled(isCurrent && findMissedRange(m_missedList->currentIndex().row()) != nullptr);
}

QString CalibrationPanel::getPlaceholderText() const {
    if (m_session.document().analysis != Analysis::Scan) return tr("Calibration is for scans.");
    if (m_task != 0 || m_session.isAnalysing()) return tr("Working…");
    if (!m_session.tableResult().isComplete) return tr("Add kernels first.");
    if (m_calibration && m_calibration->annotations->isExhaustive)
        return tr("This class has no match\nin an annotated recording.");
    return static_cast<CalibrationSource>(m_source->currentIndex()) == CalibrationSource::Annotations
               ? tr("Add Audacity labels,\nRaven tables or CSV.")
               : tr("Accept and reject matches\nof this class with A and R,\nor add annotations.");
}

std::optional<double> CalibrationPanel::findPresentThreshold() const {
    const project::Result& result = m_session.tableResult();
    const KernelEntry* entry = m_session.context().findCurrentKernelEntry();
    if (!result.get<ScanOutput>() || entry == nullptr ||
        entry->className != m_calibration->present->classes[*m_currentClass].name)
        return {};
    std::optional<double> threshold;
    for (Index kernel = 0; kernel < std::ssize(result.kernels->dictionary); ++kernel) {
        if (result.kernels->entry(kernel).id != entry->id) continue;
        for (const TraceScan& scan : result.get<ScanOutput>()->scans) {
            if (scan.kernels[kernel].threshold &&
                std::ranges::contains(scan.input->traceIndices, m_session.context().currentTrace))
                threshold = scan.kernels[kernel].threshold;
        }
    }
    return threshold;
}

widgets::Figure CalibrationPanel::buildFigure() {
    if (!m_currentClass || m_calibration->extended->classes[*m_currentClass].curve.empty())
        return figures::makeMessageFigure(getPlaceholderText());
    const ClassEvaluation& evaluation = m_calibration->extended->classes[*m_currentClass];
    widgets::Pane pane = figures::makeCalibrationPane(evaluation);
    pane.legend.clear();  // In so narrow a plot it would cover the curves, so m_legend shows it.
    pane.isStale = !m_setButton->isEnabled() && evaluation.best;
    const widgets::Extent limits{evaluation.curve.back().threshold / 2, pane.x.range.high};
    const auto onMove = [this, limits, name = evaluation.name](double score) {
        const Threshold threshold{Threshold::Kind::Absolute, widgets::roundToSignificantDigits(
                                                                 std::min(std::max(score, limits.low), limits.high))};
        m_session.applyEdit(tr("Change the threshold"), [&](project::Document& document) {
            project::setClassThreshold(document, *m_session.result().kernels, name, threshold);
        });
    };
    if (const std::optional<double> threshold = findPresentThreshold()) {
        pane.handles.push_back({Qt::Vertical, pane.x.range.clamp(*threshold),
                                widgets::formatDisplayNumber(*threshold, 3), widgets::ColorRole::Limit, onMove});
    }
    return {.rows = {{{pane}}}};
}

void CalibrationPanel::setBestThresholds(Range classes) {
    const Shared<Evaluation> evaluation = m_calibration->extended;
    const auto setThresholds = [&](project::Document& document) {
        const KernelSet& kernels = *m_session.result().kernels;
        for (const auto& [name, curve, total, best, missedRanges] :
             std::span(evaluation->classes).subspan(classes.begin, classes.size())) {
            if (best) project::setClassThreshold(document, kernels, name, {Threshold::Kind::Absolute, best->threshold});
        }
        // The precision was measured with one match for each call.
        if (kernels.dictionary.size() > evaluation->classes.size()) document.parameters.set("best-per-class", true);
    };
    m_session.applyEdit(classes.size() > 1 ? tr("Set the best thresholds") : tr("Set the best threshold"),
                        setThresholds);
}

const AnnotatedRange* CalibrationPanel::findMissedRange(int row) const {
    if (!m_currentClass) return nullptr;
    const std::vector<Index>& missed = m_calibration->present->classes[*m_currentClass].missedRanges;
    return row >= 0 && row < std::ssize(missed) ? &m_calibration->annotations->ranges[missed[row]] : nullptr;
}

void CalibrationPanel::showMissedRange(int row) {
    constexpr double kPaddingInLengths = 4;
    const AnnotatedRange* range = findMissedRange(row);
    if (range == nullptr || m_calibration->result.traces != m_session.result().traces) return;
    emit missedRangeShown();
    m_session.setCurrentTrace(range->trace);
    const widgets::Extent times = figures::getAnnotationTimes(m_calibration->result, *range, m_session.timeline());
    m_session.timeline().zoom()->setVisibleRange(times.withPadding(kPaddingInLengths));
    m_session.context().selectTimeRange(times);
    if (range->band && m_session.context().showsSpectrogram)
        m_session.context().selectedBand = {range->band->first, range->band->second};
    m_session.notifyViewChanged();
    updateButtons();
}

void CalibrationPanel::addMissedKernel() {
    const AnnotatedRange range = *findMissedRange(m_missedList->currentIndex().row());
    m_session.context().selection.reset();
    m_session.applyEdit(tr("Make a kernel"), [&](project::Document& document) {
        project::addAnnotationKernel(document, m_calibration->result, range,
                                     m_calibration->present->classes[*m_currentClass].name);
    });
    m_session.notifyViewChanged();
}

}  // namespace laglens::gui
