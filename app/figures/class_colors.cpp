#include "app/figures/class_colors.h"

#include <utility>

#include "compute/pipeline/kernels/kernel_classes.h"

namespace laglens::figures {

widgets::ColorRole getClassColorRole(Index classIndex) {
    constexpr int kFirst = std::to_underlying(widgets::ColorRole::FirstClass);
    constexpr int kCount = std::to_underlying(widgets::ColorRole::LastClass) - kFirst + 1;
    // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange)
    return static_cast<widgets::ColorRole>(kFirst + classIndex % kCount);
}

ClassColors::ClassColors(const KernelSet& kernels) {
    if (hasNamedClasses(kernels)) m_classIndices = listEntryClasses(kernels).indices;
}

std::optional<widgets::ColorRole> ClassColors::findEntryColor(Index entry) const {
    if (m_classIndices.empty()) return {};
    return getClassColorRole(m_classIndices[entry]);
}

}  // namespace laglens::figures
