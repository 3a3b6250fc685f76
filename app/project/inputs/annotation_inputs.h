#pragma once

#include "app/formats/catalog/annotations.h"
#include "app/project/inputs/input_step.h"

namespace laglens::project {

/// Reads and caches a document's annotation files, and assigns their annotations to traces.
class AnnotationInputs {
public:
    struct File {
        ListedFile listed;
        std::vector<formats::Annotation> annotations;
    };

    /// Sets the `annotations` of the step's result, which must have its inputs and kernels. Unless the step skips
    /// invalid inputs, it throws Error if a file's recording is ambiguous, or if no file has one.
    void load(const InputStep& step, const std::vector<ListedFile>& files);

private:
    Cached<std::pair<std::vector<ListedFile>, bool>, std::pair<Shared<std::vector<File>>, std::vector<UnreadableFile>>>
        m_files;
    Cached<std::tuple<Shared<std::vector<File>>, Shared<LoadedTraces>, bool>, Shared<AnnotationSet>> m_annotations;
};

/// Returns AnnotationSet::recordings with every trace annotated. The channels of an audio file are one recording. Other
/// traces are one each, or one together if `kernels` has a network template.
std::vector<Index> groupTracesIntoRecordings(const LoadedTraces& inputs, const KernelSet& kernels);

}  // namespace laglens::project
