#include "compute/analyses/scan/stage/pitch_variants.h"

#include <algorithm>
#include <cmath>

#include "compute/correlation/banks/kernel_checks.h"
#include "compute/dsp/resample.h"
#include "compute/dsp/vector_math/standardisation.h"

namespace laglens {
namespace {

Index countKernelSamples(const Kernel& kernel) {
    Index count = 0;
    for (const KernelChannel& channel : kernel.channels) count += channel.waveform.size();
    return count;
}

/// Returns nullopt if the result would have no scores on `signal`, as when its band lies beyond the Nyquist frequency.
std::optional<Kernel> shiftPitch(Kernel kernel, double percent, const Signal& signal) {
    if (percent == 0) return kernel;
    const double factor = 1 + percent / 100;
    for (KernelChannel& channel : kernel.channels) {
        if (channel.waveform.size() < 2 || !allFinite(channel.waveform)) return {};
        channel.waveform = resample(channel.waveform, 100 + percent, 100);
    }
    if (kernel.band) kernel.band = {kernel.band->first * factor, kernel.band->second * factor};
    if (signal.kind() == Signal::Kind::Spectrogram && !findEmptyTemplateError(signal, kernel).empty()) return {};
    return kernel;
}

PitchVariants makePitchVariants(const ScanInput& scanInput, std::span<const double> percents, const AnalysisRun& run) {
    constexpr Index kSetupCostInSamples = 1 << 15;
    constexpr Index kSamplesPerBatch = 1 << 22;
    const Dictionary& originals = *scanInput.dictionary;
    const Index pitchCount = std::ssize(percents);
    double bytes = 0;
    for (const Kernel& kernel : originals) bytes += 2.0 * sizeof(double) * pitchCount * countKernelSamples(kernel);
    checkFitsInMemory(bytes, concatText("The dictionary at ", pitchCount, " pitches"),
                      "Lower {--pitch-range}, or raise {--pitch-step}."_message);
    std::vector<std::optional<Kernel>> shiftedKernels(originals.size() * pitchCount);
    parallelForInBatches(
        std::ssize(shiftedKernels),
        [&](Index index) { return countKernelSamples(originals[index / pitchCount]) + kSetupCostInSamples; },
        kSamplesPerBatch,
        [&](Index index) {
            shiftedKernels[index] =
                shiftPitch(originals[index / pitchCount], percents[index % pitchCount], scanInput.signal);
        },
        [&](double progress) { run.options.checkpoint("Shifting pitches", progress); });

    PitchVariants variants{.polarity = run.result.polarity};
    for (Index index = 0; std::optional<Kernel>& kernel : shiftedKernels) {
        if (index % pitchCount == 0) variants.firstRows.push_back(std::ssize(variants.dictionary));
        if (kernel) {
            variants.dictionary.push_back(std::move(*kernel));
            variants.percents.push_back(static_cast<float>(percents[index % pitchCount]));
            variants.kernelIndices.push_back((*scanInput.kernelIndices)[index / pitchCount]);
        }
        ++index;
    }
    variants.firstRows.push_back(std::ssize(variants.dictionary));
    return variants;
}

template <class Value>
std::map<Index, Value> copyToVariantRows(const ScanInput& scanInput, const std::map<Index, Value>& valuesByRow) {
    std::map<Index, Value> copies;
    for (const auto& [row, value] : valuesByRow) {
        const Range rows = getVariantRows(scanInput, row);
        for (Index variant = rows.begin; variant < rows.end; ++variant) copies.emplace(variant, value);
    }
    return copies;
}

/// The extreme that `polarity` ranks is exact. For one polarity, the other extreme is the tightest bound on it.
void mergeVariantBin(Bin& best, const Bin& bin, Polarity polarity, Index width) {
    if (bin.empty()) return;
    if (best.empty() || width == 1) {
        if (best.empty() || applyPolarity(bin.maximum, polarity) > applyPolarity(best.maximum, polarity)) best = bin;
        return;
    }
    if ((bin.maximum > best.maximum) != (polarity == Polarity::Negative))
        std::tie(best.maximum, best.maximumOffset) = std::tie(bin.maximum, bin.maximumOffset);
    if ((bin.minimum < best.minimum) != (polarity == Polarity::Positive))
        std::tie(best.minimum, best.minimumOffset) = std::tie(bin.minimum, bin.minimumOffset);
}

/// Calls `merge(best, value)` for each variant's value, with the element of the result for its original and column.
template <class Value, class Merge>
std::vector<Value> mergeVariantRows(const PitchVariants& variants, Range rows, std::span<const Value> values,
                                    Value emptyValue, Merge merge) {
    if (rows.empty()) return {};
    const Index columnCount = std::ssize(values) / variants.getVariantRows(rows).size();
    std::vector<Value> merged(rows.size() * columnCount, emptyValue);
    const Value* value = values.data();
    for (Index row = rows.begin; row < rows.end; ++row) {
        for (Index variant = variants.firstRows[row]; variant < variants.firstRows[row + 1]; ++variant) {
            for (Value& best : std::span(merged).subspan((row - rows.begin) * columnCount, columnCount))
                merge(best, *value++);
        }
    }
    return merged;
}

}  // namespace

std::vector<double> listPitchPercents(const Parameters& parameters) {
    const double range = parameters.number("pitch-range").value_or(0);
    const double step = parameters.number("pitch-step").value_or(range);
    std::vector<double> percents{0};
    for (Index index = 1; percents.back() < range - 1e-9; ++index) {
        const double percent = std::min(index * step, range);
        percents.insert(percents.end(), {-percent, percent});
    }
    return percents;
}

void addPitchVariants(ScanInputs& scanInputs, const AnalysisRun& run) {
    const std::vector<double> percents = listPitchPercents(run.parameters);
    if (percents.size() == 1) return;
    std::map<Shared<Dictionary>, Shared<PitchVariants>> variantsByDictionary;
    for (Shared<ScanInput>& scanInput : scanInputs) {
        Shared<PitchVariants>& variants = variantsByDictionary[scanInput->dictionary];
        if (!variants) variants = makeShared(makePitchVariants(*scanInput, percents, run));
        ScanInput copy = *scanInput;
        copy.pitchVariants = variants;
        scanInput = makeShared(std::move(copy));
    }
}

ScanInput makeVariantInput(const ScanInput& scanInput) {
    ScanInput variantInput = scanInput;
    if (const Shared<PitchVariants> variants = std::exchange(variantInput.pitchVariants, nullptr)) {
        variantInput.dictionary = {variants, &variants->dictionary};
        variantInput.kernelIndices = {variants, &variants->kernelIndices};
    }
    return variantInput;
}

Range getVariantRows(const ScanInput& scanInput, Index row) {
    return scanInput.pitchVariants ? scanInput.pitchVariants->getVariantRows({row, row + 1}) : Range{row, row + 1};
}

Index findVariantRow(const ScanInput& scanInput, Index row, float percent) {
    if (!scanInput.pitchVariants) return row;
    const Range rows = getVariantRows(scanInput, row);
    const auto percents = scanInput.pitchVariants->percents.begin();
    return std::find(percents + rows.begin, percents + rows.end, percent) - percents;
}

SurfaceOptions makeVariantSurface(const ScanInput& scanInput, SurfaceOptions surface) {
    surface.excludedByKernel = copyToVariantRows(scanInput, surface.excludedByKernel);
    return surface;
}

ScanOptions makeVariantOptions(const ScanInput& scanInput, ScanOptions options) {
    options.surface = makeVariantSurface(scanInput, std::move(options.surface));
    options.selection.thresholdByKernel = copyToVariantRows(scanInput, options.selection.thresholdByKernel);
    return options;
}

SurfaceBins mergeVariantBins(const PitchVariants& variants, Range rows, const SurfaceBins& bins) {
    const auto merge = [&](Bin& best, const Bin& bin) { mergeVariantBin(best, bin, variants.polarity, bins.width); };
    return {bins.first, bins.width, rows.size(), bins.columnCount,
            mergeVariantRows<Bin>(variants, rows, bins.bins, {}, merge)};
}

std::vector<float> mergeVariantScores(const PitchVariants& variants, Range rows, std::span<const float> scores) {
    return mergeVariantRows<float>(variants, rows, scores, NAN, [&](float& best, float score) {
        if (std::isnan(best) || applyPolarity(score, variants.polarity) > applyPolarity(best, variants.polarity))
            best = score;
    });
}

}  // namespace laglens
