#include "app/gui/thumbnail_cache.h"

#include "compute/core/error.h"
#include "compute/pipeline/batches.h"
#include "widgets/controls/parameter_form.h"

namespace laglens::gui {
namespace {

/// Small, so that the worker soon leaves the thumbnails that have scrolled out of view.
constexpr std::size_t kMaxPendingRequestCount = 16;

}  // namespace

ThumbnailCache::ThumbnailCache(project::Worker& worker, Index maxByteCount, QObject* parent)
    : QObject(parent), m_worker(worker), m_images(maxByteCount) {
    connect(&worker, &project::Worker::taskFailed, this, [this](project::Worker::TaskId task) {
        if (task == m_task) m_task = 0;
    });
}

ThumbnailCache::~ThumbnailCache() { m_worker.cancel(m_task); }

QImage ThumbnailCache::getImage(const ContentId& id, const widgets::ThumbnailStyle& style,
                                std::function<widgets::ThumbnailContent()> getContent) {
    const Key key{id, style};
    if (const QImage* image = m_images.object(key)) return *image;
    if (std::ranges::contains(m_pendingRequests, key, &Request::key)) return {};
    if (m_pendingRequests.size() == kMaxPendingRequestCount) m_pendingRequests.pop_front();
    m_pendingRequests.push_back({key, std::move(getContent)});
    if (!isRendering()) submitPendingRequests();
    return {};
}

void ThumbnailCache::clear() {
    m_worker.cancel(std::exchange(m_task, 0));
    m_pendingRequests.clear();
    m_images.clear();
}

void ThumbnailCache::submitPendingRequests() {
    std::erase_if(m_pendingRequests, [this](const Request& request) { return m_images.contains(request.key); });
    if (m_pendingRequests.empty()) return;
    const auto renderBatch = [batch = std::exchange(m_pendingRequests, {})](const Job&) {
        std::deque<Request> requests = batch;
        const auto renderRequest = [&](Index index) {
            Request& request = requests[index];
            try {
                request.image = widgets::renderThumbnail(request.getContent(), request.key.style);
            } catch (const Error& error) {
                request.image = widgets::renderThumbnail({}, request.key.style);
                request.errorMessage = widgets::renderWithLabels(error.message());
            }
        };
        parallelForInBatches(
            std::ssize(requests), [](Index) { return 1; }, std::ssize(requests), renderRequest, [](double) {});
        return requests;
    };
    m_task = m_worker.submit(project::Worker::Priority::Visible, renderBatch, [this](const std::deque<Request>& batch) {
        m_task = 0;
        QString errorMessage;
        for (const Request& request : batch) {
            m_images.insert(request.key, new QImage(request.image), request.image.sizeInBytes());
            if (errorMessage.isEmpty()) errorMessage = request.errorMessage;
        }
        submitPendingRequests();
        if (!errorMessage.isEmpty()) emit failed(errorMessage);
        emit imagesAdded();
    });
}

}  // namespace laglens::gui
