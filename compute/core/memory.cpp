#include "compute/core/memory.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cmath>
#include <fstream>
#include <list>
#include <mutex>

#include "compute/core/error.h"

namespace laglens {
namespace {

constexpr Index kHugePage = 2 << 20;

/// Aligns manually, since glibc cannot reuse a block from aligned_alloc for another of its size: with small allocations
/// in between, as for each file of an archive, the heap would grow by one block each time.
std::shared_ptr<void> allocateAligned(Index bytes, Index alignment) {
    std::size_t space = bytes + alignment;
    void* memory = operator new(space);
    const auto deleter = [allocation = memory](void*) { operator delete(allocation); };
    return {std::align(alignment, bytes, memory, space), deleter};
}

/// Pools freed blocks, since the kernel takes longer to zero new pages than a filter to fill them. Dragging the band,
/// and each chunk of a long record, request the same sizes repeatedly.
class BlockPool {
public:
    struct Block {
        std::shared_ptr<void> memory;
        Index bytes = 0;
    };

    Block acquire(Index bytes) {
        const std::scoped_lock lock(m_mutex);
        const auto freeBlock = std::ranges::find(m_freeBlocks, bytes, &Block::bytes);
        if (freeBlock != m_freeBlocks.end()) return removeFreeBlock(freeBlock);
        Block fresh{allocateAligned(bytes, kHugePage), bytes};
        preferHugePages(fresh.memory.get(), bytes);
        return fresh;
    }

    void recycle(Block block) {
        constexpr Index kMaxPooledBytes = 512 << 20;
        const std::scoped_lock lock(m_mutex);
        m_bytes += block.bytes;
        m_freeBlocks.push_back(std::move(block));
        while (m_bytes > kMaxPooledBytes) removeFreeBlock(m_freeBlocks.begin());
    }

private:
    Block removeFreeBlock(std::list<Block>::iterator freeBlock) {
        Block block = std::move(*freeBlock);
        m_bytes -= block.bytes;
        m_freeBlocks.erase(freeBlock);
        return block;
    }

    std::mutex m_mutex;
    std::list<Block> m_freeBlocks;  ///< Oldest first.
    Index m_bytes = 0;
};

/// Returns the lowest memory limit of the process's cgroup and its ancestors, in cgroup v1 or v2.
double readCgroupLimit() {
    double limit = INFINITY;
    std::ifstream groups("/proc/self/cgroup");
    for (std::string line; std::getline(groups, line);) {
        const bool isUnified = line.starts_with("0::");
        if (!isUnified && !line.contains(":memory:")) continue;
        const std::string path = line.substr(line.find(':', line.find(':') + 1) + 1) + '/';
        for (std::size_t end = 0; (end = path.find('/', end)) != path.npos; ++end) {
            std::ifstream file(isUnified ? "/sys/fs/cgroup" + path.substr(0, end) + "/memory.max"
                                         : "/sys/fs/cgroup/memory" + path.substr(0, end) + "/memory.limit_in_bytes");
            if (double bytes = 0; file >> bytes) limit = std::min(limit, bytes);
        }
    }
    return limit;
}

double getMemoryLimit() {
    static const double kLimit = [] {
        rlimit resident{};
        getrlimit(RLIMIT_RSS, &resident);
        return std::min<double>({1.0 * sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE),
                                 static_cast<double>(resident.rlim_cur), readCgroupLimit()});
    }();
    return kLimit;
}

}  // namespace

bool fitsInMemory(double bytes) { return bytes <= getMemoryLimit() / 2; }

void checkFitsInMemory(double bytes, const std::string& what, const Message& remedy) {
    if (fitsInMemory(bytes)) return;
    throw Error(what + " would take " + formatGigabytes(bytes) + ", too much for this machine's memory. " + remedy);
}

bool hasFreeMemory(double bytes) {
    if (bytes < 1e7) return true;
    Index mapped = 0;
    Index resident = 0;
    Index fileBacked = 0;
    std::ifstream("/proc/self/statm") >> mapped >> resident >> fileBacked;
    return bytes + (resident - fileBacked) * sysconf(_SC_PAGESIZE) <= 0.9 * getMemoryLimit();
}

std::string formatGigabytes(double bytes) {
    const long long tenths = std::llround(bytes / 1e8);
    return std::to_string(tenths / 10) + '.' + std::to_string(tenths % 10) + " GB";
}

void preferHugePages(void* memory, Index bytes) {
    auto space = static_cast<std::size_t>(bytes);
    if (std::align(kHugePage, kHugePage, memory, space) != nullptr) madvise(memory, space, MADV_HUGEPAGE);
}

std::shared_ptr<void> getThreadScratch(Index bytes) {
    constexpr Index kCachedBytes = 2 << 20;
    thread_local const std::shared_ptr<void> kCachedBuffer = allocateAligned(kCachedBytes, 64);
    if (bytes <= kCachedBytes && kCachedBuffer.use_count() == 1) return kCachedBuffer;
    std::shared_ptr<void> fresh = allocateAligned(bytes, 64);
    preferHugePages(fresh.get(), bytes);
    return fresh;
}

std::shared_ptr<void> allocateLarge(Index bytes) {
    if (bytes < kHugePage * 3 / 4) return allocateAligned(bytes, 64);
    // Each use gets a new owner, since a back end identifies cached samples by their owner.
    static const auto kPool = std::make_shared<BlockPool>();
    BlockPool::Block block = kPool->acquire(divideRoundingUp(bytes, kHugePage) * kHugePage);
    void* memory = block.memory.get();
    return {memory, [pool = kPool, block = std::move(block)](void*) mutable { pool->recycle(std::move(block)); }};
}

}  // namespace laglens
