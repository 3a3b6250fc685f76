// Exports what a scan's templates consist of.
#include <cmath>

#include "app/formats/text/csv_writer.h"
#include "app/project/export/output_writers.h"
#include "compute/pipeline/kernels/template_channels.h"

namespace laglens::project {

void writeTemplateChannels(const Result& result, const QString& path, const Job& /*job*/) {
    formats::OutputFile file = openOutput(result.document, path);
    formats::CsvWriter csv(file);
    csv.writeHeader({"template", "channel", "phase", "distance_km", "dropped"});
    for (const auto& [kernel, channel, phase, distanceKm, dropReason] : listTemplateChannels(result))
        csv.text(kernel).text(channel).text(phase).fixed(distanceKm.value_or(NAN), 3).text(dropReason).endRow();
    csv.flush();
    file.commit();
}

}  // namespace laglens::project
