// The recordings in a gzip, tar or ZIP file.
#include "app/formats/catalog/tribe_reader.h"
#include "app/formats/common/archive_reader.h"
#include "app/formats/readers.h"
#include "compute/core/text_format.h"

namespace laglens::formats {
namespace {

void appendMemberTraces(Recording& merged, const Recording& member) {
    if (!member.linearRuns.empty()) {
        merged.linearRuns.resize(merged.traces.size());
        merged.linearRuns.append_range(member.linearRuns);
    }
    requireTraceCount(std::ssize(merged.traces) + std::ssize(member.traces));
    merged.traces.append_range(member.traces);
    if (!merged.linearRuns.empty()) merged.linearRuns.resize(merged.traces.size());
    merged.channelIds.append_range(member.channelIds);
    merged.stations.append_range(member.stations);
    merged.logs.append_range(member.logs);
    merged.warnings.append_range(member.warnings);
}

}  // namespace

Recording readArchivedRecordings(std::vector<ArchiveMember> members, const ReadOptions& options) {
    if (isTribe(members)) throw UnknownFormat("is an EQcorrscan Tribe, not a recording; give it as --kernels");
    std::ranges::stable_sort(members, {}, [](const ArchiveMember& member) { return makeNaturalSortKey(member.name); });
    ReadOptions memberOptions = options;
    memberOptions.forIndex = false;  // A member's samples have no location in the file.
    std::vector<Recording> recordings;
    std::vector<std::string> failures;
    std::optional<std::string> firstDamage;
    for (ArchiveMember& member : members) {
        ByteSource source(member.name, std::exchange(member.bytes, {}));
        try {
            if (isArchive(source.head()))
                throw UnknownFormat(member.name.toStdString() + ": is an archive within an archive");
            recordings.push_back(readRecording(source, memberOptions));
        } catch (const AmbiguousLayout&) {
            throw;
        } catch (const Error& error) {
            failures.emplace_back(error.what());
            if (!firstDamage && dynamic_cast<const UnknownFormat*>(&error) == nullptr) firstDamage = error.what();
        }
    }
    if (recordings.empty() && firstDamage) throw Error(*firstDamage);
    if (recordings.empty()) throw UnknownFormat(failures.empty() ? "the archive is empty" : failures.front());

    Recording merged;
    if (recordings.size() == 1) {
        merged = std::move(recordings.front());
    } else {
        for (const Recording& recording : recordings) appendMemberTraces(merged, recording);
        std::ranges::sort(merged.channelIds);
        merged.channelIds.erase(std::ranges::unique(merged.channelIds).begin(), merged.channelIds.end());
        if (!options.forIndex) merged.members = std::move(recordings);
    }
    for (const std::string& failure : failures) merged.warnings.push_back("skipped " + failure);
    return merged;
}

}  // namespace laglens::formats
