#include "app/formats/common/text_sanitize.h"

#include <QString>

namespace laglens::formats {

std::string toPrintable(std::string_view bytes) {
    const auto isGraphicAscii = [](unsigned char byte) { return byte > ' ' && byte < 0x7f; };
    if (std::all_of(bytes.begin(), bytes.end(), isGraphicAscii)) return std::string(bytes);
    QString text = QString::fromUtf8(bytes.data(), std::ssize(bytes));
    for (QChar& character : text) {
        if (character.category() == QChar::Other_Control) character = ' ';
    }
    return text.trimmed().normalized(QString::NormalizationForm_C).toStdString();
}

std::string quoteForMessage(std::string_view bytes) {
    constexpr std::size_t kMaxLength = 60;
    return '"' + toPrintable(bytes.substr(0, kMaxLength)) + (bytes.size() > kMaxLength ? "...\"" : "\"");
}

}  // namespace laglens::formats
