# The same targets as native_libraries.cmake, for the wasm build. scripts/lib/npm.sh passes:
#   WEBKILN_HEADERS  the include folder of the native toolchain, for the libraries that are only headers
#   WEBKILN_SOURCES  a folder with the sources of packaging/npm/sources.txt
#   WEBKILN_PROTOC   the protoc of that protobuf

# Links to just these, because that folder also has the headers of a later protobuf.
set(headers ${PROJECT_BINARY_DIR}/include)
file(MAKE_DIRECTORY ${headers})
foreach(entry CLI eigen3/Eigen eigen3/unsupported flatbuffers fmt nlohmann xsimd xxhash.h)
  cmake_path(GET entry FILENAME name)
  file(CREATE_LINK ${WEBKILN_HEADERS}/${entry} ${headers}/${name} SYMBOLIC)
endforeach()
set(FLATBUFFERS_INCLUDE_DIR ${headers})
set(XXHASH_INCLUDE_DIR ${headers})
# The one file that calls into fmt holds its code.
set_property(SOURCE transpiler/support/error.cpp PROPERTY COMPILE_DEFINITIONS FMT_HEADER_ONLY)
# xxhash.h would reach this header from inside extern "C", where its templates do not compile.
set_property(SOURCE transpiler/support/hash.cpp PROPERTY COMPILE_OPTIONS -include emscripten.h)
# Nothing here includes zlib: host/javascript has JavaScript compress.
foreach(library Eigen3::Eigen fmt::fmt nlohmann_json::nlohmann_json CLI11::CLI11 xsimd absl::strings ZLIB::ZLIB)
  add_library(${library} INTERFACE IMPORTED)
  target_include_directories(${library} INTERFACE ${headers})
endforeach()

set(from ${WEBKILN_SOURCES}/protobuf/google/protobuf)
set(lite any_lite arena arenastring arenaz_sampler extension_set generated_enum_util generated_message_tctable_lite
    generated_message_util implicit_weak_message inlined_string_field io/coded_stream io/strtod io/zero_copy_stream
    io/zero_copy_stream_impl io/zero_copy_stream_impl_lite map message_lite parse_context repeated_field
    repeated_ptr_field stubs/common stubs/int128 stubs/status stubs/stringpiece stubs/stringprintf
    stubs/structurally_valid stubs/strutil wire_format_lite)
list(TRANSFORM lite REPLACE ".+" "${from}/\\0.cc")
add_library(protobuf STATIC ${lite})
target_include_directories(protobuf SYSTEM PUBLIC ${WEBKILN_SOURCES}/protobuf)
add_library(protobuf::libprotobuf ALIAS protobuf)
target_include_directories(absl::strings INTERFACE ${PROJECT_SOURCE_DIR}/packaging/npm/include)
target_link_libraries(absl::strings INTERFACE protobuf)

set(messages onnx/onnx-ml onnx/onnx-operators-ml onnx/onnx-data)
list(TRANSFORM messages APPEND .proto OUTPUT_VARIABLE protos)
list(TRANSFORM messages REPLACE ".+" "${PROJECT_BINARY_DIR}/messages/\\0.pb.cc" OUTPUT_VARIABLE generated)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/messages)
add_custom_command(
  OUTPUT ${generated}
  COMMAND ${WEBKILN_PROTOC} --cpp_out=${PROJECT_BINARY_DIR}/messages ${protos}
  WORKING_DIRECTORY ${WEBKILN_SOURCES}/onnx
  COMMENT "Generating ONNX's messages"
  VERBATIM)
add_library(onnx_proto STATIC ${generated})
target_include_directories(onnx_proto SYSTEM PUBLIC ${PROJECT_BINARY_DIR}/messages ${WEBKILN_SOURCES}/onnx)
target_compile_definitions(onnx_proto PUBLIC ONNX_ML=1 ONNX_NAMESPACE=onnx ONNX_USE_LITE_PROTO __ONNX_NO_DOC_STRINGS)
target_link_libraries(onnx_proto PUBLIC protobuf)
add_library(ONNX::onnx_proto ALIAS onnx_proto)

# webkiln uses the text parser, and the bodies of the operators that are functions.
set(from ${WEBKILN_SOURCES}/onnx/onnx)
file(GLOB_RECURSE definitions ${from}/defs/*.cc)
add_library(onnx STATIC ${definitions} ${from}/common/assertions.cc ${from}/common/status.cc
            ${from}/shape_inference/implementation.cc ${from}/checker.cc ${from}/inliner/inliner.cc)
target_link_libraries(onnx PUBLIC onnx_proto)
add_library(ONNX::onnx ALIAS onnx)

foreach(library protobuf onnx_proto onnx)
  target_compile_options(${library} PRIVATE -w)
endforeach()
