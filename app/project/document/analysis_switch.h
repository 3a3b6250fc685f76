#pragma once

#include "app/project/document/document.h"

// Some parameters mean different things in different analyses: `length` is that of a template, of a moving window or
// of a query. Each analysis has its own value of those, and Document::retainedParameters holds the inactive ones.
namespace laglens::project {

/// Call after an edit turned `previous` into `document`. If the analysis or the report has changed, it retains the
/// values of the previous one and restores those of the new one. A value that the edit has set applies to
/// the new analysis only. If the edit also changes the kernels, the previous analysis's overrides become common values.
/// Returns the parameters that the new analysis uses, and whose non-default value in `previous` was replaced.
std::vector<const Parameter*> adaptParametersToAnalysis(Document& document, const Document& previous);

/// Sets a parameter for the document's present analysis only. The others keep the value that it replaces.
void overrideParameter(Document& document, const std::string& key, ParameterValue value);

/// Resets the parameters of all analyses. The report stays, since it selects the analysis.
void resetParameters(Document& document);

}  // namespace laglens::project
