#pragma once

#include <cmath>

#include "compute/pipeline/result_table.h"

// Helpers for building result tables.
namespace laglens {

/// Rounds to the nanosecond, which hides floating-point noise. Empty for NaN.
inline std::optional<double> makeSecondsCell(double seconds) {
    if (std::isnan(seconds)) return {};
    return std::abs(seconds) < 1e6 ? std::rint(seconds * 1e9) / 1e9 + 0.0 : seconds;
}

/// Empty where the score is NaN.
template <class Value>
std::optional<Value> makeCellIfScored(double score, Value value) {
    return std::isnan(score) ? std::nullopt : std::optional(value);
}

inline std::optional<float> makeScoreCell(double score) { return makeCellIfScored(score, static_cast<float>(score)); }

/// Builds a table from one function per column, which maps a row index to a value.
class TableBuilder {
public:
    using CellGetter = std::function<ResultCell(Index row)>;

    /// `getValue` gives one of ResultCell's types, or an optional one.
    template <class GetValue>
    void add(std::string name, GetValue getValue) {
        using Value = typename decltype(std::optional(getValue(0)))::value_type;
        m_names.push_back(std::move(name));
        m_columnTypes.emplace_back(Value());
        m_cellGetters.emplace_back([getValue = std::move(getValue)](Index row) {
            const std::optional<Value> value = getValue(row);
            return value ? ResultCell(*value) : ResultCell();
        });
    }

    /// The functions may refer to anything in `result`.
    ResultTable build(Shared<AnalysisResult> result, Index rowCount) {
        return {std::move(m_names), rowCount,
                [result = std::move(result), cellGetters = std::move(m_cellGetters)](Index row, Index column) {
                    return cellGetters[column](row);
                },
                std::move(m_columnTypes)};
    }

private:
    std::vector<std::string> m_names;
    std::vector<CellGetter> m_cellGetters;
    std::vector<ResultCell> m_columnTypes;
};

/// Each adds the columns of one alternative of AnalysisOutput, and returns the row count.
Index addOutputColumns(TableBuilder& columns, const AnalysisResult& result, const ScanOutput& scan);
Index addOutputColumns(TableBuilder& columns, const AnalysisResult& result, const MatchOutput& match);
Index addOutputColumns(TableBuilder& columns, const AnalysisResult& result, const PairsOutput& pairs);
Index addOutputColumns(TableBuilder& columns, const AnalysisResult& result, const WindowedPairs& windowed);
Index addOutputColumns(TableBuilder& columns, const AnalysisResult& result, const SyncOutput& output);
Index addOutputColumns(TableBuilder& columns, const AnalysisResult& result, const DifferentialTimes& times);
Index addOutputColumns(TableBuilder& columns, const AnalysisResult& result, const MatrixOutput& matrix);
Index addOutputColumns(TableBuilder& columns, const AnalysisResult& result, const Decomposition& decomposition);
Index addOutputColumns(TableBuilder& columns, const AnalysisResult& result, const DiscoverOutput& output);
Index addOutputColumns(TableBuilder& columns, const AnalysisResult& result, const VelocityChanges& changes);

}  // namespace laglens
