#pragma once

#include <functional>

#include "compute/backend/backend.h"
#include "compute/backend/scanner.h"

namespace laglens {

/// While the result is alive, prepareBank reuses the banks of `backend`, so that the chunks and traces of a job share
/// their kernels' spectra. It holds at most 256 MB of host memory and one tile's worth of device memory.
std::shared_ptr<BankCache> enableBankCache(Backend& backend);

/// Whether each of `kernels` has one channel, whose waveform is in a cached bank and so has been checked before.
bool areInCachedBanks(const Backend& backend, std::span<const Kernel> kernels);

/// Fills `bank`, whose kernels' lengths and rows must be set, and returns a scanner of it. `getCells` converts a
/// waveform to a spectrogram template; for other banks it is empty.
std::shared_ptr<Scanner> prepareBank(Backend& backend, KernelBank& bank, std::span<const Samples* const> waveforms,
                                     const std::function<Samples(int kernel)>& getCells = {});

}  // namespace laglens
