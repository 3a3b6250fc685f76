#include "app/cli/commands.h"

#include <iostream>

#include "app/project/examples/examples.h"
#include "app/project/runner/part_file.h"
#include "compute/core/error.h"

namespace laglens::cli {
namespace {

OptionSpec makeRequired(OptionSpec option) {
    option.required = true;
    return option;
}

OptionSpec withDirectoryPlaceholder(OptionSpec option) {
    option.placeholders = "DIRECTORY";
    return option;
}

OptionSpecs concatenateOptions(std::initializer_list<OptionSpecs> groups) {
    OptionSpecs options;
    for (const OptionSpecs& group : groups) options.insert(options.end(), group.begin(), group.end());
    return options;
}

OptionSpec makeProjectArgument(const char* help) {
    const auto load = [](CliOptions& cliOptions, const Arguments& arguments) {
        cliOptions.project = QString::fromStdString(arguments[0]);
        cliOptions.document = project::loadDocument(cliOptions.project);
    };
    return {.name = "PROJECT",
            .placeholders = "FILE",
            .help = help,
            .apply = load,
            .required = true,
            .isRepeatable = false};
}

OptionSpecs makeAllParameterOptions() {
    return makeParameterOptions([](const Parameter&) { return true; });
}

OptionSpecs makeScanParameterOptions(Stage lastStage) {
    return makeParameterOptions([lastStage](const Parameter& parameter) {
        return parameter.stage <= lastStage && parameter.appliesTo(Analysis::Scan);
    });
}

OptionSpec makeAnnotationsOption() {
    OptionSpec option = makePathListOption(
        "--annotations",
        "Audacity labels, Raven tables, CSV or directories of them, which --evaluation scores the scan against.",
        &project::Document::annotationFiles);
    option.group = "Output";
    return option;
}

Command makeAnalysisCommand(Analysis analysis, const char* inputsName, const char* summary, const char* details) {
    const bool isScan = analysis == Analysis::Scan;
    const OptionSpec library = makeRequired(makePathListOption(
        "--library", "Files or directories of periodic functions, one cycle each.", &project::Document::library));
    return {getAnalysisName(analysis),
            summary,
            details,
            {.execute = runAnalysisCommand, .document = {.analysis = analysis}},
            concatenateOptions(
                {{makeRequired(makePathListOption(inputsName, "Files or directories.", &project::Document::inputs))},
                 analysis == Analysis::Match ? OptionSpecs{library} : makeKernelOptions(analysis),
                 makeParameterOptions([&](const Parameter& parameter) { return parameter.appliesTo(analysis); }),
                 isScan ? makeExclusionOptions() : OptionSpecs(),
                 analysis == Analysis::Pairs ? OptionSpecs{makeExclusionOptions().front()} : OptionSpecs(),
                 isScan || analysis == Analysis::Pairs ? makeShardOptions(true) : OptionSpecs(),
                 isScan ? OptionSpecs{makeAnnotationsOption()} : OptionSpecs(),
                 makeOutputOptions(analysis)})};
}

Command makeDiscoverCommand() {
    const auto appliesToDiscover = [](const Parameter& parameter) { return parameter.appliesTo(Analysis::Discover); };
    return {getAnalysisName(Analysis::Discover),
            "Find repeating waveforms or sounds (self-similarity search).",
            "It needs no kernels. It cross-correlates windows of the record with the rest of the record, as a matrix "
            "profile does, groups the repeats into families by hierarchical clustering, and scans with the stack of "
            "each family. The table has a row for each occurrence. Give a --length that just holds an event, and a "
            "--band that excludes the noise.",
            {.execute = runAnalysisCommand, .document = {.analysis = Analysis::Discover}},
            concatenateOptions(
                {{makeRequired(makePathListOption("SIGNAL", "Files or directories.", &project::Document::inputs))},
                 makeParameterOptions(appliesToDiscover),
                 {makeExclusionOptions().front()},
                 makeShardOptions(false),
                 makeOutputOptions(Analysis::Discover)})};
}

Command makeRunCommand() {
    return {"run",
            "Run a saved project.",
            "Options override the parameters of the project. An empty value restores the default, as in --from \"\", "
            "and --mix=false switches a flag off.",
            {.execute = runAnalysisCommand},
            concatenateOptions({{makeProjectArgument("A .laglens file.")},
                                makeAllParameterOptions(),
                                makeShardOptions(true),
                                {makeAnnotationsOption()},
                                makeOutputOptions({})})};
}

Command makeMergeCommand() {
    const auto applyParts = [](CliOptions& cliOptions, const Arguments& arguments) {
        for (const std::string& argument : arguments) cliOptions.partPaths << QString::fromStdString(argument);
        cliOptions.partPaths = project::validateAndSortParts(cliOptions.partPaths);
        cliOptions.document = project::PartReader(cliOptions.partPaths.front()).header().document;
    };
    const OptionSpec parts{"PART", "FILE...", "The part files of all shards, in any order, or a directory of them.",
                           applyParts};
    const auto isBackend = [](const Parameter& parameter) { return parameter.key == std::string_view("backend"); };
    return {"merge",
            "Combine the part files of a sharded job into its table.",
            "A job that is run with --shard I/N writes a part file. The merge needs all N parts, and the input files "
            "at the paths where the shards read them.",
            {.execute = runAnalysisCommand},
            concatenateOptions({{makeRequired(parts)},
                                makeParameterOptions(isBackend),
                                {makeAnnotationsOption()},
                                makeOutputOptions({}, false)})};
}

Command makeInfoCommand() {
    const OptionSpecs commandOptions{
        makeRequired(makePathListOption("FILE", "Files or directories.", &project::Document::inputs)),
        makePathOption("--out", "Write the table to this file instead of standard output.", &CliOptions::outputPath)};
    return {"info",
            "List the traces in files, with their start times and sample rates.",
            "The table has a row for each gap-free segment as it is stored, before any joining or filtering.",
            {.execute = runInfoCommand},
            concatenateOptions({commandOptions, makeScanParameterOptions(Stage::Read)})};
}

Command makeCatalogCommand() {
    return {"catalog",
            "List or convert earthquake catalogues, or list stations.",
            "The table has a row for each pick, and one for each event that has no picks. With --out, the catalogue is "
            "converted to the format that the file extension names.",
            {.execute = runCatalogCommand},
            {makeRequired(makePathListOption(
                 "FILE", "QuakeML, Nordic, hypoDD phase files, tables, Tribes, StationXML or directories of them.",
                 &project::Document::inputs)),
             makePathOption("--out",
                            "QuakeML (.xml), hypoDD phases (.pha) or .csv. Without it, CSV goes to standard output.",
                            &CliOptions::outputPath)}};
}

Command makeDictionaryCommand() {
    const OptionSpecs commandOptions{
        makePathListOption("SIGNAL", "Recordings that windows are cut from.", &project::Document::inputs),
        makePathOption(
            "--out",
            "A .json dictionary, or only the samples as .csv or .npy. Without it, CSV goes to standard output.",
            &CliOptions::outputPath)};
    return {"dictionary",
            "Build a dictionary of kernels (templates), and save it.",
            "Kernels are read from files, cut from recordings at windows or picks, or generated from a formula. Pass "
            "the saved dictionary to scan or decompose with --kernels.",
            {.execute = runDictionaryCommand},
            concatenateOptions(
                {commandOptions, makeKernelOptions(Analysis::Scan), makeScanParameterOptions(Stage::Kernels)})};
}

Command makeExampleCommand() {
    const auto write = [](const CliOptions& cliOptions) {
        std::cout << project::writeExample(cliOptions.example,
                                           cliOptions.outputPath.isEmpty() ? "laglens-example" : cliOptions.outputPath)
                         .toStdString()
                  << '\n';
        return true;
    };
    const OptionSpec name{
        "NAME", "swarm|calls|network|fault|survey|fibre|noise|repeats|sync|delays",
        "An earthquake swarm, bird calls in noise, five seismic stations, aftershocks to relocate, an audio survey, a "
        "fibre-optic array, ambient noise, repeating icequakes, four recorders to sync, or a microphone array.",
        [](CliOptions& cliOptions, const Arguments& arguments) { cliOptions.example = arguments[0]; }};
    return {"example",
            "Write an example: synthetic recordings and a project.",
            "The path of the project is printed, so laglens run \"$(laglens example swarm)\" runs an example.",
            {.execute = write},
            {makeRequired(name),
             withDirectoryPlaceholder(makePathOption("--out", "The directory to write to. Default: laglens-example.",
                                                     &CliOptions::outputPath))}};
}

Command makeWatchCommand() {
    const auto applyDebounce = [](CliOptions& cliOptions, const Arguments& arguments) {
        cliOptions.debounceSeconds = parseNumberArgument(arguments[0], "--settle");
        if (cliOptions.debounceSeconds < 0 || cliOptions.debounceSeconds > 1e6)
            throw UsageError("--settle takes from 0 to 1000000 seconds.");
    };
    const OptionSpecs commandOptions{
        makeProjectArgument("A .laglens file. Each new file replaces its inputs."),
        makeRequired(withDirectoryPlaceholder(
            makePathOption("DIRECTORY", "The directory to watch.", &CliOptions::watchedDirectory))),
        makeRequired(withDirectoryPlaceholder(makePathOption(
            "--out",
            "The output directory. It receives NAME.csv for each file NAME, or NAME.error if the analysis fails.",
            &CliOptions::outputPath))),
        {.name = "--settle",
         .placeholders = "S",
         .help = "How long a file must stay unchanged before it is analysed, unless it was renamed into the directory. "
                 "Default: 2.",
         .apply = applyDebounce,
         .isRepeatable = false},
        {"--once", "", "Analyse the files that are complete, and exit.",
         [](CliOptions& cliOptions, const Arguments& arguments) {
             cliOptions.shouldWatchOnce = arguments[0] == "true";
         }}};
    return {"watch",
            "Run a project on each file that arrives in a directory.",
            "It runs until it is stopped, and writes each result exactly once, also across restarts. Options override "
            "the parameters of the project.",
            {.execute = runWatchCommand},
            concatenateOptions({commandOptions, makeAllParameterOptions()})};
}

}  // namespace

std::vector<Command> makeCommands() {
    return {
        makeAnalysisCommand(Analysis::Scan, "SIGNAL", "Detect events or calls by template matching (matched filter).",
                            "It slides each kernel (template) along the signals, and lists the peaks of their "
                            "normalised cross-correlation that reach a threshold. It works on waveforms, envelopes, "
                            "spectrograms and seismic networks, and on records of any length. Give the kernels with "
                            "--kernels, --windows, --picks or --generate."),
        makeAnalysisCommand(
            Analysis::Match, "QUERY", "Identify periodic functions by circular cross-correlation.",
            "It compares each query with each entry of the library at every circular shift, and lists the best entries "
            "with their phases. Each query and each entry is one cycle, unless --period folds the queries first."),
        makeAnalysisCommand(
            Analysis::Pairs, "TRACE", "Cross-correlate pairs of traces (time-delay estimation).",
            "By default it lists the best lag of each pair. A positive lag means that the second trace is later, and "
            "--method phat selects GCC-PHAT. --report selects other results: families (hierarchical clustering), "
            "arrivals (multi-channel cross-correlation, MCCC), differential-times (dt.cc for hypoDD and GrowClust), "
            "windowed (ambient-noise cross-correlation), velocity-change (dv/v by stretching) and sync (clock offset "
            "and drift between recordings)."),
        makeAnalysisCommand(Analysis::Matrix, "TRACE", "Compute the correlation matrix of traces, at zero lag.",
                            "It gives the Pearson coefficient of every pair of items. The items are whole traces or "
                            "windows of them, and must have one length."),
        makeAnalysisCommand(
            Analysis::Decompose, "SIGNAL", "Approximate a signal by a few kernels (matching pursuit).",
            "It repeatedly subtracts the shifted and scaled kernel, called an atom, that best fits the residual. The "
            "table has a row for each atom. Give the kernels with --kernels, --windows, --picks or --generate."),
        makeDiscoverCommand(),
        makeRunCommand(),
        makeMergeCommand(),
        makeInfoCommand(),
        makeCatalogCommand(),
        makeDictionaryCommand(),
        makeExampleCommand(),
        makeWatchCommand()};
}

}  // namespace laglens::cli
