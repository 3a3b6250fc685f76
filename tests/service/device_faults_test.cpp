#include "tests/service/recordings.h"

namespace laglens::test {

class DeviceFaultsTest : public QObject {
    Q_OBJECT

private slots:
    void initTestCase_data() {
        QTest::addColumn<QString>("job");
        QTest::newRow("scan") << "scan long.wav --kernels kernel.wav";
        QTest::newRow("network") << "scan stereo.wav --window event stereo:0 1 0.2 --window event stereo:1 2 0.2";
        QTest::newRow("spectrogram") << "scan long.wav --window call long 70 2 --features spectrogram --top 1";
        QTest::newRow("match") << "match items.wav --library items.wav";
        QTest::newRow("pairs") << "pairs items.wav";
        QTest::newRow("sliding") << "pairs items.wav --sliding --max-lag 0.05";
        QTest::newRow("windowed") << "pairs items.wav --report windowed --length 0.1 --max-lag 0.005";
        QTest::newRow("matrix") << "matrix items.wav --top 3";
        QTest::newRow("decompose") << "decompose long.wav --kernels kernel.wav --atoms 3";
    }

    void initTestCase() {
        m_scratch.writeWav("kernel.wav", {makeTestKernel()}, kAudioRate);
        m_scratch.writeWav("long.wav", {makeSignalWithKernelAt(70'000, 100'000)}, kAudioRate);
        m_scratch.writeWav("stereo.wav", {makeSignalWithKernelAt(1000), makeSignalWithKernelAt(2000)}, kAudioRate);
        std::vector<std::vector<double>> items;
        items.reserve(12);
        for (Index item = 0; item < 12; ++item) items.push_back(makeSignalWithKernelAt(10 * item, 512));
        m_scratch.writeWav("items.wav", items, kAudioRate);
    }

    void outOfMemoryRetriesWithSmallerTiles() {
        const ProcessResult result = runWithFault("memory 3", "--backend cuda");
        LAGLENS_SUCCEEDS(result);
        QCOMPARE(result.out, runWithFault("", "--backend cpu").out);
    }

    void fatalFaultKeepsOldOutputAndSuggestsCpu() {
        for (const char* fault : {"error 1", "memory 5"}) {
            m_scratch.writeText("table.csv", "earlier");
            const ProcessResult result = runWithFault(fault, "--backend cuda --out table.csv");
            QCOMPARE(result.status, 1);
            QVERIFY2(result.errors.contains("--backend cpu does the same job"), qPrintable(result.errors));
            QCOMPARE(readTextFile(m_scratch.path("table.csv")), "earlier");
        }
    }

    void selectsDeviceByIndex() {
        LAGLENS_SUCCEEDS(runWithFault("", "--backend cuda --device 1"));
        const ProcessResult result = runWithFault("", "--backend cuda --device 2");
        QCOMPARE(result.status, 1);
        QVERIFY(result.errors.contains("only 2 GPUs"));
    }

private:
    ProcessResult runWithFault(const QString& fault, const QString& options) const {
        QFETCH_GLOBAL(QString, job);
        return m_scratch.run(job + ' ' + options,
                             {"LAGLENS_CUDA_MODULE=" + getBuildPath("failing-gpu.so"), "LAGLENS_GPU_FAULT=" + fault});
    }

    ScratchDirectory m_scratch;
};

LAGLENS_TEST(DeviceFaultsTest)

}  // namespace laglens::test

#include "device_faults_test.moc"
