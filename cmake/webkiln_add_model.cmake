# webkiln_add_model(NAME MODEL file [OUTPUT folder] [BACKENDS name...] [OPTIONS flag...] [DEPENDS file...]
#                   [TEST_DATA folder] [CHECK_OPTIONS flag...])
#
# Adds the target NAME, which compiles MODEL into OUTPUT (default: NAME, in the current binary folder) whenever the
# model, a file in DEPENDS or webkiln has changed. The target's WEBKILN_BUNDLE property is the bundle's folder.
# With TEST_DATA or CHECK_OPTIONS it also adds the test NAME_check, which runs `webkiln check`.
function(webkiln_add_model name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "MODEL;OUTPUT;TEST_DATA" "BACKENDS;OPTIONS;DEPENDS;CHECK_OPTIONS")
  if(arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "webkiln_add_model(${name}): unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  endif()
  if(NOT arg_MODEL)
    message(FATAL_ERROR "webkiln_add_model(${name}): give the model's file after MODEL")
  endif()
  if(NOT arg_OUTPUT)
    set(arg_OUTPUT ${name})
  endif()
  cmake_path(ABSOLUTE_PATH arg_MODEL)
  cmake_path(ABSOLUTE_PATH arg_OUTPUT BASE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  if(arg_BACKENDS)
    list(JOIN arg_BACKENDS "," backends)
    list(APPEND arg_OPTIONS --backend ${backends})
  endif()

  add_custom_command(
    OUTPUT ${arg_OUTPUT}/index.js
    COMMAND webkiln::webkiln compile ${arg_MODEL} -o ${arg_OUTPUT} ${arg_OPTIONS}
    DEPENDS webkiln::webkiln ${arg_MODEL} ${arg_DEPENDS}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    COMMENT "Compiling the model ${name}"
    VERBATIM)
  add_custom_target(${name} ALL DEPENDS ${arg_OUTPUT}/index.js)
  set_target_properties(${name} PROPERTIES WEBKILN_BUNDLE ${arg_OUTPUT})

  if(arg_TEST_DATA)
    list(APPEND arg_CHECK_OPTIONS --data ${arg_TEST_DATA})
  endif()
  if(arg_CHECK_OPTIONS)
    add_test(
      NAME ${name}_check
      COMMAND webkiln::webkiln check ${arg_OUTPUT} ${arg_CHECK_OPTIONS}
      WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  endif()
endfunction()
