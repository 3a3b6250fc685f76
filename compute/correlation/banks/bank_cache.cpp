#include "compute/correlation/banks/bank_cache.h"

#include <tuple>
#include <unordered_map>
#include <utility>

#include "compute/correlation/banks/bank_setup.h"

namespace laglens {

struct PreparedBank {
    KernelBank bank;
    std::unique_ptr<Scanner> scanner;
    std::vector<Samples> waveforms;  ///< Set if it is cached. Keeps their addresses from being reused.

    bool matches(const KernelBank& other, std::span<const Samples* const> otherWaveforms) const {
        const auto getSettings = [](const KernelBank& element) {
            return std::tie(element.score, element.fftSize, element.tolerance, element.spectrogram);
        };
        const auto getShape = [](const BankKernel& kernel) {
            return std::tie(kernel.length, kernel.lengthIndex, kernel.firstRow, kernel.rowCount);
        };
        const auto isSameWaveform = [](const Samples& waveform, const Samples* otherWaveform) {
            return waveform.data() == otherWaveform->data() && waveform.size() == otherWaveform->size();
        };
        return getSettings(bank) == getSettings(other) &&
               std::ranges::equal(waveforms, otherWaveforms, isSameWaveform) &&
               std::ranges::equal(bank.kernels, other.kernels, {}, getShape, getShape);
    }
};

/// Each chunk uses the banks in the same order, so a full cache keeps its entries: evicting would make every use a
/// miss.
class BankCache {
public:
    explicit BankCache(const Backend& backend) : m_backend(backend) {}

    std::shared_ptr<PreparedBank> find(const KernelBank& bank, std::span<const Samples* const> waveforms) {
        // The capacity shrinks after the device has run out of memory.
        if (const Index maxBytes = 2 * m_backend.channelScoreCapacity();
            std::exchange(m_maxDeviceBytes, maxBytes) != maxBytes) {
            m_entries.clear();
            m_waveformSizes.clear();
            m_hostBytes = m_deviceBytes = 0;
        }
        const auto entry =
            std::ranges::find_if(m_entries, [&](const auto& element) { return element->matches(bank, waveforms); });
        return entry != m_entries.end() ? *entry : nullptr;
    }

    void insertIfFits(const std::shared_ptr<PreparedBank>& prepared, std::span<const Samples* const> waveforms) {
        constexpr Index kMaxHostBytes = 256 << 20;
        constexpr std::size_t kMaxEntryCount = 256;
        constexpr Index kBytesPerSpectrumPoint = 6;  // In float32 and in float16.
        const KernelBank& bank = prepared->bank;
        const Index waveformBytes = bank.sampleCount() * sizeof(float);
        const Index spectrumBytes = kBytesPerSpectrumPoint * bank.kernelCount() * bank.rows().size() * bank.fftSize;
        const Index hostBytes = m_hostBytes + waveformBytes + (m_backend.isGpu() ? 0 : spectrumBytes);
        const Index deviceBytes = m_deviceBytes + (m_backend.isGpu() ? waveformBytes + spectrumBytes : 0);
        if (hostBytes > kMaxHostBytes || deviceBytes > m_maxDeviceBytes || m_entries.size() == kMaxEntryCount) return;
        m_hostBytes = hostBytes;
        m_deviceBytes = deviceBytes;
        for (const Samples* waveform : waveforms) prepared->waveforms.push_back(*waveform);
        m_entries.push_back(prepared);
        m_waveformSizes.clear();
    }

    bool contains(const Samples& waveform) {
        if (m_waveformSizes.empty()) {
            for (const std::shared_ptr<PreparedBank>& entry : m_entries) {
                for (const Samples& element : entry->waveforms) m_waveformSizes[element.data()] = element.size();
            }
        }
        const auto entry = m_waveformSizes.find(waveform.data());
        return entry != m_waveformSizes.end() && entry->second == waveform.size();
    }

private:
    const Backend& m_backend;
    std::vector<std::shared_ptr<PreparedBank>> m_entries;
    std::unordered_map<const void*, Index> m_waveformSizes;  ///< Of all entries, by address. Filled on demand.
    Index m_hostBytes = 0;
    Index m_deviceBytes = 0;
    Index m_maxDeviceBytes = 0;
};

std::shared_ptr<BankCache> enableBankCache(Backend& backend) {
    std::shared_ptr<BankCache> cache = backend.bankCache.lock();
    if (!cache) backend.bankCache = cache = std::make_shared<BankCache>(backend);
    return cache;
}

bool areInCachedBanks(const Backend& backend, std::span<const Kernel> kernels) {
    const std::shared_ptr<BankCache> cache = backend.bankCache.lock();
    return cache && std::ranges::all_of(kernels, [&](const Kernel& kernel) {
               return kernel.channels.size() == 1 && cache->contains(kernel.waveform());
           });
}

std::shared_ptr<Scanner> prepareBank(Backend& backend, KernelBank& bank, std::span<const Samples* const> waveforms,
                                     const std::function<Samples(int kernel)>& getCells) {
    const std::shared_ptr<BankCache> cache = backend.bankCache.lock();
    std::shared_ptr<PreparedBank> prepared = cache ? cache->find(bank, waveforms) : nullptr;
    if (prepared) {
        bank = prepared->bank;
    } else {
        fillBank(bank, [&](int kernel) { return getCells ? getCells(kernel) : waveforms[kernel]->unowned(); });
        prepared = std::make_shared<PreparedBank>(PreparedBank{bank});
        prepared->scanner = backend.createScanner(prepared->bank);
        if (cache) cache->insertIfFits(prepared, waveforms);
    }
    return {prepared, prepared->scanner.get()};
}

}  // namespace laglens
