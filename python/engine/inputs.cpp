#include <nanobind/stl/pair.h>
#include <tbb/parallel_for.h>

#include "compute/backend/device_samples.h"
#include "compute/core/memory.h"
#include "python/engine/bindings.h"

namespace laglens::python {
namespace {

using Array = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;

template <class Value>
Samples makeTypedSamples(const Array& array, bool shouldCopy) {
    const std::span values(static_cast<const Value*>(array.data()), array.size());

    // A device caches its copies by owner. A new owner for each call makes it upload an array again, since it may have
    // been modified.
    if (!shouldCopy) return {values, std::make_shared<const Array>(array)};
    const auto copy = allocateLargeArray<Value>(std::ssize(values));
    using Blocks = tbb::blocked_range<std::size_t>;
    tbb::parallel_for(Blocks(0, values.size(), 1 << 19), [&](const Blocks& block) {
        std::copy_n(&values[block.begin()], block.size(), &copy[block.begin()]);
    });
    return {std::span<const Value>(copy.get(), values.size()), copy};
}

Samples makeSamples(const Array& array, bool shouldCopy) {
    if (array.dtype() == nb::dtype<float>()) return makeTypedSamples<float>(array, shouldCopy);
    if (array.dtype() == nb::dtype<double>()) return makeTypedSamples<double>(array, shouldCopy);
    if (array.dtype() != nb::dtype<std::int32_t>()) throw nb::type_error("Samples are float32, float64 or int32.");
    return Samples::copyLossless(std::span(static_cast<const std::int32_t*>(array.data()), array.size()));
}

/// Traces collected from Python. The rows of one 2-D array stay a single block, since there may be millions.
struct TraceCollection {
    bool shouldCopy = false;
    Traces traces;
    LazyRows rows;

    Traces toTraces() const { return rows.count() > 0 ? makeTracesFromRows(rows) : traces; }

    Index countSamples() const {
        Index count = rows.samples.size();
        for (const Trace& trace : traces) count += trace.length();
        return count;
    }
};

void addTrace(TraceCollection& collection, std::string name, const Array& array, std::optional<double> rate,
              std::optional<Index> start) {
    collection.traces.push_back(Trace::of(std::move(name), makeSamples(array, collection.shouldCopy), rate));
    if (start) collection.traces.back().start = UtcTime(std::chrono::nanoseconds(*start));
}

LazySamples getDeviceSamples(const TraceCollection& collection, const DeviceArray& array) {
    const CudaContextGuard contextGuard;
    return collection.shouldCopy ? gatherSamples({&array.samples, 1}) : array.samples;
}

void bindJob(nb::module_& module) {
    using Text = const std::string&;
    nb::class_<ArrayJob>(module, "Job")
        .def("__init__", [](ArrayJob* job, Analysis analysis) { new (job) ArrayJob{{.analysis = analysis}}; })
        .def("set", [](ArrayJob& job, Text key, Text value) { job.parameters.setText(key, value); })
        .def_rw("makes_catalog", &ArrayJob::makesCatalog)
        .def("add_kernel", [](ArrayJob& job, Text name,
                              const TraceCollection& channels) { job.kernels.push_back({name, channels.traces}); })
        .def("add_kernels",
             [](ArrayJob& job, const TraceCollection& kernels) {
                 for (const Trace& trace : kernels.toTraces()) job.kernels.push_back({trace.name, {trace}});
             })
        .def("add_generator", [](ArrayJob& job, Text formula) { job.generators.push_back(Generator::parse(formula)); })
        .def(
            "add_window",
            [](ArrayJob& job, Text name, Text trace, Text start, double length, double weight,
               std::optional<std::pair<double, double>> band) {
                job.windows.push_back({name, trace, parseTimeSpec(start), length, weight});
                if (band) job.windows.back().band = {band->first, band->second};
            },
            nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none())
        .def("set_class", [](ArrayJob& job, Text kernel, Text className) { job.edits[kernel].className = className; })
        .def("exclude", [](ArrayJob& job, Text start,
                           Text end) { job.exclusions.push_back({parseTimeSpec(start), parseTimeSpec(end), {}}); })
        .def("set_library", [](ArrayJob& job, const TraceCollection& library) {
            job.library = makeShared(makeNamesUnique(library.traces));
            job.libraryMatrix = makeShared(library.rows);
        });
}

}  // namespace

void bindInputs(nb::module_& module) {
    using namespace nb::literals;
    nb::class_<TraceCollection>(module, "Traces")
        .def(nb::init<bool>(), "copies"_a)
        .def_prop_ro("samples", &TraceCollection::countSamples)
        .def("add", addTrace, "name"_a, "samples"_a.noconvert(), "rate"_a = nb::none(), "start_ns"_a = nb::none())
        .def("add_device_array",
             [](TraceCollection& collection, std::string name, const DeviceArray& array) {
                 collection.traces.push_back(Trace::of(std::move(name), getDeviceSamples(collection, array)));
             })
        .def("set_device_rows",
             [](TraceCollection& collection, const DeviceArray& array) {
                 collection.rows = {getDeviceSamples(collection, array), array.shape.back()};
             })
        .def(
            "set_rows",
            [](TraceCollection& collection, const Array& array) {
                collection.rows = {makeSamples(array, collection.shouldCopy),
                                   static_cast<Index>(array.shape(array.ndim() - 1))};
            },
            "rows"_a.noconvert());
    bindJob(module);
    nb::class_<KeptSignals>(module, "Runner")
        .def("__init__",
             [](KeptSignals* kept, const TraceCollection& collection) {
                 new (kept) KeptSignals{collection.traces.empty() ? ArraySignals(collection.rows)
                                                                  : ArraySignals(collection.traces)};
             })
        .def("run", runJob, "job"_a, "surface"_a, "heeds_signals"_a);
}

}  // namespace laglens::python
