# What compute/ links to. Installed too, since programs that use the engine link to the same.
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(TBB REQUIRED)
pkg_check_modules(FFTW REQUIRED IMPORTED_TARGET fftw3f fftw3)
pkg_check_modules(SOXR REQUIRED IMPORTED_TARGET soxr)
