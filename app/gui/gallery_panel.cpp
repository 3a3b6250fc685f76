#include "app/gui/gallery_panel.h"

#include <QAction>
#include <QBoxLayout>
#include <QCheckBox>
#include <QComboBox>
#include <QHideEvent>
#include <QLabel>
#include <QScrollBar>
#include <QToolButton>

#include <map>

#include "app/gui/commands.h"
#include "app/gui/gallery_sidebar.h"
#include "app/gui/panel_widgets.h"
#include "app/gui/thumbnail_cache.h"
#include "app/project/inputs/audio_inputs.h"

namespace laglens::gui {
namespace {

constexpr Index kGalleryCacheByteCount = 128 << 20;

QComboBox* makeFilterChoice(const char* objectName, const QString& accessibleName) {
    auto* choice = new QComboBox;
    choice->setObjectName(objectName);
    choice->setAccessibleName(accessibleName);
    choice->setFocusPolicy(Qt::NoFocus);
    choice->setMaxVisibleItems(24);
    choice->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    choice->setMinimumContentsLength(8);
    return choice;
}

}  // namespace

GalleryPanel::GalleryPanel(Session& session, Player& player)
    : m_session(session),
      m_player(player),
      m_thumbnails(new ThumbnailCache(session.worker(), kGalleryCacheByteCount, this)),
      m_grid(new widgets::ThumbnailGrid([this](int cell) { return makeCell(cell); })),
      m_sidebar(new GallerySidebar),
      m_countLabel(makeHeaderLabel({})),
      m_groupChoice(makeFilterChoice("gallery group", tr("Filter by kernel or class"))),
      m_verdictChoice(makeFilterChoice("gallery verdict", tr("Filter by verdict"))) {
    m_grid->setObjectName("gallery");
    m_grid->setAccessibleName(tr("Gallery"));
    m_countLabel->setObjectName("gallery count");
    m_countLabel->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    m_groupChoice->setMinimumContentsLength(12);
    m_verdictChoice->addItem(tr("Any verdict"));
    m_verdictChoice->addItem(tr("Unreviewed"), static_cast<int>(project::Verdict::None));
    m_verdictChoice->addItem(tr("Accepted"), static_cast<int>(project::Verdict::Accepted));
    m_verdictChoice->addItem(tr("Rejected"), static_cast<int>(project::Verdict::Rejected));
    auto* header = new PanelHeader;
    m_header = header->contentLayout();
    m_header->addWidget(m_countLabel, 1);
    m_header->addWidget(m_groupChoice);
    m_header->addWidget(m_verdictChoice);
    m_header->addSpacing(6);
    auto* body = new QWidget;
    auto* rowLayout = new QHBoxLayout(body);
    rowLayout->setContentsMargins({});
    rowLayout->setSpacing(0);
    rowLayout->addWidget(m_sidebar);
    rowLayout->addWidget(m_grid, 1);
    setPanelLayout(this, header, body);
    setFocusProxy(m_grid);

    connect(&session, &Session::resultChanged, this, &GalleryPanel::requestSource);
    connect(&session, &Session::viewChanged, this, &GalleryPanel::syncSelection);
    connect(&session, &Session::sceneReplaced, this, [this] {
        m_startsAtBestItem = true;
        m_verdictChoice->setCurrentIndex(0);
        m_groupChoice->setCurrentIndex(0);
    });
    connect(m_thumbnails, &ThumbnailCache::failed, &session, &Session::failed);
    connect(m_thumbnails, &ThumbnailCache::imagesAdded, this, [this] {
        m_grid->viewport()->update();
        requestThumbnails();
    });
    connect(m_grid->verticalScrollBar(), &QScrollBar::valueChanged, this, &GalleryPanel::requestThumbnails);
    for (const QComboBox* choice : {m_groupChoice, m_verdictChoice}) {
        connect(choice, &QComboBox::activated, this, [this] {
            updateRows();
            selectCell(0);
            m_grid->setFocus();
        });
    }
    connect(m_grid, &widgets::ThumbnailGrid::currentCellChanged, this,
            [this](int cell) { m_session.setCurrentRow(m_rows[cell]); });
    connect(m_grid, &widgets::ThumbnailGrid::selectedCellsChanged, this, &GalleryPanel::updateHeader);
    connect(m_grid, &widgets::ThumbnailGrid::cellHovered, this, &GalleryPanel::playCell);
    connect(m_grid, &widgets::ThumbnailGrid::closeRequested, this, &GalleryPanel::closeRequested);
    connect(m_grid, &widgets::ThumbnailGrid::openRequested, this, [this] {
        emit closeRequested();
        zoomToSelection(m_session);
    });
}

GalleryPanel::~GalleryPanel() { m_session.worker().cancel(m_sourceTask); }

void GalleryPanel::addButton(QAction* action) {
    addActionButton(*m_header, action)->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
}

void GalleryPanel::showEvent(QShowEvent*) { requestSource(); }

void GalleryPanel::hideEvent(QHideEvent* event) {
    if (event->spontaneous()) return;
    m_session.worker().cancel(std::exchange(m_sourceTask, 0));
    m_requestedOutput = {};
    setSource(getSharedEmpty<GallerySource>());
}

void GalleryPanel::changeEvent(QEvent* event) {
    if (event->type() == QEvent::PaletteChange) requestThumbnails();
}

void GalleryPanel::requestSource() {
    if (!isVisible()) return;
    const project::Result& result = m_session.tableResult();
    updateHeader();
    if (std::exchange(m_requestedOutput, result.output) == result.output) return;
    m_session.worker().cancel(std::exchange(m_sourceTask, 0));
    if (!result.isComplete) return setSource(getSharedEmpty<GallerySource>());
    m_sourceTask = m_session.worker().submit(
        project::Worker::Priority::Visible, [result](const Job&) { return makeShared(makeGallerySource(result)); },
        [this](const Shared<GallerySource>& source) {
            m_sourceTask = 0;
            // A result with the latest verdicts follows, and this one would take them back until then.
            const bool isSuperseded = m_session.isAnalysing() && !m_source->items.empty() &&
                                      source->result.document.reviews != m_session.document().reviews;
            if (!isSuperseded) setSource(source);
        });
}

void GalleryPanel::setSource(const Shared<GallerySource>& source) {
    const project::Result& result = source->result;
    if (result.traces != m_source->result.traces || result.kernels != m_source->result.kernels) m_thumbnails->clear();
    const bool needsCurrentCell = m_rows.empty() || m_grid->getCurrentCell() >= 0;
    m_source = source;
    ++m_sourceVersion;
    m_verdicts = source->verdicts;
    if (result.isComplete) {
        const bool isAudio = project::areInputsAudio(result);
        if (std::exchange(m_isAudio, isAudio) != isAudio) m_sidebar->getHoverCheckBox().setChecked(isAudio);
        m_verdictChoice->setVisible(!m_verdicts.empty());
        updateGroupChoices();
    }
    updateRows();
    if (!m_rows.empty() && std::exchange(m_startsAtBestItem, false)) selectCell(0);
    syncSelection();
    updateSidebar();
    if (needsCurrentCell && m_grid->getCurrentCell() < 0) selectCell(0);
}

void GalleryPanel::updateGroupChoices() {
    const std::vector<GalleryGroup>& groups = m_source->groups;
    std::vector<Index> itemCounts(groups.size());
    for (const GalleryItem& item : m_source->items) ++itemCounts[item.group];

    // Each choice is its text, then the class and the group that it passes.
    QList<QStringList> choices{{m_source->allGroupsText, {}, {}}};
    const auto appendCount = [](const QString& name, Index count) {
        return QStringLiteral("%1 (%2)").arg(name, QString::number(count));
    };
    std::map<QString, std::vector<std::size_t>> groupsByClass;
    for (std::size_t index = 0; index < groups.size(); ++index) groupsByClass[groups[index].className].push_back(index);
    for (std::size_t index = 0; index < groups.size(); ++index) {
        const QString& className = groups[index].className;
        const std::vector<std::size_t>& members = groupsByClass[className];
        if (className.isEmpty() || members.size() == 1) {
            choices.push_back({appendCount(groups[index].name, itemCounts[index]), {}, groups[index].name});
        } else if (index == members.front()) {
            Index classItemCount = 0;
            for (const std::size_t member : members) classItemCount += itemCounts[member];
            choices.push_back({appendCount(tr("Class %1").arg(className), classItemCount), className, {}});
            for (const std::size_t member : members)
                choices.push_back(
                    {"    " + appendCount(groups[member].name, itemCounts[member]), {}, groups[member].name});
        }
    }

    bool isUnchanged = choices.size() == m_groupChoice->count();
    for (int index = 0; isUnchanged && index < choices.size(); ++index)
        isUnchanged = m_groupChoice->itemText(index) == choices[index].front();
    if (isUnchanged) return;
    const QVariant previous = m_groupChoice->currentData();
    m_groupChoice->clear();
    for (const QStringList& choice : choices) m_groupChoice->addItem(choice.front(), choice.mid(1));
    m_groupChoice->setCurrentIndex(std::max(m_groupChoice->findData(previous), 0));
}

GalleryFilter GalleryPanel::getFilter() const {
    const QStringList classAndGroup = m_groupChoice->currentData().toStringList();
    const QVariant verdict = m_verdictChoice->currentData();
    return {classAndGroup.value(0), classAndGroup.value(1),
            verdict.isValid() ? std::optional(static_cast<project::Verdict>(verdict.toInt())) : std::nullopt};
}

void GalleryPanel::updateRows() {
    GalleryFilter filter = getFilter();
    if (std::vector<int> rows = filterGalleryRows(*m_source, m_verdicts, filter); rows != m_rows) {
        m_rows = std::move(rows);
        m_grid->resetCells(std::ssize(m_rows));
    }
    filter.verdict.reset();
    m_sidebar->showVerdictCounts(m_verdicts, filterGalleryRows(*m_source, m_verdicts, filter));
    updateHeader();
    m_grid->viewport()->update();
}

void GalleryPanel::selectCell(int cell) {
    if (m_rows.empty()) return updateSidebar();
    const int clampedCell = figures::roundToItemIndex(cell, std::ssize(m_rows));
    m_grid->setCurrentCell(clampedCell);
    m_session.setCurrentRow(m_rows[clampedCell]);
}

void GalleryPanel::syncSelection() {
    if (m_rows.empty()) return;
    const Index sceneRow = m_session.scene().currentRow().value_or(-1);
    if (const int cell = m_grid->getCurrentCell(); cell < 0 || m_rows[cell] != sceneRow) {
        const auto match = std::ranges::find(m_rows, sceneRow);
        m_grid->setCurrentCell(match == m_rows.end() ? -1 : match - m_rows.begin());
    }
    updateSidebar();
    m_grid->viewport()->update();
}

void GalleryPanel::updateHeader() {
    const project::Document& document = m_session.document();
    const auto [singular, plural] = findAnalysis(document.analysis, document.parameters).rowNoun;
    const auto formatNumber = [](Index count) { return widgets::formatDisplayCount(count, {}, {}).trimmed(); };
    const Index selectedCount = std::ssize(m_grid->getSelectedCells());
    const QString totalText = widgets::formatDisplayCount(std::ssize(m_source->items), singular, plural);
    m_countLabel->setText(
        selectedCount > 1 ? tr("%1 of %2 selected").arg(formatNumber(selectedCount), formatNumber(std::ssize(m_rows)))
        : m_rows.size() < m_source->items.size() ? tr("%1 of %2").arg(formatNumber(std::ssize(m_rows)), totalText)
                                                 : totalText);
    const bool isReviewComplete = getFilter().verdict == project::Verdict::None;
    m_grid->setPlaceholderText(!m_session.tableResult().isComplete ? m_session.context().placeholderText
                               : !m_source->result.isComplete      ? QString()
                               : m_source->items.empty()           ? tr("No score reaches the threshold.")
                               : isReviewComplete                  ? tr("Nothing is left to review here.")
                                                                   : tr("Nothing passes the filter."));
}

void GalleryPanel::updateSidebar() {
    const int cell = m_grid->getCurrentCell();
    m_sidebar->showItem(*m_source, cell < 0 ? std::nullopt : std::optional<Index>(m_rows[cell]));
    requestThumbnails();
}

void GalleryPanel::requestThumbnails() {
    if (m_rows.empty()) return;
    // The cache prefers the latest requests.
    const Range visibleCells = m_grid->getVisibleCells();
    for (Index cell = visibleCells.end - 1; cell >= visibleCells.begin; --cell) getCellImage(cell);
    if (const int cell = m_grid->getCurrentCell(); cell >= 0) {
        const int group = m_source->items[m_rows[cell]].group;
        const QImage image = m_thumbnails->getImage(
            {-1, 1.0 * m_sourceVersion, 1.0 * group},
            makeStyle(m_sidebar->getReferenceSize(), widgets::ColorRole::Kernel), m_source->groups[group].getReference);
        if (!image.isNull()) m_sidebar->setReferenceImage(image);
    }

    // The next page is prefetched only if the cache has room for both, since it would otherwise evict this one.
    const QSize pageSize = m_grid->viewport()->size() * devicePixelRatio();
    const Index pageByteCount = static_cast<Index>(sizeof(QRgb)) * pageSize.width() * pageSize.height();
    if (m_thumbnails->isRendering() || 4 * pageByteCount > kGalleryCacheByteCount) return;
    const Range nextPage = visibleCells.movedBy(visibleCells.size()).intersection({0, std::ssize(m_rows)});
    for (Index cell = nextPage.end - 1; cell >= nextPage.begin; --cell) getCellImage(cell);
}

widgets::ThumbnailStyle GalleryPanel::makeStyle(QSize size, widgets::ColorRole colorRole) const {
    constexpr int kMinLaneHeight = 18;
    constexpr double kMargin = 0.15;
    return {.size = size * devicePixelRatio(),
            .theme = widgets::detectTheme(palette()),
            .isSpectrogram = m_session.context().showsSpectrogram,
            .colorRole = colorRole,
            .maxLaneCount = std::max(1, m_grid->getThumbnailSize().height() / kMinLaneHeight),
            .margin = kMargin};
}

QImage GalleryPanel::getCellImage(int cell) {
    const int row = m_rows[cell];
    const GalleryItem& item = m_source->items[row];
    const widgets::Extent band = item.band.value_or(widgets::Extent{0, 0});
    return m_thumbnails->getImage(
        {1.0 * item.trace, 1.0 * item.positions.begin, 1.0 * item.positions.end, 1.0 * item.group, band.low, band.high},
        makeStyle(m_grid->getThumbnailSize(), widgets::ColorRole::Signal),
        [source = m_source, row] { return makeItemContent(*source, row); });
}

widgets::ThumbnailGrid::Cell GalleryPanel::makeCell(int cell) {
    const int row = m_rows[cell];
    const GalleryItem& item = m_source->items[row];
    widgets::ThumbnailGrid::Cell result{getCellImage(cell), formatItemScore(item), m_source->groups[item.group].name,
                                        formatItemCaption(*m_source, row)};
    if (!m_verdicts.empty() && m_verdicts[row] != project::Verdict::None) {
        result.mark =
            m_verdicts[row] == project::Verdict::Accepted ? widgets::ColorRole::Accepted : widgets::ColorRole::Rejected;
    }
    return result;
}

void GalleryPanel::playCell(int cell) {
    if (!m_sidebar->getHoverCheckBox().isChecked() || !Player::hasAudioDevice()) return;
    const GalleryItem& item = m_source->items[m_rows[cell]];
    m_player.playRange((*m_source->result.traces)[item.trace], item.positions, item.band);
}

void GalleryPanel::reviewSelectedItems(project::Verdict verdict) {
    const std::vector<int> cells = m_grid->getSelectedCells();
    if (cells.empty() || m_verdicts.empty()) return;
    std::vector<Index> rows;
    rows.reserve(cells.size());
    for (const int cell : cells) {
        rows.push_back(m_rows[cell]);
        m_verdicts[m_rows[cell]] = verdict;
    }
    reviewMatches(m_session, m_source->result, rows, verdict);
    const Index previousCount = std::ssize(m_rows);
    updateRows();
    selectCell(cells.back() + 1 - (previousCount - std::ssize(m_rows)));
}

void GalleryPanel::advanceCurrentItem(int offset) { selectCell(m_grid->getCurrentCell() + offset); }

}  // namespace laglens::gui
