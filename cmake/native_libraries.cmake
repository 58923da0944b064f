# The libraries of the native program, as this machine has them.
find_package(Protobuf CONFIG REQUIRED)
find_package(ONNX REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(fmt REQUIRED)
find_package(nlohmann_json 3.12 REQUIRED)
find_package(CLI11 REQUIRED)
find_package(ZLIB REQUIRED)
# Protobuf needs Abseil anyway.
find_package(absl REQUIRED)
find_package(xsimd REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_path(FLATBUFFERS_INCLUDE_DIR flatbuffers/verifier.h REQUIRED)
