// Tests the man page and the bash completion script, which the executable generates at install time.
#include <QProcess>

#include "compute/parameters/parameters.h"
#include "tests/cli/program.h"

namespace laglens::test {

class ReferenceTest : public QObject {
    Q_OBJECT

private slots:
    void manualHasEveryParameterOnce() {
        const ProcessResult manual = m_scratch.run("--manual");
        LAGLENS_SUCCEEDS(manual);
        const QString text = QString(manual.out).remove("\\&").replace("\\-", "-");
        for (const Parameter& parameter : getParameterTable()) {
            QVERIFY2(text.count(QString(".TP\n\\fB--%1\\fR").arg(parameter.key)) == 1, parameter.key);
            QVERIFY2(text.contains(parameter.help), parameter.key);
        }
        QVERIFY(text.contains("\\fBmatch\\fR \\fIQUERY\\fR... \\fB--library\\fR"));
    }

    void helpAndManualNameEachMethod_data() {
        QTest::addColumn<QString>("command");
        QTest::addColumn<QStringList>("expectedTerms");
        QTest::newRow("program") << "" << QStringList{"Cross-correlation", "template matching", "matched filter"};
        QTest::newRow("scan") << "scan" << QStringList{"template matching", "normalised cross-correlation"};
        QTest::newRow("match") << "match" << QStringList{"circular cross-correlation"};
        QTest::newRow("pairs") << "pairs"
                               << QStringList{"time-delay estimation", "GCC-PHAT", "MCCC", "hierarchical clustering",
                                              "ambient-noise cross-correlation"};
        QTest::newRow("decompose") << "decompose" << QStringList{"matching pursuit"};
        QTest::newRow("discover") << "discover" << QStringList{"self-similarity search", "matrix profile"};
    }

    void helpAndManualNameEachMethod() {
        QFETCH(QString, command);
        QFETCH(QStringList, expectedTerms);
        const ProcessResult help = m_scratch.run((command + " --help").trimmed());
        LAGLENS_SUCCEEDS(help);
        const QString manual = QString(m_scratch.run("--manual").out).replace("\\-", "-");
        for (const QString& term : expectedTerms) {
            QVERIFY2(QString(help.out).simplified().contains(term), qPrintable(term));
            QVERIFY2(manual.contains(term, Qt::CaseInsensitive), qPrintable(term));
        }
        for (const QString& line : QString(help.out).split('\n')) QVERIFY2(line.size() <= 100, qPrintable(line));
    }

    void bashCompletionListsCandidates_data() {
        QTest::addColumn<QString>("commandLine");
        QTest::addColumn<QString>("expectedCompletions");
        QTest::newRow("command") << "laglens mat"
                                 << "match matrix";
        QTest::newRow("option") << "laglens match --libr"
                                << "--library";
        QTest::newRow("another's option") << "laglens scan --libr"
                                          << "";
        QTest::newRow("choice") << "laglens scan a.wav --backend c"
                                << "cpu cuda";
        QTest::newRow("example") << "laglens example s"
                                 << "swarm survey sync";
    }

    void bashCompletionListsCandidates() {
        QFETCH(QString, commandLine);
        QFETCH(QString, expectedCompletions);
        const QString script = m_scratch.run("--completion").out +
                               R"(COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
                                  _laglens laglens "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[*]}")";
        QProcess bash;
        bash.start("bash", QStringList{"-c", script, "bash"} + commandLine.split(' '));
        QVERIFY(bash.waitForFinished());
        QCOMPARE(bash.readAllStandardError(), "");
        QCOMPARE(QString(bash.readAllStandardOutput().trimmed()), expectedCompletions);
    }

private:
    ScratchDirectory m_scratch;
};

LAGLENS_TEST(ReferenceTest)

}  // namespace laglens::test

#include "reference_test.moc"
