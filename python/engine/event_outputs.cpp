// Detected events and family stacks, as the plain rows that python/laglens/_event_outputs.py converts.
#include "compute/analyses/detection_catalog/stage/detection_catalog.h"
#include "compute/analyses/discover/stage/discover_output.h"
#include "compute/analyses/pairs/stage/family_kernels.h"
#include "compute/data/seismic_codes.h"
#include "python/engine/bindings.h"

namespace laglens::python {
namespace {

std::optional<Index> toEpochNanoseconds(std::optional<UtcTime> time) {
    return time.transform([](UtcTime value) -> Index { return value.time_since_epoch().count(); });
}

nb::object exportCatalogRows(const JobResult& jobResult) {
    if (!jobResult.catalog) return nb::none();
    nb::list events;
    for (const Event& event : jobResult.catalog->events) {
        const std::optional<GeographicPosition>& position = event.hypocenter;
        events.append(nb::make_tuple(
            event.id, toEpochNanoseconds(event.origin), position ? std::optional(position->latitude) : std::nullopt,
            position ? std::optional(position->longitude) : std::nullopt, position ? position->depthKm : std::nullopt,
            event.magnitude, event.magnitudeType, event.templateName, event.score, event.amplitudeRatio));
    }
    nb::list picks;
    for (const Pick& pick : jobResult.catalog->picks) {
        const SeismicId id = parseSeismicId(pick.channel);
        picks.append(nb::make_tuple(pick.event, nb::make_tuple(id.network, id.station, id.location, id.channel),
                                    pick.phase, toEpochNanoseconds(std::get<UtcTime>(pick.time)), pick.score));
    }
    return nb::make_tuple(events, picks);
}

nb::object exportFamilyRows(const JobResult& jobResult) {
    if (!jobResult.familyKernels) return nb::none();
    nb::list kernels;
    for (const Kernel& kernel : *jobResult.familyKernels) {
        nb::list channels;
        for (const KernelChannel& channel : kernel.channels)
            channels.append(nb::make_tuple(channel.trace, channel.offset, channel.waveform.toDoubles()));
        kernels.append(nb::make_tuple(kernel.name, kernel.rate, channels));
    }
    return kernels;
}

}  // namespace

void deriveEventOutputs(JobResult& jobResult, const ArrayJob& job) {
    AnalysisResult& result = jobResult.analysisResult;
    if (job.makesCatalog) {
        DetectionCatalog detected = makeDetectionCatalog(result);
        appendWarnings(result.warnings, detected.warnings);
        jobResult.catalog = std::move(detected.catalog);
    }
    if (result.get<PairsOutput>() && job.parameters.report() == Report::Families)
        jobResult.familyKernels = makeFamilyKernels(result, job.parameters).dictionary;
    if (result.get<DiscoverOutput>())
        jobResult.familyKernels = makeDiscoveredKernels(result, job.parameters).dictionary;
}

void bindEventOutputs(nb::module_& module) {
    module.def("export_catalog", exportCatalogRows, nb::sig("def export_catalog(result: JobResult, /) -> typing.Any"));
    module.def("export_family_kernels", exportFamilyRows,
               nb::sig("def export_family_kernels(result: JobResult, /) -> typing.Any"));
}

}  // namespace laglens::python
