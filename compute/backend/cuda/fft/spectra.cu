#include "compute/backend/cuda/fft/tensor_fft.cuh"

namespace laglens::cuda {
namespace {

__device__ float2 packAsFp16(float2 a, float2 b, float scale) {
    return {Fp16Math::fromFloat(a.x * scale, b.x * scale), Fp16Math::fromFloat(a.y * scale, b.y * scale)};
}

__global__ void packSpectraAsFp16(const float2* spectra, int count, int rowLength, float scale, float2* fp16Spectra) {
    const Index row = globalThreadIndex() / rowLength;
    const int packedCount = (count + 1) / 2;
    const auto first = static_cast<int>(row % packedCount * 2);
    const float2* source = spectra + (row / packedCount * count + first) * rowLength + globalThreadIndex() % rowLength;
    const float2 a = source[0];
    const float2 b = first + 1 < count ? source[rowLength] : float2{};
    fp16Spectra[globalThreadIndex()] = packAsFp16(a, b, scale);
}

/// One block of threads for each spectrum, and one more for the constants, which precede the spectra.
__global__ void packSpectraForTensorFft(const float2* spectra, float scale, float4* packed) {
    if (blockIdx.x == 0) return TensorFft::storeConstants(packed);
    const int spectrum = blockIdx.x - 1;
    const auto getValue = [&](int index) {
        return spectra[Index{spectrum} * TensorFft::kSize +
                       OnChipFft<TensorFft::kSize, Fp32Math, false>::getStoredIndex(index)];
    };
    TensorFft::Words words;
    for (int word = 0; word < TensorFft::kWordCount; ++word) {
        const float2 a = getValue(TensorFft::getInputIndex(word));
        const float2 b = getValue(TensorFft::getInputIndex(word) + TensorFft::kInputStride);
        words[word] = packAsFp16(a, b, scale);
    }
    TensorFft::store(words, packed + TensorFft::kConstantVectorCount + spectrum * TensorFft::kVectorsPerSpectrum);
}

}  // namespace

int getMaxOnChipSize(const Device& device) {
    int size = on_chip::kMaxFftSize;
    while (on_chip::getBufferBytes(size) + on_chip::kOtherSharedBytes > device.sharedBytesPerBlock()) size /= 2;
    return size;
}

Spectra convertSpectraToFp16(Device& device, const Spectra& spectra, float scale) {
    const int size = spectra.size;
    if (TensorFft::isSupported(device, size)) {
        const auto vectors =
            device.allocate<float4>(TensorFft::kConstantVectorCount + spectra.count * TensorFft::kVectorsPerSpectrum);
        launchKernel(device, packSpectraForTensorFft, {dim3(spectra.count + 1), TensorFft::kThreads},
                     spectra.values.get(), scale, vectors.get());
        return {std::reinterpret_pointer_cast<float2[]>(vectors), spectra.count, size};
    }
    const int count = (spectra.count + 1) / 2;
    const Spectra packed{device.allocate<float2>(Index{count} * size), count, size};
    launchKernel(device, packSpectraAsFp16, makeLinearConfig(Index{count} * size), spectra.values.get(), spectra.count,
                 fitsOnChip(device, size) ? size : FftDecomposition(device, size).rowLength, scale,
                 packed.values.get());
    return packed;
}

}  // namespace laglens::cuda
