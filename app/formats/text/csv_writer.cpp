#include "app/formats/text/csv_writer.h"

#include <array>
#include <charconv>
#include <cmath>

#include "app/formats/text/cells.h"
#include "compute/core/utc.h"

namespace laglens::formats {
namespace {

constexpr std::size_t kCsvBufferSize = 1 << 18;
constexpr std::size_t kMaxNumberLength = 32;

template <class Number>
char* writeShortest(char* out, Number value) {
    if (std::isnan(value)) return out;
    // Integers are written in full: to_chars would write the float 100000 as 1e+05.
    if (std::abs(value) < 1e15 && value == static_cast<Number>(static_cast<Index>(value))) {
        return std::to_chars(out, out + kMaxNumberLength, static_cast<Index>(value)).ptr;
    }
    return std::to_chars(out, out + kMaxNumberLength, value).ptr;
}

}  // namespace

CsvWriter::CsvWriter(OutputFile& file)
    : m_write([&file](std::string_view bytes) { file.write(bytes); }), m_buffer(kCsvBufferSize) {}

CsvWriter::CsvWriter(std::string& text)
    : m_write([&text](std::string_view bytes) { text += bytes; }), m_buffer(kCsvBufferSize / 16) {}

CsvWriter& CsvWriter::text(std::string_view value) {
    // Semicolons and tabs are quoted too: where a spreadsheet splits on them, what follows could start a formula.
    static constexpr auto kNeedsQuotes = [] {
        std::array<bool, 256> needs{};
        for (const unsigned char character : std::string_view(",;\"\t\r\n")) needs[character] = true;
        return needs;
    }();
    const bool needsQuotes =
        value.starts_with('#') || value.starts_with('%') ||
        std::any_of(value.begin(), value.end(), [](unsigned char byte) { return kNeedsQuotes[byte]; });
    char* out = beginCell(2 * value.size() + 3);
    if (needsQuotes) *out++ = '"';
    if (looksLikeFormula(value)) *out++ = '\'';
    for (const char character : value) {
        *out++ = character;
        if (character == '"') *out++ = '"';
    }
    if (needsQuotes) *out++ = '"';
    return endCell(out);
}

CsvWriter& CsvWriter::integer(Index value) {
    char* out = beginCell(kMaxNumberLength);
    return endCell(std::to_chars(out, out + kMaxNumberLength, value).ptr);
}

CsvWriter& CsvWriter::number(double value) { return endCell(writeShortest(beginCell(kMaxNumberLength), value)); }

CsvWriter& CsvWriter::number(float value) { return endCell(writeShortest(beginCell(kMaxNumberLength), value)); }

CsvWriter& CsvWriter::fixed(double value, int decimals) {
    static constexpr std::array<double, 10> kScales{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9};
    decimals = std::clamp(decimals, 0, 9);
    const double scaled = std::abs(value) * kScales[decimals] + 0.5;
    if (!(scaled < 0x1p52)) return number(value);
    const auto units = static_cast<std::uint64_t>(scaled);
    const auto scale = static_cast<std::uint64_t>(kScales[decimals]);
    const std::uint64_t integerPart = units / scale;
    char* out = beginCell(kMaxNumberLength + 2);
    *out = '-';
    out += static_cast<int>(value < 0) & static_cast<int>(units != 0);
    out = std::to_chars(out, out + 16, integerPart).ptr;
    if (decimals == 0) return endCell(out);

    // A leading 1 preserves the fraction's leading zeros, and is then overwritten by the decimal point.
    char* end = std::to_chars(out, out + 10, static_cast<std::uint32_t>(scale + units - integerPart * scale)).ptr;
    *out = '.';
    return endCell(end);
}

CsvWriter& CsvWriter::utc(std::optional<UtcTime> time) {
    if (!time) return blank();
    char* out = beginCell(kUtcLength);
    formatUtc(*time, out);
    return endCell(out + kUtcLength);
}

CsvWriter& CsvWriter::blank() { return endCell(beginCell(0)); }

void CsvWriter::endRow() {
    m_rowStarted = false;
    *beginCell(1) = '\n';
    ++m_usedSize;
}

void CsvWriter::writeHeader(std::initializer_list<std::string_view> names) {
    for (const std::string_view name : names) text(name);
    endRow();
}

void CsvWriter::flush() {
    m_write({m_buffer.data(), m_usedSize});
    m_usedSize = 0;
}

char* CsvWriter::beginCell(std::size_t size) {
    if (m_usedSize + size + 1 > m_buffer.size()) {
        flush();
        m_buffer.resize(std::max(m_buffer.size(), size + 1));
    }
    if (m_rowStarted) m_buffer[m_usedSize++] = ',';
    return m_buffer.data() + m_usedSize;
}

CsvWriter& CsvWriter::endCell(char* end) {
    m_usedSize = end - m_buffer.data();
    m_rowStarted = true;
    return *this;
}

}  // namespace laglens::formats
