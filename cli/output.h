#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "cli/commands/commands.h"
#include "codegen/bundle/report_json.h"

// Everything that the commands print goes through here, so that no name from a model can drive the terminal.

namespace webkiln {

void print_line(std::string_view line = {});
void print_json(const Json& value);
void print_warning(std::string_view message);
/// Prints what another webkiln command wrote to stderr.
void pass_on_warnings(std::string_view lines);
void print_error(std::string_view message, int exit_code, Format format);

/// Lines up the cells of each column. The letters of `alignment` say which side: 'l' or 'r'.
void print_table(const std::vector<std::vector<std::string>>& rows, std::string_view alignment);

/// A name in double quotes, on one line.
std::string in_quotes(std::string_view name);
/// As in `"/head/Gemm" (Gemm), "/head/Relu" (Relu) and 2 more`.
std::string describe_origins(const std::vector<Origin>& origins, std::size_t most = 2);
/// As in "float32 [batch, 1000]".
std::string describe_type(const PortReport& port);
/// As in "46.8 MB".
std::string describe_bytes(std::int64_t bytes);
/// As in "1 step" and "2 steps".
std::string counted(std::size_t count, std::string_view noun);

}  // namespace webkiln
