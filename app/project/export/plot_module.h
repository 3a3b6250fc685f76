#pragma once

#include "app/project/runner/result.h"
#include "compute/core/job.h"

namespace laglens::project {

/// The module that draws --plot, beside the program. It is loaded at run time, so that the command line starts without
/// Qt Widgets and works where that is not installed.
inline constexpr const char* kPlotModule = "liblaglens_figures.so";
inline constexpr const char* kPlotEntryPoint = "laglensPlot";

/// Draws a complete result that was run for display to a PNG, SVG or PDF file, according to the extension. It is called
/// once, on the main thread of a program that has no QCoreApplication and perhaps no display. Throws Error.
extern "C" void laglensPlot(const Result& result, const QString& path, const Job& job);

}  // namespace laglens::project
