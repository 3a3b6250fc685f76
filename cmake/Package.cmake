# Debian packages: laglens and laglens-dev. Qt Charts and FFTW put binaries under the GPL, which NVIDIA's libraries are
# not, so the CUDA module is in neither.
set(CPACK_GENERATOR DEB)
set(CPACK_COMPONENTS_ALL programs engine)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The laglens project" CACHE STRING "Who maintains the packages")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "cross-correlation and template matching for audio and seismic data")
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)

set(CPACK_DEBIAN_PROGRAMS_PACKAGE_NAME laglens)
set(CPACK_DEBIAN_PROGRAMS_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PROGRAMS_DESCRIPTION "Correlates recordings with a dictionary of kernels, or with each other.")
set(CPACK_DEBIAN_PROGRAMS_PACKAGE_SHLIBDEPS ON)
if(LAGLENS_WINDOW)
    # No library names these: --plot draws on Qt's off-screen platform, and needs some font.
    set(CPACK_DEBIAN_PROGRAMS_PACKAGE_DEPENDS "qt6-qpa-plugins, fonts-dejavu-core")
    set(CPACK_DEBIAN_PROGRAMS_PACKAGE_RECOMMENDS "shared-mime-info, hicolor-icon-theme")
endif()

set(CPACK_DEBIAN_ENGINE_PACKAGE_NAME laglens-dev)
set(CPACK_DEBIAN_ENGINE_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_ENGINE_DESCRIPTION "The engine's headers and static libraries, for find_package(laglens).")
set(CPACK_DEBIAN_ENGINE_PACKAGE_DEPENDS "libfftw3-dev, libsoxr-dev, libtbb-dev, pkg-config")

include(CPack)
