#pragma once

#include <QWidget>

#include <vector>

#include "widgets/plot/extent.h"

namespace laglens::widgets {

/// A slider for real numbers, with one thumb, or with two for the ends of an interval.
class Slider : public QWidget {
    Q_OBJECT

public:
    struct Scale {
        Extent range;
        bool logarithmic = false;
    };

    explicit Slider(QWidget* parent = nullptr);

    /// `active` is false if the parameter is unset, and `values` are only the initial thumb positions.
    void setValues(const Scale& scale, const std::vector<double>& values, bool active);

    QSize sizeHint() const override { return {60, 16}; }

signals:
    /// `values` are rounded to 3 significant digits and are in ascending order.
    void valuesChanged(const std::vector<double>& values);
    void dragStarted();
    void dragFinished();

protected:
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;

private:
    double mapValueToX(double value) const;
    double mapXToValue(double x) const;

    Scale m_scale;
    std::vector<double> m_values;
    bool m_active = false;
    int m_draggedThumb = -1;
};

}  // namespace laglens::widgets
