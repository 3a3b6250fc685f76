#include "compute/backend/cuda/matrix/split_rows.cuh"
#include "compute/backend/cuda/operations.h"
#include "compute/backend/cuda/runtime/launch.cuh"

namespace laglens::cuda {
namespace {

struct Tile {
    float* products;
    Range rows;
    Range columns;
    int stride;

    LaunchConfig launchConfig() const { return {dim3(makeLinearConfig(columns.size()).grid.x, rows.size())}; }
    __device__ int row() const { return static_cast<int>(rows.begin + blockIdx.y); }
    __device__ int column() const { return static_cast<int>(columns.begin + globalThreadIndex()); }
    __device__ Index cell() const { return Index{blockIdx.y} * stride + globalThreadIndex(); }
};

__global__ void writeCoefficients(Tile tile, float* coefficients) {
    if (tile.column() >= tile.columns.end) return;
    coefficients[blockIdx.y * (tile.columns.end - tile.columns.begin) + globalThreadIndex()] =
        toCoefficient(tile.products[tile.cell()], tile.row() == tile.column());
}

constexpr int kSquareEdge = 32;

/// Each block of threads takes a square of the tile, and transposes it in shared memory.
__global__ void storeSymmetrically(Tile tile, float* matrix, Index count) {
    __shared__ float square[kSquareEdge][kSquareEdge + 1];
    const Index top = tile.rows.begin + blockIdx.y * kSquareEdge;
    const Index left = tile.columns.begin + blockIdx.x * kSquareEdge;
    const auto isValid = [&](Index row, Index column) {
        return row < tile.rows.end && column < tile.columns.end && row <= column;
    };
    const int lane = threadIdx.x % kSquareEdge;
    for (int line = threadIdx.x / kSquareEdge; line < kSquareEdge; line += blockDim.x / kSquareEdge) {
        const Index row = top + line;
        const Index column = left + lane;
        if (!isValid(row, column)) continue;
        const float product = tile.products[(row - tile.rows.begin) * tile.stride + column - tile.columns.begin];
        matrix[row * count + column] = square[line][lane] = toCoefficient(product, row == column);
    }
    __syncthreads();
    for (int line = threadIdx.x / kSquareEdge; line < kSquareEdge; line += blockDim.x / kSquareEdge) {
        if (isValid(top + lane, left + line)) matrix[(left + line) * count + top + lane] = square[lane][line];
    }
}

__global__ void listCellsOutside(Tile tile, float low, float high, ListWriter<Hit> hits) {
    if (tile.column() >= tile.columns.end || tile.column() <= tile.row()) return;
    const float score = toCoefficient(tile.products[tile.cell()], false);
    if (score < low || score > high) hits.append({tile.row(), tile.column(), 0, score});
}

class TensorProducts final : public RowProducts {
public:
    TensorProducts(Device& device, RowsRef rows)
        : m_device(device),
          m_normalized(device, rows),
          m_columns(device, m_normalized.ref(), {0, rows.count + 7}, rows.first.length, GemmOperand::Columns) {}

    ~TensorProducts() override { cudaStreamSynchronize(m_device.stream()); }

    void computeTile(Range rows, Range columns) override {
        if (rows != m_tile.rows)
            m_rows.emplace(m_device, m_normalized.ref(), rows, m_normalized.ref().rows.first.length, GemmOperand::Rows);
        const int stride = getPaddedColumnCount(columns.size());
        m_products.reset();
        m_products = m_device.allocate<float>(rows.size() * stride);
        m_tile = {m_products.get(), rows, columns, stride};
        m_rows->multiply(m_columns, columns.begin, stride, m_products.get());
    }

    const float* fetchTile() override {
        const Index cellCount = m_tile.rows.size() * m_tile.columns.size();
        const auto coefficients = m_device.allocate<float>(cellCount);
        launchKernel(m_device, writeCoefficients, m_tile.launchConfig(), m_tile, coefficients.get());
        m_fetched = {};
        m_fetched = m_device.copyToHost(coefficients.get(), cellCount);
        m_device.synchronize();
        return m_fetched.data();
    }

    std::vector<Hit> findCellsOutside(float low, float high) override {
        const DeviceList<Hit> hits(m_device, m_tile.rows.size() * m_tile.columns.size());
        launchKernel(m_device, listCellsOutside, m_tile.launchConfig(), m_tile, low, high, hits.writer());
        return *hits.download();
    }

    void storeTileOnDevice(float* matrix) override {
        const dim3 grid(divideRoundingUp(m_tile.columns.size(), kSquareEdge),
                        divideRoundingUp(m_tile.rows.size(), kSquareEdge));
        launchKernel(m_device, storeSymmetrically, {grid}, m_tile, matrix, Index{m_normalized.ref().rows.count});
    }

private:
    Device& m_device;
    NormalizedRows m_normalized;
    SplitRows m_columns;
    std::optional<SplitRows> m_rows;
    DeviceArray<float> m_products;
    Tile m_tile{};
    HostArray<float> m_fetched;
};

}  // namespace

std::unique_ptr<RowProducts> makeProducts(Device& device, RowsRef rows) {
    return std::make_unique<TensorProducts>(device, rows);
}

}  // namespace laglens::cuda
