#include <QFile>
#include <QTemporaryDir>

#include "app/formats/common/binary.h"
#include "app/formats/lazy_recording.h"
#include "compute/data/lazy_samples.h"
#include "tests/support/test.h"

namespace laglens::test {

class LazyNpyTest : public QObject {
    Q_OBJECT

private slots:
    void loadedBlocksMatchFileValues_data() {
        QTest::addColumn<QByteArray>("description");
        QTest::addColumn<bool>("isInterleaved");
        QTest::addColumn<bool>("hasColumns");
        QTest::newRow("rows") << QByteArray("'fortran_order': False, 'shape': (3, 20000)") << false << false;
        QTest::newRow("Fortran order") << QByteArray("'fortran_order': True, 'shape': (3, 20000)") << true << false;
        QTest::newRow("columns") << QByteArray("'fortran_order': False, 'shape': (20000, 3)") << true << true;
    }

    void loadedBlocksMatchFileValues() {
        QFETCH(QByteArray, description);
        QFETCH(bool, isInterleaved);
        QFETCH(bool, hasColumns);
        constexpr Index kRowCount = 3;
        constexpr Index kRowLength = 20'000;
        const auto getValue = [](Index row, Index time) { return static_cast<std::int16_t>(time - 9000 * row); };
        const QByteArray header = ("{'descr': '<i2', " + description + '}').leftJustified(117) + '\n';
        std::string bytes("\x93NUMPY\1\0", 8);
        formats::appendNumber(bytes, static_cast<std::uint16_t>(header.size()));
        bytes += header.toStdString();
        for (Index index = 0; index < kRowCount * kRowLength; ++index) {
            formats::appendNumber(bytes, isInterleaved ? getValue(index % kRowCount, index / kRowCount)
                                                       : getValue(index / kRowLength, index % kRowLength));
        }
        const QTemporaryDir directory;
        QFile file(directory.filePath("x.npy"));
        QVERIFY(file.open(QIODevice::WriteOnly));
        file.write(bytes.data(), std::ssize(bytes));
        file.close();

        const formats::ReadOptions options{.layout =
                                               hasColumns ? formats::Layout::Columns : formats::Layout::Automatic};
        const formats::Recording recording = formats::openLazyRecording(file.fileName(), options, 1).recording;
        QCOMPARE(std::ssize(recording.traces), kRowCount);
        for (Index row = 0; row < kRowCount; ++row) {
            const Trace& trace = recording.traces[row];
            QVERIFY(isLazy(trace));
            QCOMPARE(trace.length(), kRowLength);
            QCOMPARE(computeRunStatistics(trace.segments.front().samples).front().mean, 9999.5 - 9000 * row);
            const Samples block = trace.samplesIn({19'900, kRowLength});
            for (Index index = 0; index < 100; ++index)
                QCOMPARE(block[index], double{1} * getValue(row, 19'900 + index));
        }
    }
};

LAGLENS_TEST(LazyNpyTest)

}  // namespace laglens::test

#include "lazy_npy_test.moc"
