#pragma once

#include <QLockFile>
#include <QTimer>

#include <functional>
#include <future>
#include <memory>

#include "app/project/document/document.h"

namespace laglens::gui {

/// Backs up unsaved work for crash recovery. A lock file marks the backups of running windows.
class Recovery : public QObject {
    Q_OBJECT

public:
    struct Orphan {
        QString backupPath;
        QString projectPath;  ///< Empty if the project was never saved.
    };

    explicit Recovery(QObject* parent = nullptr);

    /// Removes this window's backup.
    ~Recovery() override;

    /// Writes the backup within 1 s, on another thread.
    void scheduleBackup(const project::Document& document, const QString& projectPath);
    void removeBackup();

    /// Waits until the document passed to scheduleBackup() is on disk.
    void flush();

    /// Returns the backups of windows that are no longer running, newest first.
    static std::vector<Orphan> findOrphans();
    static void discardOrphan(const Orphan& orphan);

signals:
    void failed(const QString& message);

private:
    void writeBackup();

    /// Runs `task` on another thread, after all previously enqueued tasks.
    void enqueueTask(std::function<void()> task);

    QString m_backupPath;
    std::unique_ptr<QLockFile> m_lock;  ///< Accessed only by the enqueued tasks.
    project::Document m_document;
    QString m_projectPath;
    QTimer m_writeTimer;
    bool m_hasWritten = false;
    std::future<void> m_lastTask;
};

}  // namespace laglens::gui
