#pragma once

namespace laglens::gui {

class MainWindow;

/// Keeps two of the window's notices up to date: the parameters that a switch of analysis has adapted, and why there is
/// no result, with a button for each remedy.
void connectAnalysisNotices(MainWindow& window);

}  // namespace laglens::gui
