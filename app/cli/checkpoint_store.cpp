#include "app/cli/checkpoint_store.h"

#include <unistd.h>

#include <QFileInfo>

#include "app/project/export/exports.h"
#include "app/project/inputs/file_set.h"

namespace laglens::cli {
namespace {

bool isResumable(const project::Document& document) {
    return document.analysis == Analysis::Scan ||
           (document.analysis == Analysis::Pairs && document.parameters.usesMovingWindows());
}

}  // namespace

void checkShardAndResumeOptions(const CliOptions& cliOptions) {
    const project::Document& document = cliOptions.document;
    if (cliOptions.shouldResume && !isResumable(document))
        throw UsageError(
            "--resume is for scans, and for the reports windowed and velocity-change. Discover and other pairs can be "
            "done in pieces with --shard.");
    if (cliOptions.shouldResume && !project::isRegularFilePath(cliOptions.outputPath))
        throw UsageError("--resume needs --out FILE, beside which the progress is kept.");
    if (!cliOptions.plotPath.isEmpty() && cliOptions.shouldResume)
        throw UsageError("--plot needs every score, which the progress does not hold.");
    if (!cliOptions.shard) return;
    if (!cliOptions.plotPath.isEmpty() || !cliOptions.surfacePath.isEmpty())
        throw UsageError("--plot and --surface need every score, which parts do not hold.");
    if (!isResumable(document) && document.analysis != Analysis::Discover &&
        (document.analysis != Analysis::Pairs || !project::usesWindows(document)))
        throw UsageError(
            "--shard is for scan and discover, and for pairs with the report lags, families, arrivals, windowed or "
            "velocity-change.");
    for (const auto& [key, path] : cliOptions.extraOutputPaths) {
        if (!path.isEmpty()) throw UsageError("A shard writes only its part. Give --" + key + " to laglens merge.");
    }
    if (cliOptions.outputPath.isEmpty() && isatty(STDOUT_FILENO) != 0)
        throw UsageError("--shard writes a part for laglens merge, which is not text. Give --out FILE.");
}

CheckpointStore::CheckpointStore(const CliOptions& cliOptions) : m_cliOptions(cliOptions) {
    if (isResumable(cliOptions.document) && cliOptions.partPaths.empty() && cliOptions.plotPath.isEmpty() &&
        project::isRegularFilePath(cliOptions.outputPath))
        m_checkpointPath = formats::appendPathSuffix(cliOptions.outputPath, QString('.') + project::kCheckpointSuffix);
}

/// Computed on first use, since a short job never needs it.
const project::PartHeader& CheckpointStore::getHeader() {
    if (!m_header)
        m_header = {m_cliOptions.document, project::Fingerprint::compute(m_prepared),
                    m_cliOptions.shard.value_or(Shard())};
    return *m_header;
}

/// A checkpoint of an identical job is always reused, with or without --resume.
QStringList CheckpointStore::findUsableCheckpoint() {
    if (m_checkpointPath.isEmpty() || !QFileInfo::exists(m_checkpointPath)) return {};
    const std::string name = m_checkpointPath.toStdString();
    try {
        project::PartReader checkpoint(m_checkpointPath);
        checkpoint.readBlocks([](std::string_view) {});
        std::string difference = checkpoint.header().fingerprint.describeDifference(getHeader().fingerprint);
        if (checkpoint.header().shard != getHeader().shard) difference = "the shards";
        if (!difference.empty()) throw Error(name + ": " + difference + " have changed since it was written");
    } catch (const Error& error) {
        if (m_cliOptions.shouldResume)
            throw Error(concatText("Cannot resume from ", error.what(), ". Without --resume, the job starts anew."));
        printDiagnostic(concatText("Starting anew, and not from ", error.what(), '.'));
        return {};
    }
    printDiagnostic("Carrying on from " + name + '.');
    m_hasCheckpoint = true;
    return {m_checkpointPath};
}

bool CheckpointStore::hasFinishedPart() {
    if (!m_cliOptions.shard || !m_cliOptions.shouldResume || !QFileInfo::exists(m_cliOptions.outputPath)) return false;
    try {
        project::PartReader part(m_cliOptions.outputPath);
        part.readBlocks([](std::string_view) {});
        return part.header().shard == getHeader().shard &&
               part.header().fingerprint.describeDifference(getHeader().fingerprint).empty();
    } catch (const Error&) {
        return false;
    }
}

ShardIo CheckpointStore::makeShardIo() {
    ShardIo shardIo{.shard = m_cliOptions.shard};
    if (!m_cliOptions.partPaths.empty()) {
        const std::string difference = project::PartReader(m_cliOptions.partPaths.front())
                                           .header()
                                           .fingerprint.describeDifference(getHeader().fingerprint);
        if (!difference.empty())
            throw Error("Cannot merge: " + difference + " have changed since the parts were written.");
    }
    if (const QStringList savedPaths = m_cliOptions.partPaths + findUsableCheckpoint(); !savedPaths.empty()) {
        shardIo.readSavedWork = [this, savedPaths](const ShardIo::BlockConsumer& consume) {
            for (const QString& path : savedPaths) {
                project::PartReader reader(path);
                reader.readBlocks(consume);
                if (path == m_checkpointPath) m_validCheckpointSize = reader.readAppendedBlocks(consume);
            }
        };
    }
    if (m_cliOptions.shard) {
        shardIo.write = [this](std::string_view block) {
            if (!m_partWriter) m_partWriter.emplace(m_cliOptions.outputPath, getHeader());
            m_partWriter->add(block);
        };
    }
    if (m_checkpointPath.isEmpty()) return shardIo;
    shardIo.saveProgress = [this](std::string_view block) { writeCheckpoint(block); };
    shardIo.appendProgress = [this](std::string_view block) {
        if (!m_hasCheckpoint) writeCheckpoint({});
        if (!m_appender) m_appender.emplace(m_checkpointPath, m_validCheckpointSize);
        m_appender->add(block);
    };
    return shardIo;
}

void CheckpointStore::writeCheckpoint(std::string_view block) {
    project::PartHeader unfinished = getHeader();
    unfinished.isFinished = false;
    project::PartWriter checkpoint(m_checkpointPath, std::move(unfinished));
    checkpoint.add(block);
    checkpoint.commit();
    m_hasCheckpoint = true;
}

void CheckpointStore::finish() {
    if (m_partWriter) m_partWriter->commit();
    if (std::exchange(m_hasCheckpoint, false)) QFile::remove(m_checkpointPath);
}

void CheckpointStore::printResumeHint() const {
    if (m_hasCheckpoint)
        printDiagnostic("The work so far is in " + m_checkpointPath.toStdString() + ". --resume carries on.");
}

}  // namespace laglens::cli
