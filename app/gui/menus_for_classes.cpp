// The menu entries for classes of kernels and their calibration.
#include <QInputDialog>

#include "app/gui/calibration_panel.h"
#include "app/gui/commands.h"
#include "app/gui/file_dialogs.h"
#include "app/gui/main_window.h"
#include "app/gui/menus.h"
#include "app/project/document/class_kernels.h"
#include "compute/pipeline/kernels/kernel_classes.h"

namespace laglens::gui {

void Menus::addClassAction(QMenu* menu) {
    addAction(menu, {tr("Set the class…"), {"Shift+F2"}, [this] { return hasKernels(); }}, [this] {
        const std::vector<std::string> ids = m_window.kernelsPanel().getSelectedIds();
        QStringList names;
        for (const std::string& name : listEntryClasses(*m_session.result().kernels).names)
            names << widgets::toDisplayText(name);
        const QString currentName = widgets::toDisplayText(m_session.context().findCurrentKernelEntry()->className);
        bool isAccepted = false;
        const QString name = QInputDialog::getItem(
            &m_window, tr("Set the class"),
            tr("Class of %1").arg(widgets::formatDisplayCount(std::ssize(ids), tr("kernel"), tr("kernels"))), names,
            static_cast<int>(names.indexOf(currentName)), true, &isAccepted);
        if (!isAccepted) return;
        editKernels(m_session, tr("Set the class"), ids,
                    [&name](KernelEdit& edit) { edit.className = name.trimmed().toStdString(); });
    });
}

void Menus::addCalibrationActions(QMenu* menu) {
    CalibrationPanel& panel = m_window.calibrationPanel();
    const Condition isScan = [this] { return hasTraces() && isAnalysis(Analysis::Scan); };
    addAction(menu, {tr("Cali&brate the thresholds"), {"L"}, isScan}, [&panel] { panel.bringToFront(); });
    const auto openAnnotations = [this] {
        m_window.files().open(askOpenPaths(&m_window, tr("Add annotations")), ProjectFiles::Role::Annotations);
    };
    addAction(menu, {tr("Add annotation&s…"), {}, isScan}, openAnnotations);
    connect(&panel, &CalibrationPanel::annotationsRequested, this, openAnnotations);

    const Condition hasAcceptedMatch = [this] {
        const project::Result& result = m_session.tableResult();
        return m_session.isUpToDate() && result.get<ScanOutput>() &&
               std::ranges::any_of(result.reviewedRows, [&](const auto& rowAndReview) {
                   return result.document.reviews[rowAndReview.second].verdict == project::Verdict::Accepted;
               });
    };
    for (const auto& [text, addKernels] :
         {std::pair(tr("&Make kernels of the accepted matches"), &project::addAcceptedKernels),
          std::pair(tr("Make a kernel of their m&ean"), &project::addMeanKernels)}) {
        addAction(menu, {text, {}, hasAcceptedMatch}, [this, description = makeActionName(text), addKernels] {
            m_session.applyEdit(description, [&](project::Document& document) {
                m_session.context().currentKernelId = addKernels(document, m_session.tableResult()).front();
            });
        });
    }
}

}  // namespace laglens::gui
