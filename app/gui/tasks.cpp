#include "app/gui/tasks.h"

#include "app/project/inputs/audio_inputs.h"
#include "widgets/plot/text.h"

namespace laglens::gui {
namespace {

/// Sets the band-pass to the decade below `highHz`, or to a lower one if a trace's sample rate requires it. It keeps
/// an existing filter, such as a Tribe's, and sets none for audio, for traces without a rate or above 1 kHz.
void setSeismicBand(Parameters& parameters, const project::Result& result, double highHz) {
    constexpr double kMaxSeismicRate = 1000;
    constexpr double kMaxCornerPerRate = 0.4;
    const bool hasFilter = parameters.interval("band") || parameters.number("highpass") || parameters.number("lowpass");
    if (hasFilter || project::areInputsAudio(result)) return;
    for (const Trace& trace : *result.traces) {
        if (!trace.rate || *trace.rate > kMaxSeismicRate) return;
        highHz = std::min(highHz, kMaxCornerPerRate * *trace.rate);
    }
    parameters.set("band", Interval{widgets::roundToSignificantDigits(highHz / 10, 2),
                                    widgets::roundToSignificantDigits(highHz, 2)});
}

constexpr double kLocalEventHighHz = 20;

void adaptToCalls(Parameters& parameters, const project::Result&) { parameters.setText("features", "spectrogram"); }

void adaptToEarthquakes(Parameters& parameters, const project::Result& result) {
    setSeismicBand(parameters, result, kLocalEventHighHz);
    parameters.setText("polarity", "positive");
}

void adaptToRepeats(Parameters& parameters, const project::Result& result) {
    if (project::areInputsAudio(result)) parameters.setText("features", "spectrogram");
    setSeismicBand(parameters, result, kLocalEventHighHz);
}

void adaptToDelays(Parameters& parameters, const project::Result& result) {
    if (project::areInputsAudio(result)) parameters.setText("method", "phat");
}

void adaptToVelocity(Parameters& parameters, const project::Result& result) {
    constexpr double kMicroseismHighHz = 1;
    constexpr double kSecondsPerHour = 3600;
    constexpr double kMinPeriodCount = 4;
    setSeismicBand(parameters, result, kMicroseismHighHz);
    if (parameters.interval("band")) parameters.setText("method", "whiten");
    parameters.setText("normalize", "one-bit");
    // The default stacks are daily, which gives a short record too few periods to compare.
    const Trace& trace = result.traces->front();
    const double maxPeriodSeconds = trace.secondsAt(trace.length()) / kMinPeriodCount;
    if (maxPeriodSeconds >= 24 * kSecondsPerHour || maxPeriodSeconds <= 0) return;
    parameters.set("stack-length", std::min(widgets::roundToSignificantDigits(maxPeriodSeconds, 1), kSecondsPerHour));
}

}  // namespace

std::span<const UserTask> getUserTasks() {
    static constexpr UserTask kTasks[] = {
        {.title = "Find a call",
         .method = "Template matching on spectrograms",
         .description = "Mark one call or sound, and find every other one in hours of audio.",
         .icon = "task-call",
         .exampleKey = "survey",
         .dialogTitle = "Open the recordings to search",
         .guide = "",
         .analysis = Analysis::Scan,
         .adaptParameters = adaptToCalls},
        {.title = "Detect earthquakes",
         .method = "Matched filter (template matching)",
         .description = "Use known events as templates, and find their smaller repeats at one station or many.",
         .icon = "task-earthquake",
         .exampleKey = "swarm",
         .dialogTitle = "Open the waveforms, and a catalogue if you have one",
         .guide = "Check that Band-pass suits your events. If you have a catalogue with picks, open it too: each of "
                  "its events becomes a template.",
         .analysis = Analysis::Scan,
         .adaptParameters = adaptToEarthquakes},
        {.title = "Discover repeats",
         .method = "Self-similarity search",
         .description = "Find the events or sounds that repeat, and group them into families. It needs no template.",
         .icon = "task-repeats",
         .exampleKey = "repeats",
         .dialogTitle = "Open the recordings to search",
         .guide =
             "Set Window length to just hold one event, and Band-pass to leave out the noise. Or select one event and "
             "press 6.",
         .analysis = Analysis::Discover,
         .adaptParameters = adaptToRepeats},
        {.title = "Sync recordings",
         .method = "Offset and clock-drift estimation",
         .description = "Align what several devices recorded of one sound, and export it on a common clock.",
         .icon = "task-sync",
         .exampleKey = "sync",
         .dialogTitle = "Open two or more recordings of the same sound",
         .guide = "Offsets count from the start of the first recording, unless Reference names another. Export writes "
                  "the aligned recordings.",
         .analysis = Analysis::Pairs,
         .report = "sync"},
        {.title = "Measure delays",
         .method = "Time-delay estimation (GCC-PHAT)",
         .description = "Measure how much later a signal reaches each microphone or sensor, to a fraction of a sample.",
         .icon = "task-delays",
         .exampleKey = "delays",
         .dialogTitle = "Open a multichannel file, or one file for each sensor",
         .guide = "A positive lag means that the signal reaches the second trace later. Set Maximum lag to the longest "
                  "delay that is possible.",
         .analysis = Analysis::Pairs,
         .report = "lags",
         .adaptParameters = adaptToDelays},
        {.title = "Monitor velocity",
         .method = "Ambient-noise cross-correlation (dv/v)",
         .description = "Correlate the noise between stations, and track how the wave speed changes from day to day.",
         .icon = "task-velocity",
         .exampleKey = "noise",
         .dialogTitle = "Open the continuous waveforms of your stations",
         .guide = "Check Band-pass, and drag the ends of the coda window to lags after the direct wave. Open a file of "
                  "stations to add distances and a map.",
         .analysis = Analysis::Pairs,
         .report = "velocity-change",
         .adaptParameters = adaptToVelocity}};
    return kTasks;
}

}  // namespace laglens::gui
