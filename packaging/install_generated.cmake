# Runs at installation, when the prefix is known. The program writes its own manual and completions.
# Needs BERTH, BERTH_BINDIR and BERTH_DATADIR.
foreach(folder BERTH_BINDIR BERTH_DATADIR)
  cmake_path(ABSOLUTE_PATH ${folder} BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}")
  cmake_path(ABSOLUTE_PATH ${folder})
endforeach()

# Not in the build folder, which `sudo cmake --install` would fill with root's files.
execute_process(COMMAND mktemp -d OUTPUT_VARIABLE drafts OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)

# A macro, so that file(INSTALL) adds to install_manifest.txt.
macro(install_completion shell folder name)
  execute_process(COMMAND "${BERTH}" completion script ${shell} OUTPUT_FILE "${drafts}/${name}" COMMAND_ERROR_IS_FATAL ANY)
  file(INSTALL "${drafts}/${name}" DESTINATION "${BERTH_DATADIR}/${folder}" TYPE FILE)
endmacro()

install_completion(bash bash-completion/completions berth)
install_completion(fish fish/vendor_completions.d berth.fish)
if(BERTH_DATADIR STREQUAL "/usr/share" AND EXISTS /etc/debian_version)
  install_completion(zsh zsh/vendor-completions _berth)
else()
  install_completion(zsh zsh/site-functions _berth)
endif()

execute_process(COMMAND "${BERTH}" manual "${drafts}/man1" OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)
file(GLOB pages "${drafts}/man1/*")
file(INSTALL ${pages} DESTINATION "${BERTH_DATADIR}/man/man1" TYPE FILE)

string(REPLACE "%" "%%" BINDIR "${BERTH_BINDIR}")
configure_file("${CMAKE_CURRENT_LIST_DIR}/berth.service.in" "${drafts}/berth.service" @ONLY)
file(INSTALL "${drafts}/berth.service" DESTINATION "${CMAKE_INSTALL_PREFIX}/lib/systemd/system" TYPE FILE)

file(REMOVE_RECURSE "${drafts}")
