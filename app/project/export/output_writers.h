#pragma once

// The callbacks of the entries of getExtraOutputs(). See ExtraOutput for their contracts.

#include "app/formats/catalog/annotations.h"
#include "app/project/export/extra_outputs.h"
#include "app/project/export/record.h"

namespace laglens::project {

// match_outputs.cpp
void writeMatches(const Result& result, const QString& path, formats::AnnotationFormat format, const Job& job);
void checkMatches(const Result& prepared, formats::AnnotationFormat format);

// match_summary.cpp
void writeMatchSummary(const Result& result, const QString& path, const Job& job);

// clip_outputs.cpp
void writeClips(const Result& result, const QString& path, const Job& job);
void checkClipRates(const Result& prepared, const QString& path);
void checkClipDirectory(const Result& prepared, const QString& path);

// evaluation_outputs.cpp
void writeEvaluation(const Result& result, const QString& path, const Job& job);
void checkEvaluation(const Result& prepared, const QString& path);

// catalog_outputs.cpp
void writeDetectionCatalog(const Result& result, const QString& path, const Job& job);
void checkDetectionCatalog(const Result& prepared, const QString& path);

// relocation_outputs.cpp
void writeDtCc(const Result& result, const QString& path, const Job& job);
void checkDtCc(const Result& prepared, const QString& path);
void checkDtCcCompanionFiles(const Result& prepared, const QString& path);

// family_outputs.cpp
void writeMerges(const Result& result, const QString& path, const Job& job);
void writeFamilyKernels(const Result& result, const QString& path, const Job& job);
void checkFamilyKernels(const Result& result);

// template_outputs.cpp
void writeTemplateChannels(const Result& result, const QString& path, const Job& job);

// trace_outputs.cpp
void writeResponses(const Result& result, const QString& path, const Job& job);
void checkResponses(const Result& prepared, const QString& path);
void writeAligned(const Result& result, const QString& path, const Job& job);
void checkAligned(const Result& result);
void writeReconstruction(const Result& result, const QString& path, const Job& job);
void writeResidual(const Result& result, const QString& path, const Job& job);
void checkTraces(const Result& prepared, const QString& path);

}  // namespace laglens::project
