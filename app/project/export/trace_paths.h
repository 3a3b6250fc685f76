#pragma once

#include <QFileInfo>

#include "app/formats/common/output_file.h"
#include "compute/pipeline/names.h"

namespace laglens::project {

/// Generates the paths of one output. With several traces, each path has a unique trace name before the extension.
class TracePathGenerator {
public:
    TracePathGenerator(QString path, bool hasMultipleTraces)
        : m_path(std::move(path)), m_hasMultipleTraces(hasMultipleTraces) {}

    QString makePath(const std::string& name) {
        if (!m_hasMultipleTraces) return m_path;
        const QString extension = '.' + QFileInfo(m_path).suffix();
        const QString sanitizedName = QString::fromStdString(name).replace('/', '_').replace(':', '_');
        return formats::appendPathSuffix(m_path.chopped(extension.size()) + '.' +
                                             QString::fromStdString(m_names.makeUnique(sanitizedName.toStdString())),
                                         extension);
    }

private:
    QString m_path;
    bool m_hasMultipleTraces;
    UniqueNames m_names;
};

}  // namespace laglens::project
