#include "compute/backend/cuda/fft/correlate_on_chip.cuh"
#include "compute/backend/cuda/fft/fft_column.cuh"
#include "compute/backend/cuda/fft/inner_passes.cuh"

namespace laglens::cuda::in_passes {
namespace {

/// A radix-16 pass over subsequences of `length`: decimation in frequency (`kIsDif`) on the resident items, or
/// decimation in time on the products.
template <class Math, bool kIsDif>
__global__ __launch_bounds__(kThreads, 2) void applyRadix16Pass(Batch batch, int length) {
    const Strip strip = batch.strips[batch.stripIndex()];
    if (strip.begin >= strip.end) return;
    const int index = batch.partitionIndex() * kThreads + threadIdx.x;
    const FftColumn<Math, 16> column(index % (length / 16), length);
    const int first = index / (length / 16) * length;
    for (int streamed = strip.begin; streamed < (kIsDif ? strip.begin + 1 : strip.end); ++streamed) {
        float2* subsequence = first + (kIsDif ? batch.resident + Index{batch.stripIndex()} * batch.passes.size
                                              : batch.getProduct(strip, streamed));
        ThreadValues values;
        column.load(subsequence, values);
        kIsDif ? column.applyDifPass(values) : column.applyDitPass(values);
        column.store(values, subsequence);
    }
}

template <class Math, bool kIsDif>
void runMiddlePasses(Device& device, const Batch& batch) {
    const int maxLength = batch.passes.size / batch.passes.outerRadix;
    const int minLength = 16 * batch.passes.rowLength;
    for (int length = kIsDif ? maxLength : minLength; length >= minLength && length <= maxLength;) {
        launchKernel(device, applyRadix16Pass<Math, kIsDif>, batch.launchConfig(batch.passes.size / 16 / kThreads),
                     batch, length);
        if (length == (kIsDif ? minLength : maxLength)) break;
        length = kIsDif ? length / 16 : length * 16;
    }
}

/// The Source and the Sink of the rows. Neighbouring items are the same row of different strips, so that the streamed
/// spectra that they share stay in the cache.
template <class Precision>
struct InnerRows {
    using Math = Precision;
    static constexpr bool kNeedsNeighbours = false;
    static constexpr bool kHasRegisterPressure = false;
    Batch batch;
    int streamedCount;
    bool isConjugated;

    int count() const { return batch.stripCount * (batch.passes.size / batch.passes.rowLength); }
    __device__ int getStrip(int item) const { return item % batch.stripCount; }
    __device__ int getRow(int item) const { return item / batch.stripCount; }

    __device__ __forceinline__ void load(int item, int first, int step, ThreadValues& values) const {
        const float2* row =
            batch.resident + Index{getStrip(item)} * batch.passes.size + getRow(item) * batch.passes.rowLength;
#pragma unroll
        for (int r = 0; r < kValuesPerThread; ++r) values[r] = __ldcs(row + first + r * step);
    }

    __device__ StreamedRange getStreamedRange(int item) const {
        const Strip& strip = batch.strips[getStrip(item)];
        return {getRow(item) * streamedCount + strip.begin, getRow(item) * streamedCount + strip.end};
    }

    template <class Threads>
    struct Cursor {
        const InnerRows& rows;
        Index origin;  ///< Offset of this thread's first value for streamed spectrum 0.

        __device__ Cursor(const InnerRows& rows, int item, int first, int) : rows(rows) {
            const Batch& batch = rows.batch;
            const int row = rows.getRow(item);
            origin = batch.getProduct(batch.strips[rows.getStrip(item)], -row * rows.streamedCount) - batch.products +
                     row * batch.passes.rowLength + first;
        }

        __device__ __forceinline__ void consume(int streamed, const ThreadValues& values) const {
            float2* destination = rows.batch.products + (origin + Index{streamed} * rows.batch.passes.size);
#pragma unroll
            for (int r = 0; r < kValuesPerThread; ++r) destination[r * Threads::size] = values[r];
        }
    };
};

}  // namespace

Spectra finishSpectra(Device& device, const Batch& batch, bool isConjugated) {
    runMiddlePasses<Fp32Math, true>(device, batch);
    const InnerRows<Fp32Math> rows{batch, 0, isConjugated};
    return {on_chip::computeStreamedSpectra(device, rows, rows.count(), batch.passes.rowLength).values,
            batch.stripCount, batch.passes.size};
}

template <class Math>
void multiplyRows(Device& device, const Batch& batch, const Spectra& spectra, bool isConjugated) {
    runMiddlePasses<Math, true>(device, batch);
    const InnerRows<Math> rows{batch, spectra.count, isConjugated};
    on_chip::correlate(device, rows, rows.count(), {.values = spectra.values, .size = batch.passes.rowLength},
                       {Index{batch.productCount} * (rows.count() / batch.stripCount), batch.maxStripLength}, rows);
    runMiddlePasses<Math, false>(device, batch);
}

template void multiplyRows<Fp32Math>(Device&, const Batch&, const Spectra&, bool);
template void multiplyRows<Fp16Math>(Device&, const Batch&, const Spectra&, bool);

}  // namespace laglens::cuda::in_passes
