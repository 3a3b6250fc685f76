#include "compute/backend/cuda/pairs/normalized_rows.cuh"
#include "compute/backend/cuda/runtime/launch.cuh"

namespace laglens::cuda {
namespace {

__device__ Fp32Standardiser convertToFp32(const Standardiser& map) {
    if (!(map.reciprocalNorm > 0)) return {0, 0, static_cast<float>(map.reciprocalNorm), 0};
    const double factor = fmin(fmax(1 / computePowerOfTwoScale(map.reciprocalNorm), 0x1p-120), 0x1p120);
    const double gain = map.reciprocalNorm / factor;
    const auto centre = static_cast<float>((map.origin + map.mean) * factor);
    const double residual = (map.origin * factor - centre) + map.mean * factor;
    return {static_cast<float>(factor), centre, static_cast<float>(gain), static_cast<float>(-residual * gain)};
}

template <int kThreads>
__global__ void computeRowStandardisers(NormalizedRowsRef rows) {
    const auto index = static_cast<int>(globalThreadIndex() / kThreads);
    if (index >= rows.rows.count) return;
    const RowRef row = rows.getRawRow(index);
    const ThreadGroup<kThreads> group;
    const Standardiser map =
        row.isDouble ? computeStandardiser(group, static_cast<const double*>(row.samples), row.length, Score::Pearson)
                     : computeStandardiser(group, static_cast<const float*>(row.samples), row.length, Score::Pearson);
    if (group.rank() != 0) return;
    rows.fp32Standardisers[index] = convertToFp32(map);
    if (row.isDouble) rows.standardisers[index] = map;
}

}  // namespace

NormalizedRows::NormalizedRows(Device& device, RowsRef rows) : m_maxLength(rows.first.length), m_ref{.rows = rows} {
    computeStandardisers(device);
}

NormalizedRows::NormalizedRows(Device& device, std::span<const RowRef> rows)
    : m_list(device.upload(rows)), m_ref{m_list.get(), {.count = static_cast<int>(rows.size())}} {
    for (const RowRef& row : rows) m_maxLength = std::max(m_maxLength, row.length);
    computeStandardisers(device);
}

void NormalizedRows::computeStandardisers(Device& device) {
    const int count = m_ref.rows.count;
    m_standardisers = device.allocate<Standardiser>(count);
    m_fp32Standardisers = device.allocate<Fp32Standardiser>(count);
    m_ref.standardisers = m_standardisers.get();
    m_ref.fp32Standardisers = m_fp32Standardisers.get();
    if (m_maxLength <= 512) {
        launchKernel(device, computeRowStandardisers<8>, makeLinearConfig(Index{count} * 8), m_ref);
    } else if (m_maxLength <= 2048) {
        launchKernel(device, computeRowStandardisers<kWarpSize>, makeLinearConfig(Index{count} * kWarpSize), m_ref);
    } else {
        launchKernel(device, computeRowStandardisers<512>, {dim3(count), 512}, m_ref);
    }
}

}  // namespace laglens::cuda
