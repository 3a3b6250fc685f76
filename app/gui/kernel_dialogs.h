#pragma once

#include "app/project/runner/result.h"

class QWidget;

namespace laglens::gui {

/// Both return nullopt if the user cancels.
std::optional<KernelEdit> askKernelEdit(QWidget* parent, const KernelEntry& entry, const KernelEdit& edit);
std::optional<Generator> askGenerator(QWidget* parent, double rate);

}  // namespace laglens::gui
