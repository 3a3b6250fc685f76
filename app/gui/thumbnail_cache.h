#pragma once

#include <QCache>

#include <array>
#include <deque>

#include "app/project/runner/worker.h"
#include "widgets/surface/thumbnail.h"

namespace laglens::gui {

/// Renders thumbnails on the worker, and keeps the most recently used.
class ThumbnailCache : public QObject {
    Q_OBJECT

public:
    /// Numbers that identify a thumbnail's content until the next clear().
    using ContentId = std::array<double, 6>;

    /// `worker` must outlive the cache.
    ThumbnailCache(project::Worker& worker, Index maxByteCount, QObject* parent);
    ~ThumbnailCache() override;

    /// On a miss it returns a null image, and has the worker call `getContent`. Only the latest few misses are kept, so
    /// call it again after imagesAdded().
    QImage getImage(const ContentId& id, const widgets::ThumbnailStyle& style,
                    std::function<widgets::ThumbnailContent()> getContent);

    void clear();
    bool isRendering() const { return m_task != 0; }
    Index getByteCount() const { return m_images.totalCost(); }

signals:
    void imagesAdded();

    /// Samples could not be read. Their thumbnail is blank.
    void failed(const QString& message);

private:
    struct Key {
        ContentId id;
        widgets::ThumbnailStyle style;

        bool operator==(const Key&) const = default;
        friend std::size_t qHash(const Key& key, std::size_t seed) {
            return qHashRange(key.id.begin(), key.id.end(), seed);
        }
    };
    struct Request {
        Key key;
        std::function<widgets::ThumbnailContent()> getContent;
        QImage image;
        QString errorMessage;
    };

    void submitPendingRequests();

    project::Worker& m_worker;
    QCache<Key, QImage> m_images;
    std::deque<Request> m_pendingRequests;
    project::Worker::TaskId m_task = 0;
};

}  // namespace laglens::gui
