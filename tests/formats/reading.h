#pragma once

#include <QStringList>

#include "app/formats/recording.h"
#include "tests/formats/encoders/encoders.h"
#include "tests/support/test.h"

namespace laglens::test {

using Values = std::vector<double>;

/// Decodes `bytes` as if they were the contents of the file at `path`.
formats::Recording decodeRecording(const std::string& bytes, const formats::ReadOptions& options = {},
                                   const QString& path = "input");

/// Returns the message of the Error that `action` throws, or `no error`.
QString captureErrorMessage(const std::function<void()>& action);
QString captureDecodeError(const std::string& bytes, const formats::ReadOptions& options = {});

/// Gaps are NaN.
Values getSampleValues(const Trace& trace);

/// Returns a string like `north@100: 1 nan 3 | east@100: 4 5 6`.
QString formatTraces(const std::vector<Trace>& traces);

/// Parse `text` as the file of --picks or of --events.
std::vector<Pick> parsePicks(const QString& path, std::string_view text, std::vector<std::string>* warnings = nullptr);
std::vector<Event> parseEvents(const QString& path, std::string_view text);

QString joinWarnings(const std::vector<std::string>& warnings);

std::string encodeUtf16(const std::string& text, std::endian order = std::endian::little);

}  // namespace laglens::test

#define LAGLENS_CONTAINS(text, substring)                                  \
    do {                                                                   \
        const QString& actual = (text);                                    \
        QVERIFY2(actual.contains(substring), actual.toUtf8().constData()); \
    } while (false)
