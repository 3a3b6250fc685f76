#include "compute/core/message.h"

#include "compute/pipeline/run_options.h"
#include "tests/support/test.h"

namespace laglens::test {

class MessageTest : public QObject {
    Q_OBJECT

private slots:
    void textSpellsOptionsAsFlags() {
        QCOMPARE(("Lower {--max-lag} or "_message + Message::referToOption("top")).text(), "Lower --max-lag or --top");
    }

    void renderReplacesOnlyReferences() {
        const std::string fileName = "a --top {--top} (--windows).wav";
        const Message message = fileName + ": lower {--top} for "_message + fileName + " or raise {--top}"_message;
        QCOMPARE(message.render(getOptionName), fileName + ": lower Top for " + fileName + " or raise Top");
    }

    void unnamedOptionIsOmittedOnlyInParentheses() {
        QCOMPARE("Add files ({--kernels}) or give {--generate} ({--top})."_message.render(getOptionName),
                 "Add files or give --generate (Top).");
    }

    void failureKeepsReferencesAndHasCode() {
        const Diagnostic failure = describeFailure(IncompleteDocument("Give {--top}."_message));
        QCOMPARE(failure.severity, Severity::Error);
        QCOMPARE(failure.code, DiagnosticCode::IncompleteInput);
        QCOMPARE(failure.message.render(getOptionName), "Give Top.");
        QCOMPARE(describeFailure(OutOfDeviceMemory("full")).code, DiagnosticCode::DeviceFailure);
        QCOMPARE(describeFailure(std::bad_alloc()).code, DiagnosticCode::General);
    }

private:
    static std::string getOptionName(std::string_view key) { return key == "top" ? "Top" : ""; }
};

LAGLENS_TEST(MessageTest)

}  // namespace laglens::test

#include "message_test.moc"
