#pragma once

#include <QWidget>

#include <functional>
#include <map>
#include <optional>

namespace laglens::widgets {

/// Non-modal messages above the plots. Each topic has at most one notice.
class NoticeBar : public QWidget {
    Q_OBJECT

public:
    enum class Severity { Information, Error };
    struct Action {
        QString label;
        std::function<void()> callback;
    };

    explicit NoticeBar(QWidget* parent = nullptr);

    /// `text` is plain text; an empty one removes the notice of `topic`.
    /// A notice that the user has closed stays closed until `topic` is posted with a different text.
    void postNotice(const QString& topic, Severity severity, const QString& text,
                    const std::vector<Action>& actions = {});
    void removeNotice(const QString& topic);
    void closeAll();

    /// The texts of the visible notices, joined by newlines. With a `severity`, only of those that have it.
    QString text(std::optional<Severity> severity = {}) const;

private:
    struct Notice {
        QString text;
        Severity severity = Severity::Information;
        QWidget* row = nullptr;
    };
    std::map<QString, Notice> m_notices;
};

}  // namespace laglens::widgets
