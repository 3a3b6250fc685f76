#include "app/formats/catalog/dt_cc.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "app/formats/common/text_sanitize.h"
#include "compute/core/error.h"
#include "compute/data/phase_labels.h"

namespace laglens::formats {

DtCcWriter::DtCcWriter(std::span<const std::string> eventIds, std::span<const Observation> observations,
                       Program program, Weight weight, Index minLinkCount)
    : m_ids(eventIds.begin(), eventIds.end()), m_weight(weight), m_minLinkCount(minLinkCount) {
    for (const std::string& id : m_ids) {
        if (!isIntegerEventId(id))
            throw Error(concatText("dt.cc needs whole numbers of up to nine digits as event ids, and one is ",
                                   quoteForMessage(id)));
    }
    StationNames stationNames(program);
    std::map<std::pair<std::string, char>, Index> firstIndices;
    for (const Observation& observation : observations) {
        std::string station = stationNames.addChannel(observation.channel);
        station.resize(StationNames::kMaxLength, ' ');
        const std::optional<DirectPhase> phase = parseDirectPhase(observation.phase);
        m_phases += phase ? phase->wave : '\0';
        m_firstEquivalents.push_back(
            firstIndices.try_emplace({station, m_phases.back()}, std::ssize(m_stations)).first->second);
        m_stations.push_back(std::move(station));
    }
    const bool hasDirectPhase = m_phases.contains('P') || m_phases.contains('S');
    for (const Observation& observation : observations) {
        if (hasDirectPhase && !observation.phase.empty()) continue;
        throw Error(concatText("dt.cc knows the phases P and S, and a pick on ", observation.channel, " has ",
                               observation.phase.empty() ? "none" : quoteForMessage(observation.phase)));
    }
}

void DtCcWriter::add(OutputFile& file, Index first, Index second, Index observation, double seconds, double score) {
    constexpr std::size_t kFlushThreshold = 1 << 18;
    if (m_phases[observation] == 0) return;
    if (m_pair != std::pair(first, second)) {
        finishPair();
        if (m_text.size() >= kFlushThreshold) flush(file);
        m_pair = {first, second};
    }
    const Measurement measurement{m_firstEquivalents[observation], seconds, std::abs(score)};
    const auto earlier = std::ranges::find(m_measurements, measurement.observation, &Measurement::observation);
    if (earlier == m_measurements.end()) {
        m_measurements.push_back(measurement);
    } else if (measurement.score > earlier->score) {
        *earlier = measurement;
    }
}

void DtCcWriter::finishPair() {
    if (std::ssize(m_measurements) < m_minLinkCount) return m_measurements.clear();
    m_text.append("# ").append(m_ids[m_pair.first]).append(" ").append(m_ids[m_pair.second]).append(" 0.0\n");
    for (const auto& [observation, seconds, score] : m_measurements) {
        m_text += m_stations[observation];
        appendFixedField(m_text, seconds, 5, 9);
        appendFixedField(m_text, m_weight == Weight::Score ? score : score * score, 4, 0);
        m_text += {' ', m_phases[observation], '\n'};
    }
    m_measurements.clear();
}

void DtCcWriter::flush(OutputFile& file) {
    finishPair();
    file.write(m_text);
    m_text.clear();
}

}  // namespace laglens::formats
