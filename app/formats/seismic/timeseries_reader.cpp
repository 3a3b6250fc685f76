// The SLIST and TSPAIR text formats. Each trace starts with a line like
// TIMESERIES NET_STA_LOC_CHA_Q, 635 samples, 40 sps, 2008-01-15T00:00:00.025000, SLIST, INTEGER, Counts
#include <cmath>

#include "app/formats/common/text_sanitize.h"
#include "app/formats/common/time_axis.h"
#include "app/formats/readers.h"
#include "app/formats/text/cells.h"
#include "app/formats/text/rows.h"
#include "compute/core/utc.h"

namespace laglens::formats {
namespace {

constexpr std::string_view kTimeseriesKeyword = "TIMESERIES";

struct TimeseriesHeader {
    std::string id;
    double count = 0;
    double rate = 0;
    UtcTime start;
    bool isTspair = false;
    bool isFloat32 = false;
};

std::optional<TimeseriesHeader> parseTimeseriesHeader(std::string_view line) {
    if (!line.starts_with(kTimeseriesKeyword)) return std::nullopt;
    const std::string text =
        QString::fromStdString(toPrintable(line.substr(kTimeseriesKeyword.size()))).simplified().toStdString();
    Row fields;
    if (!RowReader(text, ',').readRow(fields) || fields.size() < 5) return std::nullopt;
    const auto count = consumeNumber(fields[1]);
    const auto rate = consumeNumber(fields[2]);
    const auto start = parseUtc(fields[3]);
    if (!count || !rate || !start || (fields[4] != "SLIST" && fields[4] != "TSPAIR")) return std::nullopt;
    Row codes;
    RowReader(fields[0], '_').readRow(codes);
    return TimeseriesHeader{
        codes.size() >= 4 ? makeSeismicId(codes[0], codes[1], codes[2], codes[3]) : toPrintable(fields[0]),
        *count,
        *rate,
        *start,
        fields[4] == "TSPAIR",
        fields.size() > 5 && fields[5] == "FLOAT32"};
}

void addTimeseries(Recording& recording, std::string_view file, std::string_view block) {
    const std::string_view line = consumeLine(block);
    const auto makeLineError = [&](std::string_view value, const char* problem) {
        return Error(concatText("line ", getLineNumber(file, value.data()), ": ", quoteForMessage(value), problem));
    };
    const auto header = parseTimeseriesHeader(line);
    if (!header) throw makeLineError(line, " is no SLIST or TSPAIR header");

    std::vector<double> values;
    std::vector<double> seconds;
    Row row;
    for (RowReader reader(block, ' '); reader.readRow(row);) {
        if (header->isTspair && row.size() != 2) {
            const std::string_view cell = row.front();
            if (reader.readRow(row)) throw makeLineError(cell, " does not start a time and one value");
            break;
        }
        if (header->isTspair) {
            const auto time = parseUtc(row.front());
            if (!time) throw makeLineError(row.front(), " is not a time");
            seconds.push_back(secondsBetween(header->start, *time));
        }
        for (const std::string_view cell : std::span(row).subspan(header->isTspair ? 1 : 0)) {
            const auto value = parseNumber(cell, '.');
            if (!value) throw makeLineError(cell, " is not a number");
            values.push_back(header->isFloat32 ? static_cast<float>(*value) : *value);
        }
    }
    if (std::ssize(values) != header->count) {
        recording.warnings.push_back(concatText(header->id, " holds ", formatCount(std::ssize(values), "sample"),
                                                " where its header counts ", formatRounded(header->count, 15)));
    }
    if (values.empty()) return;
    const Samples samples = Samples::copyLossless(values);
    addTrace(recording, header->id, samples, validateRate(header->rate), header->start);
    const auto fitsHeader = [&](Index index) { return std::abs(seconds[index] * header->rate - index) <= 0.5; };
    if (seconds.empty() || (fitsHeader(0) && fitsHeader(std::ssize(seconds) - 1))) return;
    const auto axis = TimeAxis::find(seconds);
    recording.warnings.push_back(concatText("the times of ", header->id, " disagree with its header, ",
                                            axis ? "and are used instead" : "which is used since they are uneven"));
    if (!axis) return;
    recording.traces.back() = axis->makeTrace(header->id, samples);
    recording.traces.back().start = addSeconds(header->start, seconds.front());
}

}  // namespace

bool isTimeseriesText(const ByteSource& source) {
    const Utf8Text text(source.head().substr(0, 1024));
    std::string_view rest = text.view();
    const std::string_view line = consumeLine(rest);
    return line.contains(kTimeseriesKeyword) && !line.starts_with('#') &&
           (line.contains("SLIST") || line.contains("TSPAIR"));
}

Recording readTimeseriesText(ByteSource& source, const ReadOptions& /*options*/) {
    const Utf8Text text(source.readAll());
    Recording recording;
    for (std::string_view rest = text.view(); !rest.empty();) {
        const std::string_view block = rest.substr(0, rest.find(kTimeseriesKeyword, kTimeseriesKeyword.size()));
        addTimeseries(recording, text.view(), block);
        rest.remove_prefix(block.size());
    }
    if (recording.traces.empty()) throw Error("holds headers and no samples");
    adoptChannelIds(recording, source);
    return recording;
}

}  // namespace laglens::formats
