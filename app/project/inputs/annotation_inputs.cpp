#include "app/project/inputs/annotation_inputs.h"

#include <QFileInfo>

#include <cmath>
#include <set>
#include <unordered_map>

#include "app/formats/text/table.h"
#include "app/project/inputs/recording_finder.h"
#include "compute/analyses/evaluation/stage/evaluation.h"

namespace laglens::project {
namespace {

bool hasNetworkTemplates(const KernelSet& kernels) {
    return std::ranges::any_of(kernels.dictionary, [](const Kernel& kernel) { return kernel.channels.size() > 1; });
}

/// A directory may also hold recordings and other text.
bool isListedAnnotationFile(const ListedFile& file) {
    if (!file.isFromDirectory || formats::isAnnotationFile(file.path)) return true;
    return formats::getExtension(file.path) == "txt" &&
           (file.byteCount == 0 || formats::parseLabelFormats(file.path, formats::readTableBytes(file.path)));
}

/// The annotations of one file that name the same recording, or none.
struct AnnotationGroup {
    const AnnotationInputs::File* file = nullptr;
    QString namedPath;
    std::vector<const formats::Annotation*> annotations;
    RecordingFinder::Match match;  ///< Its indices are those of traces.

    const QString& getPath() const { return namedPath.isEmpty() ? file->listed.path : namedPath; }
    std::string describe() const {
        return file->listed.path.toStdString() + (namedPath.isEmpty() ? "" : " for " + namedPath.toStdString());
    }
};

std::vector<AnnotationGroup> groupAnnotations(const std::vector<AnnotationInputs::File>& files) {
    std::vector<AnnotationGroup> groups;
    for (const AnnotationInputs::File& file : files) {
        std::map<QString, std::size_t> indicesByPath;
        for (const formats::Annotation& annotation : file.annotations) {
            const auto [entry, isNew] = indicesByPath.try_emplace(annotation.path, groups.size());
            if (isNew) groups.push_back({&file, annotation.path});
            groups[entry->second].annotations.push_back(&annotation);
        }
        if (file.annotations.empty()) groups.push_back({&file});
    }
    return groups;
}

/// Of groups that differ only in their directories and match one recording, keeps those that agree best with it. The
/// others belong to recordings of the same name, at other sites, that are not open.
void dropNamesakeGroups(std::vector<AnnotationGroup>& groups) {
    std::map<std::pair<Index, QString>, std::vector<AnnotationGroup*>> namesakes;
    for (AnnotationGroup& group : groups) {
        if (!group.namedPath.isEmpty() && !group.namedPath.contains('/')) continue;
        for (const Index recording : group.match.recordings)
            namesakes[{recording, group.getPath().section('/', -1)}].push_back(&group);
    }
    const auto getAgreement = [](const AnnotationGroup* group) { return group->match.agreement; };
    for (const auto& [key, members] : namesakes) {
        const auto bestAgreement = getAgreement(*std::ranges::max_element(members, {}, getAgreement));
        for (AnnotationGroup* group : members) {
            if (group->match.agreement < bestAgreement) group->match.recordings.clear();
        }
    }
}

/// Sets each group's match to a trace of every recording that it may belong to.
void matchAnnotationGroups(std::vector<AnnotationGroup>& groups, const LoadedTraces& inputs,
                           const std::vector<Index>& recordings) {
    std::unordered_map<std::string_view, Index> tracesByName;
    std::set<std::pair<Index, Index>> sourcesAndRecordings;
    std::vector<Index> firstTraces;
    QStringList paths;
    for (Index trace = 0; trace < std::ssize(recordings); ++trace) {
        tracesByName.emplace((*inputs.traces)[trace].name, trace);
        if (!sourcesAndRecordings.emplace(inputs.sourceIndices[trace], recordings[trace]).second) continue;
        firstTraces.push_back(trace);
        paths << inputs.sources[inputs.sourceIndices[trace]].path;
    }
    const RecordingFinder finder(paths);
    bool hasMatchByFileName = false;
    for (AnnotationGroup& group : groups) {
        const QString& labelPath = group.file->listed.path;
        group.match = group.namedPath.isEmpty() ? finder.findByFileName(labelPath)
                                                : finder.findByPath(group.namedPath, labelPath);
        for (Index& index : group.match.recordings) index = firstTraces[index];
        hasMatchByFileName = hasMatchByFileName || (group.namedPath.isEmpty() && !group.match.recordings.empty());
        if (const auto trace = tracesByName.find(group.namedPath.toStdString());
            trace != tracesByName.end() && group.match.recordings.size() != 1)
            group.match.recordings = {trace->second};
    }
    dropNamesakeGroups(groups);
    if (hasMatchByFileName || std::ranges::count(recordings, 0) != std::ssize(recordings)) return;
    for (AnnotationGroup& group : groups) {
        if (group.namedPath.isEmpty() && (groups.size() == 1 || !group.file->listed.isFromDirectory))
            group.match.recordings = {0};
    }
}

/// Returns the number of annotations that are left out because no match can be assigned to them.
Index appendAnnotatedRanges(AnnotationSet& set, const AnnotationGroup& group, const Trace& trace) {
    Index omittedCount = 0;
    std::set<std::string_view> labels;  // The channels of one Raven selection share theirs.
    for (const formats::Annotation* annotation : group.annotations) {
        if (std::isnan(annotation->begin) || annotation->verdict == getVerdictName(Verdict::Rejected)) continue;
        if (!labels.insert(annotation->label).second) continue;
        if (annotation->end <= annotation->begin || annotation->begin >= trace.secondsAt(trace.length())) {
            ++omittedCount;
            continue;
        }
        set.ranges.push_back({group.match.recordings.front(), annotation->begin, annotation->end, annotation->className,
                              annotation->band});
    }
    return omittedCount;
}

AnnotationSet assignAnnotations(const std::vector<AnnotationInputs::File>& files, const InputStep& step,
                                Warnings& warnings) {
    constexpr const char* kAdvice =
        " Name a label file after its recording, or give a table with a column for the file.";
    const LoadedTraces& inputs = *step.result.inputs;
    const Traces& traces = *inputs.traces;
    const auto report = [&](const std::string& message) {
        if (!step.options.skipInvalidInputs) throw Error(message);
        warnings.emplace_back(message);
    };
    AnnotationSet set{.recordings = groupTracesIntoRecordings(inputs, *step.result.kernels)};
    std::vector<AnnotationGroup> groups = groupAnnotations(files);
    matchAnnotationGroups(groups, inputs, set.recordings);
    std::set<Index> annotatedRecordings;
    std::vector<std::string> unmatched;
    std::vector<std::string> incomplete;
    Index omittedCount = 0;
    for (const AnnotationGroup& group : groups) {
        const std::vector<Index>& matches = group.match.recordings;
        if (matches.empty()) {
            unmatched.push_back(group.describe());
        } else if (matches.size() > 1) {
            report(
                concatText("The annotations in ", group.describe(), " fit both ", traces[matches[0]].name, " and ",
                           traces[matches[1]].name,
                           ". Put the file beside its recording, or name that with its directory in a column file."));
        } else {
            annotatedRecordings.insert(set.recordings[matches.front()]);
            const Index count = appendAnnotatedRanges(set, group, traces[matches.front()]);
            if (count > 0) incomplete.push_back(group.describe());
            omittedCount += count;
        }
    }
    if (groups.empty())
        report("The directory of annotations has no Audacity labels, Raven tables or CSV tables of labels.");
    if (!unmatched.empty()) {
        const std::string message = "The annotations in " +
                                    formatFirstAndOthers(unmatched.front(), std::ssize(unmatched)) +
                                    " belong to none of the recordings (" + formatTraceNames(traces) + ")";
        annotatedRecordings.empty() ? report(message + '.' + kAdvice)
                                    : void(warnings.emplace_back(message + ", and are left out."));
    }
    if (omittedCount > 0) {
        warnings.emplace_back(concatText("Left out ", formatCount(omittedCount, "annotation"),
                                         " with no length or after the end of the recording, in ",
                                         formatFirstAndOthers(incomplete.front(), std::ssize(incomplete)), '.'));
    }
    const Index recordingCount = std::ssize(std::set(set.recordings.begin(), set.recordings.end()));
    if (!annotatedRecordings.empty() && std::ssize(annotatedRecordings) < recordingCount) {
        warnings.emplace_back(Severity::Information, DiagnosticCode::General,
                              concatText("The evaluation covers ", annotatedRecordings.size(), " of ", recordingCount,
                                         " recordings. The others have no annotations."));
    }
    for (Index& recording : set.recordings) {
        if (!annotatedRecordings.contains(recording)) recording = AnnotationSet::kNotAnnotated;
    }
    return set;
}

}  // namespace

std::vector<Index> groupTracesIntoRecordings(const LoadedTraces& inputs, const KernelSet& kernels) {
    constexpr Index kNetworkKey = -1;
    const bool hasNetworks = hasNetworkTemplates(kernels);
    std::vector<Index> recordings;
    std::unordered_map<Index, Index> firstTraces;
    for (Index trace = 0; trace < std::ssize(*inputs.traces); ++trace) {
        const Index source = inputs.sourceIndices[trace];
        const bool isAudio = inputs.sources[source].isAudio;
        recordings.push_back(isAudio || hasNetworks
                                 ? firstTraces.try_emplace(isAudio ? source : kNetworkKey, trace).first->second
                                 : trace);
    }
    return recordings;
}

void AnnotationInputs::load(const InputStep& step, const std::vector<ListedFile>& files) {
    Result& result = step.result;
    if (files.empty() || !result.inputs || result.inputs->traces->empty()) return;
    const auto& [contents, unreadable] =
        m_files.get({files, step.options.skipInvalidInputs}, result.warnings, [&](Warnings&) {
            std::vector<File> read;
            std::vector<UnreadableFile> failed;
            std::set<QString> canonicalPaths;
            for (const ListedFile& file : files) {
                const QString canonicalPath = QFileInfo(file.path).canonicalFilePath();
                if (!canonicalPath.isEmpty() && !canonicalPaths.insert(canonicalPath).second) continue;
                step.tryRead(file.path, failed, [&] {
                    if (isListedAnnotationFile(file)) read.push_back({file, formats::readAnnotations(file.path)});
                });
            }
            return std::pair(makeShared(std::move(read)), std::move(failed));
        });
    step.reportUnreadable(unreadable);
    if (contents->empty() && !unreadable.empty()) return;
    result.annotations =
        m_annotations.get({contents, result.inputs, hasNetworkTemplates(*result.kernels)}, result.warnings,
                          [&](Warnings& warnings) { return makeShared(assignAnnotations(*contents, step, warnings)); });
}

}  // namespace laglens::project
