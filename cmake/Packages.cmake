# `cpack` makes a .tar.gz and a .deb.
set(CPACK_GENERATOR TGZ)
find_program(BERTH_DPKG_SHLIBDEPS dpkg-shlibdeps)
if(BERTH_DPKG_SHLIBDEPS AND NOT CMAKE_CROSSCOMPILING)
    list(APPEND CPACK_GENERATOR DEB)
endif()
string(TOLOWER "berth-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}"
       CPACK_PACKAGE_FILE_NAME)
set(CPACK_PACKAGE_CONTACT "The berth project")
set(CPACK_PACKAGE_DESCRIPTION
    "berth lists the devices of a machine or a fleet, says whether a model fits,
and reserves the best device for a job. It needs no vendor SDK. This package
holds the command, and the libraries for C and C++.")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PRE_BUILD_SCRIPTS "${CMAKE_CURRENT_LIST_DIR}/DebianLayout.cmake")

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION utils)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
# Each is loaded or read only when it is needed.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libcurl4, libsqlite3-0, libssl3, pci.ids")
include(CPack)
