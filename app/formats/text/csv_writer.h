#pragma once

#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include "app/formats/common/output_file.h"

namespace laglens::formats {

/// Streams CSV to a file that must outlive it, the same in every locale. Each call adds one cell to the current row.
/// Call flush() before the file's commit().
class CsvWriter {
public:
    explicit CsvWriter(OutputFile& file);

    /// Appends to `text` instead, for blocks of rows that are formatted on several threads.
    explicit CsvWriter(std::string& text);

    /// Quoted where needed. Text that a spreadsheet would run as a formula gets an apostrophe in front.
    CsvWriter& text(std::string_view value);
    CsvWriter& integer(Index value);

    /// The shortest digits that read back as the same value. NaN is an empty cell.
    CsvWriter& number(double value);
    CsvWriter& number(float value);

    /// With `decimals` (0 to 9) digits after the point; several times quicker than number(). NaN is an empty cell.
    CsvWriter& fixed(double value, int decimals);
    CsvWriter& utc(std::optional<UtcTime> time);
    CsvWriter& blank();
    void endRow();

    /// Writes a complete row of column names.
    void writeHeader(std::initializer_list<std::string_view> names);
    void flush();

private:
    /// Reserves buffer space for a separator and a cell of up to `size` characters. Returns the cell's start.
    char* beginCell(std::size_t size);
    CsvWriter& endCell(char* end);

    std::function<void(std::string_view)> m_write;
    std::vector<char> m_buffer;
    std::size_t m_usedSize = 0;
    bool m_rowStarted = false;
};

}  // namespace laglens::formats
