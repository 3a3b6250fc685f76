#include "compute/analyses/pairs/pair_statistics.h"

#include <tbb/parallel_for.h>

#include "compute/analyses/pairs/pair_table.h"
#include "compute/analyses/pairs/principal_components.h"
#include "compute/correlation/banks/kernel_checks.h"
#include "compute/dsp/mean_example.h"
#include "compute/dsp/vector_math/standardisation.h"

namespace laglens {
namespace {

using Waveforms = std::vector<std::vector<double>>;

/// Adds `gain` times `waveform` to `sum`.
void addScaled(std::vector<double>& sum, const std::vector<double>& waveform, double gain) {
    for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += gain * waveform[i];
}

/// The waveforms of calls differ in phase, so their plain mean would cancel.
Samples stackSpectrograms(Waveforms aligned, const PairItem& centre, const Spectrogram& spectrogram) {
    if (aligned.size() == 1) return Samples(std::move(aligned.front()));
    std::vector<Samples> examples;
    examples.reserve(aligned.size());
    for (std::vector<double>& waveform : aligned) examples.emplace_back(std::move(waveform));
    return computeSpectralMean(examples, spectrogram,
                               getBandRows(Signal::fromSpectrogram({}, spectrogram), {.band = centre.band}));
}

}  // namespace

PairLag AllPairs::at(Index first, Index second) const {
    if (first == second) return {1, 0, NAN, 0, 0, false};
    const PairLag& lag = rows[getRowIndex(std::min(first, second), std::max(first, second))].lag;
    return first < second ? lag : PairLag{lag.score, -lag.offset,      lag.runnerUpScore,
                                          -lag.lag,  -lag.runnerUpLag, lag.isAtEdge};
}

std::vector<Merge> buildFamilyTree(const AllPairs& pairs, Linkage linkage) {
    std::vector<float> matrix(pairs.count * pairs.count, 1);
    for (const auto& [first, second, lag] : pairs.rows)
        matrix[first * pairs.count + second] = matrix[second * pairs.count + first] = lag.score;
    return clusterHierarchically({Samples(std::move(matrix)), pairs.count}, linkage);
}

std::vector<FamilyMember> assignFamilies(const AllPairs& pairs, const std::vector<Merge>& tree, double maxDistance) {
    std::vector<std::vector<Index>> groups(pairs.count);
    for (Index item = 0; item < pairs.count; ++item) groups[item] = {item};
    for (const Merge& merge : tree) {
        if (merge.distance > maxDistance) break;
        std::vector<Index> joined = std::exchange(groups[merge.left], {});
        std::ranges::copy(std::exchange(groups[merge.right], {}), std::back_inserter(joined));
        groups.push_back(std::move(joined));
    }
    std::vector<FamilyMember> members(pairs.count);
    for (const std::vector<Index>& group : groups) {
        if (group.empty()) continue;
        std::vector<double> scoreSums(group.size());
        tbb::parallel_for(std::size_t{0}, group.size(), [&](std::size_t memberIndex) {
            for (const Index other : group)
                scoreSums[memberIndex] += std::fmax(pairs.at(group[memberIndex], other).score, -1.0F);
        });
        const FamilyMember member{std::ranges::min(group), std::ssize(group),
                                  group[std::ranges::max_element(scoreSums) - scoreSums.begin()]};
        for (const Index item : group) members[item] = member;
    }
    return members;
}

std::vector<Samples> computeFamilyWaveforms(const AllPairs& pairs, std::span<const PairItem> items,
                                            const std::vector<FamilyMember>& members, Index family, Index components,
                                            const std::optional<Spectrogram>& spectrogram) {
    const Index centre = members[family].centre;
    const Index length = items[centre].windowRange().size();
    Waveforms aligned;
    for (Index item = 0; item < pairs.count; ++item) {
        const PairLag lag = pairs.at(centre, item);
        if (members[item].family != family || std::isnan(lag.score)) continue;
        const Index first = items[item].windowRange().begin + lag.lag + (spectrogram ? std::lround(lag.offset) : 0);
        const Trace trace = items[item].toTrace();
        const Range positions = Range{first, first + length}.intersection({0, items[item].samples.size()});
        if (positions.empty() || trace.findSegmentContaining(positions) == nullptr) continue;
        const Samples window = trace.samplesIn(positions);
        if (!allFinite(window)) continue;
        std::vector<double>& waveform = aligned.emplace_back(length);
        standardise(window, Score::Pearson, waveform.data() + std::max<Index>(-first, 0));
        if (lag.score < 0) std::ranges::transform(waveform, waveform.begin(), std::negate());
    }
    if (aligned.empty()) return {};
    if (spectrogram) return {stackSpectrograms(std::move(aligned), items[centre], *spectrogram)};
    if (components > 0) return computePrincipalComponents(aligned, components);
    std::vector<double> stack(length);
    for (const auto& waveform : aligned) addScaled(stack, waveform, 1.0 / std::ssize(aligned));
    return {Samples(std::move(stack))};
}

std::vector<Closure> computeClosures(const AllPairs& pairs) {
    const Index count = pairs.count;
    std::vector<double> lags(count * count, NAN);
    for (const auto& [first, second, lag] : pairs.rows) {
        if (!hasLag(lag)) continue;
        lags[first * count + second] = lag.lag;
        lags[second * count + first] = -lag.lag;
    }
    std::vector<Closure> result(pairs.rows.size());
    tbb::parallel_for(std::size_t{0}, result.size(), [&](std::size_t index) {
        const double* fromFirst = &lags[pairs.rows[index].first * count];
        const double* fromSecond = &lags[pairs.rows[index].second * count];
        std::vector<float> errors;
        errors.reserve(count);
        for (Index third = 0; third < count; ++third) {
            const double error = std::abs(fromFirst[pairs.rows[index].second] + fromSecond[third] - fromFirst[third]);
            if (!std::isnan(error)) errors.push_back(error);
        }
        if (errors.empty()) return;
        const auto middle = errors.begin() + (std::ssize(errors) - 1) / 2;
        std::nth_element(errors.begin(), middle, errors.end());
        result[index] = {*middle, *std::max_element(middle, errors.end())};
    });
    return result;
}

}  // namespace laglens
