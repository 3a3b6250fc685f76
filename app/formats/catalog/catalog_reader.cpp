#include "app/formats/catalog/catalog_reader.h"

#include <QFileInfo>

#include <cmath>
#include <unordered_set>

#include "app/formats/catalog/catalog_parsers.h"
#include "app/formats/catalog/catalogue.h"
#include "app/formats/catalog/station_reader.h"
#include "app/formats/catalog/tribe_reader.h"
#include "app/formats/catalog/xml_reader.h"
#include "app/formats/common/text_sanitize.h"
#include "app/formats/readers.h"
#include "app/formats/text/rows.h"

namespace laglens::formats {
namespace {

Catalog parseUnpackedCatalog(const QString& path, std::string_view bytes, CatalogUse use,
                             std::vector<std::string>& warnings) {
    std::optional<Catalog> bulletin;
    std::vector<std::string> bulletinWarnings;
    runWithPathInErrors(path, [&] {
        if (isQuakeMl(bytes)) {
            bulletin = parseQuakeMl(bytes, use, bulletinWarnings);
        } else if (isStationXml(bytes)) {
            throw Error("is StationXML, not a catalogue; give it as --stations");
        } else if (const std::string root = findXmlRootName(bytes); !root.empty()) {
            throw Error("is XML with the root element " + quoteForMessage(root) + ", not QuakeML");
        } else if (const Utf8Text text(bytes); isNordicBulletin(text.view())) {
            bulletin = parseNordicBulletin(text.view());
        } else if (isHypoDdPhaseFile(text.view())) {
            bulletin = parseHypoDdPhaseFile(text.view());
        }
    });
    for (const std::string& warning : bulletinWarnings) warnings.push_back(path.toStdString() + ": " + warning);
    return bulletin ? std::move(*bulletin) : parseCatalogTable(path, bytes, use, warnings);
}

bool isCatalogKind(MetadataKind kind) { return kind == MetadataKind::Picks || kind == MetadataKind::Events; }

MetadataKind identifyUnpackedMetadata(std::string_view bytes) {
    if (isQuakeMl(bytes)) {
        const Utf8Text text(bytes);
        return text.view().contains("<pick") || text.view().contains(":pick ") ? MetadataKind::Picks
                                                                               : MetadataKind::Events;
    }
    constexpr std::size_t kHeadSize = 1 << 14;
    const Utf8Text text(bytes.substr(0, kHeadSize));
    std::string_view head = text.view();
    if (!text.isPlainText()) return MetadataKind::None;
    if (bytes.size() > kHeadSize) head = head.substr(0, head.find_last_of("\r\n"));
    if (isNordicBulletin(head) || isHypoDdPhaseFile(head)) return MetadataKind::Picks;
    return isStationFile(head) ? MetadataKind::Stations : identifyCatalogTable(head);
}

}  // namespace

bool isOutOfRangeDate(const std::string& text) {
    constexpr std::size_t kYearLength = 4;
    return text.find_first_not_of("0123456789") == kYearLength && (text < "1678" || text >= "2262") &&
           parseUtc("2000" + text.substr(kYearLength));
}

std::optional<UtcTime> makeBulletinTime(double year, double month, double day, double hour, double minute,
                                        double seconds) {
    const auto isInteger = [](double value, int maximum) {
        return value >= 0 && value <= maximum && value == std::trunc(value);
    };
    if (!isInteger(year, 9999) || !isInteger(month, 12) || !isInteger(day, 31) || !isInteger(hour, 48) ||
        !isInteger(minute, 60) || !(std::abs(seconds) < 1000))
        return {};
    const auto midnight = parseUtc(concatText(static_cast<int>(year < 100 ? year + (year < 50 ? 2000 : 1900) : year),
                                              "-", static_cast<int>(month), "-", static_cast<int>(day)));
    return midnight ? addSeconds(*midnight, 3600 * hour + 60 * minute + seconds) : std::nullopt;
}

Catalog parseCatalog(const QString& path, std::string_view bytes, CatalogUse use, std::vector<std::string>& warnings) {
    if (!isArchive(bytes)) return parseUnpackedCatalog(path, bytes, use, warnings);
    CatalogMerger merger;
    std::vector<std::string> memberWarnings;
    runWithPathInErrors(path, [&] {
        std::vector<ArchiveMember> members = unpackArchive(path, bytes);
        if (isTribe(members)) return merger.addCatalog(parseTribeCatalog(members, use), path, memberWarnings);
        if (members.size() > 1) {
            std::erase_if(members, [](const ArchiveMember& member) {
                return !isCatalogKind(identifyUnpackedMetadata(member.bytes));
            });
        }
        if (members.empty()) throw Error("the archive holds no catalogue");
        for (const auto& [name, contents] : members)
            merger.addCatalog(parseUnpackedCatalog(name, contents, use, memberWarnings), name, memberWarnings);
    });
    for (const std::string& warning : memberWarnings) warnings.push_back(path.toStdString() + ": " + warning);
    return merger.takeCatalog();
}

Catalog readCatalog(const QString& path, CatalogUse use, std::vector<std::string>& warnings) {
    return parseCatalog(path, readTableBytes(path), use, warnings);
}

void CatalogMerger::addCatalog(Catalog catalog, const QString& path, std::vector<std::string>& warnings) {
    std::unordered_set<std::string> addedIds;
    for (const Event& event : catalog.events) addedIds.insert(event.id);
    std::unordered_map<std::string, std::string> newIds;
    for (Event& event : catalog.events) {
        if (const auto entry = m_eventIndices.find(event.id); entry != m_eventIndices.end()) {
            Event& existing = m_catalog.events[entry->second];
            if (!existing.origin && event.origin) existing = event;
            if (!event.origin || event.origin == existing.origin) continue;
            const std::string originalId = event.id;
            for (int number = 2; m_eventIndices.contains(event.id) || addedIds.contains(event.id); ++number)
                event.id = concatText(originalId, "-", number);
            newIds[originalId] = event.id;
        }
        m_eventIndices[event.id] = m_catalog.events.size();
        m_catalog.events.push_back(std::move(event));
    }
    for (Pick& pick : catalog.picks) {
        if (const auto entry = newIds.find(pick.event); entry != newIds.end()) pick.event = entry->second;
        m_catalog.picks.push_back(std::move(pick));
    }
    if (newIds.empty()) return;
    const auto& [originalId, newId] = *std::ranges::min_element(newIds);
    warnings.push_back(concatText(path.toStdString(), ": renamed ", formatCount(std::ssize(newIds), "event"),
                                  " whose id an earlier file uses for another origin time, such as ", originalId,
                                  " to ", newId));
}

MetadataKind identifyMetadataBytes(std::string_view bytes) {
    if (!isArchive(bytes)) return identifyUnpackedMetadata(bytes);
    std::vector<ArchiveMember> members;
    try {
        members = unpackArchive({}, bytes);
    } catch (const Error&) {
        return MetadataKind::None;
    }
    if (isTribe(members)) return MetadataKind::Tribe;
    const MetadataKind kind = members.empty() ? MetadataKind::None : identifyUnpackedMetadata(members.front().bytes);
    const auto hasSameKind = [&](const ArchiveMember& member) {
        return identifyUnpackedMetadata(member.bytes) == kind;
    };
    return std::ranges::all_of(members, hasSameKind) ? kind : MetadataKind::None;
}

MetadataKind identifyMetadata(const QString& path, Index maxArchiveSize) {
    if (isTribeDirectory(path)) return MetadataKind::Tribe;
    if (!QFileInfo(path).isFile()) return MetadataKind::None;
    try {
        ByteSource source(path);
        if (const auto head = peekGzipFile(source.head())) {
            if (!isQuakeMl(*head)) return identifyUnpackedMetadata(*head);
        } else if (isArchive(source.head()) && source.size() > maxArchiveSize) {
            return MetadataKind::None;
        }
        return identifyMetadataBytes(isArchive(source.head()) || isQuakeMl(source.head()) ? source.readAll()
                                                                                          : source.head());
    } catch (const Error&) {
        return MetadataKind::None;  // Reading it as a recording reports the cause.
    }
}

}  // namespace laglens::formats
