#include "app/formats/text/text_grid.h"

#include <bit>
#include <limits>

#include "app/formats/common/buffer.h"
#include "app/formats/common/text_sanitize.h"

namespace laglens::formats {
namespace {

/// A NaN that no text parses to.
constexpr std::uint64_t kBlankBits = 0x7ff8'0000'0000'0001;
constexpr double kBlankCell = std::bit_cast<double>(kBlankBits);

/// Splits `text` at line ends into blocks of about 1 MiB. A quoted cell may contain a line end, so a block never ends
/// after an odd number of quotes.
std::vector<std::string_view> splitIntoLineBlocks(std::string_view text) {
    constexpr std::size_t kBlockSize = 1 << 20;
    std::vector<std::string_view> blocks;
    while (!text.empty()) {
        std::string_view rest = text.substr(std::min(kBlockSize, text.size()));
        consumeLine(rest);
        std::string_view block(text.data(), rest.data());
        if (!rest.empty() && block.contains('"') && std::count(block.begin(), block.end(), '"') % 2 != 0) block = text;
        blocks.push_back(block);
        text.remove_prefix(block.size());
    }
    return blocks;
}

/// An upper bound on the number of cells that RowReader yields for `text`.
Index getMaxCellCount(std::string_view text, char separator) {
    const char tab = separator == ' ' ? '\t' : separator;
    Index count = 1;
    for (; !text.empty(); text.remove_prefix(std::min<std::size_t>(text.size(), 240))) {
        std::uint8_t batchCount = 0;  // bytes, so that sixteen are counted at once
        for (const char character : text.substr(0, 240)) {
            batchCount += static_cast<int>(character == separator) | static_cast<int>(character == tab) |
                          static_cast<int>(character == '\n') | static_cast<int>(character == '\r');
        }
        count += batchCount;
    }
    return count;
}

}  // namespace

Index findFirstColumn(const TextShape& shape, CellKind kind) {
    const auto match = std::find(shape.kinds.begin(), shape.kinds.end(), kind);
    return match == shape.kinds.end() ? -1 : match - shape.kinds.begin();
}

TextGrid::TextGrid(const Utf8Text& text, const TextShape& shape) {
    detectCellFormats(text, shape);
    std::string_view body = shape.body;
    const std::array<char, 5> filler{'\n', '\r', ' ', '\t', shape.separator};
    std::string_view tail = body.substr(body.find_last_not_of({filler.data(), filler.size()}) + 1);
    consumeLine(tail);
    body.remove_suffix(tail.size());

    const std::vector<std::string_view> texts = splitIntoLineBlocks(body);
    m_blocks.resize(texts.size());
    runInParallel(std::ssize(texts), [&](Index index) { parse(texts[index], shape, m_blocks[index]); });

    Index previous = -1;
    for (Block& block : m_blocks) {
        block.firstRow = m_rowCount;
        m_rowCount += block.rowCount();
        m_emptyRowCount += block.emptyRowCount;
        m_commentCount += block.commentCount;
        for (const auto& [column, nonNumericCells] : block.nonNumericCells)
            m_nonNumericCells.try_emplace(column, NonNumericCells{nonNumericCells.first}).first->second.count +=
                nonNumericCells.count;
        for (Index row = 0; row < block.rowCount(); ++row) {
            const Index cellCount = std::ssize(block.row(row));
            if (previous >= 0 && (previous != m_width || cellCount > m_width)) m_isRectangle = false;
            m_width = std::max(m_width, previous = cellCount);
            if (cellCount > m_filledWidth) m_filledWidth = std::max(m_filledWidth, getFilledLength(block.row(row)));
        }
    }
    m_lastRowIsShort = previous < m_width;
}

void TextGrid::detectCellFormats(const Utf8Text& text, const TextShape& shape) {
    const auto makeAmbiguityError = [&](std::string_view cell, const char* problem) {
        return Error(
            concatText("line ", getLineNumber(text.view(), cell.data()), ": ", quoteForMessage(cell), " ", problem));
    };
    std::string_view ambiguousCell;
    const auto mark = findDecimalMark(shape.body, shape.separator, ambiguousCell);
    if (!mark) throw makeAmbiguityError(ambiguousCell, kAmbiguousNumberMessage);
    m_decimalMark = *mark;

    m_clockColumn = findFirstColumn(shape, CellKind::Clock);
    m_dateColumn = findFirstColumn(shape, CellKind::Date);
    Row row;
    if (m_dateColumn < 0 || !shape.createReader(shape.body).readRow(row) || m_dateColumn >= std::ssize(row)) return;
    if (!parseUtc(row[m_dateColumn])) {
        const auto order = findDateOrder(shape.body, shape.separator, m_dateColumn);
        if (!order) throw makeAmbiguityError(row[m_dateColumn], kAmbiguousDateMessage);
        m_dateOrder = *order;
    }
    m_origin = parseUtc(row[m_dateColumn], m_dateOrder).value_or(UtcTime());
}

void TextGrid::parse(std::string_view rows, const TextShape& shape, Block& block) const {
    block.memory = allocateBytes(getMaxCellCount(rows, shape.separator) * sizeof(double));
    double* out = block.values = static_cast<double*>(block.memory.get());
    RowReader reader = shape.createReader(rows);
    const bool numbersOnly = m_dateColumn < 0 && m_clockColumn < 0 && findFirstColumn(shape, CellKind::Text) < 0;
    for (Row row;; block.rowStarts.push_back(out - block.values)) {
        if (const Index count = numbersOnly ? reader.readNumericRow(m_decimalMark, out) : 0; count > 0) {
            out += count;
            continue;
        }
        if (!reader.readRow(row)) break;
        for (Index column = 0; column < std::ssize(row); ++column) {
            const std::string_view cell = row[column];
            std::optional<double> value;
            if (cell.empty()) {
                value = kBlankCell;
            } else if (column == m_clockColumn) {
                value = parseDuration(cell);
            } else if (column != m_dateColumn) {
                value = parseNumber(cell, m_decimalMark);
            } else if (const auto time = parseUtc(cell, m_dateOrder)) {
                value = secondsBetween(m_origin, *time);
            }
            if (!value) ++block.nonNumericCells.try_emplace(column, NonNumericCells{cell}).first->second.count;
            *out++ = value.value_or(std::numeric_limits<double>::quiet_NaN());
        }
    }
    block.emptyRowCount = reader.emptyRowCount();
    block.commentCount = reader.getCommentCount();
}

bool TextGrid::isBlank(double value) { return std::bit_cast<std::uint64_t>(value) == kBlankBits; }

Index TextGrid::getFilledLength(std::span<const double> row) {
    Index length = std::ssize(row);
    while (length > 0 && isBlank(row[length - 1])) --length;
    return length;
}

void TextGrid::forEachRow(const std::function<void(std::span<const double>)>& visit) const {
    for (const Block& block : m_blocks) {
        for (Index row = 0; row < block.rowCount(); ++row) visit(block.row(row));
    }
}

std::vector<double> TextGrid::column(Index column) const {
    std::vector<double> values(m_rowCount);
    for (const Block& block : m_blocks) {
        for (Index index = 0; index < block.rowCount(); ++index) {
            const auto row = block.row(index);
            values[block.firstRow + index] = column < std::ssize(row) ? row[column] : kBlankCell;
        }
    }
    return values;
}

std::vector<Index> TextGrid::computeColumnLengths() const {
    std::vector<Index> lengths(m_width);
    Index unresolvedCount = m_filledWidth;
    for (auto block = m_blocks.rbegin(); block != m_blocks.rend(); ++block) {
        for (Index index = block->rowCount() - 1; index >= 0 && unresolvedCount > 0; --index) {
            for (Index column = 0; const double value : block->row(index)) {
                Index& length = lengths[column++];
                if (length > 0 || isBlank(value)) continue;
                length = block->firstRow + index + 1;
                --unresolvedCount;
            }
        }
    }
    return lengths;
}

Samples TextGrid::columns(std::span<const Index> columns) const {
    return fillSamplesLosslessly(std::ssize(columns) * m_rowCount, std::ssize(m_blocks), [&](Index index, auto* out) {
        const Block& block = m_blocks[index];
        out += block.firstRow;
        for (Index outputIndex = 0; const Index column : columns) {
            const auto value = [&](Index row) {
                return column < std::ssize(block.row(row)) ? block.row(row)[column] : kBlankCell;
            };
            if (!storeAndCheckLossless(out + m_rowCount * outputIndex++, block.rowCount(), value)) return false;
        }
        return true;
    });
}

Samples TextGrid::rows(Index firstColumn, std::vector<Index>& lengths) const {
    std::vector<Index> blockStarts{0};
    for (const Block& block : m_blocks) {
        blockStarts.push_back(blockStarts.back());
        for (Index index = 0; index < block.rowCount(); ++index) {
            lengths.push_back(getFilledLength(block.row(index).subspan(firstColumn)));
            blockStarts.back() += lengths.back();
        }
    }
    return fillSamplesLosslessly(blockStarts.back(), std::ssize(m_blocks), [&](Index index, auto* out) {
        const Block& block = m_blocks[index];
        out += blockStarts[index];
        for (Index row = 0; row < block.rowCount(); ++row) {
            const double* values = block.row(row).data() + firstColumn;
            const Index length = lengths[block.firstRow + row];
            if (!storeAndCheckLossless(out, length, [values](Index column) { return values[column]; })) return false;
            out += length;
        }
        return true;
    });
}

}  // namespace laglens::formats
