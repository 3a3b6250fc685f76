#include "tests/formats/reading.h"

#include <QStringEncoder>

#include "app/formats/catalog/catalog_reader.h"
#include "app/formats/readers.h"

namespace laglens::test {

formats::Recording decodeRecording(const std::string& bytes, const formats::ReadOptions& options, const QString& path) {
    formats::ByteSource source(path, bytes);
    return formats::readRecording(source, options);
}

QString captureErrorMessage(const std::function<void()>& action) {
    try {
        action();
    } catch (const Error& error) {
        return error.what();
    }
    return "no error";
}

QString captureDecodeError(const std::string& bytes, const formats::ReadOptions& options) {
    return captureErrorMessage([&] { decodeRecording(bytes, options); });
}

Values getSampleValues(const Trace& trace) { return trace.samplesIn({0, trace.length()}).toDoubles(); }

QString formatTraces(const std::vector<Trace>& traces) {
    QStringList descriptions;
    for (const Trace& trace : traces) {
        QString description =
            QString::fromStdString(trace.name) + (trace.rate ? '@' + QString::number(*trace.rate, 'g', 15) : "") + ':';
        for (const double value : getSampleValues(trace)) description += ' ' + QString::number(value, 'g', 15);
        descriptions += description;
    }
    return descriptions.join(" | ");
}

std::vector<Pick> parsePicks(const QString& path, std::string_view text, std::vector<std::string>* warnings) {
    std::vector<std::string> ignored;
    return formats::parseCatalog(path, text, formats::CatalogUse::Picks, warnings != nullptr ? *warnings : ignored)
        .picks;
}

std::vector<Event> parseEvents(const QString& path, std::string_view text) {
    std::vector<std::string> ignored;
    return formats::parseCatalog(path, text, formats::CatalogUse::Events, ignored).events;
}

QString joinWarnings(const std::vector<std::string>& warnings) {
    QStringList lines;
    for (const std::string& warning : warnings) lines += QString::fromStdString(warning);
    return lines.join('\n');
}

std::string encodeUtf16(const std::string& text, std::endian order) {
    QStringEncoder encoder(order == std::endian::little ? QStringEncoder::Utf16LE : QStringEncoder::Utf16BE,
                           QStringEncoder::Flag::WriteBom);
    return QByteArray(encoder.encode(QString::fromStdString(text))).toStdString();
}

}  // namespace laglens::test
