#include <QFileInfo>

#include "tests/support/test.h"

namespace laglens::test {

QString findSharedData(const QString& relativePath) {
    const QFileInfo file(qEnvironmentVariable("LAGLENS_DATA", LAGLENS_SOURCE_DIR "/../shared") + '/' + relativePath);
    return file.canonicalFilePath();
}

}  // namespace laglens::test
