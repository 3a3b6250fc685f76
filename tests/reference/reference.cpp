#include "tests/reference/reference.h"

#include <cmath>
#include <complex>
#include <numeric>
#include <set>

namespace laglens::reference {
namespace {

bool hasNonFinite(Values values) {
    return std::any_of(values.begin(), values.end(), [](double value) { return !std::isfinite(value); });
}

/// Radix-2 DFT; `count` must be a power of two. `twiddles` holds the roots of unity of the full frame length.
std::vector<std::complex<double>> computeDft(const double* values, Index count, Index stride,
                                             const std::vector<std::complex<double>>& twiddles) {
    std::vector<std::complex<double>> bins(count);
    if (count <= 8) {
        for (Index bin = 0; bin < count; ++bin) {
            for (Index i = 0; i < count; ++i) bins[bin] += values[i * stride] * twiddles[bin * i % count * stride];
        }
        return bins;
    }
    const auto even = computeDft(values, count / 2, 2 * stride, twiddles);
    const auto odd = computeDft(values + stride, count / 2, 2 * stride, twiddles);
    for (Index bin = 0; bin < count; ++bin)
        bins[bin] = even[bin % (count / 2)] + twiddles[bin * stride] * odd[bin % (count / 2)];
    return bins;
}

}  // namespace

double dot(Values a, Values b) { return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0); }

double norm(Values values) { return std::sqrt(dot(values, values)); }

std::vector<double> standardise(Values values) {
    std::vector<double> normalized(values.size(), NAN);
    if (hasNonFinite(values)) return normalized;
    double maxMagnitude = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
        normalized[i] = values[i] - values[0];
        maxMagnitude = std::max(maxMagnitude, std::abs(normalized[i]));
    }
    if (maxMagnitude == 0) return normalized;
    for (double& value : normalized) value /= maxMagnitude;
    const double mean = std::reduce(normalized.begin(), normalized.end()) / normalized.size();
    for (double& value : normalized) value -= mean;
    const double reciprocalNorm = 1 / norm(normalized);
    for (double& value : normalized) value *= reciprocalNorm;
    return normalized;
}

double pearson(Values a, Values b) { return dot(standardise(a), standardise(b)); }

std::vector<double> computeScanScores(Values signal, Values kernel, Score score) {
    const std::vector<double> normalized = standardise(kernel);
    std::vector<double> scores;
    for (std::size_t position = 0; position + kernel.size() <= signal.size(); ++position) {
        const Values window = signal.subspan(position, kernel.size());
        if (score == Score::Pearson) {
            scores.push_back(dot(standardise(window), normalized));
        } else {
            scores.push_back(hasNonFinite(window) ? NAN : dot(window, kernel));
        }
    }
    return scores;
}

std::vector<Index> findPeaks(Values scores, Polarity polarity, double threshold, Index separation) {
    const auto rectifiedScore = [&](Index position) -> double {
        if (position < 0 || position >= std::ssize(scores)) return NAN;
        if (polarity == Polarity::Both) return std::abs(scores[position]);
        return polarity == Polarity::Positive ? scores[position] : -scores[position];
    };
    std::vector<Index> maxima;
    for (Index position = 0; position < std::ssize(scores); ++position) {
        const bool isMaximum = !(rectifiedScore(position - 1) > rectifiedScore(position)) &&
                               !(rectifiedScore(position + 1) > rectifiedScore(position));
        if (isMaximum && rectifiedScore(position) >= threshold && scores[position] != 0) maxima.push_back(position);
    }
    std::stable_sort(maxima.begin(), maxima.end(),
                     [&](Index a, Index b) { return rectifiedScore(a) > rectifiedScore(b); });
    std::set<Index> selectedSet;
    std::vector<Index> selected;
    for (const Index position : maxima) {
        const auto nearest = selectedSet.upper_bound(position - separation);
        if (nearest != selectedSet.end() && *nearest < position + separation) continue;
        selectedSet.insert(position);
        selected.push_back(position);
    }
    return selected;
}

double median(Values values) {
    std::vector<double> sorted;
    std::copy_if(values.begin(), values.end(), std::back_inserter(sorted), [](double v) { return !std::isnan(v); });
    std::sort(sorted.begin(), sorted.end());
    return (sorted[(sorted.size() - 1) / 2] + sorted[sorted.size() / 2]) / 2;
}

double mad(Values values) {
    const double centre = median(values);
    std::vector<double> deviations;
    for (const double value : values) deviations.push_back(std::abs(value - centre));
    return median(deviations);
}

std::vector<double> computeCircularScores(Values query, Values entry) {
    const std::vector<double> normalizedQuery = standardise(query);
    const std::vector<double> normalizedEntry = standardise(entry);
    std::vector<double> repeatedEntry = normalizedEntry;
    repeatedEntry.insert(repeatedEntry.end(), normalizedEntry.begin(), normalizedEntry.end());
    std::vector<double> scores;
    scores.reserve(entry.size());
    for (std::size_t shift = 0; shift < entry.size(); ++shift) {
        scores.push_back(dot(normalizedQuery, Values(repeatedEntry).subspan(shift)));
    }
    return scores;
}

double computePairScore(Values first, Values second, Index lag) {
    const Range overlap = Range{0, std::ssize(first)}.intersection({-lag, std::ssize(second) - lag});
    if (overlap.empty()) return NAN;
    return dot(first.subspan(overlap.begin, overlap.size()), second.subspan(overlap.begin + lag));
}

Frames computeSpectrogram(Values signal, Index windowLength, Index hop, bool inDecibels) {
    std::vector<std::complex<double>> twiddles(windowLength);
    for (Index i = 0; i < windowLength; ++i) twiddles[i] = std::polar(1.0, -2 * M_PI * i / windowLength);
    Frames frames;
    std::vector<double> windowed(windowLength);
    for (Index first = 0; first + windowLength <= std::ssize(signal); first += hop) {
        for (Index i = 0; i < windowLength; ++i) windowed[i] = signal[first + i] * (1 - twiddles[i].real()) / 2;
        const auto bins = computeDft(windowed.data(), windowLength, 1, twiddles);
        std::vector<double>& cells = frames.emplace_back(windowLength / 2 + 1);
        std::transform(bins.begin(), bins.begin() + windowLength / 2 + 1, cells.begin(),
                       [](auto bin) { return std::sqrt(std::norm(bin)); });
        const double minMagnitude = 1e-5 * *std::max_element(cells.begin() + 2, cells.end());
        for (double& cell : cells) cell = inDecibels ? 20 * std::log10(std::max(cell, minMagnitude)) : cell;
    }
    return frames;
}

std::vector<double> flattenRegion(const Frames& frames, Range frameRange, Range rows) {
    std::vector<double> cells;
    for (Index frame = frameRange.begin; frame < frameRange.end; ++frame) {
        cells.insert(cells.end(), frames[frame].begin() + rows.begin, frames[frame].begin() + rows.end);
    }
    return cells;
}

}  // namespace laglens::reference
