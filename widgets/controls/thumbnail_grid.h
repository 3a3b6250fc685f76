#pragma once

#include <QImage>
#include <QListView>
#include <QTimer>

#include <functional>
#include <optional>
#include <vector>

#include "compute/core/types.h"
#include "widgets/plot/theme.h"

namespace laglens::widgets {

/// A grid of captioned images with an extended selection. Only visible cells are requested.
class ThumbnailGrid : public QListView {
    Q_OBJECT

public:
    struct Cell {
        QImage image;  ///< Null while it is being rendered.
        QString score;
        QString title;
        QString caption;
        std::optional<ColorRole> mark;  ///< Accepted or Rejected.
    };

    /// Height divided by width.
    static constexpr double kThumbnailAspectRatio = 0.6;

    explicit ThumbnailGrid(std::function<Cell(int index)> getCell, QWidget* parent = nullptr);

    /// Clears the selection and keeps the scroll position.
    void resetCells(int count);

    /// Displayed while there is no cell.
    void setPlaceholderText(const QString& text);

    /// Selects only `index` and scrolls to it; -1 selects nothing. Does not emit currentCellChanged().
    void setCurrentCell(int index);

    /// -1 if there is none.
    int getCurrentCell() const { return currentIndex().row(); }

    /// In ascending order. Returns the current cell if none is selected.
    std::vector<int> getSelectedCells() const;
    Range getVisibleCells() const;

    /// In device-independent pixels.
    QSize getThumbnailSize() const;

    /// Does nothing, since the search would request every cell.
    void keyboardSearch(const QString&) override {}

signals:
    void currentCellChanged(int index);
    void selectedCellsChanged();

    /// The pointer has moved onto the cell and stayed there.
    void cellHovered(int index);

    /// A double click or Enter on the current cell.
    void openRequested();

    /// Escape, with at most one cell selected.
    void closeRequested();

protected:
    bool event(QEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void leaveEvent(QEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    QModelIndex moveCursor(CursorAction action, Qt::KeyboardModifiers modifiers) override;
    QRegion visualRegionForSelection(const QItemSelection& selection) const override;
    void currentChanged(const QModelIndex& current, const QModelIndex& previous) override;

private:
    class Model;
    class Delegate;

    void changeColumnCount(int offset);
    void updateGridSize();
    int getColumnCount() const;

    std::function<Cell(int)> m_getCell;
    Model* m_model;
    QString m_placeholderText;
    QTimer m_hoverTimer;
    int m_hoveredCell = -1;
    int m_minCellWidth;
    int m_zoomAngle = 0;  ///< The part of a wheel notch that has not changed the column count yet.
    bool m_isUpdating = false;
};

}  // namespace laglens::widgets
