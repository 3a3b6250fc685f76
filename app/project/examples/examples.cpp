#include "app/project/examples/examples.h"

#include "app/formats/text/csv_writer.h"
#include "app/project/examples/synthesis.h"
#include "compute/core/error.h"

namespace laglens::project {

std::span<const Example> getExamples() {
    static constexpr Example kExamples[] = {
        {"swarm", "Earthquake swarm", "Half an hour at one station, with six families of events.",
         "Six large events are the templates, and circles mark their repeats. Press N for the next match, or drag the "
         "red threshold line."},
        {"calls", "Calls in noise", "Five bird calls in wind and water.",
         "Five calls are the templates, and circles mark their matches. Press N for the next match, Space to listen or "
         "V to see all."},
        {"network", "Seismic network", "Picked events at five stations.",
         "Each template averages the scores of five stations. Press N for the next match, and Shift+D to enlarge its "
         "channels."},
        {"fault", "Fault patch", "Aftershocks with picks and magnitudes.",
         "One catalogued event finds its aftershocks. The Magnitudes and Map tabs describe them, and Export writes "
         "their catalogue."},
        {"survey", "Audio survey", "Three classes of calls in recordings from three sites.",
         "Six labelled calls are matched on twelve spectrograms. Press N for the next match, Space to listen or V to "
         "review them all."},
        {"fibre", "Fibre-optic array", "Weak repeats on 300 DAS channels.",
         "One event on 300 channels is the template, and finds repeats that are under the noise. Press N to step "
         "through them."},
        {"noise", "Ambient noise", "Ten days at six stations, with a drop in wave speed.",
         "The wave speed drops by 0.4% on 5 March, and then recovers. Select a pair in the table, or drag the ends of "
         "the coda window."},
        {"repeats", "Icequakes", "Three sources repeat among unique events at one station.",
         "Three sources repeat among unique events, and were found with no template. Press V to see each family, or K "
         "to scan with the current one."},
        {"sync", "Four recorders", "A minute of music on four devices, two of whose clocks drift.",
         "Three devices started 4.25, 17.5 and 33.75 s after the recorder, and two of their clocks drift. Export "
         "writes "
         "them aligned."},
        {"delays", "Microphone array", "Three claps at six microphones, with echoes and a hum.",
         "The claps reach mic-2 first, and mic-6 8 ms later. Set Method to plain to see how a hum misleads ordinary "
         "cross-correlation."}};
    return kExamples;
}

const Example& getExample(std::string_view key) {
    std::string keys;
    for (const Example& example : getExamples()) {
        if (example.key == key) return example;
        if (!keys.empty()) keys += &example == &getExamples().back() ? " and " : ", ";
        keys += example.key;
    }
    throw UsageError("The examples are " + keys + ", not \"" + std::string(key) + "\".");
}

QString writeExample(std::string_view key, const QString& directory) {
    using namespace synthesis;

    // In the order of getExamples(), each with the name patterns of the files that it writes.
    const std::array kWriters{
        std::pair(&writeSwarmExample, QStringList{"swarm.*"}),
        std::pair(&writeCallsExample, QStringList{"*.wav"}),
        std::pair(&writeNetworkExample, QStringList{"XX.ST*", "network-*"}),
        std::pair(&writeFaultExample, QStringList{"fault-*"}),
        std::pair(&writeSurveyExample, QStringList{"recordings", "templates.txt", "annotations.txt"}),
        std::pair(&writeFibreExample, QStringList{"fibre-*"}),
        std::pair(&writeNoiseExample, QStringList{"noise-*"}),
        std::pair(&writeRepeatsExample, QStringList{"repeats.*"}),
        std::pair(&writeSyncExample, QStringList{"sync-*"}),
        std::pair(&writeDelaysExample, QStringList{"delays-*"})};
    const auto& [write, filePatterns] = kWriters.at(&getExample(key) - getExamples().data());
    const QDir outputDirectory(QDir(directory).absolutePath());
    if (!outputDirectory.mkpath(".")) throw Error("The directory " + directory.toStdString() + " cannot be created.");
    const QString stem = outputDirectory.filePath(QString::fromUtf8(key.data(), std::ssize(key)));
    const bool wasWrittenBefore = QFile::exists(stem + "-truth.csv");
    if (!wasWrittenBefore && !outputDirectory.entryList(filePatterns).empty()) {
        throw Error(directory.toStdString() +
                    " holds files that the example could overwrite. Choose another directory.");
    }
    Document document;
    const std::vector<SyntheticEvent> syntheticEvents = write(outputDirectory, document);

    // An example without events writes a table of its own under this name.
    if (!syntheticEvents.empty()) {
        formats::OutputFile truth(stem + "-truth.csv");
        formats::CsvWriter csv(truth);
        csv.writeHeader({"kernel", "sample", "amplitude"});
        for (const SyntheticEvent& event : syntheticEvents)
            csv.text(event.kernel).integer(event.sample).fixed(event.amplitude, 3).endRow();
        csv.flush();
        truth.commit();
    }
    QString project = stem + '.' + kProjectSuffix;
    if (!QFile::exists(project)) saveDocument(document, project);
    return project;
}

}  // namespace laglens::project
