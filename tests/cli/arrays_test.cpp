// Scans of arrays of many channels: joined files, patterns of channels, matrices as kernels and the common mode.
#include <algorithm>
#include <cmath>
#include <random>

#include "app/formats/common/output_file.h"
#include "tests/cli/program.h"
#include "tests/formats/encoders/das_files.h"
#include "tests/formats/encoders/encoders.h"

namespace laglens::test {

class ArraysTest : public QObject {
    Q_OBJECT

private slots:
    /// Writes noise with one waveform at each of kEventPositions, as three files whose names are not in order of time.
    void initTestCase() {
        std::mt19937 random(3);
        const auto drawCount = [&] { return static_cast<double>(random() % 201) - 100; };
        m_frames.resize(kLength * kChannelCount);
        m_event.resize(kEventLength * kChannelCount);
        std::ranges::generate(m_frames, drawCount);
        std::ranges::generate(m_event, drawCount);
        for (const Index position : kEventPositions) {
            for (Index index = 0; index < std::ssize(m_event); ++index)
                m_frames[position * kChannelCount + index] += 2 * m_event[index];
        }
        for (Index part = 0; const char* name : {"b.h5", "a.h5", "c.h5"}) {
            const auto frames = std::span(m_frames).subspan(part * 1000 * kChannelCount, 1000 * kChannelCount);
            formats::writeFile(m_scratch.path(name), encodeProdml(frames, kChannelCount, {}, 10.0 * part++));
        }
    }

    void consecutiveFilesJoinUnderEarliestStem_data() { addBackendRows(); }
    void consecutiveFilesJoinUnderEarliestStem() {
        LAGLENS_FETCH_BACKEND(QFETCH);
        for (const QString options : {"", " --chunk 7", " --band 2 30", " --band 2 30 --chunk 7"}) {
            const ProcessResult result = m_scratch.run("scan a.h5 b.h5 c.h5 --window e b:* 3 0.5" + options + backend);
            verifyEventMatches(result, kChannelCount);
            QCOMPARE(result.parseRows().at(1)["trace"], "b:0");
            QVERIFY(result.parseRows().at(2)["utc"].startsWith("2020-09-13T12:27:0"));
        }
    }

    void concurrentFilesStaySeparate() {
        QVERIFY(QFile::copy(m_scratch.path("b.h5"), m_scratch.path("copy.h5")));
        const std::vector<CsvRow> rows = m_scratch.run("scan b.h5 copy.h5 --window e b:* 3 0.5").parseRows();
        QCOMPARE(rows.size(), 2);
        QCOMPARE(rows[1]["trace"], "copy:0");
    }

    void rangesSelectChannels() {
        verifyEventMatches(m_scratch.run("scan a.h5 b.h5 c.h5 --channels 10-19,25 --window e b:* 3 0.5"), 11);
        verifyEventMatches(m_scratch.run("scan a.h5 b.h5 c.h5 --channels b:1? --window e * 3 0.5"), 10);
        verifyEventMatches(m_scratch.run("scan a.h5 b.h5 c.h5 --window e b:5-12 3 0.5"), 8);
        QVERIFY(m_scratch.run("scan b.h5 --channels 50-60 --window e b:* 3 0.5").errors.contains("50-60 fits none"));
        QVERIFY(m_scratch.run("scan b.h5 --window e other:* 3 0.5").errors.contains("other:*"));
    }

    void matrixIsOneKernel() {
        formats::writeFile(m_scratch.path("k.npy"), encodeNpy("<f4", "(50, 30)", m_event));
        formats::writeFile(m_scratch.path("k.h5"), encodeProdml(m_event, kChannelCount));
        const QString command = "scan a.h5 b.h5 c.h5 --layout columns --kernels ";
        verifyEventMatches(m_scratch.run(command + "k.npy --array-kernels"), kChannelCount);
        verifyEventMatches(m_scratch.run(command + "k.npy --array-kernels --channels 10-19"), 10);
        verifyEventMatches(m_scratch.run(command + "k.h5"), kChannelCount);

        std::vector<double> rows;
        rows.reserve(Index{2} * 10 * kEventLength);
        for (Index index = 0; index < 2 * 10 * kEventLength; ++index)
            rows.push_back((index < 10 * kEventLength ? -1 : 1) *
                           m_event[index % kEventLength * kChannelCount + 10 + index / kEventLength % 10]);
        formats::writeFile(m_scratch.path("two.npy"), encodeNpy("<f4", "(2, 10, 50)", rows));
        const ProcessResult result = m_scratch.run(command + "two.npy --array-kernels --channels 10-19");
        verifyEventMatches(result, 10);
        QCOMPARE(result.parseRows().at(0)["kernel"], "two:1");
    }

    void commonModeIsRemovedInMemoryAndInChunks_data() { addBackendRows(); }
    void commonModeIsRemovedInMemoryAndInChunks() {
        LAGLENS_FETCH_BACKEND(QFETCH);
        std::vector<double> disturbed = m_frames;
        for (Index index = 0; index < std::ssize(disturbed); ++index) {
            const Index position = index / kChannelCount;
            disturbed[index] += position * position % 1999 * 5 + 3 * position;
        }
        formats::writeFile(m_scratch.path("noisy.h5"), encodeProdml(disturbed, kChannelCount));
        for (const QString mode : {"mean", "median"}) {
            const QString options =
                " --window e * 3 0.5 --band 0.5 30 --detrend linear --common-mode " + mode + backend;
            const ProcessResult expected = m_scratch.run("scan a.h5 b.h5 c.h5" + options);
            verifyEventMatches(expected, kChannelCount);
            for (const QString chunk : {"", " --chunk 7"}) {
                compareTables(m_scratch.run("scan noisy.h5" + options + chunk).parseRows(), expected.parseRows(),
                              {{"sample", "sample", 0}, {"score", "score", 1e-5}});
            }
        }
        QVERIFY(m_scratch.run("scan b.h5 --channels 3 --window e * 3 0.5 --common-mode mean")
                    .errors.contains("at least two"));
    }

private:
    static constexpr Index kChannelCount = 30;
    static constexpr Index kLength = 3000;
    static constexpr Index kEventLength = 50;
    static constexpr std::array<Index, 3> kEventPositions{300, 1975, 2600};

    static void verifyEventMatches(const ProcessResult& result, Index channelCount) {
        LAGLENS_SUCCEEDS(result);
        const std::vector<CsvRow> rows = result.parseRows();
        QCOMPARE(rows.size(), kEventPositions.size());
        for (std::size_t index = 0; index < rows.size(); ++index) {
            QCOMPARE(rows[index]["sample"].toLongLong(), kEventPositions[index]);
            QCOMPARE(rows[index]["channels"].toLongLong(), channelCount);
            QVERIFY(parseCellNumber(rows[index]["score"]) > 0.7);
        }
    }

    ScratchDirectory m_scratch;
    std::vector<double> m_frames;
    std::vector<double> m_event;
};

LAGLENS_TEST(ArraysTest)

}  // namespace laglens::test

#include "arrays_test.moc"
