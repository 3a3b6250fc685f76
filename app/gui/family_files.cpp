#include "app/gui/family_files.h"

#include <QCryptographicHash>
#include <QDir>
#include <QStandardPaths>

#include "app/formats/common/output_file.h"
#include "app/formats/common/source.h"
#include "app/project/export/discover_outputs.h"
#include "app/project/export/exports.h"
#include "app/project/export/extra_outputs.h"

namespace laglens::gui {
namespace {

QDir getFamilyDirectory() { return QStandardPaths::writableLocation(QStandardPaths::AppDataLocation) + "/families"; }

/// The file name is a content hash, so it never overwrites a different file that a project uses.
QString writeFamily(const QDir& directory, std::string_view text) {
    const QByteArrayView bytes(text.data(), std::ssize(text));
    const QString digest = QCryptographicHash::hash(bytes, QCryptographicHash::Sha256).toHex().left(12);
    QString path = directory.absoluteFilePath(QStringLiteral("family-%1.%2").arg(digest, project::kDictionarySuffix));
    if (!QFileInfo::exists(path)) formats::writeFile(path, text);
    return path;
}

}  // namespace

QString storeFamily(const project::Result& result, Index family) {
    getFamilyDirectory().mkpath(".");
    return writeFamily(getFamilyDirectory(), result.get<DiscoverOutput>()
                                                 ? project::serializeDiscoveredDictionary(result, family)
                                                 : project::serializeFamilyDictionary(result, family));
}

void copyFamiliesToProjectDirectory(project::Document& document, const QString& projectPath) {
    // If the project reads this directory as an input, a copy would become an additional input.
    const QDir directory = QFileInfo(projectPath).dir();
    if (std::ranges::any_of(project::getAllPaths(document),
                            [&](const QString& path) { return QDir(path) == directory; }))
        return;
    for (QString& path : document.kernels.files) {
        if (QFileInfo::exists(path) && QFileInfo(path).dir() == getFamilyDirectory())
            path = writeFamily(directory, formats::ByteSource(path).readAll());
    }
    document.kernels.files.removeDuplicates();
}

}  // namespace laglens::gui
