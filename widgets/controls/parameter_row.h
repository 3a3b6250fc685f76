#pragma once

#include <QKeyEvent>
#include <QWidget>

#include "compute/parameters/parameters.h"
#include "widgets/controls/slider.h"

class QLineEdit;

namespace laglens::widgets {

/// Enables a slider for a parameter. The form's owner supplies it, since the useful range depends on the data.
struct SliderHint {
    Slider::Scale scale;
    std::optional<double> effectiveValue;  ///< The value in effect while the parameter is unset.
    bool showsEffectiveValue = false;      ///< In the field's placeholder.
};

/// Space is the window's playback shortcut. This button overrides the shortcut while it has focus.
template <class Button>
class SpaceKeyButton : public Button {
public:
    using Button::Button;

protected:
    bool event(QEvent* event) override {
        if (event->type() != QEvent::ShortcutOverride || static_cast<QKeyEvent*>(event)->key() != Qt::Key_Space)
            return Button::event(event);
        event->accept();
        return true;
    }
};

/// The label, editor, unit and slider of one parameter. The editor's object name is the parameter's key.
class ParameterRow : public QWidget {
    Q_OBJECT

public:
    ParameterRow(const Parameter& parameter, QWidget* parent);

    const Parameter& parameter() const { return m_parameter; }
    QWidget* editor() const { return m_editor; }

    /// Without a `hint`, the slider is hidden. Text that the user is typing is kept.
    void setValue(const ParameterValue& value, const std::optional<SliderHint>& hint);

signals:
    void edited(const laglens::Parameter& parameter, const laglens::ParameterValue& value);

    /// The entered text could not be parsed. `message` names the control.
    void inputRejected(const QString& message);
    void dragStarted();
    void dragFinished();

private:
    QWidget* makeEditor();
    Slider* makeSlider();
    void submitText(QLineEdit& field);
    void updateEditor();

    const Parameter& m_parameter;
    ParameterValue m_value;
    QWidget* m_editor;
    Slider* m_slider;
};

/// Returns `value` as a form shows it, with its unit, or what the parameter does if it is unset.
QString formatParameterValue(const Parameter& parameter, const ParameterValue& value);

}  // namespace laglens::widgets
