#include "transpiler/support/paths.h"

#include <catch2/catch_test_macros.hpp>

namespace webkiln {
namespace {

TEST_CASE("the folder of a file at a root keeps that root") {
  CHECK(folder_of("model.onnx").empty());
  CHECK(folder_of("/model.onnx") == "/");
  // "C:" alone would be the current folder of that drive.
  CHECK(folder_of("C:/model.onnx") == "C:/");
  CHECK(folder_of("C:/") == "C:/");
  CHECK(folder_of("//server/share/model.onnx") == "//server/share");
}

TEST_CASE("a name on a drive or a server is absolute") {
  CHECK(path_in("models", "D:/kernels/a.js") == "D:/kernels/a.js");
  CHECK(path_in("models", "//server/share/a.js") == "//server/share/a.js");
  CHECK(path_in("C:/", "a.js") == "C:/a.js");
  CHECK(path_in("models", "conv:0/w.bin") == "models/conv:0/w.bin");
}

TEST_CASE("dots do not climb past a drive, and a server keeps its two slashes") {
  CHECK(normal_path("C:/a/../../b") == "C:/b");
  CHECK(normal_path("//server/share/./a/../b") == "//server/share/b");
  CHECK(lies_in("C:/a/b", "C:/"));
  CHECK_FALSE(lies_in("D:/a/b", "C:/a"));
  CHECK_FALSE(lies_in("//other/share/a", "//server/share"));
}

}  // namespace
}  // namespace webkiln
