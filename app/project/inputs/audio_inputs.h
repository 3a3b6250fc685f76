#pragma once

#include "app/project/runner/result.h"

namespace laglens::project {

/// Whether `result` has inputs, and each of them is an audio file.
bool areInputsAudio(const Result& result);

/// Reads the window files of a scan that `previous` lacks. If a label has a frequency band, it selects spectrogram
/// features, and if several such labels share a class, `best-per-class`. A file that cannot be read changes nothing;
/// the analysis reports it.
void setParametersForNewLabels(Document& document, const Document& previous);

}  // namespace laglens::project
