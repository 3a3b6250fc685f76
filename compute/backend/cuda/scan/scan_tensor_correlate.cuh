#pragma once

// The float16 pass of a scan with a TensorFft, for the Consumers of scan_correlate.cuh. Each has a
// TensorEpilogue(tile, block) with
// - consume(tile, kernel, values, weights), which receives one kernel's outputs. `kernel` may be the block's endKernel.
// - finishPair(consumer, pair, isLast), which follows both kernels of a pair.

#include "compute/backend/cuda/fft/tensor_fft.cuh"
#include "compute/backend/cuda/scan/scan_correlate.cuh"

namespace laglens::cuda {

using TensorWords = float[TensorFft::kWordCount];

/// Reads the elements of `row` at this thread's output indices, and packs each two with `pack`.
template <class Pack>
__device__ __forceinline__ void loadTensorWords(const float* row, Pack pack, TensorWords& words) {
#pragma unroll
    for (int word = 0; word < TensorFft::kWordCount; word += 2) {
        const float4 values = __ldg(reinterpret_cast<const float4*>(row + TensorFft::getOutputIndex(word)));
        words[word] = pack(values.x, values.y);
        words[word + 1] = pack(values.z, values.w);
    }
}

/// Computes the conjugated spectrum of a block's normalised samples, in the order of the inputs.
__device__ __forceinline__ void computeBlockSpectrum(TensorFft& fft, const float* normalized, float scale,
                                                     TensorFft::Words& spectrum) {
    TensorWords samples;
    loadTensorWords(
        normalized, [&](float first, float second) { return Fp16Math::fromFloat(scale * first, scale * second); },
        samples);
#pragma unroll
    for (int word = 0; word < TensorFft::kWordCount; ++word) spectrum[word] = {samples[word], 0};
    fft.reorderAsInputs(spectrum);
    fft.start(spectrum);
    fft.finish(spectrum);
    fft.reorderAsInputs(spectrum);
#pragma unroll
    for (float2& word : spectrum) word.y = Fp16Math::negate(word.y);
}

/// `spectra` starts with the TensorFft's constants.
template <class Consumer, bool kHasMultipleLengths>
__global__ __launch_bounds__(TensorFft::kThreads,
                             2) void correlateOnTensorCores(const __grid_constant__ ScanTile tile,
                                                            const __grid_constant__ Consumer consumer,
                                                            const float4* spectra, float scale,
                                                            on_chip::WorkPartition work) {
    TensorFft fft(spectra);
    const auto getStreamedRange = [&](int block) {
        return consumer.acceptsBlock(tile, block) ? getSpectrumRange<Fp32Math>(tile.blocks[block])
                                                  : StreamedRange{0, 0};
    };
    on_chip::forEachItemSlice(work, blockIdx.x, getStreamedRange, [&](int block, int begin, int end) {
        TensorFft::Words resident;
        TensorFft::Words streamed;
        computeBlockSpectrum(fft, tile.normalized + Index{block} * TensorFft::kSize, scale, resident);
        const auto loadStreamed = [&](int pair) {
            TensorFft::load(spectra + TensorFft::kConstantVectorCount + pair * TensorFft::kVectorsPerSpectrum,
                            streamed);
        };
        TensorWords weights;
        int lengthIndex = -1;
        const auto loadWeights = [&](int kernel) {
            if (tile.bank.kernels[kernel].lengthIndex == lengthIndex) return;
            lengthIndex = tile.bank.kernels[kernel].lengthIndex;
            loadTensorWords(
                tile.getWeights(block, lengthIndex),
                [](float first, float second) { return Consumer::packWeights(first, second); }, weights);
        };
        loadStreamed(begin);
        loadWeights(2 * begin);
        const int lastKernel = tile.blocks[block].endKernel - 1;
        typename Consumer::TensorEpilogue epilogue(tile, block);
        for (int pair = begin; pair < end; ++pair) {
            TensorFft::Words values;
#pragma unroll
            for (int word = 0; word < TensorFft::kWordCount; ++word)
                values[word] = ComplexMath<Fp16Math>::multiply(resident[word], streamed[word]);
            fft.start(values);
            loadStreamed(min(pair + 1, end - 1));
            fft.finish(values);
#pragma unroll
            for (int component = 0; component < 2; ++component) {
                const int kernel = 2 * pair + component;
                if (kHasMultipleLengths) loadWeights(min(kernel, lastKernel));
                TensorWords kernelValues;
#pragma unroll
                for (int word = 0; word < TensorFft::kWordCount; ++word)
                    kernelValues[word] = getComponent(values[word], component);
                epilogue.consume(tile, kernel, kernelValues, weights);
            }
            epilogue.finishPair(consumer, pair, pair + 1 == end);
        }
    });
}

/// As correlateBlocks for Pearson scores in float16, if TensorFft::isSupported. `spectra` is from makePruningSpectra.
template <class Consumer>
void correlateBlocksOnTensorCores(Device& device, const ScanTile& tile, std::span<const Block> blocks,
                                  const Spectra& spectra, Consumer consumer) {
    // A block of threads first loads constants worth 2.5 spectra.
    constexpr Index kMaxSlicesPerGroup = 128;
    const on_chip::Workload workload =
        on_chip::measureWorkload(tile.blockCount, [&](int block) { return getSpectrumRange<Fp32Math>(blocks[block]); });
    const on_chip::WorkPartition work =
        on_chip::partitionWork(device, tile.blockCount, spectra.size, workload, kMaxSlicesPerGroup);
    launchKernel(
        device,
        tile.bank.lengthCount > 1 ? correlateOnTensorCores<Consumer, true> : correlateOnTensorCores<Consumer, false>,
        {dim3(work.getGroupCount()), TensorFft::kThreads}, tile, consumer,
        reinterpret_cast<const float4*>(spectra.values.get()), getBlockGain(spectra.size), work);
}

}  // namespace laglens::cuda
