#pragma once

#include <QWidget>

#include "app/gui/gallery_source.h"

class QCheckBox;
class QLabel;

namespace laglens::gui {

/// The column beside the gallery's grid: the reference of the current item, that item's details, and the keys.
class GallerySidebar : public QWidget {
    Q_OBJECT

public:
    GallerySidebar();

    /// In device-independent pixels.
    QSize getReferenceSize() const;
    void setReferenceImage(const QImage& image);

    /// Without a `row`, it shows no item.
    void showItem(const GallerySource& source, std::optional<Index> row);

    /// Counts the `verdicts` at the indices `rows`. Shows nothing if `verdicts` is empty.
    void showVerdictCounts(std::span<const project::Verdict> verdicts, std::span<const int> rows);

    QCheckBox& getHoverCheckBox() const { return *m_hoverCheckBox; }

private:
    void setElidedLines(QLabel& label, const QStringList& lines) const;

    QLabel* m_referenceTitle;
    QLabel* m_referenceImage;
    QLabel* m_referenceText;
    QLabel* m_itemText;
    QLabel* m_verdictCounts;
    QLabel* m_keys;
    QCheckBox* m_hoverCheckBox;
};

}  // namespace laglens::gui
