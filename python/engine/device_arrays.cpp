// Exchanges arrays in GPU memory with other libraries, through DLPack.
#include <dlfcn.h>
#include <link.h>
#include <nanobind/stl/pair.h>

#include <atomic>
#include <utility>

#include "compute/backend/device_samples.h"
#include "python/engine/bindings.h"

namespace laglens::python {
namespace {

/// Returns a function of the CUDA driver, or null if no library has loaded the driver.
template <class Function>
Function* findDriverFunction(const char* name) {
    // A failed dlopen searches the file system, which takes longer than a small job.
    static std::atomic<void*> driver = nullptr;
    const auto isDriver = [](dl_phdr_info* library, std::size_t, void*) -> int {
        return std::string_view(library->dlpi_name).contains("/libcuda.so");
    };
    if (driver == nullptr && dl_iterate_phdr(isDriver, nullptr) != 0)
        driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    return driver != nullptr ? reinterpret_cast<Function*>(dlsym(driver, name)) : nullptr;
}

ElementType getElementType(nb::dlpack::dtype type) {
    using enum ElementType;
    using Code = nb::dlpack::dtype_code;
    static constexpr std::tuple<Code, int, ElementType> kTypes[] = {
        {Code::Int, 8, Int8},      {Code::Int, 16, Int16},       {Code::Int, 32, Int32},     {Code::Int, 64, Int64},
        {Code::UInt, 8, UInt8},    {Code::UInt, 16, UInt16},     {Code::UInt, 32, UInt32},   {Code::UInt, 64, UInt64},
        {Code::Bool, 8, UInt8},    {Code::Bfloat, 16, BFloat16}, {Code::Float, 16, Float16}, {Code::Float, 32, Float32},
        {Code::Float, 64, Float64}};
    for (const auto& [code, bits, elementType] : kTypes) {
        if (type == nb::dlpack::dtype{std::to_underlying(code), static_cast<std::uint8_t>(bits), 1}) return elementType;
    }
    throw nb::type_error("Samples must be integers, or real numbers of 16 to 64 bits.");
}

/// `producer` has the method __dlpack__. Returns once the work that it has enqueued on the array has completed.
DeviceArray importArray(nb::handle producer, int device) {
    const CudaContextGuard contextGuard;
    Backend& backend = openGpuBackend(device);
    DeviceMemory& memory = *backend.getDeviceMemory();
    const nb::object capsule = producer.attr("__dlpack__")(nb::arg("stream") = memory.getStream());
    const auto array = std::make_shared<const nb::ndarray<nb::ro>>(nb::cast<nb::ndarray<nb::ro>>(capsule, false));
    DeviceArray result{{array->shape_ptr(), array->shape_ptr() + array->ndim()}, {}, device};
    StridedArray layout{array->data(), getElementType(array->dtype())};
    // The caller reports any other number of axes.
    if (array->ndim() != 1 && array->ndim() != 2) return result;
    layout.rowLength = result.shape.back();
    layout.columnStride = array->stride(array->ndim() - 1);
    if (array->ndim() == 2)
        std::tie(layout.rowCount, layout.rowStride) = std::pair(result.shape.front(), array->stride(0));
    const nb::gil_scoped_release gilRelease;
    memory.waitForStream();
    result.samples = importDeviceArray(layout, array, backend);
    return result;
}

/// Returns an object with the DLPack methods, which shares the memory of `array`.
nb::object exportArray(const DeviceArray& array) {
    // NOLINTNEXTLINE(bugprone-exception-escape): the variant of LazySamples always has a value.
    const nb::capsule owner(new LazySamples(array.samples), [](void* pointer) noexcept {
        const std::unique_ptr<LazySamples> samples(static_cast<LazySamples*>(pointer));
        // The consumer may have enqueued work that reads the array, and its memory is about to be reused.
        const CudaContextGuard contextGuard;
        if (const DeviceLocation* location = findDeviceLocation(*samples)) location->getMemory().waitForAllStreams();
    });
    const DeviceLocation* location = findDeviceLocation(array.samples);
    const ResidentSamples resident = location != nullptr ? location->samples : ResidentSamples();
    const std::vector<std::size_t> shape(array.shape.begin(), array.shape.end());
    return nb::cast(nb::ndarray<nb::array_api>(const_cast<void*>(resident.data), shape.size(), shape.data(), owner,
                                               nullptr, resident.isDouble ? nb::dtype<double>() : nb::dtype<float>(),
                                               nb::device::cuda::value, array.device));
}

nb::object downloadArray(const DeviceArray& array) {
    Samples samples;
    {
        const CudaContextGuard contextGuard;
        const nb::gil_scoped_release gilRelease;
        samples = loadSamples(array.samples);
    }
    return makeNumpyArray(samples, array.shape);
}

}  // namespace

CudaContextGuard::CudaContextGuard() {
    if (auto* const getContext = findDriverFunction<int(void**)>("cuCtxGetCurrent")) getContext(&m_context);
}

CudaContextGuard::~CudaContextGuard() {
    if (m_context == nullptr) return;
    if (auto* const setContext = findDriverFunction<int(void*)>("cuCtxSetCurrent")) setContext(m_context);
}

void bindDeviceArrays(nb::module_& module) {
    using namespace nb::literals;
    nb::class_<DeviceArray>(module, "DeviceArray",
                            "A contiguous array in GPU memory. Pass it to torch.from_dlpack or cupy.from_dlpack.")
        .def_prop_ro(
            "shape", [](const DeviceArray& array) { return nb::tuple(nb::cast(array.shape)); },
            nb::sig("def shape(self, /) -> tuple[int, ...]"))
        .def_ro("device", &DeviceArray::device, "The CUDA device ordinal.")
        .def("to_numpy", downloadArray, nb::sig("def to_numpy(self) -> typing.Any"),
             "Returns a read-only copy in host memory.")
        .def("__dlpack_device__",
             [](const DeviceArray& array) { return std::pair(nb::device::cuda::value, array.device); })
        // The values are complete, so the consumer's stream need not wait.
        .def(
            "__dlpack__",
            [](const DeviceArray& array, const nb::kwargs& options) {
                return exportArray(array).attr("__dlpack__")(**options);
            },
            nb::sig("def __dlpack__(self, **options: typing.Any) -> typing.Any"));
    module.def("import_device_array", importArray, "producer"_a, "device"_a);
}

}  // namespace laglens::python
