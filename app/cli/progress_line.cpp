#include "app/cli/progress_line.h"

#include <unistd.h>

#include <iostream>
#include <utility>

#include "compute/core/text_format.h"

namespace laglens::cli {

ProgressLine::ProgressLine() : m_isTerminal(isatty(STDERR_FILENO) != 0) {}

void ProgressLine::show(const char* step, double fraction) {
    if (!m_isTerminal || !m_throttle.isDue()) return;

    const std::string remainingTime = m_timeEstimator.formatRemainingTime(step, fraction);
    std::cerr << concatText("\r\033[K", step, ' ', static_cast<int>(100 * fraction), '%',
                            remainingTime.empty() ? "" : ", ", remainingTime);
    m_isVisible = true;
}

void ProgressLine::clear() {
    if (std::exchange(m_isVisible, false)) std::cerr << "\r\033[K";
}

}  // namespace laglens::cli
