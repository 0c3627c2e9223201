include(GNUInstallDirs)

# The agent looks for the shim beside itself. The shim goes first, since an old agent can use a new one.
install(TARGETS berth-shim berth)

# Nothing goes to /etc, where it would overwrite the machine's configuration.
install(FILES berth.hcl DESTINATION ${CMAKE_INSTALL_DATADIR}/berth)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/examples DESTINATION ${CMAKE_INSTALL_DATADIR}/berth)
install(FILES ${PROJECT_SOURCE_DIR}/README.md TYPE DOC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs TYPE DOC)

install(CODE "
  set(BERTH \"$<TARGET_FILE:berth>\")
  set(BERTH_BINDIR \"${CMAKE_INSTALL_BINDIR}\")
  set(BERTH_DATADIR \"${CMAKE_INSTALL_DATADIR}\")")
install(SCRIPT install_generated.cmake)
