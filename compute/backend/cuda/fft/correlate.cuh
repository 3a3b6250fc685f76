#pragma once

// The FFT correlation loop of scan, match and pairs: compute an item's spectrum, keep it resident, multiply it by each
// of a range of streamed spectra, apply another FFT, and pass the result to a Sink (see sink.cuh). A Source of items
// has
// - load(item, first, step, values), which reads the FFT inputs at first, first + step and so on;
// - isConjugated, whether the spectrum is to be conjugated.

#include "compute/backend/cuda/fft/correlate_in_passes.cuh"
#include "compute/backend/cuda/fft/correlate_on_chip.cuh"

namespace laglens::cuda {

/// Returns the fastest FFT size that is at least `size`, for a Sink with kSupportsAnySize.
inline int selectFftSize(const Device& device, Index size) {
    int powerOfTwo = on_chip::kMinFftSize;
    while (powerOfTwo < size) powerOfTwo *= 2;
    if (fitsOnChip(device, powerOfTwo)) return powerOfTwo;
    return size <= powerOfTwo / 16 * 10 ? powerOfTwo / 16 * 10
                                        : (size <= powerOfTwo / 16 * 12 ? powerOfTwo / 16 * 12 : powerOfTwo);
}

/// Returns the spectra of the items, laid out for streaming through a correlation of that size.
template <class Source>
Spectra computeSpectra(Device& device, const Source& source, int itemCount, int size) {
    return fitsOnChip(device, size) ? on_chip::computeStreamedSpectra(device, source, itemCount, size)
                                    : in_passes::computeStreamedSpectra(device, source, itemCount, size);
}

/// `getStreamedRange` is the host-side equivalent of the sink's method. The sink's ranges may end earlier.
template <class Source, class Sink, class StreamedRangeFunction>
void correlate(Device& device, const Source& source, int itemCount, const Spectra& spectra,
               StreamedRangeFunction getStreamedRange, const Sink& sink) {
    if (!fitsOnChip(device, spectra.size))
        return in_passes::correlate(device, source, itemCount, spectra, getStreamedRange, sink);
    on_chip::correlate(device, source, itemCount, spectra, on_chip::measureWorkload(itemCount, getStreamedRange), sink);
}

}  // namespace laglens::cuda
