#include <sndfile.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <QDir>
#include <QScopeGuard>
#include <QTemporaryDir>

#include <array>
#include <cmath>
#include <csignal>
#include <fstream>
#include <thread>

#include "app/formats/array/npy_writer.h"
#include "app/formats/audio/wav_writer.h"
#include "app/formats/seismic/sac_writer.h"
#include "app/formats/text/csv_writer.h"
#include "app/formats/text/table.h"
#include "tests/formats/reading.h"

namespace laglens::test {
namespace {

QByteArray readFileContents(const QString& path) {
    QFile file(path);
    return file.open(QIODevice::ReadOnly) ? file.readAll() : "unreadable";
}

formats::Recording writeAndReadBack(const std::function<void(formats::OutputFile&)>& write) {
    const QTemporaryDir directory;
    formats::OutputFile file(directory.filePath("out"));
    write(file);
    file.commit();
    return formats::readRecording(directory.filePath("out"));
}

std::string captureCsv(const std::function<void(formats::CsvWriter&)>& write) {
    std::string text;
    formats::CsvWriter csv(text);
    write(csv);
    csv.flush();
    return text;
}

}  // namespace

class WritersTest : public QObject {
    Q_OBJECT

private slots:

    void replacesAFileOnlyOnCommit() {
        const QTemporaryDir directory;
        const QString path = directory.filePath("out");
        formats::writeFile(path, "old");
        formats::OutputFile(path).write("abandoned");
        QCOMPARE(readFileContents(path), "old");
        QCOMPARE(QDir(directory.path()).entryList(QDir::Files | QDir::Hidden), QStringList{"out"});
        formats::writeFile(path, "new");
        QCOMPARE(readFileContents(path), "new");
        LAGLENS_CONTAINS(captureErrorMessage([&] { formats::writeFile(directory.filePath("absent/out"), ""); }),
                         "directory does not exist");
    }

    void supportsMaxLengthFileNames() {
        const QTemporaryDir directory;
        const QString path = directory.filePath(QString(127, u'ü') + 'n');
        formats::writeFile(path, "old");
        QFile::setPermissions(path, QFile::ReadOwner | QFile::WriteOwner);
        const QFile::Permissions permissions = QFile::permissions(path);
        formats::OutputFile(path).write("abandoned");
        QCOMPARE(readFileContents(path), "old");
        formats::writeFile(path, "new");
        QCOMPARE(readFileContents(path), "new");
        QCOMPARE(QFile::permissions(path), permissions);
        QCOMPARE(QDir(directory.path()).entryList(QDir::Files | QDir::Hidden).size(), 1);
        LAGLENS_CONTAINS(captureErrorMessage([&] { const formats::OutputFile file(path + 'n'); }), "too long");

        const QString sidecarPath = formats::appendPathSuffix(path, ".csv");
        QVERIFY(sidecarPath.startsWith(path.chopped(10)) && sidecarPath.endsWith(".csv") &&
                !sidecarPath.contains(QChar::ReplacementCharacter));
        QVERIFY(sidecarPath != formats::appendPathSuffix(path.chopped(1) + 'm', ".csv"));
        formats::writeFile(sidecarPath, "fits");
        QCOMPARE(formats::appendPathSuffix(path.chopped(3), ".text"), path.chopped(3) + ".text");
    }

    void neverOverwritesAnInput() {
        const QTemporaryDir directory;
        const QString input = directory.filePath("input");
        formats::writeFile(input, "data");
        QVERIFY(QFile::link(input, directory.filePath("soft")));
        QCOMPARE(link(qPrintable(input), qPrintable(directory.filePath("hard"))), 0);
        for (const char* name : {"input", "./input", "soft", "hard"}) {
            LAGLENS_CONTAINS(captureErrorMessage([&] { formats::writeFile(directory.filePath(name), "", {input}); }),
                             "it is the input");
        }
        LAGLENS_CONTAINS(captureErrorMessage([&] { formats::writeFile(input, "", {directory.path()}); }),
                         "it is the input");
        QCOMPARE(readFileContents(input), "data");
    }

    void reportsAFullDiskAndKeepsTheOldFile() {
        LAGLENS_CONTAINS(captureErrorMessage([] { formats::writeFile("/dev/full", "data"); }),
                         "/dev/full: cannot be written");
        const QTemporaryDir directory;
        formats::writeFile(directory.filePath("out"), "old");
        rlimit originalLimit{};
        getrlimit(RLIMIT_FSIZE, &originalLimit);
        const rlimit reducedLimit{1000, originalLimit.rlim_max};
        std::signal(SIGXFSZ, SIG_IGN);
        setrlimit(RLIMIT_FSIZE, &reducedLimit);
        const QString error =
            captureErrorMessage([&] { formats::writeFile(directory.filePath("out"), std::string(5000, 'x')); });
        setrlimit(RLIMIT_FSIZE, &originalLimit);
        LAGLENS_CONTAINS(error, "cannot be written");
        QCOMPARE(readFileContents(directory.filePath("out")), "old");
    }

    void writesAndReadsPipes() {
        formats::writeFile("/dev/null", "data");
        std::array<int, 2> pipeDescriptors{};
        QCOMPARE(pipe(pipeDescriptors.data()), 0);
        const auto readDescriptorGuard = qScopeGuard([&] { close(pipeDescriptors[0]); });
        {
            formats::OutputFile file("/dev/fd/" + QString::number(pipeDescriptors[1]));
            formats::NpyWriter array(file, {2});
            LAGLENS_CONTAINS(captureErrorMessage([&] { array.writeAt(1, std::array{2.0F}); }), "not a pipe");
            array.append(std::array{1.0F, 2.0F});
            file.commit();
        }
        close(pipeDescriptors[1]);
        QCOMPARE(getSampleValues(formats::readRecording("/dev/fd/" + QString::number(pipeDescriptors[0])).traces.at(0)),
                 Values({1, 2}));
    }

    void formatsCsvNumbers() {
        QCOMPARE(captureCsv([](formats::CsvWriter& csv) {
                     csv.integer(-5).number(0.1).number(0.1F).number(100000.0).number(NAN).number(-1e-30).endRow();
                 }),
                 "-5,0.1,0.1,100000,,-1e-30\n");
        QCOMPARE(
            captureCsv([](formats::CsvWriter& csv) {
                csv.fixed(-0.0625, 6).fixed(0.9999996, 6).fixed(-1e-9, 3).fixed(2.6, 0).fixed(1e20, 9).fixed(NAN, 2);
            }),
            "-0.062500,1.000000,0.000,3,1e+20,");
        QCOMPARE(captureCsv([](formats::CsvWriter& csv) { csv.blank().utc(kEncodedStart).utc({}); }),
                 ",2020-02-29T12:00:00.000000Z,");
    }

    void escapesCsvTextAndFormulas() {
        QCOMPARE(captureCsv([](formats::CsvWriter& csv) {
                     csv.writeHeader({"=1+1", " @a", "-2+3", "-5", "a;=b", "say \"x\""});
                 }),
                 "'=1+1,' @a,'-2+3,-5,\"a;=b\",\"say \"\"x\"\"\"\n");
        const std::vector<std::string> names{"=SUM(A1,B1)", "#1", "%2", "\"a\"", std::string(100'000, 'x')};
        const std::string text = captureCsv([&](formats::CsvWriter& csv) {
            csv.writeHeader({"name", "n"});
            for (const std::string& name : names) csv.text(name).integer(1).endRow();
        });
        const formats::Table table = formats::Table::parse("names", text, {"name"});
        QCOMPARE(table.rowCount(), names.size());
        for (Index row = 0; row < table.rowCount(); ++row) QCOMPARE(table.getText(row, 0), names[row]);
    }

    void writesNpyInAnyOrder() {
        const formats::Recording recording = writeAndReadBack([](formats::OutputFile& file) {
            formats::NpyWriter array(file, {2, 2}, formats::NpyWriter::Type::Float64);
            array.writeAt(2, std::array{3.0F, 4.0F});
            QVERIFY_THROWS_EXCEPTION(Error, array.finish());
            array.writeAt(0, std::array{1.0F});
            array.append(Samples(Values{0.1}));
            array.finish();
        });
        QCOMPARE(formatTraces(recording.traces), "out:0: 1 0.1 | out:1: 3 4");
    }

    void writesWavWithoutClipping() {
        const std::vector channels{Samples(std::vector<float>{2000, NAN, -3}), Samples(Values{100000001})};
        const formats::Recording recording =
            writeAndReadBack([&](formats::OutputFile& file) { formats::writeWav(file, channels, 8000); });
        QCOMPARE(formatTraces(recording.traces), "out:0@8000: 2000 0 -3 | out:1@8000: 100000001 0 0");
        QCOMPARE(joinWarnings(recording.warnings), "");
        LAGLENS_CONTAINS(
            captureErrorMessage(
                [&] { writeAndReadBack([&](formats::OutputFile& file) { formats::writeWav(file, channels, 0.5); }); }),
            "whole rates");
    }

    /// Writes through a pipe into a sparse file, to save disk space.
    void writesWavBeyond4Gigabytes() {
        constexpr Index kFrameCount = (Index{1} << 20) + 1000;
        std::vector<float> lastChannel(kFrameCount);
        lastChannel.back() = 7;
        std::vector<Samples> channels(1024);
        channels.back() = Samples(lastChannel);
        const QTemporaryDir directory;
        const QString pipe = directory.filePath("pipe");
        QCOMPARE(mkfifo(qPrintable(pipe), 0600), 0);
        std::jthread copier([&] {
            std::ifstream in(pipe.toStdString(), std::ios::binary);
            std::ofstream out(directory.filePath("out").toStdString(), std::ios::binary);
            const std::string zeros(1 << 16, '\0');
            for (std::string block = zeros; in.read(block.data(), std::ssize(block)).gcount() > 0;)
                block == zeros ? out.seekp(in.gcount(), std::ios::cur) : out.write(block.data(), in.gcount());
        });
        {
            formats::OutputFile file(pipe);
            formats::writeWav(file, channels, 8000);
            file.commit();
        }
        copier.join();

        SF_INFO info{};
        const std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> audioFile(
            sf_open(qPrintable(directory.filePath("out")), SFM_READ, &info), sf_close);
        QCOMPARE(info.format, SF_FORMAT_RF64 | SF_FORMAT_FLOAT);
        QCOMPARE(info.frames, kFrameCount);
        std::vector<float> frame(channels.size());
        sf_seek(audioFile.get(), kFrameCount - 1, SEEK_SET);
        QCOMPARE(sf_readf_float(audioFile.get(), frame.data(), 1), 1);
        QCOMPARE(frame.back(), 7);
    }

    void writesSacWithItsTimes() {
        for (const double rate : {250.0, 99.9999313354492}) {
            Trace trace = Trace::of("XX.TEST..HHZ", Samples(Values{1, 2}), rate);
            trace.segments.push_back({3, Samples(Values{4})});
            trace.start = kEncodedStart + std::chrono::microseconds(123'456);
            const formats::Recording recording =
                writeAndReadBack([&](formats::OutputFile& file) { formats::writeSac(file, trace); });
            QCOMPARE(formatTraces(recording.traces), formatTraces({trace}));
            QCOMPARE(recording.traces[0].start, trace.start);
        }
    }
};

LAGLENS_TEST(WritersTest)

}  // namespace laglens::test

#include "writers_test.moc"
