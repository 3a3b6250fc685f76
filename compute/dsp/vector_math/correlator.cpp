#include "compute/dsp/vector_math/correlator.h"

#include <bit>
#include <complex>
#include <map>
#include <mutex>
#include <numbers>

namespace laglens {
namespace {

Index roundUpToSimdTiles(Index size, Index laneCount) {
    return divideRoundingUp(size, laneCount * laneCount) * laneCount * laneCount;
}

/// The powers of a root of unity, each computed as the product of a coarse and a fine table entry.
class RootOfUnityTable {
public:
    explicit RootOfUnityTable(Index order) : m_shift(static_cast<int>(std::bit_width<std::uint64_t>(order)) / 2) {
        const auto computeRoot = [&](Index power) { return std::polar(1.0, 2 * std::numbers::pi * power / order); };
        for (Index power = 0; power < Index{1} << m_shift; ++power) m_fine.push_back(computeRoot(power));
        for (Index power = 0; power < order; power += Index{1} << m_shift) m_coarse.push_back(computeRoot(power));
    }

    void getRoot(Index power, float& real, float& imaginary) const {
        const auto a = m_coarse[power >> m_shift];
        const auto b = m_fine[power & ((Index{1} << m_shift) - 1)];
        real = static_cast<float>(a.real() * b.real() - a.imag() * b.imag());
        imaginary = static_cast<float>(a.real() * b.imag() + a.imag() * b.real());
    }

private:
    int m_shift;
    std::vector<std::complex<double>> m_fine;
    std::vector<std::complex<double>> m_coarse;
};

/// The first pass has no twiddles, so it has enough registers for radix 16. Later passes use at most radix 8, since
/// their large strides map all inputs to one cache set, which may have only 8 ways.
std::vector<int> selectRadices(int vectorCount) {
    std::vector<int> radices;
    for (int remainingLog2 = std::countr_zero<unsigned>(vectorCount); remainingLog2 > 0;) {
        const int log2Radix = remainingLog2 == 4 && !radices.empty()
                                  ? 2
                                  : std::min(remainingLog2, radices.empty() && remainingLog2 % 3 != 0 ? 4 : 3);
        radices.push_back(1 << log2Radix);
        remainingLog2 -= log2Radix;
    }
    for (const int factor : {3, 5}) {
        for (; vectorCount % factor == 0; vectorCount /= factor) radices.push_back(factor);
    }
    return radices;
}

class PlanTables : public FftPlan {
public:
    PlanTables(int size, int laneCount)
        : FftPlan{size / laneCount},
          m_twiddles(Index{2} * vectorCount),
          m_laneTwiddles(2 * roundUpToSimdTiles(size, laneCount)) {
        const RootOfUnityTable roots(size);
        float* twiddle = m_twiddles.data();
        std::vector<int> frequencies{0};  // The frequency that each vector holds after the passes so far.
        for (const int radix : selectRadices(vectorCount)) {
            const auto stride = static_cast<int>(frequencies.size());
            m_passes.push_back({radix, stride, twiddle});
            for (Index butterfly = 0; butterfly < stride; ++butterfly) {
                for (int input = 1; input < radix; ++input, twiddle += 2)
                    roots.getRoot(butterfly * input * (size / stride / radix), twiddle[0], twiddle[1]);
            }
            frequencies.resize(Index{stride} * radix);
            for (int index = stride * radix - 1; index >= 0; --index)
                frequencies[index] = frequencies[index % stride] * radix + index / stride;
        }
        frequencies.resize(roundUpToSimdTiles(size, laneCount) / laneCount);
        for (Index first = 0; first < std::ssize(frequencies); first += laneCount) {
            for (Index lane = 0; lane < laneCount; ++lane) {
                float* row = &m_laneTwiddles[2 * (first + lane) * laneCount];
                for (int i = 0; i < laneCount; ++i)
                    roots.getRoot(lane * frequencies[first + i], row[i], row[laneCount + i]);
            }
        }
        passCount = static_cast<int>(m_passes.size());
        passes = m_passes.data();
        laneTwiddles = m_laneTwiddles.data();
    }

private:
    std::vector<FftPass> m_passes;
    AlignedBuffer<float> m_twiddles;
    AlignedBuffer<float> m_laneTwiddles;
};

/// The cache is cleared when it would exceed about 70 MB. The most recent plan is always cached.
std::shared_ptr<const FftPlan> getCachedPlan(int size, int laneCount) {
    constexpr Index kMaxCachedPointCount = 1 << 23;
    static std::mutex mutex;
    static auto* const plans = new std::map<std::pair<int, int>, std::shared_ptr<const FftPlan>>;
    const std::scoped_lock lock(mutex);
    if (const auto it = plans->find({size, laneCount}); it != plans->end()) return it->second;
    Index pointCount = size;
    for (const auto& [key, plan] : *plans) pointCount += key.first;
    if (pointCount > kMaxCachedPointCount) plans->clear();
    return (*plans)[{size, laneCount}] = std::make_shared<const PlanTables>(size, laneCount);
}

}  // namespace

/// The two components are an odd number of cache lines apart, so that they map to different cache sets.
Correlator::Buffer::Buffer(const Correlator& correlator)
    : m_stride(correlator.paddedSize() + Index{7} * kMaxLaneCount), m_memory(2 * m_stride) {
    std::fill_n(m_memory.data(), kMaxLaneCount, 0);
    std::fill(getComponent(0) + correlator.size(), getComponent(1), 0);
    std::fill(getComponent(1) + correlator.size(), m_memory.data() + 2 * m_stride, 0);
}

bool Correlator::isSupportedSize(Index size) {
    if (size % kMaxLaneCount != 0) return false;
    for (const int factor : {2, 3, 5}) {
        while (size % factor == 0) size /= factor;
    }
    return size == 1;
}

Index Correlator::selectFftSize(Index size) {
    for (Index powerOfTwo = 2;; powerOfTwo *= 2) {
        for (const Index factor : {8, 9, 10, 12, 15}) {
            if (factor * powerOfTwo >= size && isSupportedSize(factor * powerOfTwo)) return factor * powerOfTwo;
        }
    }
}

Correlator::Correlator(int size, const SimdKernels& simd)
    : m_size(size), m_simd(simd), m_plan(getCachedPlan(size, simd.laneCount)) {}

Index Correlator::paddedSize() const { return roundUpToSimdTiles(m_size, m_simd.laneCount); }

void Correlator::computeSpectrum(const Buffer& values, int realCount, int imaginaryCount, float* spectrum) const {
    std::fill(values.getComponent(0) + realCount, values.getComponent(0) + paddedSize(), 0);
    std::fill(values.getComponent(1) + imaginaryCount, values.getComponent(1) + paddedSize(), 0);
    m_simd.computeFft(*m_plan, values.getComponents(), spectrum);
}

}  // namespace laglens
