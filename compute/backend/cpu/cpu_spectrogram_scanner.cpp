// Spectrogram scan: one FFT per row of a block; the products of a kernel's rows are summed in the frequency domain.
#include <tbb/parallel_for.h>

#include "compute/backend/cpu/cpu_reducer.h"
#include "compute/backend/cpu/cpu_scanner.h"
#include "compute/backend/cpu/window_weights.h"
#include "compute/backend/spectrogram_frames.h"
#include "compute/dsp/vector_math/standardisation.h"
#include "compute/dsp/vector_math/stft.h"
#include "compute/dsp/vector_math/vectorised.h"

namespace laglens::cpu {
namespace {

/// Number of frequency bins whose accumulators stay in registers during the loop over rows.
constexpr int kBinsPerSlice = 32;

struct SpectrumSlice {
    float real[kBinsPerSlice];
    float imaginary[kBinsPerSlice];
};

LAGLENS_VECTORISED void storeSlices(const Complex* spectrum, int sliceCount, Index stride,
                                    SpectrumSlice* __restrict out) {
    for (int slice = 0; slice < sliceCount; ++slice) {
        for (int i = 0; i < kBinsPerSlice; ++i) {
            out[slice * stride].real[i] = spectrum[slice * kBinsPerSlice + i].real();
            out[slice * stride].imaginary[i] = spectrum[slice * kBinsPerSlice + i].imag();
        }
    }
}

/// The sum over rows of the signal times the conjugated kernel.
LAGLENS_VECTORISED void sumOverRows(const SpectrumSlice* signal, const SpectrumSlice* kernel, int rowCount,
                                    Complex* __restrict out) {
    float sums[4][kBinsPerSlice] = {};
    for (int row = 0; row < rowCount; ++row) {
#pragma omp simd
        for (int i = 0; i < kBinsPerSlice; ++i) {
            sums[0][i] += signal[row].real[i] * kernel[row].real[i];
            sums[1][i] += signal[row].imaginary[i] * kernel[row].imaginary[i];
            sums[2][i] += signal[row].imaginary[i] * kernel[row].real[i];
            sums[3][i] += signal[row].real[i] * kernel[row].imaginary[i];
        }
    }
    for (int i = 0; i < kBinsPerSlice; ++i) out[i] = {sums[0][i] + sums[1][i], sums[2][i] - sums[3][i]};
}

/// Adds the cells of `row` to the first `size` elements of `frameSums`, and their squares to the next `size`.
LAGLENS_VECTORISED void accumulateFrameSums(const float* row, int size, double* __restrict frameSums) {
    for (int i = 0; i < size; ++i) {
        frameSums[i] += row[i];
        frameSums[size + i] += static_cast<double>(row[i]) * row[i];
    }
}

LAGLENS_VECTORISED void addFrameSums(const double* bandSums, int size, double* __restrict frameSums) {
    for (int i = 0; i < 2 * size; ++i) frameSums[i] += bandSums[i];
}

/// The first row after `row` at which the band of one of the kernels begins or ends; `row` itself if there is none.
int findNextBandEdge(const BankKernel* kernels, int count, int row) {
    int next = INT32_MAX;
    for (int index = 0; index < count; ++index) {
        const int begin = kernels[index].firstRow;
        const int edge = begin > row ? begin : begin + kernels[index].rowCount;
        if (edge > row && edge < next) next = edge;
    }
    return next == INT32_MAX ? row : next;
}

/// The spectra of several rows, in slice-major order.
class RowSpectra {
public:
    RowSpectra(int size, Index rowCount)
        : m_rowCount(rowCount), m_sliceCount(size / 2 / kBinsPerSlice + 1), m_values(m_sliceCount * rowCount) {}

    int sliceCount() const { return m_sliceCount; }
    const SpectrumSlice* at(int slice, Index row) const { return &m_values[slice * m_rowCount + row]; }

    /// `spectrum` must be padded to a multiple of kBinsPerSlice.
    void set(Index row, const Complex* spectrum) { storeSlices(spectrum, m_sliceCount, m_rowCount, &m_values[row]); }

private:
    Index m_rowCount;
    int m_sliceCount;
    AlignedBuffer<SpectrumSlice> m_values;
};

/// Per-thread buffers for one block.
struct SpectrogramWorkspace {
    explicit SpectrogramWorkspace(const KernelBank& bank)
        : size(bank.fftSize),
          stride(size + 16),
          rows(bank.rows()),
          stft(bank.spectrogram.value_or(Spectrogram())),
          cells(rows.size() * stride),
          isFrameMissing(size),
          frameSums(Index{2} * size * (bank.kernelCount() + 1)),
          sums(size),
          spectra(size, rows.size()),
          products((size / 2 + kBinsPerSlice) * Index{bank.kernelCount()}),
          values(size) {
        for (int kernel = 0; kernel < bank.kernelCount(); ++kernel) weights.emplace_back(size);
        gains.resize(bank.kernelCount());
    }

    float* getCellRow(Index row) const { return &cells[(row - rows.begin) * stride]; }
    double* getFrameSums(int kernel) const { return &frameSums[Index{2} * size * kernel]; }
    Complex* getProducts(int kernel) const { return &products[(size / 2 + kBinsPerSlice) * Index{kernel}]; }

    int size;
    Index stride;  ///< Not a power of two, which would map all rows to the same cache set.
    Range rows;
    Stft stft;
    AlignedBuffer<float> cells;
    AlignedBuffer<char> isFrameMissing;
    AlignedBuffer<double> frameSums;
    BlockSums sums;
    std::vector<WindowWeights> weights;
    std::vector<float> gains;
    RowSpectra spectra;
    AlignedBuffer<Complex> products;
    AlignedBuffer<float> values;
};

class CpuSpectrogramScanner final : public Scanner {
public:
    explicit CpuSpectrogramScanner(const KernelBank& bank)
        : m_bank(bank), m_fftSize(bank.fftSize), m_fft(m_fftSize), m_workspaces(std::cref(bank)) {
        for (const BankKernel& kernel : bank.kernels) m_spectra.emplace_back(m_fftSize, kernel.rowCount);
        tbb::parallel_for(0, bank.kernelCount(), [&](int index) {
            const BankKernel& kernel = bank.kernels[index];
            const SpectrogramWorkspace& workspace = m_workspaces.local();
            std::fill_n(workspace.values.data(), m_fftSize, 0);
            for (int row = 0; row < kernel.rowCount; ++row) {
                const float* normalized = &bank.waveforms[kernel.firstSample + Index{row} * kernel.length];
                for (int i = 0; i < kernel.length; ++i)
                    workspace.values[i] = static_cast<float>(normalized[i] / m_fftSize);
                computeRowSpectrum(workspace.values.data(), workspace, m_spectra[index], row);
            }
        });
    }

    int kernelCount() const override { return m_bank.kernelCount(); }

    ReductionResult evaluate(std::span<const Block> blocks, std::span<const Fill> fills,
                             const Reduction& reduction) override {
        CpuReducer reducer(m_bank.kernelCount(), blocks, fills, reduction);
        tbb::parallel_for(0, static_cast<int>(blocks.size()), [&](int index) {
            if (reducer.isOverCapacity()) return;
            SpectrogramWorkspace& workspace = m_workspaces.local();
            const Block& block = blocks[index];
            computeCells(block, workspace);
            if (const auto illConditioned = computeTemplateWeights(block, workspace))
                return reducer.requestSplit(index, *illConditioned);
            multiplySpectra(block, workspace);
            for (int kernel = block.firstKernel; kernel < block.endKernel; ++kernel) {
                computeScores(block, kernel, workspace);
                reducer.add(index, kernel, workspace.values.data());
            }
        });
        return reducer.finalize();
    }

private:
    void computeRowSpectrum(float* values, const SpectrogramWorkspace& workspace, RowSpectra& spectra,
                            Index row) const {
        std::fill_n(workspace.products.data() + m_fftSize / 2, kBinsPerSlice, Complex());
        m_fft.forward(values, workspace.products.data());
        spectra.set(row, workspace.products.data());
    }

    /// Also computes the rows' spectra and each kernel's frame sums. The rows between two band edges are summed once
    /// for all kernels.
    void computeCells(const Block& block, SpectrogramWorkspace& workspace) const {
        const Spectrogram spectrogram = m_bank.spectrogram.value_or(Spectrogram());
        const auto sampleCount = static_cast<int>((block.sampleCount - 1) * spectrogram.hop + spectrogram.window);
        workspace.stft(makeSamplesView({block.samples, sampleCount, block.isDouble}), block.sampleCount, workspace.rows,
                       workspace.cells.data(), workspace.stride, workspace.isFrameMissing.data());
        double* bandSums = workspace.getFrameSums(m_bank.kernelCount());
        std::fill(workspace.frameSums.data(), bandSums, 0);
        for (auto row = static_cast<int>(workspace.rows.begin); row < workspace.rows.end;) {
            const int first = row;
            std::fill_n(bandSums, 2 * m_fftSize, 0);
            for (const int end = findNextBandEdge(m_bank.kernels.data(), m_bank.kernelCount(), row); row < end; ++row) {
                std::fill(workspace.getCellRow(row) + block.sampleCount, workspace.getCellRow(row) + m_fftSize, 0);
                accumulateFrameSums(workspace.getCellRow(row), m_fftSize, bandSums);
                computeRowSpectrum(workspace.getCellRow(row), workspace, workspace.spectra, row - workspace.rows.begin);
            }
            for (int kernel = block.firstKernel; kernel < block.endKernel; ++kernel) {
                if (m_bank.kernels[kernel].rows().contains(first))
                    addFrameSums(bandSums, m_fftSize, workspace.getFrameSums(kernel));
            }
        }
    }

    /// Returns the ill-conditioned range if the block must be split.
    std::optional<IllConditionedRange> computeTemplateWeights(const Block& block,
                                                              SpectrogramWorkspace& workspace) const {
        for (int kernel = block.firstKernel; kernel < block.endKernel; ++kernel) {
            const double* frameSums = workspace.getFrameSums(kernel);
            RunningSums total{};
            for (int frame = 0; frame < block.sampleCount; ++frame) {
                total = total + makeFrameSums(frameSums[frame], frameSums[m_fftSize + frame],
                                              workspace.isFrameMissing[frame] != 0);
                workspace.sums.set(frame + 1, total);
            }
            const BlockScale scale = BlockScale::create(Score::Pearson, {}, total.sumOfSquares);
            workspace.gains[kernel] = getSpectrogramGain(scale);
            WindowWeights& weights = workspace.weights[kernel];
            weights.computeWeights(m_bank, m_bank.kernels[kernel], block, workspace.sums, scale);
            if (shouldSplitBlock(weights.illConditioned, m_bank.kernels[kernel].length, m_fftSize))
                return weights.illConditioned;
        }
        return std::nullopt;
    }

    void multiplySpectra(const Block& block, SpectrogramWorkspace& workspace) const {
        for (int slice = 0; slice < workspace.spectra.sliceCount(); ++slice) {
            for (int kernel = block.firstKernel; kernel < block.endKernel; ++kernel) {
                const BankKernel& bankKernel = m_bank.kernels[kernel];
                sumOverRows(workspace.spectra.at(slice, bankKernel.firstRow - workspace.rows.begin),
                            m_spectra[kernel].at(slice, 0), bankKernel.rowCount,
                            workspace.getProducts(kernel) + slice * kBinsPerSlice);
            }
        }
    }

    void computeScores(const Block& block, int kernel, SpectrogramWorkspace& workspace) const {
        const BankKernel& bankKernel = m_bank.kernels[kernel];
        const WindowWeights& weights = workspace.weights[kernel];
        float* scores = workspace.values.data();
        m_fft.inverse(workspace.getProducts(kernel), scores);
        const ScoreMap map{workspace.gains[kernel], 0, 1};
        for (int position = 0; position < block.scoreCount; ++position)
            scores[position] = map(scores[position], weights.values[position]);
        const auto copyWindow = [&](int position) {
            std::vector<float> cells;
            for (Index row = bankKernel.rows().begin; row < bankKernel.rows().end; ++row) {
                cells.insert(cells.end(), workspace.getCellRow(row) + position,
                             workspace.getCellRow(row) + position + bankKernel.length);
            }
            return Samples(std::move(cells));
        };
        weights.recomputeInFloat64(m_bank, bankKernel, copyWindow, scores);
    }

    const KernelBank& m_bank;
    int m_fftSize;
    RealFft m_fft;
    std::vector<RowSpectra> m_spectra;  ///< Per kernel, divided by the FFT size.
    tbb::enumerable_thread_specific<SpectrogramWorkspace> m_workspaces;
};

}  // namespace

std::unique_ptr<Scanner> makeCpuSpectrogramScanner(const KernelBank& bank) {
    return std::make_unique<CpuSpectrogramScanner>(bank);
}

}  // namespace laglens::cpu
