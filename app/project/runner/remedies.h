#pragma once

#include "app/project/runner/result.h"

namespace laglens::project {

/// A step that the user can take after an analysis has ended without a result.
struct Remedy {
    enum class Kind {
        SetParameter,    ///< Give the parameter `key` the `value`, in this analysis only.
        EditParameter,   ///< The user has to choose a value for the parameter `key`.
        AddInput,        ///< `key` is the input's option, such as "picks", or kRecordingsKey.
        DisableKernels,  ///< For decompose those with several channels; for pairs and matrix all, to compare whole
                         ///< traces.
    };
    Kind kind;
    std::string key;
    ParameterValue value;

    bool editsDocument() const { return kind == Kind::SetParameter || kind == Kind::DisableKernels; }
};

/// Names Document::inputs, which have no option.
inline constexpr const char* kRecordingsKey = "inputs";

/// Returns the keys of the options that `message` refers to, in order and without duplicates.
std::vector<std::string> listOptionKeys(const Message& message);

/// Derives the remedies from the code of `failure` and the options that it refers to. `partialResult` has the traces
/// and kernels that were prepared before it. If the analysis takes one trace, that of index `currentTrace` is offered.
std::vector<Remedy> findRemedies(const Diagnostic& failure, const Document& document, const Result& partialResult,
                                 Index currentTrace = 0);

/// `remedy` must edit the document.
void applyRemedy(Document& document, const Remedy& remedy, const Result& partialResult);

}  // namespace laglens::project
