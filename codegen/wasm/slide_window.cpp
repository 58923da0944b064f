#include "codegen/wasm/slide_window.h"

#include "codegen/wasm/records.h"
#include "templates/cpu/sizes.h"

namespace webkiln::wasm {
namespace {

/// The bytes of a float, and of a pointer.
constexpr int kWord = 4;

class SlideWriter {
 public:
  SlideWriter(Linker& linker, const WindowSizes& sizes)
      : out_(linker, 3), sizes_(sizes), pixel_bytes_(sizes.channels * kWord) {}

  std::uint32_t write() {
    const Ref width = out_.load_invariant(field("image") + offset_of(library(), "Patches", "output_width"));
    out_.count(0, width, sizes_.tile, {}, [&](const Sum& left) {
      // The last tile overlaps the one before it rather than leave the row, and so does the last vector of channels.
      const Ref x = out_.apply("max.int32", {least(left, Sum(width) - sizes_.tile), out_.integer(0)});
      out_.count(0, sizes_.channels, cpu::kLanes, {}, [&](const Sum& first) {
        const Sum channel = sizes_.channels % cpu::kLanes == 0 ? first : least(first, sizes_.channels - cpu::kLanes);
        write_tile(x, channel * kWord);
      });
    });
    return out_.finish();
  }

 private:
  [[nodiscard]] const Library& library() const { return out_.linker().library(); }
  [[nodiscard]] Sum rows() const { return out_.argument(0); }
  [[nodiscard]] Sum output() const { return out_.argument(2); }
  [[nodiscard]] Sum field(std::string_view name) const {
    return Sum(out_.argument(1)) + offset_of(library(), "Depthwise", name);
  }

  Ref least(const Sum& a, const Sum& b) { return out_.apply("min.int32", {out_.integer(a), out_.integer(b)}); }
  Ref load(const Sum& address) { return out_.load(ValueType::V128, Opcode::V128Load, address); }

  /// `channel` is in bytes.
  void write_tile(const Sum& x, const Sum& channel) {
    const Ref bias = load(channel + out_.load_invariant(field("bias")));
    std::vector<Variable> sums;
    for (int i = 0; i < sizes_.tile; ++i) sums.push_back(out_.declare(bias));
    const Variable filter = out_.declare(out_.integer(channel + out_.load_invariant(field("filter"))));
    std::vector<Variable> changed = sums;
    changed.push_back(filter);
    out_.count(0, sizes_.height * kWord, kWord, changed, [&](const Sum& row) {
      const Ref line = out_.load(ValueType::I32, Opcode::I32Load, rows() + row);
      add_row(x * (sizes_.stride * pixel_bytes_) + channel + line, out_.read(filter), sums);
      out_.assign(filter, out_.integer(Sum(out_.read(filter)) + sizes_.width * pixel_bytes_));
    });

    if (sizes_.rescales) {
      const Ref scale = load(channel + out_.load_invariant(field("scales")));
      for (const Variable sum : sums)
        out_.assign(sum, out_.apply("round.float32x4", {out_.apply("mul.float32x4", {out_.read(sum), scale})}));
    }
    // The bounds are loaded only now, when the taps have left their registers.
    const auto bound = [&](std::string_view name) {
      return out_.load(ValueType::V128, Opcode::V128Load32Splat, field("clamp") + offset_of(library(), "Clamp", name));
    };
    const Ref low = bound("low");
    const Ref high = bound("high");
    for (int i = 0; i < sizes_.tile; ++i) {
      const Ref raised = out_.apply("max.float32x4", {out_.read(sums[i]), low});
      out_.store(Opcode::V128Store, output() + (x + i) * pixel_bytes_ + channel,
                 out_.apply("min.float32x4", {raised, high}));
    }
  }

  /// Each pixel that is loaded serves every window of the tile that covers it.
  void add_row(const Sum& pixels, const Sum& filter, const std::vector<Variable>& sums) {
    const auto [channels, height, width, stride, dilation, tile, rescales] = sizes_;
    std::vector<Ref> taps;
    for (int tap = 0; tap < width; ++tap) taps.push_back(load(filter + tap * pixel_bytes_));
    for (int at = 0; at <= (tile - 1) * stride + (width - 1) * dilation; ++at) {
      const Ref pixel = load(pixels + std::int64_t{at} * pixel_bytes_);
      for (int tap = 0; tap < width; ++tap) {
        const int start = at - tap * dilation;
        if (start < 0 || start % stride != 0 || start / stride >= tile) continue;
        const Variable sum = sums[start / stride];
        out_.assign(sum, out_.apply("multiply_add.float32x4", {pixel, taps[tap], out_.read(sum)}));
      }
    }
  }

  Assembler out_;
  WindowSizes sizes_;
  std::int64_t pixel_bytes_;
};

}  // namespace

std::uint32_t write_slide_window(Linker& linker, const WindowSizes& sizes) {
  return SlideWriter(linker, sizes).write();
}

}  // namespace webkiln::wasm
