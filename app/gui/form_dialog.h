#pragma once

#include <QDialog>

#include <optional>

#include "widgets/plot/zoom.h"

class QDialogButtonBox;
class QFormLayout;
class QLabel;
class QLineEdit;

namespace laglens::gui {

/// A form that is validated on every edit. It displays the error, and cannot be accepted while a field is invalid.
class FormDialog : public QDialog {
    Q_OBJECT

public:
    FormDialog(QWidget* parent, const QString& title, const QString& acceptLabel);

protected:
    /// Throws Error if a field is invalid; else returns a status text, which may be empty.
    virtual QString readFields() = 0;
    void validateFields();
    void showEvent(QShowEvent* event) override;

    QLineEdit* addField(const QString& label, const QString& unit, const QString& toolTip, const QString& text,
                        const QString& placeholder = {});

    /// Fields added after this call go in a scroll area, since there may be many.
    void beginScrollingSection(const QString& headerText);

    QFormLayout* form() const { return m_form; }
    QDialogButtonBox* buttons() const { return m_buttons; }

    static QString formatFieldNumber(double value);

    /// Throws UsageError, naming the field, unless it holds a number or is empty with a placeholder.
    static std::optional<double> parseFieldNumber(const QLineEdit* field);

private:
    QFormLayout* m_form;
    QLabel* m_status;
    QDialogButtonBox* m_buttons;
};

/// Returns nullopt if the user cancels.
std::optional<widgets::Extent> askRange(QWidget* parent, const QString& title, const widgets::Zoom& zoom);

}  // namespace laglens::gui
