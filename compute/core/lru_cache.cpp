#include "compute/core/lru_cache.h"

#include <tbb/collaborative_call_once.h>
#include <tbb/task_group.h>

#include <list>
#include <map>
#include <mutex>

#include "compute/core/error.h"
#include "compute/core/memory.h"

namespace laglens {

struct LruCache::Store {
    using Key = std::pair<Index, Index>;  ///< The instance's id, and the key within it.

    struct Entry {
        Key key;
        AnyValue value;
        Index bytes = 0;
    };

    /// Returns null on a miss. A hit becomes the most recently used entry.
    AnyValue find(const Key& key) {
        const auto position = positions.find(key);
        if (position == positions.end()) return nullptr;
        entries.splice(entries.end(), entries, position->second);
        return position->second->value;
    }

    /// Evicts the least recently used entries, but never the new one.
    void insert(const Entry& entry) {
        bytes += entry.bytes;
        for (; !entries.empty() && (bytes > maxBytes || entries.size() >= maxEntryCount); entries.pop_front()) {
            bytes -= entries.front().bytes;
            positions.erase(entries.front().key);
        }
        positions[entry.key] = entries.insert(entries.end(), entry);
    }

    struct PendingValue {
        tbb::collaborative_once_flag flag;
        AnyValue value;
    };

    Pool pool = Pool::General;
    Index maxBytes = kMaxBytes;
    std::size_t maxEntryCount = 1024;
    std::map<Key, std::shared_ptr<PendingValue>> pendingValues;
    std::mutex mutex;
    std::list<Entry> entries;  ///< Least recently used first.
    std::map<Key, std::list<Entry>::iterator> positions;
    Index bytes = 0;
};

LruCache::LruCache(Pool pool) {
    constexpr Index kMaxArrayTileBytes = 768 << 20;
    static std::mutex mutex;
    static std::map<Pool, std::weak_ptr<Store>> sharedStores;
    static Index lastInstanceId = 0;
    const std::scoped_lock lock(mutex);
    m_instanceId = ++lastInstanceId;
    m_store = sharedStores[pool].lock();
    if (m_store) return;
    sharedStores[pool] = m_store = std::make_shared<Store>();
    m_store->pool = pool;
    if (pool != Pool::ArrayTiles) return;
    m_store->maxEntryCount = 8192;
    if (fitsInMemory(2.0 * kMaxArrayTileBytes)) m_store->maxBytes = kMaxArrayTileBytes;
}

LruCache::AnyValue LruCache::getAny(Index key, const std::function<AnyValue(Index& bytes)>& compute) const {
    Store::Entry entry{{m_instanceId, key}};
    std::unique_lock lock(m_store->mutex);
    if (AnyValue cached = m_store->find(entry.key)) return cached;
    if (m_store->pool == Pool::ArrayTiles) {
        const auto pending =
            m_store->pendingValues.try_emplace(entry.key, std::make_shared<Store::PendingValue>()).first->second;
        lock.unlock();
        tbb::collaborative_call_once(pending->flag, [&] {
            pending->value = entry.value = compute(entry.bytes);
            // Parallel loops return early once their group is cancelled. The next caller then computes the value again.
            if (tbb::is_current_task_group_canceling()) throw Error("Reading was cancelled.");
            const std::scoped_lock insertLock(m_store->mutex);
            m_store->insert(entry);
            m_store->pendingValues.erase(entry.key);
        });
        return pending->value;
    }
    lock.unlock();
    entry.value = compute(entry.bytes);
    lock.lock();
    if (!m_store->find(entry.key)) m_store->insert(entry);  // Another thread may have inserted it meanwhile.
    return entry.value;
}

}  // namespace laglens
