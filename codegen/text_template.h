#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

// Text with holes. There is one kind of mark, `@tag@`, whoever fills it: `fill_template`, `unrolled` or the
// KernelTable.

namespace webkiln {

/// These three stay in a launch's source until the KernelTable has seen all launches.
inline constexpr std::string_view kKernelName = "@name@";
/// The number of meta slots that the kernel ends up with.
inline constexpr std::string_view kMetaCount = "@meta_count@";
std::string parameter_mark(int position);

/// Replaces every mark. `value_of` is given it whole.
std::string replace_marks(std::string_view source, const std::function<std::string(std::string_view mark)>& value_of);

/// Reads an embedded template and replaces each mark in it. One that is alone on its line takes that line's
/// indentation; a template that has to parse as it stands may put `// ` before it. A mark without a value, or a value
/// without a mark, is a bug.
std::string fill_template(std::string_view path, const std::map<std::string, std::string>& values);

/// The pattern's lines once for each number below `count`, with that number in place of `@tag@`.
std::string unrolled(std::string_view tag, int count, std::string_view pattern);

/// `header { lines }`, with the lines indented.
std::string braced(std::string_view header, std::string_view lines);

/// Drops line comments, indentation and blank lines.
std::string compact_source(std::string_view source);

}  // namespace webkiln
