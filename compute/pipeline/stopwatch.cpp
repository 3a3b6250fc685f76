#include "compute/pipeline/stopwatch.h"

#include <cmath>

#include "compute/core/text_format.h"

namespace laglens {

std::string RemainingTimeEstimator::formatRemainingTime(const std::string& step, double progress) {
    constexpr double kMinElapsedSeconds = 2;
    // A resumed step reports 0 while it starts, and then jumps to its saved progress.
    if (step != m_step || m_initialProgress == 0 || progress < m_latestProgress - 0.01) {
        m_step = step;
        m_initialProgress = progress;
        m_stepTimer = {};
    }
    m_latestProgress = progress;
    if (m_stepTimer.seconds() < kMinElapsedSeconds || progress <= m_initialProgress) return {};
    return formatDuration(m_stepTimer.seconds() * (1 - progress) / (progress - m_initialProgress)) + " left";
}

std::string formatDuration(double seconds) {
    const Index minutes = std::llround(std::min(seconds, 1e12) / 60);
    if (seconds < 100) return concatText(std::max<Index>(std::llround(seconds), 1), " s");
    return minutes < 100 ? concatText(minutes, " min") : concatText(minutes / 60, " h ", minutes % 60, " min");
}

}  // namespace laglens
