#include "app/formats/catalog/tribe_reader.h"

#include <QDir>

#include <cmath>
#include <map>

#include "app/formats/common/text_sanitize.h"
#include "app/formats/readers.h"
#include "app/formats/text/rows.h"
#include "app/formats/text/table.h"
#include "compute/data/event_ids.h"
#include "compute/parameters/parameters.h"

namespace laglens::formats {
namespace {

constexpr const char* kTribeParameterFile = "template_parameters.csv";

QString getMemberFileName(const ArchiveMember& member) { return member.name.section('/', -1); }

/// A line of the parameter file: `name: a, lowcut: 2, highcut: None, `.
class TemplateParameters {
public:
    TemplateParameters(const Row& cells, Index lineNumber) : m_lineNumber(lineNumber) {
        for (const std::string_view cell : cells) {
            if (const std::size_t colon = cell.find(':'); colon != std::string_view::npos)
                m_values[toPrintable(cell.substr(0, colon))] = toPrintable(cell.substr(colon + 1));
        }
        if (m_values["name"].empty()) throwError("a template needs a name");
    }

    const std::string& getName() const { return m_values.at("name"); }

    std::optional<double> getNumber(const std::string& key, double maximum) const {
        const auto entry = m_values.find(key);
        if (entry == m_values.end() || entry->second == "None") return {};
        const auto value = parseFiniteNumber(entry->second);
        if (!value || std::abs(*value) > maximum) throwError(quoteForMessage(entry->second) + " is not a valid " + key);
        return value;
    }

    TribeFilter getFilter() const {
        const auto getCorner = [&](const char* key) {
            const auto corner = getNumber(key, 1e9);
            return corner > 0 ? corner : std::nullopt;
        };
        return {getCorner("lowcut"), getCorner("highcut"), static_cast<int>(getNumber("filt_order", 100).value_or(4))};
    }

    [[noreturn]] void throwError(const std::string& problem) const {
        throw Error(concatText(kTribeParameterFile, ", line ", m_lineNumber, ": ", problem));
    }

private:
    Index m_lineNumber;
    std::map<std::string, std::string> m_values;
};

/// Returns the pick on `channel` that is nearest to `prepickSeconds` after its start, else an unlabelled one there.
ChannelPick findChannelPick(const Trace& channel, std::span<const Pick* const> picks, double prepickSeconds) {
    const UtcTime start = channel.start.value_or(UtcTime());
    ChannelPick nearest{"", addSeconds(start, prepickSeconds), prepickSeconds};
    double minError = channel.secondsAt(channel.length());
    for (const Pick* pick : picks) {
        const auto* time = std::get_if<UtcTime>(&pick->time);
        if (time == nullptr || pick->channel != channel.name) continue;
        const double offset = secondsBetween(start, *time);
        if (std::abs(offset - prepickSeconds) >= minError) continue;
        minError = std::abs(offset - prepickSeconds);
        nearest = {pick->phase, *time, offset};
    }
    return nearest;
}

/// EQcorrscan pads a template with channels of NaN or zeros.
bool hasWaveform(const Trace& channel) {
    if (channel.segments.size() != 1 || !channel.start || !channel.rate) return false;
    const std::vector<double> values = loadSamples(channel.segments.front().samples).toDoubles();
    return std::ranges::all_of(values, [](double value) { return std::isfinite(value); }) &&
           std::ranges::adjacent_find(values, std::not_equal_to()) != values.end();
}

std::vector<Trace> readTemplateChannels(const ArchiveMember& member, std::vector<std::string>& warnings) {
    ByteSource source(getMemberFileName(member), member.bytes);
    if (!startsWithMiniSeed(source)) throw Error(source.path().toStdString() + ": is not miniSEED");
    Recording recording = readRecording(source, {});
    warnings.append_range(recording.warnings);
    if (const auto count = std::erase_if(recording.traces, std::not_fn(hasWaveform))) {
        warnings.push_back(concatText(source.path().toStdString(), ": omitted ",
                                      formatCount(static_cast<Index>(count), "channel"), " without a waveform"));
    }
    return std::move(recording.traces);
}

}  // namespace

bool isTribe(std::span<const ArchiveMember> members) {
    return std::ranges::contains(members, QString(kTribeParameterFile), getMemberFileName);
}

bool isTribeDirectory(const QString& path) { return QFileInfo(QDir(path).filePath(kTribeParameterFile)).isFile(); }

bool isTribeArchive(const QString& path) {
    constexpr qint64 kTarHeaderSize = 512;
    QFile file(path);
    return QFileInfo(path).isFile() && file.open(QIODevice::ReadOnly) &&
           isArchive(file.read(kTarHeaderSize).toStdString()) && identifyMetadata(path) == MetadataKind::Tribe;
}

Catalog parseTribeCatalog(std::span<const ArchiveMember> members, CatalogUse use) {
    const auto member = std::ranges::find_if(members, [](const ArchiveMember& candidate) {
        return getMemberFileName(candidate).startsWith("tribe_cat.") && !isArchive(candidate.bytes);
    });
    if (member == members.end()) return {};
    std::vector<std::string> ignoredWarnings;
    Catalog catalog = parseCatalog(getMemberFileName(*member), member->bytes, use, ignoredWarnings);
    UniqueEventIds uniqueIds;
    std::unordered_map<std::string, std::string> newIds;
    for (Event& event : catalog.events) {
        const std::string id = uniqueIds.makeUnique(event.templateName.empty() ? event.id : event.templateName);
        newIds[std::exchange(event.id, id)] = id;
        event.templateName.clear();
    }
    for (Pick& pick : catalog.picks) pick.event = newIds[pick.event];
    return catalog;
}

Tribe parseTribe(std::span<const ArchiveMember> members) {
    if (!isTribe(members)) throw Error(concatText("is no EQcorrscan Tribe: it lacks ", kTribeParameterFile));
    std::map<QString, const ArchiveMember*> membersByName;
    for (const ArchiveMember& member : members) membersByName[getMemberFileName(member)] = &member;
    const Catalog catalog = parseTribeCatalog(members, CatalogUse::Listing);
    std::unordered_map<std::string_view, const Event*> eventsById;
    for (const Event& event : catalog.events) eventsById[event.id] = &event;
    std::unordered_map<std::string_view, std::vector<const Pick*>> picksByEvent;
    for (const Pick& pick : catalog.picks) picksByEvent[pick.event].push_back(&pick);

    Tribe tribe;
    const Utf8Text text(membersByName.at(kTribeParameterFile)->bytes);
    std::string_view remaining = text.view();
    Row cells;
    for (Index lineNumber = 1; !remaining.empty(); ++lineNumber) {
        if (!RowReader(consumeLine(remaining), ',').readRow(cells)) continue;
        const TemplateParameters parameters(cells, lineNumber);
        const std::string& name = parameters.getName();
        const auto waveforms = membersByName.extract(QString::fromStdString(name + ".ms"));
        if (waveforms.empty()) parameters.throwError("the file " + name + ".ms is missing, or is listed twice");
        TribeTemplate entry{name, parameters.getFilter(), readTemplateChannels(*waveforms.mapped(), tribe.warnings)};
        const double prepickSeconds = parameters.getNumber("prepick", 1e6).value_or(0);
        for (const Trace& channel : entry.channels)
            entry.picks.push_back(findChannelPick(channel, picksByEvent[name], prepickSeconds));
        if (const auto event = eventsById.find(name); event != eventsById.end()) entry.event = *event->second;
        picksByEvent.erase(name);
        if (!entry.channels.empty()) tribe.templates.push_back(std::move(entry));
    }
    if (tribe.templates.empty()) throw Error("the Tribe has no templates");
    return tribe;
}

Tribe readTribe(const QString& path) {
    std::vector<ArchiveMember> members;
    for (const QString& file : listDirectoryFiles(path)) members.push_back({file, readTableBytes(file)});
    Tribe tribe;
    runWithPathInErrors(path, [&] {
        if (members.empty()) members = unpackArchive(path, ByteSource(path).readAll());
        tribe = parseTribe(members);
    });
    for (std::string& warning : tribe.warnings) warning = concatText(path.toStdString(), ": ", warning);
    return tribe;
}

}  // namespace laglens::formats
