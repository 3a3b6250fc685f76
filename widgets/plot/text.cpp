#include "widgets/plot/text.h"

#include <cmath>

namespace laglens::widgets {

QString formatDisplayNumber(double value, int significantDigits) {
    return std::isnan(value) ? QString() : useUnicodeMinus(QString::number(value, 'g', significantDigits));
}

QString formatFrequency(double hertz, int significantDigits) {
    const bool usesKilohertz = hertz >= 1000;
    const double value = roundToSignificantDigits(usesKilohertz ? hertz / 1000 : hertz, significantDigits);
    return formatDisplayNumber(value, 15) + (usesKilohertz ? " kHz" : " Hz");
}

QString formatDisplayCount(Index count, const QString& singular, const QString& plural) {
    QString digits = QString::number(count);
    for (auto index = digits.size() - 3; index > 0 && count > 9999; index -= 3) digits.insert(index, QChar(0x202F));
    return digits + ' ' + (count == 1 ? singular : plural);
}

double roundToSignificantDigits(double value, int significantDigits) {
    return QString::number(value, 'g', significantDigits).toDouble();
}

QString escapeToolTip(const QString& text) { return "<qt>" + text.toHtmlEscaped().replace('\n', "<br>") + "</qt>"; }

}  // namespace laglens::widgets
