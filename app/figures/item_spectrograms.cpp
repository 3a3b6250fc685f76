#include "app/figures/item_spectrograms.h"

#include <algorithm>

namespace laglens::figures {
namespace {

widgets::Extent getItemBand(const Items& items, Index item) {
    const auto [low, high] = items.samples[item].band.value_or(std::pair(0.0, 0.5));
    const double rate = items.rate.value_or(1);
    return {low * rate, std::min(high, 0.5) * rate};
}

/// Adds the spectrogram of `positions` of `samples`, which is blank where those lie outside them.
void addSpectrogram(MatchSpectrograms& spectrograms, const QString& title, const Samples& samples, Range positions,
                    std::optional<double> rate, const Job& job) {
    const Samples padded = Trace::of({}, samples).samplesIn(positions);
    spectrograms.surfaces.push_back(widgets::PowerSurface::compute(Trace::of({}, padded, rate), 0, job));
    spectrograms.titles.push_back(title);
}

}  // namespace

MatchSpectrograms computePairSpectrograms(const Items& items, Index first, Index second, Index lag,
                                          const QString& caption, const Job& job) {
    const Samples firstSamples = items.samples[first].windowSamples();
    const Samples secondSamples = items.samples[second].windowSamples();
    const Range positions{std::min<Index>(0, -lag), std::max(firstSamples.size(), secondSamples.size() - lag)};
    MatchSpectrograms spectrograms{.band = getItemBand(items, first)};
    spectrograms.band.include(getItemBand(items, second).low);
    spectrograms.band.include(getItemBand(items, second).high);
    addSpectrogram(spectrograms, widgets::toDisplayText(items.names[first]), firstSamples, positions, items.rate, job);
    addSpectrogram(spectrograms, QObject::tr("%1: %2").arg(widgets::toDisplayText(items.names[second]), caption),
                   secondSamples, positions.movedBy(lag), items.rate, job);
    return spectrograms;
}

MatchSpectrograms computeFamilySpectrograms(const PairsOutput& pairs, Index item, const Job& job) {
    constexpr std::size_t kMaxMemberCount = 4;
    const Items& items = *pairs.items;
    const AllPairs allPairs = pairs.getAllPairs();
    const FamilyMember& family = pairs.families[item];
    const Range positions{0, items.samples[family.centre].windowRange().size()};
    MatchSpectrograms spectrograms{.band = getItemBand(items, family.centre)};
    for (const Samples& stack :
         computeFamilyWaveforms(allPairs, items.samples, pairs.families, family.family, 0, pairs.options.spectrogram)) {
        addSpectrogram(spectrograms, QObject::tr("Stack of %1").arg(family.size), stack, positions, items.rate, job);
    }
    std::vector<Index> members;
    for (Index other = 0; other < allPairs.count; ++other) {
        if (pairs.families[other].family == family.family) members.push_back(other);
    }
    std::ranges::stable_sort(members, std::greater(), [&](Index member) {
        return member == item ? INFINITY : std::fmax(allPairs.at(family.centre, member).score, -1.0F);
    });
    members.resize(std::min(members.size(), kMaxMemberCount));
    for (const Index member : members) {
        addSpectrogram(spectrograms, widgets::toDisplayText(items.names[member]), items.samples[member].windowSamples(),
                       positions.movedBy(allPairs.at(family.centre, member).lag), items.rate, job);
    }
    return spectrograms;
}

}  // namespace laglens::figures
