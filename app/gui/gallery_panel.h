#pragma once

#include <QWidget>

#include "app/gui/gallery_source.h"
#include "app/gui/player.h"
#include "widgets/controls/thumbnail_grid.h"

class QComboBox;
class QHBoxLayout;
class QLabel;

namespace laglens::gui {

class GallerySidebar;
class ThumbnailCache;

/// The rows of the result as thumbnails, best first, synchronised with the scene's current row. While it is hidden, it
/// holds no result and does no work.
class GalleryPanel : public QWidget {
    Q_OBJECT

public:
    GalleryPanel(Session& session, Player& player);
    ~GalleryPanel() override;

    /// A button in the header, which shows while the action is visible.
    void addButton(QAction* action);

    /// Gives `verdict` to the selected items in one undo step, and selects the item after the last of them.
    void reviewSelectedItems(project::Verdict verdict);
    void advanceCurrentItem(int offset);

    /// The table's rows in display order.
    const std::vector<int>& getRows() const { return m_rows; }
    widgets::ThumbnailGrid& getGrid() const { return *m_grid; }
    const ThumbnailCache& getThumbnailCache() const { return *m_thumbnails; }

signals:
    void closeRequested();

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;
    void changeEvent(QEvent* event) override;

private:
    void requestSource();
    void setSource(const Shared<GallerySource>& source);
    void updateGroupChoices();
    GalleryFilter getFilter() const;

    /// Applies the filter. If that changes the rows, it clears the selection.
    void updateRows();
    void selectCell(int cell);
    void syncSelection();
    void updateHeader();
    void updateSidebar();
    void requestThumbnails();
    void playCell(int cell);

    widgets::ThumbnailStyle makeStyle(QSize size, widgets::ColorRole colorRole) const;
    QImage getCellImage(int cell);
    widgets::ThumbnailGrid::Cell makeCell(int cell);

    Session& m_session;
    Player& m_player;
    ThumbnailCache* m_thumbnails;
    widgets::ThumbnailGrid* m_grid;
    GallerySidebar* m_sidebar;
    QHBoxLayout* m_header;
    QLabel* m_countLabel;
    QComboBox* m_groupChoice;
    QComboBox* m_verdictChoice;

    Shared<GallerySource> m_source = getSharedEmpty<GallerySource>();
    Index m_sourceVersion = 0;
    AnalysisOutput m_requestedOutput;
    project::Worker::TaskId m_sourceTask = 0;
    std::vector<project::Verdict> m_verdicts;  ///< Those of the source, and any given since.
    std::vector<int> m_rows;
    bool m_startsAtBestItem = true;  ///< False once this scene's gallery has had a current item.
    bool m_isAudio = false;
};

}  // namespace laglens::gui
