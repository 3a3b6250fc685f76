#include "compute/analyses/pairs/stage/family_kernels.h"

#include <ranges>

#include "compute/analyses/pairs/stage/event_families.h"
#include "compute/correlation/lag_fits.h"
#include "compute/dsp/preprocessing.h"

namespace laglens {
namespace {

Samples scaleToLeastSquaresFit(const Samples& stack, const Samples& window) {
    const double gain = computeLagFits(Trace::of({}, window), stack, {0, 1}).front().gain;
    std::vector<double> scaled = stack.toDoubles();
    for (double& value : scaled) value *= gain > 0 ? gain : 1;
    return Samples(std::move(scaled));
}

/// Gives the last channel of `stack` the pick of `centre`, a window of the family's centre.
void inheritCentrePick(KernelEntry& stack, const KernelEntry& centre) {
    if (centre.picks.empty()) return;
    stack.event = centre.event;
    stack.picks.resize(stack.kernel.channels.size());
    stack.picks.back() = centre.picks.front();
    KernelChannel& channel = stack.kernel.channels.back();
    channel.trace = centre.kernel.channels.front().trace;
    if (centre.event && centre.event->magnitude)
        channel.waveform = scaleToLeastSquaresFit(channel.waveform, centre.kernel.waveform());
}

}  // namespace

KernelSet makeFamilyKernels(const AnalysisResult& result, const Parameters& parameters, std::optional<Index> family) {
    const PairsOutput& pairs = *result.get<PairsOutput>();
    const Index componentCount = parameters.integer("components").value_or(0);
    const bool isRaw = PreprocessingOptions::fromParameters(parameters).isIdentity();
    std::map<std::string_view, const KernelEntry*> windowsByName;
    for (const KernelEntry& window : result.kernels->entries) windowsByName.emplace(window.kernel.name, &window);
    KernelSet kernelSet;
    for (const auto& [item, member] : std::views::enumerate(pairs.families)) {
        if (member.family != item || (family ? item != *family : member.size < 2)) continue;
        std::vector<KernelEntry> entries;  // The stack, or one for each component.
        for (const FamilyChannel& channel :
             splitFamilyByChannel(result.get<PairsOutput>(), result.eventChannels.get(), item)) {
            const Items& items = *channel.pairs->items;
            const std::vector<Samples> waveforms =
                computeFamilyWaveforms(channel.pairs->getAllPairs(), items.samples, channel.members, channel.family,
                                       componentCount, pairs.options.spectrogram);
            const auto centre = windowsByName.find(items.names[channel.members[channel.family].centre]);
            entries.resize(std::max(entries.size(), waveforms.size()));
            for (const auto& [entry, waveform] : std::views::zip(entries, waveforms)) {
                entry.kernel.channels.push_back({channel.trace, waveform, channel.offset, channel.weight});
                if (pairs.options.spectrogram && centre != windowsByName.end())
                    entry.kernel.band = centre->second->kernel.band;
                if (componentCount == 0 && centre != windowsByName.end()) inheritCentrePick(entry, *centre->second);
                entry.raw.push_back({isRaw ? entry.kernel.channels.back().waveform : Samples()});
            }
        }
        for (Index number = 1; KernelEntry& entry : entries) {
            entry.kernel.name = concatText("family ", pairs.items->names[item],
                                           componentCount > 0 ? concatText(" component ", number++) : "");
            entry.kernel.rate = pairs.items->rate;
            if (const auto band = parameters.interval("band"); band && pairs.options.spectrogram && !entry.kernel.band)
                entry.kernel.band = {band->low, band->high};
            if (!entry.picks.empty()) entry.picks.resize(entry.kernel.channels.size());
            kernelSet.entryIndices.push_back(std::ssize(kernelSet.entries));
            kernelSet.dictionary.push_back(entry.kernel);
            kernelSet.entries.push_back(std::move(entry));
        }
    }
    return kernelSet;
}

}  // namespace laglens
