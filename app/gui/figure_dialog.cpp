#include "app/gui/figure_dialog.h"

#include <QComboBox>
#include <QDialogButtonBox>
#include <QFormLayout>
#include <QLabel>
#include <QPushButton>

namespace laglens::gui {
namespace {

constexpr double kUnitsPerMillimetre = widgets::Page::kUnitsPerInch / 25.4;
constexpr QSize kPreviewSize(480, 300);

}  // namespace

FigureDialog::FigureDialog(QWidget* parent, const QStringList& paneNames, const QString& paneName,
                           const widgets::Page& page, std::function<widgets::Figure(const QString&)> buildFigure)
    : FormDialog(parent, tr("Export a figure"), tr("Save…")),
      m_buildFigure(std::move(buildFigure)),
      m_paneComboBox(new QComboBox),
      m_theme(new QComboBox),
      m_preview(new QLabel) {
    m_paneComboBox->addItem(tr("The whole view"));
    m_paneComboBox->addItems(paneNames);
    m_paneComboBox->setCurrentIndex(paneNames.indexOf(paneName) + 1);
    m_theme->addItems({tr("Light"), tr("Dark")});
    m_theme->setCurrentIndex(static_cast<int>(page.theme));
    form()->addRow(tr("Part"), m_paneComboBox);
    form()->addRow(tr("Theme"), m_theme);
    const QString sizeTip = tr("Text stays at 9 points, so give the size at which the figure will be printed.");
    m_width = addField(tr("Width"), "mm", sizeTip, QString::number(page.size.width() / kUnitsPerMillimetre, 'g', 4));
    m_height = addField(tr("Height"), "mm", sizeTip, QString::number(page.size.height() / kUnitsPerMillimetre, 'g', 4));
    m_resolution = addField(tr("Resolution"), "dpi", tr("Of a PNG, and of the heat maps in SVG and PDF."),
                            QString::number(page.dotsPerInch));
    m_preview->setMinimumSize(kPreviewSize);
    m_preview->setAlignment(Qt::AlignCenter);
    form()->addRow(m_preview);
    for (const QComboBox* box : {m_paneComboBox, m_theme})
        connect(box, &QComboBox::currentIndexChanged, this, &FigureDialog::validateFields);
    connect(buttons()->addButton(tr("Copy"), QDialogButtonBox::ActionRole), &QPushButton::clicked, this,
            [this] { done(kCopyResult); });
}

QString FigureDialog::paneName() const {
    return m_paneComboBox->currentIndex() == 0 ? QString() : m_paneComboBox->currentText();
}

QString FigureDialog::readFields() {
    m_page = {{std::round(*parseFieldNumber(m_width) * kUnitsPerMillimetre),
               std::round(*parseFieldNumber(m_height) * kUnitsPerMillimetre)},
              *parseFieldNumber(m_resolution),
              static_cast<widgets::Theme>(m_theme->currentIndex())};
    const widgets::Figure figure = m_buildFigure(paneName());
    widgets::computeLayout(figure, m_page, widgets::FigureFormat::Png);

    // Rendered at twice the size and downsampled, since thin lines would otherwise alias.
    const QSize previewSize = m_page.size.scaled(kPreviewSize, Qt::KeepAspectRatio).toSize() * devicePixelRatioF();
    widgets::Page previewPage = m_page;
    previewPage.dotsPerInch = 2 * widgets::Page::kUnitsPerInch * std::max(previewSize.width(), 1) / m_page.size.width();
    QImage image =
        widgets::renderFigure(figure, previewPage).scaled(previewSize, Qt::IgnoreAspectRatio, Qt::SmoothTransformation);
    image.setDevicePixelRatio(devicePixelRatioF());
    m_preview->setPixmap(QPixmap::fromImage(image));
    return tr("As PNG: %1 × %2 pixels. SVG and PDF are chosen with the file's name.")
        .arg(m_page.pixelSize().width())
        .arg(m_page.pixelSize().height());
}

}  // namespace laglens::gui
