#pragma once

#include <functional>

#include "app/formats/file_index.h"

namespace laglens::formats {

/// Returns the entry for `path` in the user's cache if the file and `options` are unchanged, and it has statistics or
/// `options` defer them. Otherwise calls `buildIndex` and caches the result. Failure to read or write the cache is not
/// an error.
FileIndex getCachedIndex(const QString& path, const ReadOptions& options, const std::function<FileIndex()>& buildIndex);

}  // namespace laglens::formats
