// The markup is appended as UTF-8, because QXmlStreamWriter takes longer for a pick than measuring that pick does. All
// text from a catalogue goes through escapeXmlText.
#include <QRegularExpression>

#include <ranges>
#include <unordered_map>

#include "app/formats/catalog/event_formatter.h"
#include "app/formats/common/text_sanitize.h"
#include "compute/core/error.h"
#include "compute/core/utc.h"
#include "compute/data/seismic_codes.h"

namespace laglens::formats {
namespace {

/// For an element or an attribute in double quotes. XML cannot store control characters, U+FFFE or U+FFFF.
std::string escapeXmlText(const std::string& text) {
    return QString::fromStdString(toPrintable(text))
        .remove(QChar(0xFFFE))
        .remove(QChar(0xFFFF))
        .toHtmlEscaped()
        .toStdString();
}

/// Throws Error if `text` is longer than the schema allows.
std::string escapeLimitedXmlText(const std::string& text, qsizetype maxLength, const char* description) {
    if (QString::fromStdString(text).size() <= maxLength) return escapeXmlText(text);
    throw Error(concatText("QuakeML allows ", maxLength, " characters in a ", description, ", and ",
                           quoteForMessage(text), " has more. Write the catalogue as .csv."));
}

/// An id that is no resource identifier goes into one, with `~` in place of the `%` that those do not allow.
std::string makeEscapedEventId(const std::string& id) {
    static const QRegularExpression kResourceId(
        QStringLiteral(R"(\A(smi|quakeml):[a-zA-Z0-9][-\w.*()~']{2,}/[-\w.*()~'][-\w.*()+?~'=,;/&]*\z)"));
    if (id.contains(':') && kResourceId.match(QString::fromStdString(id)).hasMatch()) return escapeXmlText(id);
    return "smi:local/event/" + QByteArray::fromStdString(id).toPercentEncoding("*()+=,;", "~", '~').toStdString();
}

/// Appends `event` elements, with a line for each origin, arrival, magnitude and pick.
class QuakeMlEventWriter {
public:
    explicit QuakeMlEventWriter(std::string& text) : m_text(text) {}

    void writeEvent(const Event& event, std::span<const Pick* const> picks) {
        m_eventId = makeEscapedEventId(event.id);
        const bool hasOrigin = event.origin && event.hypocenter;
        append("<event publicID=\"", m_eventId, "\">");
        if (hasOrigin) writeElement("preferredOriginID", m_eventId, "/origin");
        if (event.magnitude) writeElement("preferredMagnitudeID", m_eventId, "/magnitude");
        if (!event.templateName.empty()) writeComment("template", escapeXmlText(event.templateName));
        if (event.score) writeComment("score", formatRounded(*event.score));
        if (event.amplitudeRatio) writeComment("amplitude_ratio", formatRounded(*event.amplitudeRatio));
        if (event.origin && !hasOrigin) writeComment("origin_time", formatUtc(*event.origin));
        append("\n");
        if (hasOrigin) writeOrigin(event, picks);
        if (event.magnitude) writeMagnitude(event, hasOrigin);
        for (const auto& [index, pick] : std::views::enumerate(picks))
            writePick(*pick, std::to_string(index + 1), event.score.has_value());
        append("</event>\n");
    }

private:
    void append(const auto&... parts) { (m_text.append(parts), ...); }
    void writeElement(std::string_view name, const auto&... parts) {
        append("<", name, ">", parts..., "</", name, ">");
    }
    void writeQuantity(std::string_view name, std::string_view value) {
        writeElement(name, "<value>", value, "</value>");
    }

    void writeComment(std::string_view key, std::string_view value) {
        writeElement("comment", "<text>", key, "=", value, "</text>");
    }

    const std::string& getEscapedPhase(const std::string& phase) {
        const auto [entry, isNew] = m_phases.try_emplace(phase);
        if (isNew) entry->second = escapeLimitedXmlText(phase, 32, "phase");
        return entry->second;
    }

    const std::string& getWaveformAttributes(const std::string& channel) {
        const auto [entry, isNew] = m_waveformAttributes.try_emplace(channel);
        if (!isNew) return entry->second;
        const SeismicId id = parseSeismicId(channel);
        const auto appendCode = [&attributes = entry->second](const char* name, const std::string& code) {
            attributes += concatText(" ", name, "=\"", escapeLimitedXmlText(code, 8, "code of a seismic id"), "\"");
        };
        appendCode("networkCode", id.network);
        appendCode("stationCode", id.station);
        if (id.location) appendCode("locationCode", *id.location);
        if (id.channel) appendCode("channelCode", *id.channel);
        return entry->second;
    }

    void writeOrigin(const Event& event, std::span<const Pick* const> picks) {
        constexpr int kDigitCount = 12;
        append("<origin publicID=\"", m_eventId, "/origin\">");
        writeQuantity("time", formatUtc(*event.origin));
        writeQuantity("latitude", formatRounded(event.hypocenter->latitude, kDigitCount));
        writeQuantity("longitude", formatRounded(event.hypocenter->longitude, kDigitCount));
        if (const auto depthKm = event.hypocenter->depthKm)
            writeQuantity("depth", formatRounded(*depthKm * 1000, kDigitCount));
        if (event.score) writeElement("evaluationMode", "automatic");
        append("\n");
        for (const auto& [index, pick] : std::views::enumerate(picks)) {
            if (pick->phase.empty()) continue;
            const std::string number = std::to_string(index + 1);
            append("<arrival publicID=\"", m_eventId, "/arrival/", number, "\">");
            writeElement("pickID", m_eventId, "/pick/", number);
            writeElement("phase", getEscapedPhase(pick->phase));
            if (pick->timeWeight) writeElement("timeWeight", formatRounded(*pick->timeWeight, kDigitCount));
            append("</arrival>\n");
        }
        append("</origin>\n");
    }

    void writeMagnitude(const Event& event, bool hasOrigin) {
        append("<magnitude publicID=\"", m_eventId, "/magnitude\">");
        writeQuantity("mag", formatRounded(*event.magnitude, 7));
        if (!event.magnitudeType.empty())
            writeElement("type", escapeLimitedXmlText(event.magnitudeType, 32, "magnitude type"));
        if (hasOrigin) writeElement("originID", m_eventId, "/origin");
        append("</magnitude>\n");
    }

    /// A pick of a detected event has no score only if the user has moved it.
    void writePick(const Pick& pick, const std::string& number, bool isDetected) {
        append("<pick publicID=\"", m_eventId, "/pick/", number, "\">");
        writeQuantity("time", formatUtc(std::get<UtcTime>(pick.time)));
        append("<waveformID", getWaveformAttributes(pick.channel), "/>");
        if (!pick.phase.empty()) writeElement("phaseHint", getEscapedPhase(pick.phase));
        if (isDetected) writeElement("evaluationMode", pick.score ? "automatic" : "manual");
        if (pick.score) writeComment("score", formatRounded(*pick.score));
        append("</pick>\n");
    }

    std::string& m_text;
    std::string m_eventId;  ///< Escaped.
    std::unordered_map<std::string, std::string> m_phases;
    std::unordered_map<std::string, std::string> m_waveformAttributes;
};

}  // namespace

EventFormatter makeQuakeMlFormatter(const Catalog& catalog) {
    EventFormatter formatter{
        .header =
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<q:quakeml xmlns=\"http://quakeml.org/xmlns/bed/1.2\" xmlns:q=\"http://quakeml.org/xmlns/quakeml/1.2\">\n"
            "<eventParameters publicID=\"smi:local/catalog\">\n",
        .footer = "</eventParameters>\n</q:quakeml>\n",
        .appendEvents = [](std::span<const EventWithPicks> events, std::string& text) {
            QuakeMlEventWriter writer(text);
            for (const auto& [event, picks] : events) writer.writeEvent(*event, picks);
        }};
    const Index unlocatedCount =
        std::ranges::count_if(catalog.events, [](const Event& event) { return event.origin && !event.hypocenter; });
    if (unlocatedCount > 0) {
        formatter.warnings.push_back("A QuakeML origin needs a latitude and a longitude, so the origin time of " +
                                     formatCount(unlocatedCount, "event") + " is written as a comment.");
    }
    return formatter;
}

}  // namespace laglens::formats
