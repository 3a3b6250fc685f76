#include "app/formats/join.h"

#include <QFileInfo>

#include <bit>
#include <map>
#include <unordered_map>

#include "app/formats/common/text_sanitize.h"
#include "compute/core/utc.h"
#include "compute/data/splice.h"

namespace laglens::formats {
namespace {

/// Returns the indices of the traces whose name is not unique.
std::vector<Index> findDuplicateNames(const std::vector<Trace>& traces) {
    // Open addressing, since a node for each of a million names would take longer than reading them.
    std::vector<Index> table(std::bit_ceil(2 * traces.size() + 1), -1);
    std::vector<bool> collides(traces.size());
    for (Index index = 0; index < std::ssize(traces); ++index) {
        std::size_t slot = std::hash<std::string>()(traces[index].name) & (table.size() - 1);
        while (table[slot] >= 0 && traces[table[slot]].name != traces[index].name)
            slot = (slot + 1) & (table.size() - 1);
        if (table[slot] >= 0) collides[table[slot]] = collides[index] = true;
        table[slot] = index;
    }
    std::vector<Index> colliding;
    for (Index index = 0; index < std::ssize(traces); ++index) {
        if (collides[index]) colliding.push_back(index);
    }
    return colliding;
}

/// Prefixes `name` with part of `path`: the stem at `level` 0, the file name at 1, and one more directory per level.
std::string qualifyName(const std::string& name, const QString& path, int level) {
    const QFileInfo file(path);
    const std::string stem = file.completeBaseName().toStdString();
    const std::string prefix = level == 0 ? stem : file.absoluteFilePath().section('/', -level).toStdString();
    if (name == stem || name.starts_with(stem + ':')) return prefix + name.substr(stem.size());
    return concatText(prefix, ":", name);
}

void disambiguateTraceNames(Channels& channels, std::span<const Recording> recordings) {
    constexpr int kMaxLevel = 6;
    std::unordered_map<Index, std::string> originalNames;
    for (int level = 0;; ++level) {
        const std::vector<Index> colliding = findDuplicateNames(channels.traces);
        if (colliding.empty()) return;
        std::unordered_map<std::string, Index> occurrenceCounts;
        for (const Index index : colliding) {
            std::string& name = channels.traces[index].name;
            const std::string& originalName = originalNames.try_emplace(index, name).first->second;
            if (level <= kMaxLevel) {
                name = qualifyName(originalName, recordings[channels.sources[index]].path, level);
                continue;
            }
            // These come from one file, so the path cannot distinguish them.
            if (level == kMaxLevel + 1) name = originalName;
            if (const Index count = ++occurrenceCounts[name]; count > 1) name += concatText("#", count);
        }
    }
}

/// Distributes `segments` over the fewest lists such that no two in a list overlap partially.
std::vector<std::vector<RawSegment>> separateOverlappingSegments(std::vector<RawSegment> segments) {
    std::ranges::stable_sort(segments, {}, &RawSegment::start);
    std::vector<std::vector<RawSegment>> lists;
    for (const RawSegment& segment : segments) {
        const auto overlapsPartially = [&](const RawSegment& earlier) {
            const double tolerance = 0.5 / segment.rate;
            const double overlap =
                earlier.trace->length() / earlier.rate - secondsBetween(earlier.start, segment.start);
            return overlap > tolerance && overlap < segment.trace->length() / segment.rate - tolerance &&
                   segment.start != earlier.start;
        };
        auto list = std::ranges::find_if(
            lists, [&](const auto& element) { return std::ranges::none_of(element, overlapsPartially); });
        if (list == lists.end()) list = lists.emplace(lists.end());
        list->push_back(segment);
    }
    return lists;
}

}  // namespace

Channels joinChannels(std::span<const Recording> recordings, JoinMode mode) {
    Channels channels;
    const auto add = [&](Trace trace, Index source, const std::string& id) {
        channels.traces.push_back(std::move(trace));
        channels.sources.push_back(source);
        channels.ids.push_back(id);
    };

    // The segments of each channel, keyed by recording index (-1 if the channel may span files) and name.
    using Key = std::pair<Index, std::string_view>;
    std::map<Key, std::vector<RawSegment>> groups;
    std::vector<std::vector<std::string_view>> ids;
    const auto isId = [&](Index source, std::string_view name) {
        return std::ranges::binary_search(ids[source], name);
    };
    const auto makeKey = [&](Index source, const Trace& trace) {
        return Key(mode == JoinMode::AcrossFiles && isId(source, trace.name) ? -1 : source, trace.name);
    };
    Index traceCount = 0;
    for (Index source = 0; source < std::ssize(recordings); ++source) {
        const Recording& recording = recordings[source];
        std::ranges::sort(ids.emplace_back(recording.channelIds.begin(), recording.channelIds.end()));
        traceCount += std::ssize(recording.traces);
        for (const Trace& trace : recording.traces) {
            if (trace.start && trace.rate)
                groups[makeKey(source, trace)].push_back({&trace, source, *trace.start, *trace.rate});
        }
    }
    channels.traces.reserve(traceCount);
    channels.ids.reserve(traceCount);
    const SourceName getPath = [&](Index source) { return recordings[source].path.toStdString(); };

    for (Index source = 0; source < std::ssize(recordings); ++source) {
        for (const Trace& trace : recordings[source].traces) {
            const std::string id = isId(source, trace.name) ? trace.name : "";
            if (!trace.start || !trace.rate) {
                add(trace, source, id);
                continue;
            }
            const auto group = groups.extract(makeKey(source, trace));
            if (group.empty()) continue;
            const auto addSpliced = [&](std::vector<RawSegment> segments) {
                for (SplicedTrace& element : spliceSegments(std::move(segments), getPath, channels.warnings))
                    add(std::move(element.trace), element.source, id);
            };
            if (mode == JoinMode::TemplateWindows && !id.empty()) {
                for (auto& segments : separateOverlappingSegments(std::move(group.mapped())))
                    addSpliced(std::move(segments));
            } else {
                addSpliced(std::move(group.mapped()));
            }
        }
    }
    disambiguateTraceNames(channels, recordings);
    return channels;
}

}  // namespace laglens::formats
