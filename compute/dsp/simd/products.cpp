#include "compute/dsp/simd/lanes.h"

namespace laglens::LAGLENS_UNIT {
namespace {

/// The accumulators of kTileRowCount rows by kTilePanelCount panels fill the vector registers.
constexpr int kTileRowCount = kLaneCount == 16 ? 8 : 4;
constexpr int kTilePanelCount = 3;

/// Sums of this length have a small rounding error, and their panels fit the caches.
constexpr int kTermsPerBlock = 128;

template <int kPanelCount>
void accumulateRegisterTile(const float* left, const float* right, Offset rightStride, int termCount, float* sums,
                            Offset stride) {
    Floats totals[kTileRowCount][kPanelCount] = {};
    for (Offset offset = 0; offset < Offset{termCount} * kLaneCount; offset += kLaneCount) {
        Floats columns[kPanelCount];
        unrollLoop<kPanelCount>(
            [&](int panel) LAGLENS_INLINE_LAMBDA { columns[panel] = load(right + panel * rightStride + offset); });
        // Prefetches the next block of terms of the left panel.
        __builtin_prefetch(left + offset + Offset{kTermsPerBlock} * kLaneCount, 0, 2);
        unrollLoop<kTileRowCount>([&](int row) LAGLENS_INLINE_LAMBDA {
            unrollLoop<kPanelCount>(
                [&](int panel) LAGLENS_INLINE_LAMBDA { totals[row][panel] += left[offset + row] * columns[panel]; });
        });
    }
    unrollLoop<kTileRowCount * kPanelCount>([&](int cell) LAGLENS_INLINE_LAMBDA {
        float* sum = sums + cell / kPanelCount * stride + Offset{cell % kPanelCount} * kLaneCount;
        store(sum, load(sum) + totals[cell / kPanelCount][cell % kPanelCount]);
    });
}

}  // namespace

void packPanel(const float* rows, Offset stride, int termCount, float* panel) {
    for (Offset first = 0; first < termCount; first += kLaneCount) {
        Floats tile[kLaneCount];
        unrollLoop<kLaneCount>([&](int i) LAGLENS_INLINE_LAMBDA { tile[i] = load(rows + i * stride + first); });
        transpose(tile);
        unrollLoop<kLaneCount>([&](int i) LAGLENS_INLINE_LAMBDA { store(panel + (first + i) * kLaneCount, tile[i]); });
    }
}

void accumulateProducts(PackedPanels left, PackedPanels right, int termCount, bool isTriangular, float* sums,
                        int stride) {
    for (Offset first = 0; first < termCount; first += kTermsPerBlock) {
        const auto count = static_cast<int>(selectMin<Offset>(kTermsPerBlock, termCount - first));
        for (int column = 0; column < right.rowCount; column += kTilePanelCount * kLaneCount) {
            const int width = selectMin(kTilePanelCount * kLaneCount, right.rowCount - column);
            const auto accumulateTile = width > 2 * kLaneCount ? accumulateRegisterTile<3>
                                        : width > kLaneCount   ? accumulateRegisterTile<2>
                                                               : accumulateRegisterTile<1>;
            const int rowCount = isTriangular ? selectMin(left.rowCount, column + width) : left.rowCount;
            for (Offset row = 0; row < rowCount; row += kTileRowCount) {
                accumulateTile(left.values + row / kLaneCount * left.stride + first * kLaneCount + row % kLaneCount,
                               right.values + column / kLaneCount * right.stride + first * kLaneCount, right.stride,
                               count, sums + row * stride + column, stride);
            }
        }
    }
}

}  // namespace laglens::LAGLENS_UNIT
