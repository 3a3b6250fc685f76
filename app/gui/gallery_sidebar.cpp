#include "app/gui/gallery_sidebar.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QLabel>

#include "app/gui/panel_widgets.h"
#include "compute/data/recorder_metadata.h"
#include "widgets/controls/thumbnail_grid.h"
#include "widgets/plot/text.h"

namespace laglens::gui {
namespace {

constexpr int kSidebarMargin = 10;

QLabel* makeSidebarLabel(const char* objectName) {
    auto* label = new QLabel;
    label->setObjectName(objectName);
    label->setTextFormat(Qt::PlainText);
    label->setAlignment(Qt::AlignTop);
    return label;
}

}  // namespace

GallerySidebar::GallerySidebar()
    : m_referenceTitle(makeHeaderLabel({})),
      m_referenceImage(makeSidebarLabel("gallery reference")),
      m_referenceText(makeSidebarLabel("gallery reference text")),
      m_itemText(makeSidebarLabel("gallery item")),
      m_verdictCounts(makeSidebarLabel("gallery verdict counts")),
      m_keys(makeSidebarLabel("gallery keys")),
      m_hoverCheckBox(new QCheckBox(tr("Listen on hover"))) {
    setFixedWidth(fontMetrics().horizontalAdvance("0000-00-00 00:00:00") + 3 * kSidebarMargin);
    m_referenceImage->setFixedSize(getReferenceSize());
    m_hoverCheckBox->setFocusPolicy(Qt::NoFocus);
    m_hoverCheckBox->setToolTip(tr("Plays the thumbnail on which the pointer rests."));
    m_keys->setForegroundRole(QPalette::PlaceholderText);
    m_keys->setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Ignored);
    auto* columnLayout = new QVBoxLayout(this);
    columnLayout->setContentsMargins(kSidebarMargin, 4, kSidebarMargin, 4);
    columnLayout->setSpacing(4);
    for (QLabel* label : {m_referenceTitle, m_referenceImage, m_referenceText}) columnLayout->addWidget(label);
    for (QWidget* widget : std::initializer_list<QWidget*>{m_itemText, m_verdictCounts, m_hoverCheckBox}) {
        columnLayout->addSpacing(6);
        columnLayout->addWidget(widget);
    }
    columnLayout->addSpacing(6);
    columnLayout->addWidget(m_keys, 1);
}

QSize GallerySidebar::getReferenceSize() const {
    const int imageWidth = width() - 2 * kSidebarMargin;
    return {imageWidth, qRound(imageWidth * widgets::ThumbnailGrid::kThumbnailAspectRatio)};
}

void GallerySidebar::setReferenceImage(const QImage& image) {
    QPixmap pixmap = QPixmap::fromImage(image);
    pixmap.setDevicePixelRatio(devicePixelRatio());
    m_referenceImage->setPixmap(pixmap);
}

void GallerySidebar::setElidedLines(QLabel& label, const QStringList& lines) const {
    QStringList elidedLines;
    for (const QString& line : lines)
        elidedLines << fontMetrics().elidedText(line.simplified(), Qt::ElideMiddle, getReferenceSize().width());
    label.setText(elidedLines.join('\n'));
    label.setToolTip(elidedLines == lines ? QString() : widgets::escapeToolTip(lines.join('\n')));
}

void GallerySidebar::showItem(const GallerySource& source, std::optional<Index> row) {
    m_referenceTitle->setText(source.referenceTitle);
    m_keys->setText((source.verdicts.empty() ? QString() : tr("A: accept\nR: reject\nShift, drag: select\n")) +
                    tr("Space: play\nEnter: go to signal\n+ and −: size"));
    // The line counts are constant, so that the labels below do not move.
    QStringList referenceLines(2);
    QStringList itemLines(5);
    if (row) {
        const GalleryItem& item = source.items[*row];
        const Trace& trace = (*source.result.traces)[item.trace];
        referenceLines[0] = source.groups[item.group].name;
        if (item.band && trace.rate) {
            referenceLines[1] = tr("%1 to %2")
                                    .arg(widgets::formatFrequency(item.band->low, 2),
                                         widgets::formatFrequency(std::min(item.band->high, *trace.rate / 2), 2));
        }
        const project::Review* review = project::findReview(source.result, *row);
        itemLines = {tr("Score %1").arg(formatItemScore(item)), widgets::toDisplayText(trace.name),
                     formatItemTime(source, *row), widgets::toDisplayText(getSite(trace)),
                     review ? widgets::toDisplayText(review->note) : QString()};
    } else {
        m_referenceImage->clear();
    }
    setElidedLines(*m_referenceText, referenceLines);
    setElidedLines(*m_itemText, itemLines);
}

void GallerySidebar::showVerdictCounts(std::span<const project::Verdict> verdicts, std::span<const int> rows) {
    m_verdictCounts->setVisible(!verdicts.empty());
    if (verdicts.empty()) return;
    const auto formatCount = [&](project::Verdict verdict, const QString& text) {
        return widgets::formatDisplayCount(std::ranges::count(rows, verdict, [&](int row) { return verdicts[row]; }),
                                           text, text);
    };
    setElidedLines(*m_verdictCounts, {formatCount(project::Verdict::Accepted, tr("accepted")),
                                      formatCount(project::Verdict::Rejected, tr("rejected")),
                                      formatCount(project::Verdict::None, tr("unreviewed"))});
}

}  // namespace laglens::gui
