#include "app/project/export/stack_outputs.h"

#include <QFileInfo>

#include <format>
#include <future>
#include <utility>

#include "app/formats/seismic/sac_header.h"
#include "app/formats/seismic/sac_writer.h"
#include "app/project/export/exports.h"
#include "app/project/export/trace_paths.h"
#include "compute/analyses/windowed/stage/windowed_table.h"
#include "compute/analyses/windowed/windowed.h"
#include "compute/core/utc.h"
#include "compute/pipeline/batches.h"

namespace laglens::project {
namespace {

/// Returns 2024-03-01, or 2024-03-01T06-00-00 for periods that are not whole days, or 3600s without a start time.
QString formatPeriodName(const StackPeriod& period, double periodSeconds) {
    if (!period.start) return QString::fromStdString(toText(period.startSeconds) + 's');
    const qsizetype length = std::fmod(periodSeconds, 86'400) == 0 ? 10 : std::fmod(periodSeconds, 1) == 0 ? 19 : 26;
    return QString::fromStdString(formatUtc(*period.start)).left(length).replace(':', '-');
}

/// The first trace is the virtual source, so it has the fields of the event.
formats::SacFields makeStackSacFields(const WindowedPairs& windowed, Index stack) {
    namespace sac = formats::sac;
    const WindowPlan& plan = *windowed.plan;
    const WindowedPair& pair = windowed.getPair(stack);
    const std::string& sourceName = plan.traces[pair.first].name;
    const std::string eventName = sourceName.substr(std::max<std::size_t>(sourceName.size(), 16) - 16);
    formats::SacFields fields{.floats = {{sac::Distance, pair.distanceKm},
                                         {sac::User0, windowed.infos[stack].windowCount},
                                         {sac::User1, plan.traces[pair.first].distance.value_or(NAN)},
                                         {sac::User2, plan.traces[pair.second].distance.value_or(NAN)}},
                              .texts = {{sac::EventName, eventName}}};
    for (const auto& [trace, field] :
         {std::pair(pair.first, sac::EventLatitude), std::pair(pair.second, sac::StationLatitude)}) {
        const std::optional<GeographicPosition>& position = plan.options.positions[trace];
        if (!position) continue;
        fields.floats[field] = position->latitude;
        fields.floats[field + 1] = position->longitude;
        fields.floats[field + 2] = 0 - 1000 * position->depthKm.value_or(NAN);
    }
    if (const std::optional<UtcTime> start = windowed.getPeriod(stack).start) {
        const auto seconds = std::chrono::floor<std::chrono::seconds>(*start);
        fields.texts[sac::UserText0] = std::format("{:%Y%m%d}", seconds);
        fields.texts[sac::UserText1] = std::format("{:%H:%M:%S}", seconds);
    }
    return fields;
}

void writeStackFile(const Document& document, const WindowedPairs& windowed, Index stack, const QString& path) {
    const WindowPlan& plan = *windowed.plan;
    const Trace& receiver = plan.traces[windowed.getPair(stack).second];
    Trace trace = Trace::of(receiver.name, Samples(windowed.loadStack(stack).toDoubles()), receiver.rate);
    if (formats::getExtension(path) != "sac") return exportTrace(document, trace, path);
    const UtcTime reference =
        plan.options.periodSeconds ? windowed.getPeriod(stack).start.value_or(UtcTime()) : UtcTime();
    trace.start = addSeconds(reference, plan.lags.begin / plan.getRate() + windowed.infos[stack].delay);
    formats::OutputFile file = openOutput(document, path, OutputContent::Trace);
    formats::writeSac(file, trace, reference, makeStackSacFields(windowed, stack));
    file.commit();
}

}  // namespace

QString getStackListPath(const QString& path) { return formats::appendPathSuffix(path, ".csv"); }

StackTableWriter::StackTableWriter(const Document& document, const QString& path)
    : m_file(openOutput(document, path)), m_isNpy(formats::getExtension(path) == "npy") {
    if (m_isNpy && isRegularFilePath(path)) m_list = openOutput(document, getStackListPath(path));
}

void StackTableWriter::append(const AnalysisResult& stacks) {
    const bool isFirst = std::exchange(m_isEmpty, false);
    if (!m_isNpy) return writeCsv(m_file, makeResultTable(stacks), isFirst);
    const WindowedPairs& windowed = *findWindowedPairs(stacks);
    if (isFirst) m_npy.emplace(m_file, windowed.getShape());
    std::future<void> list;
    if (m_list) list = std::async(std::launch::async, [&] { writeCsv(*m_list, makeStackTable(stacks), isFirst); });
    m_npy->append(windowed.stacks.samples);
    if (m_list) list.get();
}

void StackTableWriter::commit() {
    if (m_npy) m_npy->finish();
    m_file.commit();
    if (m_list) m_list->commit();
}

StackFileWriter::StackFileWriter(const Document& document, QString path)
    : m_document(document), m_path(std::move(path)) {
    if (formats::getExtension(m_path) == "npy" && isRegularFilePath(m_path))
        m_list = openOutput(document, getStackListPath(m_path));
}

void StackFileWriter::append(const AnalysisResult& stacks, const std::function<void(double)>& checkpoint) {
    constexpr Index kFilesPerBatch = 64;
    const WindowedPairs& windowed = *findWindowedPairs(stacks);
    const WindowPlan& plan = *windowed.plan;
    const bool isFirst = m_pairPaths.empty();
    if (isFirst) {
        TracePathGenerator generator(m_path, plan.pairs.size() > 1);
        for (const WindowedPair& pair : plan.pairs)
            m_pairPaths << generator.makePath(plan.traces[pair.first].name + '_' + plan.traces[pair.second].name);
    }
    const QString extension = '.' + QFileInfo(m_path).suffix();
    std::vector<std::string> fileNames(windowed.infos.size());
    const auto writeStack = [&](Index stack) {
        QString path = m_pairPaths.at(stack % m_pairPaths.size());
        if (const std::optional<double> seconds = plan.options.periodSeconds) {
            if (windowed.infos[stack].windowCount == 0) return;
            path = formats::appendPathSuffix(path.chopped(extension.size()),
                                             '.' + formatPeriodName(windowed.getPeriod(stack), *seconds) + extension);
        }
        writeStackFile(m_document, windowed, stack, path);
        fileNames[stack] = QFileInfo(path).fileName().toStdString();
    };
    parallelForInBatches(std::ssize(windowed.infos), [](Index) { return 1; }, kFilesPerBatch, writeStack, checkpoint);
    if (!m_list) return;
    ResultTable table = makeStackTable(stacks);
    table.cell = [&fileNames, getCell = table.cell, fileColumn = std::ssize(table.columns)](Index row, Index column) {
        return column == fileColumn ? ResultCell(std::string_view(fileNames[row])) : getCell(row, column);
    };
    table.columns.emplace_back("file");
    writeCsv(*m_list, table, isFirst);
}

void StackFileWriter::commit() {
    if (m_list) m_list->commit();
}

void writeStacks(const Result& result, const QString& path, const Job& job) {
    StackFileWriter writer(result.document, path);
    writer.append(result, job.checkpoint);
    writer.commit();
}

void writeMeanVelocityChange(const Result& result, const QString& path, const Job& job) {
    exportCsv(result.document, makeMeanVelocityTable(result), path, job);
}

}  // namespace laglens::project
