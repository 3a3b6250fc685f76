#pragma once

#include <QString>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compute/core/types.h"

// Unpacks gzip, tar and ZIP to memory. A member's name is only a label: nothing is written to disk.
namespace laglens::formats {

struct ArchiveMember {
    QString name;
    std::string bytes;
};

/// An archive may expand to `maxRatio` times its size, but always to `minBytes` and never beyond `maxBytes`.
struct ExpansionLimit {
    Index minBytes = Index{256} << 20;
    Index maxBytes = Index{4} << 30;
    Index maxRatio = 100;
};

bool isArchive(std::string_view head);

/// Returns up to 64 KiB from the start of a gzip file's content, or nullopt for a tar archive or any other file.
std::optional<std::string> peekGzipFile(std::string_view head);

/// Returns the regular files in stored order, without hidden ones. Members that are gzip files are decompressed. The
/// one member of a plain gzip file is named after `path`. Throws Error with the cause, without the path.
std::vector<ArchiveMember> unpackArchive(const QString& path, std::string_view bytes, const ExpansionLimit& limit = {});

}  // namespace laglens::formats
