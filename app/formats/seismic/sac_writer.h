#pragma once

#include <map>

#include "app/formats/common/output_file.h"
#include "compute/data/trace.h"

namespace laglens::formats {

/// Further header fields, by sac::FloatField and sac::TextField. A NaN stays undefined, and long text is truncated.
struct SacFields {
    std::map<int, double> floats;
    std::map<int, std::string> texts;
};

/// Writes binary SAC, whose samples are float32, with NaN in gaps. A name like NET.STA.LOC.CHA fills those fields.
/// The file is version 6; see sac::kRateTermFields for its rate. The caller commits.
/// Header times count from `reference`, by default the start.
void writeSac(OutputFile& file, const Trace& trace, std::optional<UtcTime> reference = {},
              const SacFields& fields = {});

}  // namespace laglens::formats
