#pragma once

#include <optional>

#include "compute/pipeline/analysis_result.h"
#include "widgets/plot/theme.h"

namespace laglens::figures {

/// The colour of the class or family at `classIndex`. The colours repeat after eight.
widgets::ColorRole getClassColorRole(Index classIndex);

/// The colour of each kernel's class. There are none unless a kernel has a class other than its name.
class ClassColors {
public:
    explicit ClassColors(const KernelSet& kernels);

    /// `entry` indexes KernelSet::entries.
    std::optional<widgets::ColorRole> findEntryColor(Index entry) const;

private:
    std::vector<Index> m_classIndices;
};

}  // namespace laglens::figures
