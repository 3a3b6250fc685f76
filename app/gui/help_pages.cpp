#include "app/gui/help_pages.h"

#include <QBoxLayout>
#include <QDialog>
#include <QMenuBar>
#include <QMessageBox>
#include <QTextBrowser>

#include "widgets/plot/plot_view.h"

namespace laglens::gui {
namespace {

QString formatReferenceRow(const QString& input, const QString& effect) {
    return QStringLiteral("<tr><td width='38%'><b>%1</b></td><td>%2</td></tr>")
        .arg(input.toHtmlEscaped(), effect.toHtmlEscaped());
}

QString formatReferenceSection(const QString& title, const QString& rows) {
    return rows.isEmpty() ? rows
                          : QStringLiteral("<h3>%1</h3><table width='100%' cellspacing='0' cellpadding='2'>%2</table>")
                                .arg(title, rows);
}

QString formatShortcutRows(const QMenu& menu, const QString& prefix = {}) {
    QString rows;
    for (const QAction* action : menu.actions()) {
        if (const QMenu* submenu = QMenu::menuInAction(action))
            rows += formatShortcutRows(*submenu, submenu->title().remove('&') + ": ");
        if (!action->shortcut().isEmpty())
            rows += formatReferenceRow(action->shortcut().toString(QKeySequence::NativeText),
                                       prefix + action->objectName());
    }
    return rows;
}

}  // namespace

void showKeyReference(QWidget* parent, const QMenuBar& menus) {
    QString gestures;
    for (const widgets::PlotView::Gesture& gesture : widgets::PlotView::listGestures())
        gestures += formatReferenceRow(gesture.input, gesture.effect);
    std::array<QString, 3> columns{formatReferenceSection(QObject::tr("On a plot"), gestures)};
    for (const QAction* action : menus.actions()) {
        QString& shortest = *std::ranges::min_element(columns, {}, &QString::size);
        shortest +=
            formatReferenceSection(action->text().remove('&'), formatShortcutRows(*QMenu::menuInAction(action)));
    }
    auto* page = new QTextBrowser;
    page->setFrameShape(QFrame::NoFrame);
    page->setHtml(QStringLiteral("<table width='100%' cellpadding='10'><tr><td width='36%'>%1</td><td "
                                 "width='32%'>%2</td><td>%3</td></tr></table>")
                      .arg(columns[0], columns[1], columns[2]));
    auto* dialog = new QDialog(parent);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setWindowTitle(QObject::tr("Keys and gestures"));
    auto* layout = new QVBoxLayout(dialog);
    layout->setContentsMargins({});
    layout->addWidget(page);
    dialog->resize(QSize(72, 42) * page->fontMetrics().height());
    dialog->show();
}

void showAbout(QWidget* parent) {
    QMessageBox::about(parent, QObject::tr("About laglens"),
                       QObject::tr("<b>laglens %1</b><p>Cross-correlation and template matching for audio and seismic "
                                   "data.<p>The source is under the MIT licence. "
                                   "This program uses Qt, Qt Charts and FFTW, which make it GPL-3 as a whole.")
                           .arg(LAGLENS_VERSION));
}

}  // namespace laglens::gui
