#pragma once

#include <QAbstractButton>

#include "app/gui/session.h"

namespace laglens::gui {

class CardButton;

/// A toolbar button that names the session's analysis, and opens a popup with every row of the analysis registry.
class AnalysisSelector : public QAbstractButton {
    Q_OBJECT

public:
    /// The shortcuts of `commandActions` also work while the popup is open.
    AnalysisSelector(Session& session, const QList<QAction*>& commandActions);

    void showPopup();

    /// Wide enough for any analysis, so that the toolbar's other buttons never move.
    QSize sizeHint() const override;
    QSize minimumSizeHint() const override;

signals:
    void analysisSelected(const AnalysisInfo& info);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    const AnalysisInfo& getCurrentAnalysis() const;

    Session& m_session;
    QWidget* m_popup;
    std::vector<CardButton*> m_cards;  ///< In the order of the registry.
};

}  // namespace laglens::gui
