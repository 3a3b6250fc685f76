# Everything that ./run needs, for machines without root or without a CUDA toolkit:
#   conda env create --file environment.yml && conda activate laglens && ./run
name: laglens
channels:
  - conda-forge
  - nodefaults
dependencies:
  # nvcc cannot be installed beside a later GCC.
  - gxx_linux-64=15
  - sysroot_linux-64=2.28
  - cmake>=4.4
  - ninja
  - pkg-config
  - cli11
  - eigen
  - ffmpeg>=5.1
  - fftw
  - hdf5
  - libarchive
  - libsndfile
  - mpg123
  - soxr
  - tbb-devel
  - zlib

  # The window and figures. Poppler checks PDF figures in the tests.
  - qt6-main
  - qt6-charts
  - qt6-multimedia
  - libgl-devel
  - fonts-conda-ecosystem
  - poppler

  # The Python module.
  - python>=3.11

  # The CUDA module. The driver compiles some of cuFFT's kernels, and driver 580 knows nothing later than CUDA 13.0.
  - cuda-version=13.0
  - cuda-nvcc
  - cuda-cudart-static
  - libcufft-dev
  - libcublas-dev
