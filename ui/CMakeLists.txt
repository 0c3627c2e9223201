# Bundles the web interface into ui_files.inc, which the agent includes. Nothing is written to this folder.
find_program(BERTH_NODE NAMES node nodejs REQUIRED)
find_program(BERTH_NPM npm REQUIRED)

set(BERTH_UI_DIR ${CMAKE_CURRENT_BINARY_DIR} PARENT_SCOPE)
set(manifests package.json package-lock.json .npmrc)
list(TRANSFORM manifests PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*)

add_custom_command(OUTPUT installed.stamp DEPENDS ${manifests}
  COMMAND ${CMAKE_COMMAND} -E copy ${manifests} .
  COMMAND ${BERTH_NPM} ci --omit=dev --prefer-offline --loglevel=error
  COMMAND ${CMAKE_COMMAND} -E touch installed.stamp
  COMMENT "Installing the web interface's npm packages" VERBATIM)

add_custom_command(OUTPUT ui_files.inc DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/installed.stamp build.mjs ${sources}
  COMMAND ${BERTH_NODE} ${CMAKE_CURRENT_SOURCE_DIR}/build.mjs --embed ui_files.inc
  COMMENT "Bundling the web interface" VERBATIM)

add_custom_target(ui_files DEPENDS ui_files.inc)
