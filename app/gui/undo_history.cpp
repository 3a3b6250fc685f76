#include "app/gui/undo_history.h"

namespace laglens::gui {
namespace {

constexpr std::size_t kMaxStateCount = 1000;

/// Each state has its own copy of the reviews. Above this many in all, about 150 MB, the oldest states are dropped.
constexpr std::size_t kMaxReviewCount = 1'000'000;
constexpr std::size_t kMinStateCount = 8;

}  // namespace

void UndoHistory::pushState(project::Document document, const QString& description) {
    m_states.resize(m_gestureHasStep ? m_currentIndex : m_currentIndex + 1);
    m_states.push_back({std::move(document), description});
    std::size_t reviewCount = 0;
    for (const State& state : m_states) reviewCount += state.document.reviews.size();
    while (m_states.size() > (reviewCount > kMaxReviewCount ? kMinStateCount : kMaxStateCount)) {
        reviewCount -= m_states.front().document.reviews.size();
        m_states.pop_front();
    }
    m_currentIndex = m_states.size() - 1;
    m_gestureHasStep = m_isInGesture;
}

void UndoHistory::undo() {
    m_gestureHasStep = false;
    if (m_currentIndex > 0) --m_currentIndex;
}

void UndoHistory::redo() {
    m_gestureHasStep = false;
    if (m_currentIndex + 1 < m_states.size()) ++m_currentIndex;
}

}  // namespace laglens::gui
