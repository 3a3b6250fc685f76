#pragma once

#include <QIcon>

#include "widgets/plot/theme.h"

namespace laglens::gui {

/// Applies the style and the palette of `theme` to the application.
void applyTheme(widgets::Theme theme);

/// Tints a push button in the accent color.
void setButtonEmphasised(QWidget& button);

/// Loads resources/icons/`name`.svg, drawn in the current theme's text color. It needs no image plugin.
QIcon loadIcon(const QString& name);

}  // namespace laglens::gui
