#include "app/formats/catalog/xml_reader.h"

#include <QRegularExpression>

#include <cmath>

#include "app/formats/catalog/catalog_parsers.h"
#include "app/formats/common/text_sanitize.h"
#include "app/formats/text/rows.h"
#include "compute/core/error.h"

namespace laglens::formats {

std::string findXmlRootName(std::string_view head) {
    constexpr std::size_t kMaxPrologSize = 1 << 16;
    // By pattern, so that a malformed prolog still reaches the reader, which reports its line.
    static const QRegularExpression kRootElement(
        R"(^\s*+(?:<\?.*?\?>\s*+|<!--.*?-->\s*+)*+<(?:!DOCTYPE\s+)?(?:[\w.-]+:)?([A-Za-z][\w.-]*)[\s/>\[])",
        QRegularExpression::DotMatchesEverythingOption);
    const Utf8Text text(head.substr(0, kMaxPrologSize));
    return kRootElement.match(QString::fromUtf8(text.view())).captured(1).toStdString();
}

XmlReader::XmlReader(std::string_view bytes) {
    m_buffer.setData(QByteArray::fromRawData(bytes.data(), std::ssize(bytes)));
    m_buffer.open(QIODevice::ReadOnly);
    m_reader.setDevice(&m_buffer);
    while (m_reader.readNext() != QXmlStreamReader::StartElement) {
        if (m_reader.isDTD()) throwError("a DOCTYPE is not accepted, since it can declare entities; remove it");
        checkWellFormed();
    }
}

bool XmlReader::readNextChild() {
    while (m_reader.readNextStartElement()) {
        if (!m_namespace || m_reader.namespaceUri() == *m_namespace) return true;
        skipElement();
    }
    checkWellFormed();
    return false;
}

std::string XmlReader::getAttribute(QLatin1StringView name) const {
    return toPrintable(m_reader.attributes().value(name).toString().toStdString());
}

void XmlReader::skipElement() {
    m_reader.skipCurrentElement();
    checkWellFormed();
}

std::string XmlReader::readText() {
    const QString text = m_reader.readElementText();
    checkWellFormed();
    return toPrintable(text.toStdString());
}

std::optional<double> XmlReader::readNumber(double maximum) {
    const std::string text = readText();
    if (text.empty() || text == "NaN" || text == "nan") return {};
    bool isNumber = false;
    const double number = QByteArray::fromStdString(text).toDouble(&isNumber);
    if (!isNumber) throwError(quoteForMessage(text) + " is not a number");
    if (!(std::abs(number) <= maximum))
        throwError(concatText(quoteForMessage(text), " is outside the range ", -maximum, " to ", maximum));
    return number;
}

std::optional<UtcTime> XmlReader::parseTime(const std::string& text) const {
    if (text.empty()) return {};
    if (const auto time = parseUtc(text)) return time;
    if (!isOutOfRangeDate(text)) throwError(quoteForMessage(text) + " is not a time like 2024-02-01T12:30:05.25Z");
    return {};
}

void XmlReader::finishDocument() {
    while (!m_reader.atEnd()) m_reader.readNext();
    checkWellFormed();
}

void XmlReader::throwError(const std::string& problem) const {
    throw Error(concatText("line ", getLineNumber(), ": ", problem));
}

void XmlReader::checkWellFormed() const {
    if (m_reader.hasError()) throwError("malformed XML: " + toPrintable(m_reader.errorString().toStdString()));
}

}  // namespace laglens::formats
