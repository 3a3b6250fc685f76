#include "compute/dsp/generators.h"

#include <numeric>

#include "compute/core/error.h"
#include "tests/dsp/signals.h"
#include "tests/support/test.h"

namespace laglens::test {

class GeneratorsTest : public QObject {
    Q_OBJECT

private slots:
    void everyShapeHasUnitEnergyAndRoundTrips() {
        for (const std::string shape : Generator::kShapeNames) {
            const Generator generator = Generator::parse(shape + ",count=5,low=200,high=900.5,length=0.05,cycles=7");
            QVERIFY(Generator::parse(generator.toText()) == generator);
            const Dictionary kernels = generateKernels(generator, 8000);
            QCOMPARE(kernels.size(), 5);
            for (const Kernel& kernel : kernels) {
                const std::vector<double> values = kernel.waveform().toDoubles();
                QCOMPARE(std::inner_product(values.begin(), values.end(), values.begin(), 0.0), 1.0);
                QVERIFY(kernel.length() <= 401);
            }
        }
    }

    void gammatoneLengthDecreasesWithFrequency() {
        const Dictionary kernels = generateKernels({}, 8000);
        QCOMPARE(kernels[1].name, "gammatone 113.07 Hz");
        QCOMPARE(kernels[0].length(), 500);
        QCOMPARE(kernels[1].length(), 497);
        QCOMPARE(kernels[63].length(), 45);
    }

    void rickerWaveletMatchesFormula() {
        const Samples waveform = generateKernels(Generator::parse("ricker,count=1,low=5,high=5"), 100)[0].waveform();
        const Index middle = waveform.size() / 2;
        const double squared = std::pow(std::numbers::pi * 5 * 0.07, 2);
        QCOMPARE(waveform[middle + 7] / waveform[middle], (1 - 2 * squared) * std::exp(-squared));
    }

    void rejectsInvalidGenerators() {
        for (const char* text : {"sine", "morlet,count=0", "morlet,count=1.5", "morlet,low=9,high=2", "chirp,tilt=1",
                                 "chirp,low", "ricker,high=4000", "chirp,length=1e9", "chirp,length=1e-9"}) {
            QVERIFY_THROWS_EXCEPTION(UsageError, generateKernels(Generator::parse(text), 8000));
        }
    }
};

LAGLENS_TEST(GeneratorsTest)

}  // namespace laglens::test

#include "generators_test.moc"
