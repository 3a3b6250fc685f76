#pragma once

#include "app/formats/catalog/annotations.h"
#include "app/formats/text/table.h"

// What the readers of the annotation formats share.
namespace laglens::formats {

/// Numbers repeated labels (`call`, `call 2`), and gives empty ones a name.
void makeLabelsUnique(std::vector<Annotation>& annotations);

/// Returns nullopt for empty cells or a band of no width. Throws Error if its edges are reversed.
std::optional<std::pair<double, double>> readAnnotationBand(const Table& table, Index row, int low, int high);

bool isRavenTable(std::string_view text);

}  // namespace laglens::formats
