// Spectrogram scan: one FFT per row of a block; the products of a kernel's rows are summed in the frequency domain.
#include "compute/backend/cuda/fft/batched_real_fft.h"
#include "compute/backend/cuda/operations.h"
#include "compute/backend/cuda/spectrogram/spectrogram_tile.cuh"

namespace laglens::cuda {
namespace {

/// Writes each kernel as one zero-padded block of a CellTile, divided by the FFT size.
__global__ void padKernels(BankRef bank, CellTile out) {
    const BankKernel kernel = bank.kernels[blockIdx.y];
    const int row = out.firstRow + blockIdx.x;
    const float* normalized = bank.waveforms + kernel.firstSample + Index{row - kernel.firstRow} * kernel.length;
    const int length = kernel.rows().contains(row) ? kernel.length : 0;
    for (int i = threadIdx.x; i < out.size; i += blockDim.x)
        out.getRow(blockIdx.y, row)[i] = i < length ? normalized[i] / out.size : 0;
}

struct SpectrogramWindow {
    const float* first;
    int length;
    int stride;

    __device__ float operator[](int cell) const { return first[Index{cell / length} * stride + cell % length]; }
};

__global__ __launch_bounds__(256) void writeSpectrogramScores(SpectrogramTile tile, const float* values) {
    const int block = blockIdx.y;
    const int kernel = blockIdx.x;
    if (!tile.hasScores(block, kernel)) return;
    const Index cell = tile.getPairIndex(block, kernel);
    const int count = tile.blocks[block].scoreCount;
    const float* weights = tile.weights + cell * tile.bank.fftSize;
    float* scores = tile.getScores(block, kernel);
    const ScoreMap map{tile.gains[cell], 0, 1};
    for (int position = threadIdx.x; position < count; position += blockDim.x)
        scores[position] = map(values[cell * tile.bank.fftSize + position], weights[position]);
    if (tile.illConditioned[cell].count == 0) return;
    __syncthreads();
    const BankKernel bankKernel = tile.bank.kernels[kernel];
    forEachIllConditioned(weights, count, [&](int position) {
        const float exactScore =
            tile.bank.computeDirectScore(SpectrogramWindow{tile.cells.getRow(block, bankKernel.firstRow) + position,
                                                           bankKernel.length, tile.bank.fftSize},
                                         bankKernel);
        if (Warp::lane() == 0) scores[position] = exactScore;
    });
}

class SpectrogramScanner final : public Scanner {
public:
    SpectrogramScanner(Device& device, const KernelBank& bank)
        : m_device(device),
          m_bank(device, bank),
          m_spectrogram(*bank.spectrogram),
          m_fftSize(bank.fftSize),
          m_rows(bank.rows()) {
        const auto padded = allocateRealRows(bank.kernelCount() * m_rows.size());
        launchKernel(device, padKernels, {dim3(m_rows.size(), bank.kernelCount())}, m_bank.ref(),
                     makeCellTile(padded.get(), nullptr, nullptr));
        m_spectra = computeRowSpectra(padded.get(), bank.kernelCount() * m_rows.size());
    }

    int kernelCount() const override { return m_bank.ref().kernelCount; }

    ReductionResult evaluate(std::span<const Block> blocks, std::span<const Fill> fills,
                             const Reduction& reduction) override {
        const Tiling tiling{kernelCount(), m_fftSize * (12 * m_rows.size() + 52 * kernelCount())};
        return evaluateInTiles(m_device, tiling, blocks, fills, reduction,
                               [&](const ScoreTile& tile, auto, ListWriter<BlockSplitRequest> splitRequests) {
                                   scoreTile(tile, splitRequests);
                               });
    }

private:
    DeviceArray<float> allocateRealRows(Index count) {
        return m_device.allocate<float>(m_device.getRealFft().getPaddedRowCount(m_fftSize, count) * m_fftSize);
    }
    DeviceArray<float2> allocateSpectrumRows(Index count) {
        return m_device.allocate<float2>(m_device.getRealFft().getPaddedRowCount(m_fftSize, count) *
                                         (m_fftSize / 2 + 1));
    }

    DeviceArray<float2> computeRowSpectra(float* rows, Index count) {
        const auto spectra = allocateSpectrumRows(count);
        m_device.getRealFft().forward(m_fftSize, count, rows, spectra.get());
        return spectra;
    }

    CellTile makeCellTile(float* cells, float* quads, bool* isMissing) const {
        return {m_fftSize, static_cast<int>(m_rows.begin), static_cast<int>(m_rows.size()), cells, quads, isMissing};
    }

    void scoreTile(const ScoreTile& scores, ListWriter<BlockSplitRequest> splitRequests) {
        const int bankSize = kernelCount();
        const Index pairCount = Index{scores.blockCount} * bankSize;
        const auto cells = allocateRealRows(scores.blockCount * m_rows.size());
        const auto quads = m_device.allocate<float>(scores.blockCount * m_rows.size() * m_fftSize);
        const auto isMissing = m_device.allocate<bool>(Index{scores.blockCount} * m_fftSize);

        const auto weights = m_device.allocate<float>(pairCount * m_fftSize);
        const auto gains = m_device.allocate<float>(pairCount);
        const auto illConditioned = m_device.allocate<IllConditionedRange>(pairCount);
        const SpectrogramTile tile{scores,        m_bank.ref(), makeCellTile(cells.get(), quads.get(), isMissing.get()),
                                   weights.get(), gains.get(),  illConditioned.get()};

        computeCells(m_device, tile, m_spectrogram, tile.cells);
        computeTemplateWeights(m_device, tile, splitRequests);
        const auto spectra = computeRowSpectra(cells.get(), tile.blockCount * m_rows.size());
        const auto products = allocateSpectrumRows(pairCount);
        multiplyTemplateSpectra(m_device, tile, spectra.get(), m_spectra.get(), products.get());
        const auto values = allocateRealRows(pairCount);
        m_device.getRealFft().inverse(m_fftSize, pairCount, products.get(), values.get());
        launchKernel(m_device, writeSpectrogramScores, {dim3(bankSize, tile.blockCount)}, tile, values.get());
    }

    Device& m_device;
    DeviceBank m_bank;
    Spectrogram m_spectrogram;
    int m_fftSize;
    Range m_rows;
    DeviceArray<float2> m_spectra;
};

}  // namespace

std::unique_ptr<Scanner> makeSpectrogramScanner(Device& device, const KernelBank& bank) {
    return std::make_unique<SpectrogramScanner>(device, bank);
}

}  // namespace laglens::cuda
