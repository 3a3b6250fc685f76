#include "app/project/export/discover_outputs.h"
#include "app/project/export/exports.h"
#include "app/project/export/output_writers.h"
#include "app/project/export/stack_outputs.h"
#include "compute/data/seismic_codes.h"

namespace laglens::project {
namespace {

template <formats::AnnotationFormat Format>
ExtraOutput makeAnnotationOutput(const char* key, const char* label, const char* help, const char* extension) {
    return {.key = key,
            .label = label,
            .help = help,
            .analysis = Analysis::Scan,
            .write = [](const Result& result, const QString& path,
                        const Job& job) { writeMatches(result, path, Format, job); },
            .suggestedExtension = extension,
            .checkInputs = [](const Result& prepared, const QString&) { checkMatches(prepared, Format); },
            .domain = ExtraOutput::Domain::Audio};
}

}  // namespace

void ExtraOutput::check(const Result& prepared, const QString& path) const {
    checkInputs(prepared, path);
    checkPath(prepared, path);
}

QStringList ExtraOutput::listWritableExtensions(const Result& result) const {
    checkResult(result);
    return filterWritableExtensions(extensions.isEmpty() ? QStringList{suggestedExtension} : extensions,
                                    [&](const QString& path) { checkInputs(result, path); });
}

bool ExtraOutput::appliesTo(const Document& document) const {
    if (document.analysis != analysis) return false;
    if (!requiredKey) return true;
    const auto value = document.parameters.filterUpToStage(Stage::Selection, analysis).text(requiredKey);
    return value && QString(requiredValue).split(" or ").contains(QString::fromStdString(*value));
}

bool ExtraOutput::isOfferedFor(const Document& document, const Traces& traces) const {
    if (!appliesTo(document)) return false;
    if (domain == Domain::Seismic && !document.kernels.pickFiles.empty()) return true;
    return domain == Domain::Any || (domain == Domain::Seismic) == areSeismic(traces);
}

bool areSeismic(const Traces& traces) {
    static constexpr double kMinAudioRate = 2000;
    return !traces.empty() && std::ranges::all_of(traces, [](const Trace& trace) {
        return trace.start && (parseSeismicId(trace.name).channel || trace.rate < kMinAudioRate);
    });
}

std::span<const ExtraOutput> getExtraOutputs() {
    using enum Analysis;
    static const QStringList kTraceExtensions{"wav", "sac", "npy", "csv"};
    static const std::vector<ExtraOutput> kOutputs{
        makeAnnotationOutput<formats::AnnotationFormat::Audacity>("audacity", "Audacity labels",
                                                                  "The matches as Audacity labels.", "txt"),
        makeAnnotationOutput<formats::AnnotationFormat::Raven>("raven", "Raven selection table",
                                                               "The matches as a Raven selection table.", "txt"),
        makeAnnotationOutput<formats::AnnotationFormat::SonicVisualiser>(
            "sonic-visualiser", "Sonic Visualiser regions", "The matches as CSV for Sonic Visualiser.", "csv"),
        {.key = "summary",
         .label = "Counts by class, site and time",
         .help = "The number of matches by class, site and period, with the recorded time, as CSV.",
         .analysis = Scan,
         .write = writeMatchSummary,
         .suggestedExtension = "csv"},
        {.key = "clips",
         .label = "Audio clips",
         .help = "A WAV file for each match, cut from its recording.",
         .analysis = Scan,
         .write = writeClips,
         .checkInputs = checkClipRates,
         .checkPath = checkClipDirectory,
         .domain = ExtraOutput::Domain::Audio,
         .isDirectory = true},
        {.key = "evaluation",
         .label = "Evaluation",
         .help = "Each class's best threshold against --annotations, with its precision, recall and F1, as CSV.",
         .analysis = Scan,
         .write = writeEvaluation,
         .suggestedExtension = "csv",
         .checkInputs = checkEvaluation},
        {.key = "catalog",
         .label = "Catalogue",
         .help = "The matches as events with origin times, correlation picks and relative magnitudes: QuakeML (.xml), "
                 "hypoDD phases (.pha) or .csv.",
         .analysis = Scan,
         .extensions = {"xml", "pha", "csv"},
         .write = writeDetectionCatalog,
         .checkInputs = checkDetectionCatalog,
         .domain = ExtraOutput::Domain::Seismic,
         .needsPicks = true},
        {.key = "dt-cc",
         .label = "dt.cc",
         .help = "The differential times for hypoDD or GrowClust, with FILE.events and FILE.stations beside it.",
         .analysis = Pairs,
         .requiredKey = "report",
         .requiredValue = "differential-times",
         .write = writeDtCc,
         .suggestedExtension = "cc",
         .checkInputs = checkDtCc,
         .checkPath = checkDtCcCompanionFiles},
        {.key = "template-channels",
         .label = "Template channels",
         .help = "The channels of the templates that were cut at picks, and why others were dropped, as CSV.",
         .analysis = Scan,
         .write = writeTemplateChannels,
         .suggestedExtension = "csv"},
        {.key = "merges",
         .label = "Family tree",
         .help = "The dendrogram of the families, as CSV with a row for each merge.",
         .analysis = Pairs,
         .requiredKey = "report",
         .requiredValue = "families",
         .write = writeMerges,
         .suggestedExtension = "csv"},
        {.key = "family-kernels",
         .label = "Family kernels",
         .help = "A .json dictionary of each family's aligned stack, or its --components.",
         .analysis = Pairs,
         .extensions = {kDictionarySuffix},
         .requiredKey = "report",
         .requiredValue = "families",
         .write = writeFamilyKernels,
         .checkResult = checkFamilyKernels},
        makeProfileOutput(),
        makeDiscoveredKernelsOutput(),
        {.key = "stack",
         .label = "Stacks",
         .help = "The stack of each pair and period as .sac or .npy.",
         .analysis = Pairs,
         .extensions = {"sac", "npy"},
         .requiredKey = "report",
         .requiredValue = "windowed or velocity-change",
         .write = writeStacks},
        {.key = "average",
         .label = "Mean velocity change",
         .help = "The mean of dv/v over the pairs for each period, with its uncertainty, as CSV.",
         .analysis = Pairs,
         .requiredKey = "report",
         .requiredValue = "velocity-change",
         .write = writeMeanVelocityChange,
         .suggestedExtension = "csv"},
        {.key = "aligned",
         .label = "Aligned recordings",
         .help = "Each recording on the reference's clock, with its drift corrected: .wav, .sac, .npy or .csv.",
         .analysis = Pairs,
         .extensions = kTraceExtensions,
         .requiredKey = "report",
         .requiredValue = "sync",
         .write = writeAligned,
         .checkInputs = checkTraces,
         .checkResult = checkAligned},
        {.key = "response",
         .label = "Responses",
         .help = "The impulse responses, which are the items deconvolved by the reference: .wav, .sac, .npy or .csv.",
         .analysis = Pairs,
         .extensions = kTraceExtensions,
         .requiredKey = "method",
         .requiredValue = "deconvolve",
         .write = writeResponses,
         .checkInputs = checkResponses},
        {.key = "reconstruction",
         .label = "Reconstruction",
         .help = "The sum of the atoms: .wav, .sac, .npy or .csv.",
         .analysis = Decompose,
         .extensions = kTraceExtensions,
         .write = writeReconstruction,
         .checkInputs = checkTraces},
        {.key = "residual",
         .label = "Residual",
         .help = "The signal minus the sum of the atoms: .wav, .sac, .npy or .csv.",
         .analysis = Decompose,
         .extensions = kTraceExtensions,
         .write = writeResidual,
         .checkInputs = checkTraces}};
    return kOutputs;
}

}  // namespace laglens::project
