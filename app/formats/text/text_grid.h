#pragma once

#include <functional>
#include <map>
#include <span>

#include "app/formats/text/text_shape.h"

namespace laglens::formats {

/// Every cell of a text file's body as a number. Dates are seconds after origin(), and other cells are NaN.
class TextGrid {
public:
    /// The cells of a column that do not parse as values.
    struct NonNumericCells {
        std::string_view first;
        Index count = 0;
    };

    TextGrid(const Utf8Text& text, const TextShape& shape);

    Index rowCount() const { return m_rowCount; }

    /// The maximum cell count of a row, with and without trailing blanks, and whether all rows but perhaps the last
    /// have that count.
    Index width() const { return m_width; }
    Index filledWidth() const { return m_filledWidth; }
    bool isRectangle() const { return m_isRectangle; }
    bool lastRowIsShort() const { return m_lastRowIsShort; }

    /// Empty rows between rows of values.
    Index emptyRowCount() const { return m_emptyRowCount; }
    Index getCommentCount() const { return m_commentCount; }
    const std::map<Index, NonNumericCells>& nonNumericCells() const { return m_nonNumericCells; }
    UtcTime origin() const { return m_origin; }

    /// Whether a value stands for an empty cell, as opposed to a written NaN.
    static bool isBlank(double value);

    /// Without the blanks that end the row.
    static Index getFilledLength(std::span<const double> row);

    /// Calls `visit` with each row in order.
    void forEachRow(const std::function<void(std::span<const double>)>& visit) const;

    /// One value for each row; blank where a row is too short.
    std::vector<double> column(Index column) const;

    /// For each column, the rows up to its last cell that is not blank.
    std::vector<Index> computeColumnLengths() const;

    /// These columns end to end, rowCount() samples each.
    Samples columns(std::span<const Index> columns) const;

    /// All rows end to end, from `firstColumn` and without the blanks that end them. `lengths` gets one for each row.
    Samples rows(Index firstColumn, std::vector<Index>& lengths) const;

private:
    /// Some consecutive rows, parsed by one task.
    struct Block {
        std::shared_ptr<void> memory;
        double* values = nullptr;
        std::vector<Index> rowStarts{0};
        Index firstRow = 0;
        Index emptyRowCount = 0;
        Index commentCount = 0;
        std::map<Index, NonNumericCells> nonNumericCells;

        Index rowCount() const { return std::ssize(rowStarts) - 1; }
        std::span<const double> row(Index index) const {
            return {values + rowStarts[index], values + rowStarts[index + 1]};
        }
    };

    void detectCellFormats(const Utf8Text& text, const TextShape& shape);
    void parse(std::string_view rows, const TextShape& shape, Block& block) const;

    char m_decimalMark = '.';
    Index m_dateColumn = -1;
    Index m_clockColumn = -1;
    DateOrder m_dateOrder = DateOrder::DayFirst;
    UtcTime m_origin;

    std::vector<Block> m_blocks;
    Index m_rowCount = 0;
    Index m_width = 0;
    Index m_filledWidth = 0;
    bool m_isRectangle = true;
    bool m_lastRowIsShort = false;
    Index m_emptyRowCount = 0;
    Index m_commentCount = 0;
    std::map<Index, NonNumericCells> m_nonNumericCells;
};

/// The index of the first column of this kind, or -1.
Index findFirstColumn(const TextShape& shape, CellKind kind);

}  // namespace laglens::formats
