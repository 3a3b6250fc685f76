#include "app/project/document/analysis_switch.h"

#include "app/project/runner/remedies.h"
#include "tests/project/example_fixture.h"

namespace laglens::test {

using namespace project;

class AnalysisSwitchTest : public QObject {
    Q_OBJECT

    using Settings = std::vector<std::pair<const char*, const char*>>;

    static const AnalysisInfo& getInfo(AnalysisKind kind) {
        return *std::ranges::find(getAnalysisRegistry(), kind, &AnalysisInfo::kind);
    }

    static std::string getName(const AnalysisInfo& info) {
        return info.reportKey != nullptr ? info.reportKey : getAnalysisName(info.command);
    }

    static Document switchAnalysis(const Document& previous, AnalysisKind kind) {
        Document document = previous;
        document.analysis = getInfo(kind).command;
        if (getInfo(kind).reportKey != nullptr) document.parameters.setText("report", getInfo(kind).reportKey);
        adaptParametersToAnalysis(document, previous);
        return document;
    }

    static Document makeDocument(AnalysisKind kind, const Settings& settings, const Document& base = {}) {
        Document document = switchAnalysis(base, kind);
        for (const auto& [key, text] : settings) document.parameters.setText(key, text);
        return document;
    }

    /// Runs `document` as the window does, but only until the analysis has checked its inputs and starts to compute.
    static std::optional<Diagnostic> findFailure(DocumentRunner& runner, const Document& document,
                                                 Result& partialResult) {
        RunOptions options{.forDisplay = true, .skipInvalidInputs = true};
        try {
            partialResult = {};
            partialResult = runner.prepare(document, options);
            options.checkpoint = [](const char*, double) { throw Cancelled(); };
            runner.analyse(partialResult, options);
        } catch (const Cancelled&) {
            return {};
        } catch (const Error& error) {
            return describeFailure(error);
        }
        return {};
    }

    /// Switches to every analysis. Each must start, or offer remedies that start it or ask for an input or a value.
    /// Switching back must restore the parameters.
    static void verifyAllSwitches(const Document& original) {
        constexpr int kMaxRemedyCount = 3;
        Backends backends;
        DocumentRunner runner(backends);
        for (const AnalysisInfo& target : getAnalysisRegistry()) {
            Document document = switchAnalysis(original, target.kind);
            Result partialResult;
            for (int remedyCount = 0; const auto failure = findFailure(runner, document, partialResult);
                 ++remedyCount) {
                const std::string context = getName(target) + ": " + failure->message.text();
                const std::vector<Remedy> remedies = findRemedies(*failure, document, partialResult);
                QVERIFY2(!remedies.empty(), context.c_str());
                const auto edit = std::ranges::find_if(remedies, &Remedy::editsDocument);
                if (edit == remedies.end()) break;
                QVERIFY2(remedyCount < kMaxRemedyCount, context.c_str());
                applyRemedy(document, *edit, partialResult);
            }
            if (target.kind == getAnalysisKind(original)) continue;
            QCOMPARE(switchAnalysis(document, getAnalysisKind(original)).parameters.toArguments(original.analysis),
                     original.parameters.toArguments(original.analysis));
        }
    }

    Document loadExample(const QString& key) const {
        const QString path = m_directory.filePath(key + '/' + key + ".laglens");
        Document document =
            loadDocument(QFile::exists(path) ? path : writeExample(key.toStdString(), m_directory.filePath(key)));
        document.parameters.setText("backend", "cpu");
        return document;
    }

    /// Valid for their analysis on the example `network`, and invalid or misleading for some other.
    static std::vector<std::pair<AnalysisKind, Settings>> listConflictingSettings() {
        using enum AnalysisKind;
        return {
            {Scan, {{"threshold", "9mad"}, {"class-thresholds", "1=8mad"}, {"mad-window", "60"}, {"top", "5"}}},
            {Scan,
             {{"features", "spectrogram"}, {"channels", "*ST1*"}, {"length", "12"}, {"band", "2 50"}, {"hop", "64"}}},
            {Scan, {{"pitch-range", "2"}, {"phase-lengths", "P=3"}, {"before", "1"}, {"from", "0"}, {"to", "60"}}},
            {Lags, {{"method", "deconvolve"}, {"reference", "1 XX.ST2..HHZ P"}, {"max-lag", "0.01"}}},
            {Lags, {{"method", "phat"}, {"band", "2 60"}, {"closure", "true"}, {"pick", "envelope"}}},
            {Windowed,
             {{"method", "whiten"},
              {"band", "2 20"},
              {"whiten-flat", "4 10"},
              {"length", "800"},
              {"step", "1"},
              {"max-lag", "300"}}},
            {Windowed,
             {{"method", "deconvolve"}, {"reference", "XX.ST2..HHZ"}, {"length", "2"}, {"stack-length", "10"}}},
            {VelocityChange,
             {{"coda", "20 80"}, {"stack-length", "400"}, {"baseline", "0 300"}, {"autocorrelation", "true"}}},
            {Sync, {{"length", "0.02"}, {"reference", "XX.ST3..HHZ"}}},
            {Discover, {{"length", "0.05"}, {"max-separation", "0.1"}, {"cut", "1.5"}, {"threshold", "0.9"}}}};
    }

    QTemporaryDir m_directory;

private slots:
    void everyExampleReachesEveryAnalysis_data() {
        QTest::addColumn<QString>("key");
        for (const Example& example : getExamples()) QTest::newRow(example.key) << example.key;
    }

    void everyExampleReachesEveryAnalysis() {
        QFETCH(const QString, key);
        verifyAllSwitches(loadExample(key));
    }

    void conflictingSettingsReachEveryAnalysis() {
        for (const auto& [kind, settings] : listConflictingSettings())
            verifyAllSwitches(makeDocument(kind, settings, loadExample("network")));
    }

    void parametersAreValidAfterAnyTwoSwitches() {
        for (const auto& [kind, settings] : listConflictingSettings()) {
            const Document original = makeDocument(kind, settings);
            for (const AnalysisInfo& first : getAnalysisRegistry()) {
                const Document intermediate = switchAnalysis(original, first.kind);
                for (const AnalysisInfo& second : getAnalysisRegistry()) {
                    const Document document = switchAnalysis(intermediate, second.kind);
                    QVERIFY_THROWS_NO_EXCEPTION(validateDocument(document));
                    QCOMPARE(switchAnalysis(document, kind).parameters.toArguments(original.analysis),
                             original.parameters.toArguments(original.analysis));
                }
            }
        }
    }

    void relatedAnalysesShareValues() {
        using enum AnalysisKind;
        const Document lags =
            makeDocument(Lags, {{"method", "phat"}, {"length", "4"}, {"threshold", "0.6"}, {"band", "2 20"}});
        Document arrivals = switchAnalysis(lags, Arrivals);
        QCOMPARE(arrivals.parameters.text("method"), "phat");
        QCOMPARE(arrivals.parameters.number("length"), 4);
        const Document scan = switchAnalysis(arrivals, Scan);
        QCOMPARE(scan.parameters.number("length"), 4);
        QVERIFY(scan.parameters.isDefault("threshold"));
        const Document windowed = switchAnalysis(scan, Windowed);
        QVERIFY(windowed.parameters.isDefault("length") && windowed.parameters.isDefault("method"));
        QCOMPARE(windowed.parameters["band"], lags.parameters["band"]);
    }

    void valueSetWithTheSwitchAppliesToNewAnalysis() {
        const Document scan = makeDocument(AnalysisKind::Scan, {{"length", "4"}, {"threshold", "9mad"}});
        Document discover = scan;
        discover.analysis = Analysis::Discover;
        discover.parameters.setText("length", "2");
        discover.parameters.setText("features", "spectrogram");
        QCOMPARE(adaptParametersToAnalysis(discover, scan), std::vector{&getParameter("threshold")});
        QCOMPARE(discover.parameters.number("length"), 2);
        QVERIFY(switchAnalysis(discover, AnalysisKind::Scan).parameters == scan.parameters);

        Document familyScan = discover;
        familyScan.analysis = Analysis::Scan;
        familyScan.kernels.files << "family.json";
        adaptParametersToAnalysis(familyScan, discover);
        QCOMPARE(familyScan.parameters.text("features"), "spectrogram");
        QCOMPARE(familyScan.parameters["threshold"], scan.parameters["threshold"]);
    }

    void unusedValueOfOlderProjectIsRetainedForScan() {
        Document matrix{.analysis = Analysis::Matrix};
        matrix.parameters.setText("threshold", "9mad");
        const Document lags = switchAnalysis(matrix, AnalysisKind::Lags);
        QVERIFY(lags.parameters.isDefault("threshold"));
        QCOMPARE(toText(switchAnalysis(lags, AnalysisKind::Scan).parameters["threshold"]), "9mad");
    }

    void retainedValuesAreSaved() {
        using enum AnalysisKind;
        Document decompose = switchAnalysis(makeDocument(Scan, {{"threshold", "9mad"}}), Decompose);
        overrideParameter(decompose, "channels", std::string("HHZ"));
        const QString path = m_directory.filePath("retained.laglens");
        saveDocument(decompose, path);
        QVERIFY(loadDocument(path) == decompose);
        const Document scan = switchAnalysis(loadDocument(path), Scan);
        QCOMPARE(scan.parameters.toArguments(Analysis::Scan), (std::vector<std::string>{"--threshold", "9mad"}));
        QCOMPARE(switchAnalysis(scan, Decompose).parameters.text("channels"), "HHZ");
    }

    void resetKeepsTheReport() {
        Document document =
            makeDocument(AnalysisKind::Sync, {{"band", "2 20"}}, makeDocument(AnalysisKind::Scan, {{"top", "3"}}));
        resetParameters(document);
        QVERIFY(document == makeDocument(AnalysisKind::Sync, {}));
    }
};

LAGLENS_TEST(AnalysisSwitchTest)

}  // namespace laglens::test

#include "analysis_switch_test.moc"
