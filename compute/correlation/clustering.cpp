#include "compute/correlation/clustering.h"

#include <cmath>
#include <numeric>
#include <utility>

#include "compute/core/memory.h"

namespace laglens {
namespace {

/// Nearest-neighbour chain algorithm: finds the same merges as repeatedly joining the nearest two clusters, in another
/// order. Each merge identifies its two clusters by one item each.
std::vector<Merge> findMerges(const Rows& matrix, Linkage linkage) {
    const Index count = matrix.length;
    const std::shared_ptr<float[]> distances = allocateLargeArray<float>(count * count);
    matrix.samples.visit([&](auto scores) {
        std::transform(scores.begin(), scores.end(), distances.get(),
                       [](auto score) { return std::isnan(score) ? 2.0F : static_cast<float>(1 - score); });
    });
    std::vector<Index> activeClusters(count);
    std::iota(activeClusters.begin(), activeClusters.end(), 0);
    std::vector<double> sizes(count, 1);
    std::vector<Index> chain;
    std::vector<Merge> merges;
    while (activeClusters.size() > 1) {
        if (chain.empty()) chain.push_back(activeClusters.front());
        const Index last = chain.back();
        const float* row = &distances[last * count];
        const Index previous = chain.size() > 1 ? chain.end()[-2] : -1;
        Index nearest = previous;
        for (const Index other : activeClusters) {
            if (other != last && (nearest < 0 || row[other] < row[nearest])) nearest = other;
        }
        if (nearest != previous) {
            chain.push_back(nearest);
            continue;
        }
        chain.resize(chain.size() - 2);
        const auto [survivor, absorbed] = std::minmax(last, nearest);
        merges.push_back({survivor, absorbed, row[nearest]});
        std::erase(activeClusters, absorbed);
        const double absorbedFraction = sizes[absorbed] / (sizes[survivor] + sizes[absorbed]);
        for (const Index other : activeClusters) {
            const double a = distances[survivor * count + other];
            const double b = distances[absorbed * count + other];
            const double extreme = linkage == Linkage::Single ? std::min(a, b) : std::max(a, b);
            distances[survivor * count + other] = distances[other * count + survivor] =
                static_cast<float>(linkage == Linkage::Average ? a + (b - a) * absorbedFraction : extreme);
        }
        sizes[survivor] += sizes[absorbed];
    }
    return merges;
}

}  // namespace

std::vector<Merge> clusterHierarchically(const Rows& matrix, Linkage linkage) {
    std::vector<Merge> merges = findMerges(matrix, linkage);
    std::stable_sort(merges.begin(), merges.end(),
                     [](const Merge& a, const Merge& b) { return a.distance < b.distance; });
    // A cluster is identified by its lowest item index until it is merged.
    std::vector<Index> clusterIds(matrix.length);
    std::iota(clusterIds.begin(), clusterIds.end(), 0);
    Index next = matrix.length;
    for (Merge& merge : merges) {
        merge.right = clusterIds[merge.right];
        merge.left = std::exchange(clusterIds[merge.left], next++);
    }
    return merges;
}

std::vector<Index> getLeafOrder(const std::vector<Merge>& merges) {
    const Index count = std::ssize(merges) + 1;
    std::vector<Index> order;
    for (std::vector<Index> stack{2 * count - 2}; !stack.empty();) {
        const Index clusterId = stack.back();
        stack.pop_back();
        if (clusterId < count) {
            order.push_back(clusterId);
        } else {
            stack.insert(stack.end(), {merges[clusterId - count].right, merges[clusterId - count].left});
        }
    }
    return order;
}

}  // namespace laglens
