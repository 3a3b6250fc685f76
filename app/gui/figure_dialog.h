#pragma once

#include "app/gui/form_dialog.h"
#include "widgets/plot/figure_export.h"

class QComboBox;

namespace laglens::gui {

/// Selects a pane and the page settings for an export, with a preview.
class FigureDialog : public FormDialog {
    Q_OBJECT

public:
    /// What exec() returns, beside Accepted and Rejected, if the figure is to go to the clipboard.
    static constexpr int kCopyResult = 2;

    /// `buildFigure` takes a pane's name, which is empty for the entire view.
    FigureDialog(QWidget* parent, const QStringList& paneNames, const QString& paneName, const widgets::Page& page,
                 std::function<widgets::Figure(const QString&)> buildFigure);

    QString paneName() const;
    const widgets::Page& page() const { return m_page; }

private:
    QString readFields() override;

    std::function<widgets::Figure(const QString&)> m_buildFigure;
    widgets::Page m_page;
    QComboBox* m_paneComboBox;
    QComboBox* m_theme;
    QLineEdit* m_width;
    QLineEdit* m_height;
    QLineEdit* m_resolution;
    QLabel* m_preview;
};

}  // namespace laglens::gui
