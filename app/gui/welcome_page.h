#pragma once

#include <QScrollArea>

class QGridLayout;
class QLabel;

namespace laglens::gui {

class ProjectFiles;

/// What an empty window shows: the tasks, the examples and the recent projects.
class WelcomePage : public QScrollArea {
    Q_OBJECT

public:
    explicit WelcomePage(ProjectFiles& files);

protected:
    void showEvent(QShowEvent* event) override;

private:
    QLayout* makeBanner();
    QLayout* makeTaskCards();

    /// The examples that no task's card offers.
    QLayout* makeExampleCards();

    ProjectFiles& m_files;
    QLabel* m_recentHeader;
    QGridLayout* m_recentCards;
};

}  // namespace laglens::gui
