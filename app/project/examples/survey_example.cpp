#include <array>
#include <map>

#include "app/formats/catalog/annotations.h"
#include "app/project/examples/synthesis.h"
#include "compute/core/error.h"

namespace laglens::project::synthesis {
namespace {

constexpr double kSurveyRate = 16000;
constexpr double kSurveyFileSeconds = 20;

struct SurveyCallType {
    const char* className;  ///< Null for a sound that resembles a class and is never labelled.
    double seconds;
    double (*getPitch)(double fraction);
    int syllableCount;
    Interval band;
};

constexpr std::array<SurveyCallType, 5> kSurveyCallTypes{{
    {"upsweep", 0.25, [](double x) { return 1500 + 1900 * x * x; }, 1, {1300, 3600}},
    {"trill", 0.42, [](double x) { return 3950 - 1000 * std::fmod(6 * x, 1) - 300 * x; }, 6, {2500, 4200}},
    {"two-note", 0.4, [](double x) { return x < 0.5 ? 2900 - 900 * x : 2400 - 900 * x; }, 2, {1300, 3200}},
    {nullptr, 0.2, [](double x) { return 2900 - 450 * x; }, 1, {}},
    {nullptr, 0.3, [](double x) { return 1500 + 800 * std::pow(std::sin(kTwoPi / 2 * x), 2); }, 1, {}},
}};

struct SurveySite {
    const char* name;
    double noiseAmplitude;
    std::array<double, kSurveyCallTypes.size()> callWeights;  ///< They add up to 1.
};

constexpr std::array<SurveySite, 3> kSurveySites{{{"marsh", 0.016, {0.5, 0.1, 0.2, 0.1, 0.1}},
                                                  {"meadow", 0.010, {0.2, 0.2, 0.4, 0.1, 0.1}},
                                                  {"wood", 0.012, {0.1, 0.5, 0.2, 0.1, 0.1}}}};

struct SurveyCall {
    formats::Annotation annotation;
    double amplitude = 0;
};

const SurveyCallType& drawCallType(Synthesiser& synthesiser, const SurveySite& site) {
    double remainingWeight = synthesiser.drawUniform(0, 1);
    std::size_t index = 0;
    while (index + 1 < kSurveyCallTypes.size() && remainingWeight > site.callWeights[index])
        remainingWeight -= site.callWeights[index++];
    return kSurveyCallTypes[index];
}

/// Writes one recording, in which calls vary in pitch, length and amplitude. Returns those that have a class.
std::vector<SurveyCall> writeSurveyRecording(const QString& path, Synthesiser& synthesiser, const SurveySite& site,
                                             double maxPauseSeconds) {
    Waveform audio(kSurveyFileSeconds * kSurveyRate);
    addWaveform(audio, synthesiser.makeNoise(kSurveyFileSeconds, {40, 350}, 1), 0, 0.02);
    addWaveform(audio, synthesiser.makeNoise(kSurveyFileSeconds, {300, 6000}, 1), 0, site.noiseAmplitude);
    std::vector<SurveyCall> calls;
    for (double time = synthesiser.drawUniform(0.3, 1); time < kSurveyFileSeconds - 1;) {
        const SurveyCallType& type = drawCallType(synthesiser, site);
        const double pitchFactor = synthesiser.drawUniform(0.985, 1.015);
        const double seconds = type.seconds * synthesiser.drawUniform(0.96, 1.04);
        const double amplitude = 0.02 * std::pow(12, synthesiser.drawUniform(0, 1));
        const Waveform call = synthesiser.makeWhistle(
            seconds, [&](double fraction) { return pitchFactor * type.getPitch(fraction); }, type.syllableCount);
        addWaveform(audio, call, time * kSurveyRate, amplitude);
        for (int echo = 1; echo <= 4; ++echo) {
            addWaveform(audio, call, (time + synthesiser.drawUniform(0.01, 0.03) * echo) * kSurveyRate,
                        amplitude * 0.2 / echo);
        }
        if (type.className != nullptr) {
            calls.push_back(
                {{type.className, time, time + seconds, std::pair(type.band.low, type.band.high), path}, amplitude});
        }
        time += seconds + synthesiser.drawUniform(0.2, maxPauseSeconds);
    }
    writeAudioFile(path, {audio}, kSurveyRate);
    return calls;
}

QString writeRavenTable(const QString& path, const std::vector<SurveyCall>& calls) {
    std::vector<formats::Annotation> annotations;
    std::ranges::transform(calls, std::back_inserter(annotations), &SurveyCall::annotation);
    formats::OutputFile file(path);
    formats::writeAnnotations(file, annotations, formats::AnnotationFormat::Raven);
    file.commit();
    return path;
}

}  // namespace

/// Synthesises four dated recordings at each of three sites. Every call of each site's busiest recording is annotated,
/// and the two loudest of each class among those are the templates.
std::vector<SyntheticEvent> writeSurveyExample(const QDir& directory, Document& document) {
    constexpr int kAnnotatedHour = 5;
    constexpr int kTemplatesPerClass = 2;
    Synthesiser synthesiser(kSurveyRate, 23);
    std::vector<SyntheticEvent> syntheticEvents;
    std::vector<SurveyCall> annotatedCalls;
    double annotatedSeconds = 0;
    for (const SurveySite& site : kSurveySites) {
        const QDir siteDirectory(directory.filePath(QStringLiteral("recordings/") + site.name));
        if (!siteDirectory.mkpath("."))
            throw Error("The directory " + siteDirectory.path().toStdString() + " cannot be created.");
        for (int hour = 4; hour < 8; ++hour) {
            const QString name = QString::asprintf("%s_20240504_%02d0000.wav", site.name, hour);
            const double maxPauseSeconds = 0.4 + 0.8 * std::abs(hour - kAnnotatedHour);
            for (SurveyCall& call :
                 writeSurveyRecording(siteDirectory.filePath(name), synthesiser, site, maxPauseSeconds)) {
                syntheticEvents.push_back(
                    {call.annotation.label, static_cast<Index>(call.annotation.begin * kSurveyRate), call.amplitude});
                call.annotation.fileStart = annotatedSeconds;
                if (hour == kAnnotatedHour) annotatedCalls.push_back(call);
            }
        }
        annotatedSeconds += kSurveyFileSeconds;
    }
    document.annotationFiles = {writeRavenTable(directory.filePath("annotations.txt"), annotatedCalls)};

    std::ranges::sort(annotatedCalls, std::greater(), &SurveyCall::amplitude);
    std::vector<SurveyCall> templates;
    for (std::map<std::string, int> countByClass; const SurveyCall& call : annotatedCalls) {
        if (countByClass[call.annotation.label]++ < kTemplatesPerClass) templates.push_back(call);
    }
    document.inputs = {directory.filePath("recordings")};
    document.kernels.windowFiles = {writeRavenTable(directory.filePath("templates.txt"), templates)};
    document.parameters.setText("features", "spectrogram");
    document.parameters.setText("threshold", "0.5");
    document.parameters.set("best-per-class", true);
    return syntheticEvents;
}

}  // namespace laglens::project::synthesis
