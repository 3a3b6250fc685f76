// miniSEED 2 and 3, and the data records of full SEED: indexes the records by their headers, puts them in runs,
// and decodes all of them or those of a range.
#include <atomic>
#include <cmath>
#include <map>

#include "app/formats/common/buffer.h"
#include "app/formats/common/text_sanitize.h"
#include "app/formats/readers.h"
#include "app/formats/seismic/seed_record.h"
#include "compute/core/utc.h"

namespace laglens::formats {
namespace {

/// Aggregates skipped byte ranges by reason, so that a badly corrupted file gives a few warnings and not thousands.
class SkippedDataLog {
public:
    void add(const std::string& reason, Range bytes) {
        SkippedData& skipped = m_skippedByReason.try_emplace(reason, SkippedData{bytes.begin}).first->second;
        skipped.byteCount += bytes.size();
        ++skipped.occurrenceCount;
    }

    std::vector<std::string> formatWarnings() const {
        std::vector<std::string> warnings;
        warnings.reserve(m_skippedByReason.size());
        for (const auto& [reason, skipped] : m_skippedByReason) {
            warnings.push_back(concatText(
                "skipped ", reason, ": ", formatCount(skipped.byteCount, "byte"),
                skipped.occurrenceCount > 1 ? concatText(" in ", skipped.occurrenceCount, " places, starting") : "",
                " at byte ", skipped.offset));
        }
        return warnings;
    }

private:
    struct SkippedData {
        Index offset = 0;
        Index byteCount = 0;
        Index occurrenceCount = 0;
    };

    std::map<std::string, SkippedData> m_skippedByReason;
};

/// Returns the offset of the first record header in `range`, or `range.end`.
Index findSeedHeader(std::string_view file, Range range) {
    while (range.begin < range.end && !startsWithSeedHeader(file.substr(range.begin))) ++range.begin;
    return range.begin;
}

/// Detects full SEED's control headers and blank records. A data record has bytes from 1 to 8, at least in its date.
bool isSeedControlText(std::string_view bytes) {
    return bytes.size() >= 8 && bytes.find_first_not_of("0123456789 ") >= 6 &&
           std::string_view("VAST ").contains(bytes[6]) &&
           std::none_of(bytes.begin(), bytes.end(), [](char byte) { return byte > 0 && byte < '\t'; });
}

/// Part of a file, in memory.
struct SeedWindow {
    /// Unless it is the last, a window ends with this many bytes in which no record is parsed. They hold the longest
    /// record of version 2, and the header after it.
    static constexpr Index kLookahead = (16 << 20) + 4096;

    std::string_view bytes;
    Index offset = 0;  ///< In the file.
    bool isLast = true;
};

/// Calls `visit(record, fileRange)` for each valid record that has samples, until it returns false. Returns the file
/// offset at which the next window must start.
template <class Visitor>
Index visitSeedRecords(const SeedWindow& window, SkippedDataLog& skipLog, const Visitor& visit) {
    constexpr Index kMaxFixedHeaderSize = 48;
    const std::string_view file = window.bytes;
    const Index size = std::ssize(file);
    const Index searchEnd = window.isLast ? size : size - kMaxFixedHeaderSize;
    std::optional<SeedRecord> record = parseSeedRecord(file);
    Index offset = 0;
    while (offset < (window.isLast ? size : size - SeedWindow::kLookahead)) {
        Index end = record ? offset + std::ssize(record->bytes) : findSeedHeader(file, {offset + 1, searchEnd});
        std::optional<SeedRecord> nextRecord = parseSeedRecord(file.substr(end));
        if (record && !nextRecord && end < size && !startsWithSeedHeader(file.substr(end))) {
            // A file that was truncated and then appended to has the next header inside this record.
            if (const Index innerOffset = findSeedHeader(file, {offset + 1, end}); innerOffset < end) {
                end = innerOffset;
                record.reset();
                nextRecord = parseSeedRecord(file.substr(end));
            }
        }
        const std::string_view bytes = file.substr(offset, end - offset);
        const Range range = Range{offset, end}.movedBy(window.offset);
        if (!record) {
            if (startsWithSeedHeader(bytes)) {
                skipLog.add(end == size ? "the last record, which is cut or damaged" : "cut or damaged records", range);
            } else if (!isSeedControlText(bytes)) {
                skipLog.add("data that is no miniSEED record", range);
            }
        } else if (!passesCrc(*record)) {
            skipLog.add("records that fail their CRC", range);
        } else if (record->sampleCount > 0) {
            const auto capacity = getSeedCapacity(*record);
            if (!capacity) {
                skipLog.add(concatText("records in unknown encoding ", static_cast<int>(record->encoding)), range);
            } else if (record->sampleCount > *capacity) {
                skipLog.add("records that claim more samples than they hold", range);
            } else if (!visit(*record, range)) {
                break;
            }
        }
        offset = end;
        record = nextRecord;
    }
    return window.offset + offset;
}

/// What the index keeps of a record's header.
struct RecordEntry {
    Range bytes;  ///< In the file.
    UtcTime start;
    double rate = 0;
    Index sampleCount = 0;
    int channel = 0;  ///< An index of SeedIndex::channelIds.
    SeedEncoding encoding = SeedEncoding::Unspecified;
    bool isDamaged = false;  ///< Set only with ReadOptions::checksPayloads.
};

struct SeedIndex {
    std::vector<RecordEntry> records;  ///< In file order.
    std::vector<std::string> channelIds;
    std::vector<LogRecord> logs;
};

/// With ReadOptions::forIndex, a large file is parsed one window at a time, so that it need not fit in memory.
SeedIndex indexSeedRecords(ByteSource& source, const ReadOptions& options, SkippedDataLog& skipLog) {
    SeedIndex index;
    std::map<std::string, int, std::less<>> channelByCodes;
    std::vector<double> scratch;
    const auto addRecord = [&](const SeedRecord& record, Range bytes) {
        auto channel = channelByCodes.find(record.codes);
        if (channel == channelByCodes.end()) {
            channel = channelByCodes.emplace(record.codes, index.channelIds.size()).first;
            index.channelIds.push_back(record.id());
        }
        index.records.push_back(
            {bytes, record.start, record.rate, record.sampleCount, channel->second, record.encoding});
        if (record.encoding == SeedEncoding::Text) {
            index.logs.push_back(
                {record.id(), record.start, record.rate, std::string(record.payload.substr(0, record.sampleCount))});
        } else if (options.checksPayloads) {
            scratch.resize(record.sampleCount);
            index.records.back().isDamaged = decodeSeedPayload(record, scratch.data()) == SeedDecoding::Damaged;
        }
        return true;
    };

    constexpr Index kWindowSize = (32 << 20) + SeedWindow::kLookahead;
    if (!options.forIndex || source.size() <= kWindowSize) {
        visitSeedRecords({source.readAll()}, skipLog, addRecord);
        return index;
    }
    const std::shared_ptr<void> buffer = allocateBytes(kWindowSize);
    auto* bytes = static_cast<char*>(buffer.get());
    for (Index offset = 0; offset < source.size();) {
        const Index size = std::min(kWindowSize, source.size() - offset);
        if (source.readAt(offset, bytes, size) != size)
            throw Error("could not be read to its end: it has just changed, or the disk has failed");
        const SeedWindow window{{bytes, static_cast<std::size_t>(size)}, offset, offset + size == source.size()};
        offset = visitSeedRecords(window, skipLog, addRecord);
    }
    return index;
}

/// Records of one channel, each of which starts where the one before it ends.
using SeedRun = std::vector<const RecordEntry*>;

bool continuesRecord(const RecordEntry& before, const RecordEntry& after) {
    constexpr double kRateTolerance = 1e-4;
    return validateRate(before.rate) && std::abs(after.rate / before.rate - 1) < kRateTolerance &&
           std::abs(secondsBetween(before.start, after.start) * before.rate - before.sampleCount) <= 0.5;
}

/// Merges the runs of one channel that are contiguous in time but not in the file. The result is sorted by time.
std::vector<SeedRun> mergeAdjacentRuns(std::vector<SeedRun> runs) {
    std::stable_sort(runs.begin(), runs.end(), [](const SeedRun& left, const SeedRun& right) {
        return left.front()->start < right.front()->start;
    });
    std::vector<SeedRun> chains;
    std::multimap<UtcTime, std::size_t> chainByEndTime;
    for (SeedRun& run : runs) {
        const RecordEntry& first = *run.front();
        const UtcTime earliest = addSeconds(first.start, -0.5 / first.rate).value_or(first.start);
        const auto candidate = chainByEndTime.lower_bound(earliest);
        std::size_t chain = chains.size();
        if (candidate != chainByEndTime.end() && continuesRecord(*chains[candidate->second].back(), first)) {
            chain = candidate->second;
            chainByEndTime.erase(candidate);
            chains[chain].insert(chains[chain].end(), run.begin(), run.end());
        } else {
            chains.push_back(std::move(run));
        }
        const RecordEntry& last = *chains[chain].back();
        if (const auto end = addSeconds(last.start, last.sampleCount / last.rate)) chainByEndTime.emplace(*end, chain);
    }
    return chains;
}

/// Channels are in order of first appearance. Grouping in file order first keeps overlapping series separate.
std::vector<SeedRun> groupRecordsIntoRuns(const SeedIndex& index) {
    std::vector<std::vector<SeedRun>> channels;
    std::map<int, std::size_t> orderByChannel;
    for (const RecordEntry& record : index.records) {
        if (record.encoding == SeedEncoding::Text) continue;
        const auto [entry, isNew] = orderByChannel.try_emplace(record.channel, channels.size());
        if (isNew) channels.emplace_back();
        std::vector<SeedRun>& runs = channels[entry->second];
        if (runs.empty() || !continuesRecord(*runs.back().back(), record)) runs.emplace_back();
        runs.back().push_back(&record);
    }
    std::vector<SeedRun> allRuns;
    for (std::vector<SeedRun>& runs : channels) {
        for (SeedRun& run : mergeAdjacentRuns(std::move(runs))) allRuns.push_back(std::move(run));
    }
    return allRuns;
}

/// A record and its offset in the single buffer that the file is decoded into.
struct RecordSlot {
    const RecordEntry* record = nullptr;
    Index first = 0;
    bool startsRun = false;
    bool isDamaged = false;
};

Samples decodeRecords(std::string_view file, std::vector<RecordSlot>& recordSlots, Index sampleCount) {
    const auto findFirstSlot = [&](Index batch) {
        return std::partition_point(recordSlots.begin(), recordSlots.end(),
                                    [&](const RecordSlot& slot) { return slot.first < batch * kSamplesPerBatch; });
    };
    return fillSamplesLosslessly(
        sampleCount, divideRoundingUp(sampleCount, kSamplesPerBatch), [&](Index batch, auto* out) {
            for (RecordSlot& slot : std::span(findFirstSlot(batch), findFirstSlot(batch + 1))) {
                const SeedDecoding result =
                    decodeSeedPayload(parseSeedRecord(file.substr(slot.record->bytes.begin)).value(), out + slot.first);
                if (result == SeedDecoding::Rounded) return false;
                slot.isDamaged = result == SeedDecoding::Damaged;
            }
            return true;
        });
}

/// Returns the extents of the trace that starts at buffer offset `origin`. They are small, because a caller may load
/// only one window.
std::vector<SeedExtent> computeExtents(std::span<const RecordSlot> recordSlots, Index origin) {
    constexpr Index kMaxSampleCount = 1 << 15;
    constexpr Index kMaxByteCount = 1 << 20;
    constexpr Index kMaxSkippedBytes = 8 << 10;  // Of other channels, between two records.
    std::vector<SeedExtent> extents;
    const RecordEntry* last = nullptr;
    for (const RecordSlot& slot : recordSlots) {
        const RecordEntry* record = slot.record;
        const Index offset = record->bytes.begin;
        const Index first = slot.first - origin;
        const auto isSameChannel = [&](const RecordEntry& other) { return other.channel == record->channel; };
        if (last == nullptr || record < last || extents.back().samples.size() >= kMaxSampleCount ||
            offset - extents.back().bytes.begin >= kMaxByteCount || offset - last->bytes.end > kMaxSkippedBytes ||
            std::any_of(last + 1, record, isSameChannel)) {
            extents.push_back({{offset}, {first}});
        }
        extents.back().bytes.end = record->bytes.end;
        extents.back().samples.end = first + record->sampleCount;
        last = record;
    }
    return extents;
}

/// Adds a run as one trace, or as several contiguous ones if its clock drifts. When a record's time differs by over one
/// sample from what the rate predicts, the preceding sample is repeated or dropped. A gap there would leave windows
/// without a score. `samples` is the decoded file, and is empty with ReadOptions::forIndex.
void addSeedRun(Recording& recording, const std::string& id, std::span<const RecordSlot> recordSlots,
                const Samples& samples, const ReadOptions& options) {
    const RecordEntry& first = *recordSlots.front().record;
    auto firstSlot = recordSlots.begin();
    Index begin = firstSlot->first;
    Index addedCount = 0;
    const auto addTraceUpTo = [&](auto end, Index endSample) {
        if (endSample == begin) return;
        LazySamples traceSamples = samples.slice({begin, endSample});
        if (options.forIndex) {
            traceSamples = addLocation(
                recording,
                {.kind = SampleLocation::Kind::SeedRecords, .extents = computeExtents({firstSlot, end}, begin)},
                endSample - begin);
        }
        addTrace(recording, id, std::move(traceSamples), validateRate(first.rate),
                 addedCount == 0 ? first.start : addSeconds(first.start, addedCount / first.rate));
        addedCount += endSample - begin;
    };
    Index correctionCount = 0;
    double clockOffset = 0;
    for (auto slot = firstSlot + 1; slot != recordSlots.end() && !options.skipTimeCorrection; ++slot) {
        clockOffset =
            secondsBetween(first.start, slot->record->start) * first.rate - (addedCount + slot->first - begin);
        if (std::abs(clockOffset) <= 1) continue;
        const Index repeated = clockOffset > 0 ? 1 : 0;
        addTraceUpTo(slot, slot->first - 1 + repeated);
        firstSlot = slot - repeated;
        begin = slot->first - repeated;
        clockOffset -= std::copysign(1, clockOffset);
        ++correctionCount;
    }
    addTraceUpTo(recordSlots.end(), recordSlots.back().first + recordSlots.back().record->sampleCount);
    recording.traces.back().setSkewFrom(recording.traces.back().length(), clockOffset);
    if (correctionCount == 0) return;
    recording.warnings.push_back(concatText("the clock of ", id, " drifts from its stated rate after ",
                                            formatUtc(first.start),
                                            "; to keep to the records' times, a sample is repeated or left out in ",
                                            formatCount(correctionCount, "place")));
}

/// Decodes the records of `extent` that overlap `range`. `out` holds all of `range`.
template <class Value>
SeedDecoding decodeExtent(const ByteSource& source, const SeedExtent& extent, Range range, Value* out) {
    const auto bytes = std::make_unique_for_overwrite<char[]>(extent.bytes.size());
    const std::size_t byteCount = source.readAt(extent.bytes.begin, bytes.get(), extent.bytes.size());
    std::optional<std::string_view> codes;
    Index position = extent.samples.begin;
    SeedDecoding result = SeedDecoding::Exact;
    SkippedDataLog ignoredLog;
    visitSeedRecords({{bytes.get(), byteCount}}, ignoredLog, [&](const SeedRecord& record, Range) {
        if (!codes) codes = record.codes;
        if (record.codes != *codes) return true;
        const Range recordRange{position, position + record.sampleCount};
        const Range overlap = recordRange.intersection(range);
        position = recordRange.end;
        if (position > extent.samples.end) {
            result = SeedDecoding::Damaged;
        } else if (overlap == recordRange) {
            result = decodeSeedPayload(record, out + (overlap.begin - range.begin));
        } else if (!overlap.empty()) {
            std::vector<Value> values(record.sampleCount);
            result = decodeSeedPayload(record, values.data());
            std::copy_n(&values[overlap.begin - recordRange.begin], overlap.size(),
                        out + (overlap.begin - range.begin));
        }
        return result == SeedDecoding::Exact && position < range.end;
    });
    const bool isIncomplete = result == SeedDecoding::Exact && position < std::min(range.end, extent.samples.end);
    return isIncomplete ? SeedDecoding::Damaged : result;
}

}  // namespace

std::optional<Samples> readSeedExtents(const ByteSource& source, std::span<const SeedExtent> extents, Range range) {
    extents = {
        std::ranges::partition_point(extents, [&](const auto& extent) { return extent.samples.end <= range.begin; }),
        std::ranges::partition_point(extents, [&](const auto& extent) { return extent.samples.begin < range.end; })};
    std::atomic<bool> isIntact = true;
    Samples samples = fillSamplesLosslessly(range.size(), std::ssize(extents), [&](Index index, auto* out) {
        const SeedDecoding result = decodeExtent(source, extents[index], range, out);
        if (result == SeedDecoding::Damaged) isIntact = false;
        return result != SeedDecoding::Rounded;
    });
    if (!isIntact) return {};
    return samples;
}

bool startsWithMiniSeed(const ByteSource& source) {
    const std::string_view head = source.head();
    if (startsWithSeedHeader(head)) return true;

    // Control headers and blank records are text, and may come first.
    constexpr std::size_t kMinRecordSize = 128;
    if (!isSeedControlText(head.substr(0, kMinRecordSize))) return false;
    for (std::size_t offset = 0; offset < head.size(); offset += kMinRecordSize) {
        if (startsWithSeedHeader(head.substr(offset))) return true;
    }
    return head.starts_with("000001V");
}

bool containsMiniSeed(const ByteSource& source) {
    // A fixed header alone occurs by chance in other data, so it needs blockette 1000 or another header after it.
    const std::string_view head = source.head();
    const Index size = std::ssize(head);
    for (Index offset = findSeedHeader(head, {0, size}); offset < size;
         offset = findSeedHeader(head, {offset + 1, size})) {
        const auto record = parseSeedRecord(head.substr(offset));
        if (record && (record->encoding != SeedEncoding::Unspecified ||
                       startsWithSeedHeader(head.substr(offset + record->bytes.size())))) {
            return true;
        }
    }
    return false;
}

Recording readMiniSeed(ByteSource& source, const ReadOptions& options) {
    SkippedDataLog skipLog;
    SeedIndex index = indexSeedRecords(source, options, skipLog);
    Recording recording;
    recording.logs = std::move(index.logs);

    std::vector<RecordSlot> recordSlots;
    recordSlots.reserve(index.records.size());
    Index sampleCount = 0;
    for (const SeedRun& run : groupRecordsIntoRuns(index)) {
        for (const RecordEntry* record : run) {
            recordSlots.push_back({record, sampleCount, record == run.front(), record->isDamaged});
            sampleCount += record->sampleCount;
        }
    }
    const Samples samples = options.forIndex ? Samples() : decodeRecords(source.readAll(), recordSlots, sampleCount);
    for (auto first = recordSlots.begin(); first != recordSlots.end();) {
        if (first->isDamaged) {
            skipLog.add(first->record->encoding == SeedEncoding::Unspecified
                            ? "records that state no encoding and are not Steim"
                            : "records that fail their Steim check",
                        first->record->bytes);
            ++first;
            continue;
        }
        const auto end = std::find_if(first + 1, recordSlots.end(),
                                      [](const RecordSlot& slot) { return slot.startsRun || slot.isDamaged; });
        addSeedRun(recording, index.channelIds[first->record->channel], {first, end}, samples, options);
        first = end;
    }

    const std::vector<std::string> skipWarnings = skipLog.formatWarnings();
    if (recording.traces.empty() && recording.logs.empty() && !skipWarnings.empty()) {
        throw Error("no miniSEED record is intact; " + skipWarnings.front());
    }
    recording.warnings.insert(recording.warnings.end(), skipWarnings.begin(), skipWarnings.end());
    if (recording.traces.empty()) {
        recording.warnings.emplace_back(recording.logs.empty() ? "holds only headers and no samples"
                                                               : "holds only log text and no samples");
    }
    adoptChannelIds(recording, source);
    return recording;
}

}  // namespace laglens::formats
