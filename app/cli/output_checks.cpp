#include "app/cli/output_checks.h"

#include <QDir>

#include "app/project/export/exports.h"
#include "app/project/export/record.h"
#include "app/project/export/stack_outputs.h"
#include "compute/core/error.h"
#include "compute/core/text_format.h"

namespace laglens::cli {

std::vector<std::pair<const project::ExtraOutput*, QString>> getRequestedExtraOutputs(const CliOptions& cliOptions) {
    std::vector<std::pair<const project::ExtraOutput*, QString>> requested;
    for (const project::ExtraOutput& output : project::getExtraOutputs()) {
        const auto path = cliOptions.extraOutputPaths.find(output.key);
        if (path == cliOptions.extraOutputPaths.end()) continue;
        // Two analyses may share a key. If neither is the document's, the first gives the error.
        const auto twin = std::ranges::find(requested, path->first, [](const auto& entry) { return entry.first->key; });
        if (twin == requested.end()) {
            requested.emplace_back(&output, path->second);
        } else if (output.analysis == cliOptions.document.analysis) {
            twin->first = &output;
        }
    }
    return requested;
}

void checkOutputs(const CliOptions& cliOptions) {
    const project::Document& document = cliOptions.document;
    const auto require = [](const QString& path, bool condition, const std::string& message) {
        if (!path.isEmpty() && !condition) throw UsageError(path.toStdString() + ": " + message);
    };
    project::checkTableFormat(document, cliOptions.outputPath);
    require(cliOptions.plotPath, QStringList{"png", "svg", "pdf"}.contains(formats::getExtension(cliOptions.plotPath)),
            "--plot writes .png, .svg or .pdf.");
    require(cliOptions.surfacePath, QStringList{"npy", ""}.contains(formats::getExtension(cliOptions.surfacePath)),
            "--surface writes .npy.");
    if (const auto reason = project::getNoSurfaceReason(document))
        require(cliOptions.surfacePath, false, reason->text());
    QStringList paths{cliOptions.outputPath, cliOptions.plotPath, cliOptions.surfacePath};
    QStringList tracePaths;
    for (const auto& [output, path] : getRequestedExtraOutputs(cliOptions)) {
        const std::string requirement =
            output->requiredKey ? concatText(" --", output->requiredKey, " ", output->requiredValue) : "";
        require(path, output->appliesTo(document),
                concatText("--", output->key, " is for ", getAnalysisName(output->analysis), requirement, "."));
        require(path, output->extensions.empty() || output->extensions.contains(formats::getExtension(path)),
                "this must end in ." + output->extensions.join(" or .").toStdString() + '.');
        if (!output->isDirectory) paths << path;
        if (output->extensions.contains("sac")) tracePaths << path;
    }
    if (document.analysis == Analysis::Pairs && document.parameters.usesMovingWindows()) {
        for (const QString& path : tracePaths + QStringList{cliOptions.outputPath}) {
            if (formats::getExtension(path) == "npy") paths << project::getStackListPath(path);
        }
    }
    QStringList usedPaths{QFileInfo(cliOptions.project).canonicalFilePath()};
    for (const QString& part : cliOptions.partPaths) usedPaths << QFileInfo(part).canonicalFilePath();
    for (const QString& path : paths) {
        if (path.isEmpty()) continue;
        const QFileInfo file(path);
        const QString canonicalPath =
            file.exists() ? file.canonicalFilePath() : QDir(file.dir().canonicalPath()).filePath(file.fileName());
        require(path, !usedPaths.contains(canonicalPath) || canonicalPath.isEmpty() || canonicalPath == "/dev/null",
                "this is the project, a part, or another output.");
        usedPaths << canonicalPath;
        project::checkOutput(
            document, path, tracePaths.contains(path) ? project::OutputContent::Trace : project::OutputContent::Result);
    }
    if (project::isRegularFilePath(cliOptions.outputPath) && !cliOptions.shard)
        project::checkOutput(document, project::getRecordPath(cliOptions.outputPath));
}

}  // namespace laglens::cli
