#pragma once

#include "compute/data/signal.h"

namespace laglens {

/// Returns the cells that `kernel` is scored with on the spectrogram `signal`: the rows of its band, in row-major
/// order. findEmptyTemplateError must have found no error.
Samples computeTemplateCells(const Signal& signal, const Kernel& kernel);

}  // namespace laglens
