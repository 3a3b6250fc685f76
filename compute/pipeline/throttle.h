#pragma once

#include <chrono>

namespace laglens {

/// Limits progress updates to about ten per second. The first is due 90 ms after construction.
class Throttle {
public:
    bool isDue() {
        const auto now = std::chrono::steady_clock::now();
        if (now - m_last < std::chrono::milliseconds(90)) return false;
        m_last = now;
        return true;
    }

private:
    std::chrono::steady_clock::time_point m_last = std::chrono::steady_clock::now();
};

}  // namespace laglens
