#include "app/project/export/catalog_outputs.h"

#include "app/formats/catalog/catalog_writer.h"
#include "app/project/export/output_writers.h"

namespace laglens::project {

std::vector<std::string> exportCatalog(const Document& document, const Catalog& catalog, const QString& path,
                                       const std::function<void(double)>& checkpoint) {
    const formats::CatalogFormat format = formats::getCatalogFormat(path);
    formats::OutputFile file = openOutput(document, path);
    std::vector<std::string> warnings = formats::writeCatalog(file, catalog, format, checkpoint);
    file.commit();
    return warnings;
}

DetectionCatalog makeReviewedCatalog(const Result& result) {
    return makeDetectionCatalog(result, [&](Index row) {
        const Review* review = findReview(result, row);
        return review != nullptr ? MatchReview{review->verdict == Verdict::Rejected, review->picks} : MatchReview();
    });
}

void writeDetectionCatalog(const Result& result, const QString& path, const Job& job) {
    checkDetectionCatalog(result, path);
    const DetectionCatalog detected = makeReviewedCatalog(result);
    std::ranges::for_each(detected.warnings, job.warn);
    std::ranges::for_each(exportCatalog(result.document, detected.catalog, path, job.checkpoint), job.warn);
}

void checkDetectionCatalog(const Result& prepared, const QString& path) {
    formats::OutputFile discarded(QStringLiteral("/dev/null"));
    formats::writeCatalog(discarded, makeTemplateCatalog(prepared, getEffectiveParameters(prepared)),
                          formats::getCatalogFormat(path));
}

}  // namespace laglens::project
