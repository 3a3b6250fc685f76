#pragma once

#include <deque>

#include "app/project/document/document.h"

namespace laglens::gui {

/// The undo and redo states of a document.
class UndoHistory {
public:
    explicit UndoHistory(project::Document document = {}) : m_states{{std::move(document), {}}} {}

    const project::Document& document() const { return m_states[m_currentIndex].document; }

    /// `description` names the change, as in "Undo Change the band".
    void pushState(project::Document document, const QString& description);

    /// Replaces the current state without adding an undo step.
    void amendState(project::Document document) { m_states[m_currentIndex].document = std::move(document); }

    /// All states pushed between these two calls are merged into one undo step.
    void beginGesture() { m_isInGesture = true, m_gestureHasStep = false; }
    void endGesture() { m_isInGesture = m_gestureHasStep = false; }
    bool isInGesture() const { return m_isInGesture; }

    /// Empty if there is none.
    QString undoText() const { return m_currentIndex > 0 ? m_states[m_currentIndex].description : QString(); }
    QString redoText() const {
        return m_currentIndex + 1 < m_states.size() ? m_states[m_currentIndex + 1].description : QString();
    }
    void undo();
    void redo();

private:
    struct State {
        project::Document document;
        QString description;
    };
    std::deque<State> m_states;
    std::size_t m_currentIndex = 0;
    bool m_isInGesture = false;
    bool m_gestureHasStep = false;
};

}  // namespace laglens::gui
