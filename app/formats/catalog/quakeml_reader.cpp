// QuakeML 1.x, basic event description: each event's preferred origin and magnitude, and its picks.
#include <algorithm>
#include <limits>

#include "app/formats/catalog/catalog_parsers.h"
#include "app/formats/catalog/xml_reader.h"
#include "app/formats/common/text_sanitize.h"
#include "compute/core/utc.h"
#include "compute/data/event_ids.h"
#include "compute/parameters/parameters.h"

namespace laglens::formats {
namespace {

using namespace Qt::StringLiterals;

struct ArrivalElement {
    std::string phase;
    double timeWeight = 1;
};

struct OriginElement {
    std::string publicId;
    std::optional<UtcTime> time;
    std::optional<GeographicPosition> hypocenter;
    std::unordered_map<std::string, ArrivalElement> arrivalsByPickId;
};

struct MagnitudeElement {
    std::string publicId;
    std::optional<double> value;
    std::string type;
};

struct PickElement {
    std::string publicId;
    Pick pick;
    bool hasTime = false;
    bool isRejected = false;
};

/// Returns the element with `publicId`, else the first, else null.
template <class Element>
const Element* findPreferredElement(const std::vector<Element>& elements, const std::string& publicId) {
    const auto match = std::ranges::find(elements, publicId, &Element::publicId);
    return match != elements.end() ? &*match : elements.empty() ? nullptr : &elements.front();
}

/// Returns what follows `prefix` in a comment that starts with it.
std::optional<std::string> findCommentValue(const std::string& comment, std::string_view prefix) {
    return comment.starts_with(prefix) ? std::optional(comment.substr(prefix.size())) : std::nullopt;
}

/// laglens and EQcorrscan store in comments what QuakeML has no element for.
void applyEventComment(const std::string& comment, Event& event) {
    for (const char* prefix : {"template=", "eqcorrscan_template_"}) {
        if (const auto name = findCommentValue(comment, prefix)) event.templateName = *name;
    }
    if (const auto score = findCommentValue(comment, "score=")) event.score = parseFiniteNumber(*score);
    if (const auto ratio = findCommentValue(comment, "amplitude_ratio="))
        event.amplitudeRatio = parseFiniteNumber(*ratio);
    if (const auto time = findCommentValue(comment, "origin_time=")) event.origin = parseUtc(*time);
}

/// Reverses the writer's escaping of an event id: percent-encoding, with `~` in place of `%`.
std::string unescapeEventId(const std::string& id) {
    return toPrintable(QByteArray::fromPercentEncoding(QByteArray::fromStdString(id), '~').toStdString());
}

class QuakeMlParser {
public:
    QuakeMlParser(std::string_view bytes, CatalogUse use) : m_xml(bytes), m_use(use) {}

    Catalog parseDocument(std::vector<std::string>& warnings) {
        while (m_xml.readNextChild()) {
            if (m_xml.hasName(u"eventParameters")) {
                parseEventParameters();
            } else {
                m_xml.skipElement();
            }
        }
        m_xml.finishDocument();
        std::vector<std::string> ids = makeEventIds(m_publicIds);
        UniqueEventIds uniqueIds;
        for (std::size_t index = 0; index < ids.size(); ++index) {
            const std::string id = m_isFromLaglens ? unescapeEventId(ids[index]) : ids[index];
            m_catalog.events[index].id = ids[index] = uniqueIds.makeUnique(id.empty() ? ids[index] : id);
        }
        for (std::size_t index = 0; index < m_pickEvents.size(); ++index)
            m_catalog.picks[index].event = ids[m_pickEvents[index]];
        const auto addWarning = [&](Index count, const char* noun, const char* suffix) {
            if (count > 0) warnings.push_back(concatText("omitted ", formatCount(count, noun), suffix));
        };
        addWarning(m_outOfRangeCount, "time", " outside the years 1678 to 2261");
        addWarning(m_rejectedCount, "rejected pick", "");
        addWarning(m_deletedCount, "event", " of the type \"not existing\"");
        return std::move(m_catalog);
    }

private:
    void parseEventParameters() {
        m_isFromLaglens = m_xml.getAttribute("publicID"_L1) == "smi:local/catalog";
        m_xml.restrictToCurrentNamespace();
        while (m_xml.readNextChild()) {
            if (m_xml.hasName(u"event")) {
                parseEvent();
            } else if (m_xml.hasName(u"origin") || m_xml.hasName(u"pick")) {
                m_xml.throwError("origins and picks outside events (QuakeML-RT) are not supported; export QuakeML 1.2");
            } else {
                m_xml.skipElement();
            }
        }
    }

    /// Calls `readChild` for the children that are named `name`, and skips the others.
    void readChildrenNamed(QStringView name, const auto& readChild) {
        while (m_xml.readNextChild()) {
            if (m_xml.hasName(name)) {
                readChild();
            } else {
                m_xml.skipElement();
            }
        }
    }

    std::optional<double> readRealQuantity(double maximum) {
        std::optional<double> value;
        readChildrenNamed(u"value", [&] { value = m_xml.readNumber(maximum); });
        return value;
    }

    std::optional<UtcTime> readTimeQuantity() {
        std::optional<UtcTime> time;
        readChildrenNamed(u"value", [&] {
            const std::string text = m_xml.readText();
            time = m_xml.parseTime(text);
            if (!time && !text.empty()) ++m_outOfRangeCount;
        });
        return time;
    }

    std::string readCommentText() {
        std::string text;
        readChildrenNamed(u"text", [&] { text = m_xml.readText(); });
        return text;
    }

    void parseArrival(OriginElement& origin) {
        std::string pickId;
        ArrivalElement arrival;
        while (m_xml.readNextChild()) {
            if (m_xml.hasName(u"pickID")) {
                pickId = m_xml.readText();
            } else if (m_xml.hasName(u"phase")) {
                arrival.phase = m_xml.readText();
            } else if (m_xml.hasName(u"timeWeight")) {
                arrival.timeWeight = m_xml.readNumber(std::numeric_limits<double>::max()).value_or(1);
            } else {
                m_xml.skipElement();
            }
        }
        origin.arrivalsByPickId.try_emplace(std::move(pickId), std::move(arrival));
    }

    OriginElement parseOrigin() {
        constexpr double kMaxDepthMetres = 1e6;
        OriginElement origin{m_xml.getAttribute("publicID"_L1)};
        std::optional<double> latitude;
        std::optional<double> longitude;
        std::optional<double> depthMetres;
        while (m_xml.readNextChild()) {
            if (m_xml.hasName(u"arrival")) {
                parseArrival(origin);
            } else if (m_xml.hasName(u"time")) {
                origin.time = readTimeQuantity();
            } else if (m_xml.hasName(u"latitude")) {
                latitude = readRealQuantity(90);
            } else if (m_xml.hasName(u"longitude")) {
                longitude = readRealQuantity(360);
            } else if (m_xml.hasName(u"depth")) {
                depthMetres = readRealQuantity(kMaxDepthMetres);
            } else {
                m_xml.skipElement();
            }
        }
        if (latitude && longitude)
            origin.hypocenter = {*latitude, *longitude,
                                 depthMetres.transform([](double depth) { return depth / 1000; })};
        return origin;
    }

    MagnitudeElement parseMagnitude() {
        MagnitudeElement magnitude{m_xml.getAttribute("publicID"_L1)};
        while (m_xml.readNextChild()) {
            if (m_xml.hasName(u"mag")) {
                magnitude.value = readRealQuantity(std::numeric_limits<double>::max());
            } else if (m_xml.hasName(u"type")) {
                magnitude.type = m_xml.readText();
            } else {
                m_xml.skipElement();
            }
        }
        return magnitude;
    }

    std::string readWaveformId() {
        std::string id =
            makePickChannelName(m_xml.getAttribute("networkCode"_L1), m_xml.getAttribute("stationCode"_L1),
                                m_xml.getAttribute("locationCode"_L1), m_xml.getAttribute("channelCode"_L1));
        m_xml.skipElement();
        return id;
    }

    PickElement parsePick() {
        PickElement element{m_xml.getAttribute("publicID"_L1)};
        while (m_xml.readNextChild()) {
            if (m_xml.hasName(u"time")) {
                const std::optional<UtcTime> time = readTimeQuantity();
                element.hasTime = time.has_value();
                element.pick.time = time.value_or(UtcTime());
            } else if (m_xml.hasName(u"waveformID")) {
                element.pick.channel = readWaveformId();
            } else if (m_xml.hasName(u"phaseHint")) {
                element.pick.phase = m_xml.readText();
            } else if (m_xml.hasName(u"evaluationStatus")) {
                element.isRejected = m_xml.readText() == "rejected";
            } else if (m_xml.hasName(u"comment")) {
                if (const auto score = findCommentValue(readCommentText(), "score="))
                    element.pick.score = parseFiniteNumber(*score);
            } else {
                m_xml.skipElement();
            }
        }
        return element;
    }

    void addPicks(std::vector<PickElement>& elements, const OriginElement* origin) {
        for (auto& [publicId, pick, hasTime, isRejected] : elements) {
            if (!hasTime) continue;
            if (isRejected && m_use != CatalogUse::Listing) {
                ++m_rejectedCount;
                continue;
            }
            if (origin != nullptr && origin->arrivalsByPickId.contains(publicId)) {
                const ArrivalElement& arrival = origin->arrivalsByPickId.at(publicId);
                if (pick.phase.empty()) pick.phase = arrival.phase;
                pick.timeWeight = arrival.timeWeight;
            }
            if (isRejected) pick.timeWeight = 0;
            m_catalog.picks.push_back(std::move(pick));
            m_pickEvents.push_back(m_catalog.events.size());
        }
    }

    void parseEvent() {
        std::string publicId = m_xml.getAttribute("publicID"_L1);
        Event event;
        std::string type;
        std::string preferredOriginId;
        std::string preferredMagnitudeId;
        std::vector<OriginElement> origins;
        std::vector<MagnitudeElement> magnitudes;
        std::vector<PickElement> picks;
        while (m_xml.readNextChild()) {
            if (m_xml.hasName(u"pick")) {
                picks.push_back(parsePick());
            } else if (m_xml.hasName(u"origin")) {
                origins.push_back(parseOrigin());
            } else if (m_xml.hasName(u"magnitude")) {
                magnitudes.push_back(parseMagnitude());
            } else if (m_xml.hasName(u"preferredOriginID")) {
                preferredOriginId = m_xml.readText();
            } else if (m_xml.hasName(u"preferredMagnitudeID")) {
                preferredMagnitudeId = m_xml.readText();
            } else if (m_xml.hasName(u"type")) {
                type = m_xml.readText();
            } else if (m_xml.hasName(u"comment")) {
                applyEventComment(readCommentText(), event);
            } else {
                m_xml.skipElement();
            }
        }
        if (type == "not existing" && m_use != CatalogUse::Listing) {
            ++m_deletedCount;
            return;
        }
        const OriginElement* origin = findPreferredElement(origins, preferredOriginId);
        if (origin != nullptr) {
            event.origin = origin->time;
            event.hypocenter = origin->hypocenter;
        }
        if (const MagnitudeElement* magnitude = findPreferredElement(magnitudes, preferredMagnitudeId)) {
            event.magnitude = magnitude->value;
            event.magnitudeType = magnitude->type;
        }
        addPicks(picks, origin);
        m_catalog.events.push_back(std::move(event));
        m_publicIds.push_back(std::move(publicId));
    }

    XmlReader m_xml;
    CatalogUse m_use;
    Catalog m_catalog;
    std::vector<std::string> m_publicIds;   ///< For each event.
    std::vector<std::size_t> m_pickEvents;  ///< For each pick, the index of its event.
    bool m_isFromLaglens = false;
    Index m_outOfRangeCount = 0;
    Index m_rejectedCount = 0;
    Index m_deletedCount = 0;
};

}  // namespace

bool isQuakeMl(std::string_view head) { return findXmlRootName(head) == "quakeml"; }

Catalog parseQuakeMl(std::string_view bytes, CatalogUse use, std::vector<std::string>& warnings) {
    return QuakeMlParser(bytes, use).parseDocument(warnings);
}

}  // namespace laglens::formats
