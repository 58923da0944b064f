include(${CMAKE_CURRENT_LIST_DIR}/wasm_library.cmake)

# Builds the TypeScript runtime, the templates and the wasm library into `target`, behind transpiler/support/embedded.h.
# Each runtime/src/NAME/index.ts becomes the self-contained piece "runtime/NAME.js".
function(webkiln_embed target)
  # esbuild and Terser build the runtime, and the commands carry the other packages inside.
  find_program(WEBKILN_NPM npm REQUIRED)
  set(packages ${PROJECT_BINARY_DIR}/npm)
  set(installed ${packages}/node_modules/.package-lock.json)
  set(package_files .npmrc package.json package-lock.json)
  list(TRANSFORM package_files PREPEND ${PROJECT_SOURCE_DIR}/)
  set(workspace ${PROJECT_SOURCE_DIR}/runtime/package.json)
  file(MAKE_DIRECTORY ${packages}/runtime)
  add_custom_command(
    OUTPUT ${installed}
    COMMAND ${CMAKE_COMMAND} -E copy ${package_files} .
    COMMAND ${CMAKE_COMMAND} -E copy ${workspace} runtime
    COMMAND ${WEBKILN_NPM} ci --workspace runtime --ignore-scripts --prefer-offline --no-audit --no-fund --loglevel=error
    WORKING_DIRECTORY ${packages}
    DEPENDS ${package_files} ${workspace}
    COMMENT "Installing the build's npm packages"
    VERBATIM)

  set(from ${PROJECT_SOURCE_DIR}/runtime/src)
  set(to ${PROJECT_BINARY_DIR}/runtime)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${from}/*.ts)
  file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${from} ${from}/*/index.ts)
  list(TRANSFORM entries REPLACE "(.+)/index\\.ts" "${to}/\\1.js" OUTPUT_VARIABLE pieces)
  set(workers thread/index.ts worker/index.ts)
  # A task's piece has an api.ts, which goes into its bundles' index.d.ts.
  file(GLOB task_apis CONFIGURE_DEPENDS RELATIVE ${from} ${from}/*/api.ts)
  list(TRANSFORM task_apis REPLACE "api\\.ts" "index.ts" OUTPUT_VARIABLE tasks)
  list(TRANSFORM task_apis REPLACE "(.+)/api\\.ts" "${to}/\\1.d.ts" OUTPUT_VARIABLE task_types)
  list(REMOVE_ITEM entries ${workers} ${tasks})
  # Terser takes a further 5% off the pieces that a visitor fetches before the first run.
  set(terser)
  foreach(piece control core js pool wasm webgl webgpu)
    list(APPEND terser COMMAND ${packages}/node_modules/.bin/terser ${to}/${piece}.js --module --ecma 2022 --mangle
         --compress passes=2 --output ${to}/${piece}.js)
  endforeach()

  set(esbuild ${packages}/node_modules/.bin/esbuild --bundle --minify --target=es2022 --log-level=warning)
  # An alias is looked up from the working folder, so these take each package from the build's own copy.
  set(aliases @huggingface/jinja @huggingface/tokenizers @msgpack/msgpack @petamoriken/float16 acorn protobufjs
              puppeteer-core valibot)
  list(TRANSFORM aliases REPLACE ".+" "--alias:\\0=\\0")
  set(copy_types)
  foreach(api types IN ZIP_LISTS task_apis task_types)
    list(APPEND copy_types COMMAND ${CMAKE_COMMAND} -E copy ${api} ${types})
  endforeach()
  list(TRANSFORM tasks PREPEND ${from}/)
  add_custom_command(
    OUTPUT ${pieces} ${to}/api.d.ts ${task_types}
    COMMAND ${esbuild} ${entries} --format=esm --outbase=. --entry-names=[dir] --outdir=${to}
    # A banner keeps its comments, which minified code loses.
    COMMAND ${esbuild} ${workers} --format=esm --outbase=. --entry-names=[dir] --outdir=${to}
            "--banner:js=function importDirectly(url){return import(/* @vite-ignore */ url)}"
    COMMAND ${CMAKE_COMMAND} -E chdir ${packages} ${esbuild} ${aliases} ${tasks} --format=esm --outbase=${from}
            --entry-names=[dir] --outdir=${to} --legal-comments=inline
    ${terser}
    ${copy_types}
    COMMAND ${CMAKE_COMMAND} -E copy api.ts ${to}/api.d.ts
    WORKING_DIRECTORY ${from}
    DEPENDS ${sources} ${installed}
    COMMENT "Bundling the runtime"
    VERBATIM)

  # The commands that run bundles: main.js in Node, and the others in a page.
  file(GLOB_RECURSE command_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/runtime/commands/*.ts)
  set(pages pages/task.ts pages/serve.ts pages/inspect.ts)
  list(TRANSFORM pages REPLACE "(.+)\\.ts" "${to}/commands/\\1.js" OUTPUT_VARIABLE commands)
  list(APPEND commands ${to}/commands/main.js)
  list(TRANSFORM pages PREPEND ${PROJECT_SOURCE_DIR}/runtime/commands/)
  add_custom_command(
    OUTPUT ${commands}
    COMMAND ${esbuild} ${aliases} ${pages} --format=esm --external:node:* --outdir=${to}/commands/pages
    # The externals are for Firefox and for downloading browsers.
    COMMAND ${esbuild} ${aliases} ${PROJECT_SOURCE_DIR}/runtime/commands/main.ts --format=esm --platform=node
            --external:*/bidi.js --external:yargs --external:extract-zip --external:tar-fs
            --alias:proxy-agent=${PROJECT_SOURCE_DIR}/runtime/commands/host/no-proxy-agent.ts
            --outfile=${to}/commands/main.js
            "--banner:js=const require = (await import('node:module')).createRequire(import.meta.url)"
    WORKING_DIRECTORY ${packages}
    DEPENDS ${command_sources} ${sources} ${installed}
    COMMENT "Bundling the commands"
    VERBATIM)

  file(GLOB_RECURSE templates CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/templates/*)
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/write_embedded.cmake)
  set(generated ${PROJECT_BINARY_DIR}/embedded.cpp)
  webkiln_wasm_library(libraries)
  set(built ${pieces} ${to}/api.d.ts ${task_types} ${libraries} ${to}/commands/pages/inspect.js)
  # The npm package has the other scripts as files.
  if(NOT EMSCRIPTEN)
    list(APPEND built ${to}/commands/main.js ${to}/commands/pages/task.js ${to}/commands/pages/serve.js)
  endif()
  add_custom_command(
    OUTPUT ${generated}
    COMMAND ${CMAKE_COMMAND} -DOUTPUT=${generated} -DSOURCE_DIR=${PROJECT_SOURCE_DIR} "-DSOURCE_FILES=${templates}"
            -DBINARY_DIR=${PROJECT_BINARY_DIR} "-DBINARY_FILES=${built}" -P ${script}
    DEPENDS ${script} ${templates} ${built}
    COMMENT "Embedding the runtime and the templates"
    VERBATIM)
  target_sources(${target} PRIVATE ${generated})
endfunction()
