#include "app/formats/catalog/annotations.h"

#include <QTemporaryDir>

#include "app/formats/common/text_sanitize.h"
#include "app/formats/text/table.h"
#include "tests/formats/reading.h"

namespace laglens::test {

class AnnotationsTest : public QObject {
    Q_OBJECT

    static std::string serializeAnnotations(const std::vector<formats::Annotation>& annotations,
                                            formats::AnnotationFormat format) {
        const QTemporaryDir directory;
        formats::OutputFile file(directory.filePath("out"));
        formats::writeAnnotations(file, annotations, format);
        file.commit();
        return formats::readTableBytes(directory.filePath("out"));
    }

    /// Returns a string like `call 1.5-2 100-200 Hz a.wav#0|`.
    static QString parseAndFormat(const std::string& bytes) {
        const auto annotations = formats::parseAnnotations("in.txt", bytes);
        if (!annotations) return "neither";
        std::string text;
        for (const formats::Annotation& annotation : *annotations) {
            text += concatText(annotation.label, ' ', annotation.begin, '-', annotation.end, ' ');
            if (annotation.band) text += concatText(annotation.band->first, '-', annotation.band->second, " Hz ");
            text += concatText(annotation.path.toStdString(), '#', annotation.channel, '|');
        }
        return QString::fromStdString(text);
    }

    static std::vector<formats::Annotation> makeTwoAnnotations(const QString& secondPath = "/a.wav",
                                                               double secondStart = 0) {
        return {{"=sum", 3, 4.5, {}, secondPath, 1, -0.5, 8000, secondStart},
                {"wren, male", 1.25, 2, std::pair(100.0, 2000.0), "/a.wav", 0, 0.75, 8000}};
    }

private slots:
    void writesAndReadsAudacityLabels() {
        const std::string bytes = serializeAnnotations(makeTwoAnnotations(), formats::AnnotationFormat::Audacity);
        QCOMPARE(bytes.c_str(),
                 "1.250000\t2.000000\twren, male\n\\\t100.000000\t2000.000000\n3.000000\t4.500000\t'=sum\n");
        QCOMPARE(parseAndFormat(bytes), "wren, male 1.25-2 100-2000 Hz #0|=sum 3-4.5 #0|");
        QCOMPARE(parseAndFormat(encodeUtf16(bytes)), parseAndFormat(bytes));
    }

    void makesLabelNamesUnique() {
        QCOMPARE(
            parseAndFormat(
                "1,5\t2,125\tcall\r\n\\\t-1\t-1\r\n3\t3\tpoint\r\n4\t5\tcall\r\n\\\t50\t-1\r\n6\t7\r\n8\t9\tcall 2"),
            "call 1.5-2.125 #0|call 2 4-5 50-1e+09 Hz #0|selection 1 6-7 #0|call 2 2 8-9 #0|point 3-3 #0|");
    }

    void writesAndReadsRavenTables() {
        const std::string header =
            "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\t";
        QCOMPARE(serializeAnnotations(makeTwoAnnotations(), formats::AnnotationFormat::Raven),
                 header +
                     "Annotation\tScore\tClass\tVerdict\tNote\n"
                     "1\tSpectrogram 1\t1\t1.250000\t2.000000\t100.0000\t2000.0000\twren, male\t0.750000\t\t\t\n"
                     "2\tSpectrogram 1\t2\t3.000000\t4.500000\t0.0000\t8000.0000\t'=sum\t-0.500000\t\t\t\n");
        const std::string multiFileTable =
            serializeAnnotations(makeTwoAnnotations("/b.wav", 60), formats::AnnotationFormat::Raven);
        QVERIFY(multiFileTable.starts_with(header + "Begin Path\tFile Offset (s)\t"));
        LAGLENS_CONTAINS(multiFileTable.c_str(), "63.000000\t64.500000\t0.0000\t8000.0000\t/b.wav\t3.000000");
        QCOMPARE(parseAndFormat(multiFileTable),
                 "wren, male 1.25-2 100-2000 Hz /a.wav#0|=sum 3-4.5 0-8000 Hz /b.wav#1|");
    }

    void deduplicatesRavenSelectionsPerChannel() {
        QCOMPARE(parseAndFormat("Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tBegin Path\tSpecies\n"
                                "1\tWaveform 1\t1\t1\t2\tC:\\a.wav\twren\n1\tSpectrogram 1\t1\t1\t2\tC:\\a.wav\twren\n"
                                "1\tWaveform 1\t2\t1\t2\tC:\\a.wav\twren\n2\tWaveform 1\t1\t5\t6\tC:\\a.wav\twren\n"),
                 "wren 1-2 C:/a.wav#0|wren 1-2 C:/a.wav#1|wren 2 5-6 C:/a.wav#0|");
    }

    void writesSonicVisualiserRegions() {
        QCOMPARE(serializeAnnotations(makeTwoAnnotations(), formats::AnnotationFormat::SonicVisualiser).c_str(),
                 "time,value,duration,label\n1.250000,0.750000,0.750000,\"wren, male\"\n"
                 "3.000000,-0.500000,1.500000,'=sum\n");
    }

    void ignoresOtherTables() {
        for (const char* bytes : {"", "name\tstart\tlength_s\n1\t2\t3\n", "1,2,3\n", "1\t2\t3\t4\n"})
            QCOMPARE(parseAndFormat(bytes), "neither");
    }

    void rejectsInvalidOrAmbiguousAnnotations() {
        const auto captureParseError = [](const std::string& bytes) {
            return captureErrorMessage([&] { parseAndFormat(bytes); });
        };
        LAGLENS_CONTAINS(captureParseError("1\t2\ta\n4\tx\tb\n"), "in.txt, line 2");
        LAGLENS_CONTAINS(captureParseError("1\t2\ta\n4\n"), "line 2");
        LAGLENS_CONTAINS(captureParseError("1\t1\ta\n"), "no time range");
        LAGLENS_CONTAINS(captureParseError("Begin Time (s)\tEnd Time (s)\tBegin File\n1\t2\ta.wav\n61\t62\tb.wav\n"),
                         "File Offset");
        LAGLENS_CONTAINS(captureParseError("Begin Time (s)\tEnd Time (s)\tChannel\n1\t2\t0\n"), "count from 1");
        for (const auto format : {formats::AnnotationFormat::Audacity, formats::AnnotationFormat::SonicVisualiser})
            LAGLENS_CONTAINS(
                captureErrorMessage([&] { serializeAnnotations(makeTwoAnnotations("/b.wav", 60), format); }),
                "one recording");
    }
};

LAGLENS_TEST(AnnotationsTest)

}  // namespace laglens::test

#include "annotations_test.moc"
