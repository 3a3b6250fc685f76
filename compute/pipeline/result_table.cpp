#include "compute/pipeline/result_table.h"

#include "compute/pipeline/table_columns.h"

namespace laglens {

ResultTable makeResultTable(const AnalysisResult& result) {
    const auto retained = std::make_shared<const AnalysisResult>(result);
    TableBuilder columns;
    const auto addColumns = [&]<class Pointer>(const Pointer& output) -> Index {
        if constexpr (std::is_same_v<Pointer, std::monostate>) {
            return 0;
        } else {
            return addOutputColumns(columns, *retained, *output);
        }
    };
    const Index rowCount = result.isComplete ? std::visit(addColumns, retained->output) : 0;
    return columns.build(retained, rowCount);
}

}  // namespace laglens
