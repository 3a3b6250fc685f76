#pragma once

// The passes of a multi-pass correlation that do not depend on the Source or the Sink: all but the outer pass.

#include "compute/backend/cuda/fft/spectra.h"
#include "compute/backend/cuda/runtime/launch.cuh"

namespace laglens::cuda::in_passes {

inline constexpr int kThreads = 256;

/// An item and a subrange of the streamed spectra that it is correlated with.
struct Strip {
    int item;
    int begin;
    int end;
    int firstProduct;
};

/// Strips that are on the device together.
struct Batch {
    FftDecomposition passes;
    Strip* strips;
    int stripCount;
    int productCount;
    int maxStripLength;
    float2* resident;  ///< One FFT buffer per strip.
    float2* products;  ///< One FFT buffer per strip and streamed spectrum.

    /// Assigns `partitionCount` thread blocks to each strip.
    LaunchConfig launchConfig(int partitionCount) const { return {dim3(stripCount * partitionCount), kThreads}; }
    __device__ int partitionIndex() const { return blockIdx.x % (gridDim.x / stripCount); }
    __device__ int stripIndex() const { return blockIdx.x / (gridDim.x / stripCount); }

    __device__ float2* getProduct(const Strip& strip, int streamed) const {
        return products + Index{strip.firstProduct + streamed - strip.begin} * passes.size;
    }
};

/// Completes the spectra of the resident items, whose outer pass is done.
Spectra finishSpectra(Device& device, const Batch& batch, bool isConjugated);

/// Completes the spectra of the resident items, multiplies them by `spectra`, and applies all but the outer pass to the
/// products.
template <class Math>
void multiplyRows(Device& device, const Batch& batch, const Spectra& spectra, bool isConjugated);

}  // namespace laglens::cuda::in_passes
