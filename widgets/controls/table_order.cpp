#include "widgets/controls/table_order.h"

#include <QCollator>
#include <QDateTime>
#include <QRegularExpression>
#include <QTimeZone>

#include <cmath>
#include <optional>
#include <unordered_map>

#include "widgets/plot/text.h"

namespace laglens::widgets {
namespace {

constexpr Index kRowsPerCancellationCheck = 1 << 14;

/// Times count as seconds. NaN for text and empty cells.
double getNumericValue(const TableCell& cell) {
    if (const auto* integer = std::get_if<Index>(&cell)) return *integer;
    if (const auto* single = std::get_if<float>(&cell)) return *single;
    if (const auto* number = std::get_if<double>(&cell)) return *number;
    if (const auto* time = std::get_if<UtcTime>(&cell))
        return std::chrono::duration<double>(time->time_since_epoch()).count();
    return NAN;
}

/// Returns the column named exactly `name`, or else the first with that prefix, so lag_s does not select lag_samples.
std::optional<Index> findColumn(const TableData& table, const QString& name) {
    std::optional<Index> firstPrefixMatch;
    for (Index column = 0; column < table.columns.size(); ++column) {
        if (!table.columns[column].startsWith(name, Qt::CaseInsensitive)) continue;
        if (table.columns[column].size() == name.size()) return column;
        if (!firstPrefixMatch) firstPrefixMatch = column;
    }
    return firstPrefixMatch;
}

class FilterTerm {
public:
    FilterTerm(const QString& term, const TableData& table) : m_text(term) {
        const auto termMatch = QRegularExpression("^([^<>=!]+)(<=|>=|!=|<|>|=)(.*)$").match(term);
        if (const auto namedColumn = termMatch.hasMatch() ? findColumn(table, termMatch.captured(1)) : std::nullopt) {
            m_columns = {*namedColumn};
        } else {
            // The review column exists only after the first review, and review!=rejected must match before that too.
            m_matchesAllRows = termMatch.captured(2) == "!=";
            for (Index column = 0; column < table.columns.size(); ++column) {
                const TableCell firstCell = table.cell(0, column);
                if (firstCell.index() == 0 || std::holds_alternative<std::string_view>(firstCell))
                    m_columns.push_back(column);
            }
            return;
        }
        const QString relation = termMatch.captured(2);
        m_isComparison = true;
        m_passesLess = relation.contains('<') || relation == "!=";
        m_passesGreater = relation.contains('>') || relation == "!=";
        m_passesEqual = relation.contains('=') && relation != "!=";
        m_text = termMatch.captured(3);
        bool isNumber = false;
        m_number = QString(m_text).replace(',', '.').replace(QChar(0x2212), '-').toDouble(&isNumber);
        if (isNumber) return;
        QDateTime time = QDateTime::fromString(m_text, Qt::ISODateWithMs);
        if (time.timeSpec() == Qt::LocalTime) time.setTimeZone(QTimeZone::utc());
        m_number = time.isValid() ? time.toMSecsSinceEpoch() / 1e3 : NAN;
    }

    bool matches(const TableData& table, Index row) {
        return m_matchesAllRows ||
               std::ranges::any_of(m_columns, [&](Index column) { return matches(table.cell(row, column)); });
    }

private:
    bool matches(const TableCell& cell) {
        if (!std::holds_alternative<std::string_view>(cell) && (cell.index() != 0 || !std::isnan(m_number))) {
            const double value = getNumericValue(cell);
            return (m_passesLess && value < m_number) || (m_passesGreater && value > m_number) ||
                   (m_passesEqual && value == m_number);
        }
        // Results are cached per text, since even a million rows have few distinct texts.
        const std::string_view text = cell.index() == 0 ? std::string_view() : std::get<std::string_view>(cell);
        const auto [cacheEntry, isNew] = m_matchCache.try_emplace(text);
        if (isNew) cacheEntry->second = matches(toDisplayText(text));
        return cacheEntry->second;
    }

    bool matches(const QString& text) const {
        if (!m_isComparison) return text.contains(m_text, Qt::CaseInsensitive);
        const int order = text.compare(m_text, Qt::CaseInsensitive);
        return order < 0 ? m_passesLess : order > 0 ? m_passesGreater : m_passesEqual;
    }

    QString m_text;
    double m_number = NAN;
    std::vector<Index> m_columns;
    bool m_matchesAllRows = false;
    bool m_isComparison = false;
    bool m_passesLess = false;
    bool m_passesEqual = false;
    bool m_passesGreater = false;
    std::unordered_map<std::string_view, bool> m_matchCache;
};

/// Returns a numeric sort key for each row. Texts use natural order: 2 before 10.
std::vector<std::pair<double, std::int32_t>> makeSortKeys(const TableData& table, const std::vector<std::int32_t>& rows,
                                                          int column) {
    std::vector<std::pair<double, std::int32_t>> keys;
    keys.reserve(rows.size());
    std::unordered_map<std::string_view, std::vector<std::size_t>> indicesByText;
    for (const std::int32_t row : rows) {
        const TableCell cell = table.cell(row, column);
        const auto* text = std::get_if<std::string_view>(&cell);
        if (text && !text->empty()) indicesByText[*text].push_back(keys.size());
        keys.emplace_back(getNumericValue(cell), row);
    }
    if (indicesByText.empty()) return keys;

    QCollator collator{QLocale(QLocale::English)};
    collator.setNumericMode(true);
    std::vector<std::pair<QString, const std::vector<std::size_t>*>> texts;
    texts.reserve(indicesByText.size());
    for (const auto& [text, indices] : indicesByText) texts.emplace_back(toDisplayText(text), &indices);
    std::ranges::sort(texts, [&](const auto& a, const auto& b) { return collator.compare(a.first, b.first) < 0; });
    for (std::size_t rank = 0; rank < texts.size(); ++rank) {
        for (const std::size_t keyIndex : *texts[rank].second) keys[keyIndex].first = rank;
    }
    return keys;
}

}  // namespace

std::vector<std::int32_t> filterAndSortRows(const TableData& table, const RowOrder& order,
                                            const std::function<bool()>& isCancelled) {
    const Index rowCount = std::min<Index>(table.rowCount, std::numeric_limits<std::int32_t>::max());
    if (rowCount == 0) return {};
    std::vector<FilterTerm> terms;
    const QString filter = QString(order.filter).replace(QRegularExpression(R"(\s*([<>=]|!=)\s*)"), "\\1");
    for (const QString& term : filter.split(' ', Qt::SkipEmptyParts)) terms.emplace_back(term, table);

    std::vector<std::int32_t> rows;
    for (Index row = 0; row < rowCount; ++row) {
        if (row % kRowsPerCancellationCheck == 0 && isCancelled()) return {};
        if (std::ranges::all_of(terms, [&](FilterTerm& term) { return term.matches(table, row); })) rows.push_back(row);
    }
    if (order.column < 0 || order.column >= table.columns.size()) return rows;

    auto keys = makeSortKeys(table, rows, order.column);
    if (isCancelled()) return {};
    for (auto& [key, row] : keys)
        key = std::isnan(key) ? std::numeric_limits<double>::infinity() : order.descending ? -key : key;
    std::ranges::sort(keys);
    std::ranges::transform(keys, rows.begin(), [](const auto& key) { return key.second; });
    return rows;
}

}  // namespace laglens::widgets
