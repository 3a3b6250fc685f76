#pragma once

#include <QTemporaryDir>

#include <charconv>

#include "app/project/examples/examples.h"
#include "app/project/runner/document_runner.h"
#include "compute/core/utc.h"
#include "compute/pipeline/backends.h"
#include "tests/support/test.h"

namespace laglens::test {

/// The earthquake swarm example in a temporary directory, configured for the CPU back end.
struct SwarmFixture {
    QTemporaryDir directory;
    project::Document document = project::loadDocument(project::writeExample("swarm", directory.path()));

    SwarmFixture() { document.parameters.setText("backend", "cpu"); }
};

inline std::string formatCellText(const ResultCell& cell) {
    return std::visit(
        []<class Value>(const Value& value) -> std::string {
            if constexpr (std::is_arithmetic_v<Value>) {
                std::array<char, 32> text{};
                return {text.data(),
                        std::isnan(value) ? text.data() : std::to_chars(text.begin(), text.end(), value).ptr};
            } else if constexpr (std::is_same_v<Value, UtcTime>) {
                return formatUtc(value);
            } else if constexpr (std::is_same_v<Value, std::string_view>) {
                return std::string(value);
            } else {
                return {};
            }
        },
        cell);
}

/// Does not quote cells.
inline QString formatTableAsCsv(const ResultTable& table) {
    std::string text;
    for (Index row = -1; row < table.rowCount; ++row) {
        for (Index column = 0; column < std::ssize(table.columns); ++column) {
            text +=
                (column > 0 ? "," : "") + (row < 0 ? table.columns[column] : formatCellText(table.cell(row, column)));
        }
        text += '\n';
    }
    return QString::fromStdString(text);
}

/// Runs `document` with a new DocumentRunner, so that no cached stage is reused.
inline project::Result runWithoutCache(const project::Document& document, const RunOptions& options = {}) {
    Backends backends;
    return project::DocumentRunner(backends).run(document, options);
}

}  // namespace laglens::test
