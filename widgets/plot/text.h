#pragma once

#include <QString>

#include <string_view>

#include "compute/core/types.h"

// Text formatting for plots, tables and forms.
namespace laglens::widgets {

inline QString toDisplayText(std::string_view text) { return QString::fromUtf8(text.data(), std::ssize(text)); }

inline QString useUnicodeMinus(QString number) { return number.replace('-', QChar(0x2212)); }

/// Uses a decimal point and the minus sign U+2212. Returns an empty string for NaN.
QString formatDisplayNumber(double value, int significantDigits = 4);

/// Formats `hertz` in Hz, or from 1000 on in kHz.
QString formatFrequency(double hertz, int significantDigits);

/// Formats `count` with thousands separators and its noun: "1 match", "12 345 matches".
QString formatDisplayCount(Index count, const QString& singular, const QString& plural);

/// For values from a drag, which would otherwise be saved with 17 digits.
double roundToSignificantDigits(double value, int significantDigits = 3);

/// Escapes `text`, which a tool tip would otherwise interpret as markup.
QString escapeToolTip(const QString& text);

}  // namespace laglens::widgets
