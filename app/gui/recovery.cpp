#include "app/gui/recovery.h"

#include <QDir>
#include <QStandardPaths>
#include <QUuid>

#include "app/formats/common/output_file.h"
#include "compute/core/error.h"

namespace laglens::gui {
namespace {

constexpr int kBackupDelayMs = 1000;

QDir getRecoveryDirectory() { return QStandardPaths::writableLocation(QStandardPaths::AppDataLocation) + "/recovery"; }
QString getOriginPath(const QString& backupPath) { return backupPath + ".origin"; }

/// Returns null if a running process holds the lock.
std::unique_ptr<QLockFile> tryLockBackup(const QString& backupPath) {
    auto lock = std::make_unique<QLockFile>(backupPath + ".lock");
    lock->setStaleLockTime(0);
    return lock->tryLock() ? std::move(lock) : nullptr;
}

}  // namespace

Recovery::Recovery(QObject* parent)
    : QObject(parent),
      m_backupPath(
          getRecoveryDirectory().filePath(QUuid::createUuid().toString(QUuid::Id128) + '.' + project::kProjectSuffix)) {
    m_writeTimer.setSingleShot(true);
    m_writeTimer.setInterval(kBackupDelayMs);
    connect(&m_writeTimer, &QTimer::timeout, this, &Recovery::writeBackup);
}

Recovery::~Recovery() {
    removeBackup();
    flush();
}

void Recovery::enqueueTask(std::function<void()> task) {
    m_lastTask =
        std::async(std::launch::async, [previousTask = std::move(m_lastTask), task = std::move(task)]() mutable {
            if (previousTask.valid()) previousTask.get();
            task();
        });
}

void Recovery::scheduleBackup(const project::Document& document, const QString& projectPath) {
    m_document = document;
    m_projectPath = projectPath;
    if (!m_writeTimer.isActive()) m_writeTimer.start();
}

void Recovery::writeBackup() {
    m_hasWritten = true;
    enqueueTask([this, document = m_document, projectPath = m_projectPath] {
        getRecoveryDirectory().mkpath(".");
        if (!m_lock) m_lock = tryLockBackup(m_backupPath);
        try {
            formats::writeFile(getOriginPath(m_backupPath), projectPath.toStdString());
            project::saveDocument(document, m_backupPath);
        } catch (const Error& error) {
            emit failed(tr("Unsaved work is not protected against a crash. %1").arg(error.what()));
        }
    });
}

void Recovery::removeBackup() {
    m_writeTimer.stop();
    if (!std::exchange(m_hasWritten, false)) return;
    enqueueTask([this] {
        discardOrphan({m_backupPath});
        m_lock.reset();
    });
}

void Recovery::flush() {
    if (m_writeTimer.isActive()) writeBackup();
    m_writeTimer.stop();
    if (m_lastTask.valid()) m_lastTask.get();
}

std::vector<Recovery::Orphan> Recovery::findOrphans() {
    std::vector<Orphan> orphans;
    for (const QFileInfo& backupFile : getRecoveryDirectory().entryInfoList(
             {QStringLiteral("*.") + project::kProjectSuffix}, QDir::Files, QDir::Time)) {
        if (!tryLockBackup(backupFile.filePath())) continue;
        QFile origin(getOriginPath(backupFile.filePath()));
        orphans.push_back({backupFile.filePath(),
                           origin.open(QIODevice::ReadOnly) ? QString::fromUtf8(origin.readAll()) : QString()});
    }
    return orphans;
}

void Recovery::discardOrphan(const Orphan& orphan) {
    QFile::remove(orphan.backupPath);
    QFile::remove(getOriginPath(orphan.backupPath));
}

}  // namespace laglens::gui
