#pragma once

class QMenuBar;
class QWidget;

namespace laglens::gui {

/// Lists every shortcut and gesture. It is generated from `menus`, so the two cannot disagree.
void showKeyReference(QWidget* parent, const QMenuBar& menus);
void showAbout(QWidget* parent);

}  // namespace laglens::gui
