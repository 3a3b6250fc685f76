#include <set>

#include "python/engine/bindings.h"

namespace laglens::python {
namespace {

/// These parameters only say how files are read or written.
const std::set<std::string_view> kFileOnlyKeys{"recursive", "utc-offset", "summary-by", "clip-margin", "layout",
                                               "dataset",   "marker",     "dt-format",  "dt-weight",   "components",
                                               "lead",      "chunk",      "min-links"};

std::vector<const Parameter*> getAnalysisParameters(Analysis analysis) {
    std::vector<const Parameter*> parameters;
    for (const Parameter& parameter : getParameterTable()) {
        if (parameter.appliesTo(analysis) && !kFileOnlyKeys.contains(parameter.key)) parameters.push_back(&parameter);
    }
    return parameters;
}

std::string makePythonKeyword(std::string keyword) {
    std::ranges::replace(keyword, '-', '_');
    return keyword == "from" ? "from_" : keyword;
}

void bindParameters(nb::module_& module) {
    nb::enum_<Analysis>(module, "Analysis")
        .value("Scan", Analysis::Scan)
        .value("Match", Analysis::Match)
        .value("Pairs", Analysis::Pairs)
        .value("Matrix", Analysis::Matrix)
        .value("Decompose", Analysis::Decompose)
        .value("Discover", Analysis::Discover);
    using Type = Parameter::Type;
    nb::enum_<Type>(module, "ParameterType")
        .value("Flag", Type::Flag)
        .value("Integer", Type::Integer)
        .value("Number", Type::Number)
        .value("Choice", Type::Choice)
        .value("Text", Type::Text)
        .value("Interval", Type::Interval)
        .value("Threshold", Type::Threshold);
    nb::class_<Parameter>(module, "Parameter")
        .def_ro("key", &Parameter::key)
        .def_ro("type", &Parameter::type)
        .def_ro("help", &Parameter::help)
        .def_ro("unit", &Parameter::unit)
        .def_ro("choices", &Parameter::choices)
        .def_prop_ro("keyword", [](const Parameter& parameter) { return makePythonKeyword(parameter.key); })
        .def_prop_ro("default", [](const Parameter& parameter) { return toText(parameter.defaultValue); });
    module.def("parameters_of", getAnalysisParameters, nb::rv_policy::reference);
}

/// Defines the Python exception `name`, to which `ErrorType` is translated. Bind a base before its derived types.
template <class ErrorType>
nb::handle bindError(nb::module_& module, const char* name, nb::handle base) {
    const nb::exception<ErrorType> type(module, name, base);

    // Takes precedence over the translator of nb::exception, which would use what().
    nb::register_exception_translator(
        [](const std::exception_ptr& exception, void* pythonType) {
            try {
                std::rethrow_exception(exception);
            } catch (const ErrorType& error) {
                PyErr_SetString(static_cast<PyObject*>(pythonType), renderWithKeywords(error.message()).c_str());
            }
        },
        type.ptr());
    return type.ptr();
}

void bindErrors(nb::module_& module) {
    const nb::handle error = bindError<Error>(module, "Error", PyExc_Exception);
    bindError<UsageError>(module, "UsageError", error);
    bindError<DeviceError>(module, "DeviceError", error);
}

}  // namespace

std::string renderWithKeywords(const Message& message) {
    return message.render([](std::string_view key) -> std::string {
        return kFileOnlyKeys.contains(key) ? "" : '`' + makePythonKeyword(std::string(key)) + '`';
    });
}

}  // namespace laglens::python

NB_MODULE(_engine, module) {
    using namespace laglens::python;
    module.attr("VERSION") = LAGLENS_VERSION;
    bindErrors(module);
    bindParameters(module);
    bindDeviceArrays(module);
    bindResults(module);
    bindCatalog(module);
    bindInputs(module);
    bindEventOutputs(module);
    bindEvaluation(module);
    registerExitAndForkHandlers();
}
