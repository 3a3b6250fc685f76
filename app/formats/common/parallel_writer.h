#pragma once

#include "app/formats/common/output_file.h"

namespace laglens::formats {

/// Writes `itemCount` items in order. `formatBlock` appends the text of up to `itemsPerBlock` of them to a string, and
/// runs on all threads while earlier blocks are written. `checkpoint` gets the fraction done, on the calling thread.
void writeBlocksInParallel(OutputFile& file, Index itemCount, Index itemsPerBlock,
                           const std::function<void(Range items, std::string& text)>& formatBlock,
                           const std::function<void(double)>& checkpoint);

}  // namespace laglens::formats
