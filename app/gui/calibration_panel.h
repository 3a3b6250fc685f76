#pragma once

#include "app/gui/side_panels.h"
#include "app/project/runner/calibrator.h"
#include "widgets/plot/plot_view.h"

class QComboBox;
class QPushButton;
class QTreeWidget;

namespace laglens::gui {

/// Shows how each class of a scan performs against annotations or verdicts, sets the best thresholds, and lists what
/// was missed. It computes only while it is shown. Its current class is that of the current kernel.
class CalibrationPanel : public SidePanel {
    Q_OBJECT

public:
    explicit CalibrationPanel(Session& session);
    ~CalibrationPanel() override;

    /// Shows it, in front of any panel that shares its area.
    void bringToFront();

signals:
    void annotationsRequested();

    /// The plots are about to move to a missed annotation.
    void missedRangeShown();

private:
    void onResultChanged();
    void requestCalibration();
    void onCalibrationFinished();
    void updateClassList();
    void updateCurrentClass();
    void updateButtons();
    widgets::Figure buildFigure();
    QString getPlaceholderText() const;

    /// Returns the threshold of the current kernel on the current trace, if that kernel is in the current class.
    std::optional<double> findPresentThreshold() const;
    void setBestThresholds(Range classes);
    const AnnotatedRange* findMissedRange(int row) const;
    void showMissedRange(int row);
    void addMissedKernel();

    Session& m_session;
    std::shared_ptr<project::Calibrator> m_calibrator = std::make_shared<project::Calibrator>();
    std::optional<project::Calibration> m_calibration;
    std::optional<Index> m_currentClass;
    QStringList m_knownAnnotationFiles;
    project::Worker::TaskId m_task = 0;
    project::Document m_taskDocument;
    bool m_isOutdated = true;  ///< The result or the source has changed since the last task was submitted.
    bool m_isInFront = false;

    QComboBox* m_source;
    QTreeWidget* m_classList;
    QLabel* m_legend;
    widgets::PlotView* m_plot;
    QPushButton* m_setButton;
    QPushButton* m_setAllButton;
    QLabel* m_missedLabel;
    QPushButton* m_kernelButton;
    widgets::ItemList* m_missedList;
};

}  // namespace laglens::gui
