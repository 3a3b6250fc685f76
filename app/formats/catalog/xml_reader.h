#pragma once

#include <QBuffer>
#include <QXmlStreamReader>

#include <optional>
#include <string>
#include <string_view>

#include "compute/core/types.h"

namespace laglens::formats {

/// Returns the local name of the root element, or an empty string if `head` does not start an XML document.
std::string findXmlRootName(std::string_view head);

/// Descends through the elements of an XML document. Throws Error with the line and the cause. A document type
/// declaration is refused, so no entity is ever expanded or fetched.
class XmlReader {
public:
    /// Moves to the root element. `bytes` must outlive the reader.
    explicit XmlReader(std::string_view bytes);

    /// Moves to the next child of the current element and returns true, or to the element's end. A child must be
    /// consumed, by this function, a read function or skipElement, before the next is requested.
    bool readNextChild();

    /// Makes readNextChild skip extension elements: those outside the current element's namespace.
    void restrictToCurrentNamespace() { m_namespace = m_reader.namespaceUri().toString(); }

    bool hasName(QStringView name) const { return m_reader.name() == name; }
    std::string getAttribute(QLatin1StringView name) const;
    Index getLineNumber() const { return m_reader.lineNumber(); }

    void skipElement();
    std::string readText();

    /// Returns nullopt for an empty element or NaN. Throws if the absolute value exceeds `maximum`.
    std::optional<double> readNumber(double maximum);

    /// Returns nullopt for empty text, and for a date outside the years that UtcTime spans.
    std::optional<UtcTime> parseTime(const std::string& text) const;

    /// Checks what follows the root element.
    void finishDocument();

    [[noreturn]] void throwError(const std::string& problem) const;

private:
    void checkWellFormed() const;

    QBuffer m_buffer;
    QXmlStreamReader m_reader;
    std::optional<QString> m_namespace;
};

}  // namespace laglens::formats
