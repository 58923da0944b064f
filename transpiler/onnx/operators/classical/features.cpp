#include <algorithm>
#include <cmath>

#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/movement.h"
#include "transpiler/builder/ordering.h"
#include "transpiler/builder/reductions.h"
#include "transpiler/import/arguments.h"
#include "transpiler/onnx/operators/classical/classical.h"
#include "transpiler/onnx/operators/families.h"

// Operators that prepare the features of classical models.

namespace webkiln {
namespace {

Results lower_binarizer(Builder& b, const Call& call) {
  return elementwise(b, call.input(0), [&](const Expr& x) {
    return cast(x.type(), greater(is_float(x.type()) ? x : cast(DType::Float32, x), call.real("threshold", 0)));
  });
}

Results lower_scaler(Builder& b, const Call& call) {
  const Value x = convert(b, ranked_input(b, call, 0, 1, 2), DType::Float32);
  return elementwise(
      b, {x, column_values(b, x, call.reals("offset"), "offset"), column_values(b, x, call.reals("scale"), "scale")},
      [](const std::vector<Expr>& operands) { return (operands[0] - operands[1]) * operands[2]; });
}

Results lower_normalizer(Builder& b, const Call& call) {
  const Value x = convert(b, ranked_input(b, call, 0, 1, 2), DType::Float32);
  const std::string norm = call.choice("norm", {"MAX", "L1", "L2"});
  const Value totals =
      reduce_axes(b, norm == "MAX" ? Op::Max : Op::Add, x, {b.rank(x) - 1}, true, [&](const Expr& entry) {
        if (norm == "MAX") return entry;
        return norm == "L1" ? abs(entry) : entry * entry;
      });
  return elementwise(b, x, totals, [&](const Expr& entry, const Expr& total) {
    return select(equal(total, 0.0), entry, entry / (norm == "L2" ? sqrt(total) : total));
  });
}

Value imputed_integers(Builder& b, const Call& call, Value x) {
  call.ignore({"replaced_value_float", "imputed_value_floats"});
  const Integers values = call.integers("imputed_value_int64s");
  if (values.size() != 1)
    unify(b, std::ssize(values), b.shape(x).back(), "the entries of imputed_value_int64s and the columns");
  const Value imputed =
      convert(b, b.constant(Tensor::of_integers(DType::Int64, {std::ssize(values)}, values)), b.type(x));
  return elementwise(b, x, imputed, [&](const Expr& entry, const Expr& substitute) {
    return select(equal(entry, integer_constant(entry.type(), call.integer("replaced_value_int64", 0))), substitute,
                  entry);
  });
}

Results lower_feature_vectorizer(Builder& b, const Call& call) {
  const Integers widths = call.integers("inputdimensions");
  std::vector<Value> parts = call.all_inputs();
  if (widths.size() != parts.size())
    refuse("inputdimensions must have an entry for each of the {} inputs", parts.size());
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const Shape shape = b.shape(ranked_input(b, call, i, 1, kMaxRank));
    if (widths[i] < 0 || widths[i] > INT32_MAX) refuse("inputdimensions cannot hold {}", widths[i]);
    const Shape rows = shape.size() == 1 ? Shape{1, shape[0]} : Shape{shape[0], element_count(part(shape, 1))};
    parts[i] = pad(b, reshape(b, convert(b, parts[i], DType::Float32), rows), {0, 0}, {0, widths[i] - rows[1]});
  }
  return concat(b, parts, 1);
}

Results lower_imputer(Builder& b, const Call& call) {
  const Value x = ranked_input(b, call, 0, 1, 2);
  if (!is_float(b.type(x))) return imputed_integers(b, call, x);
  call.ignore({"replaced_value_int64", "imputed_value_int64s"});
  const double missing = call.real("replaced_value_float", 0);
  const Value imputed = column_values(b, x, call.reals("imputed_value_floats"), "imputed_value_floats");
  return elementwise(b, x, imputed, [&](const Expr& entry, const Expr& substitute) {
    return select(std::isnan(missing) ? is_nan(entry) : equal(entry, missing), substitute, entry);
  });
}

Results lower_array_feature_extractor(Builder& b, const Call& call) {
  Value x = ranked_input(b, call, 0, 1, kMaxRank);
  if (b.rank(x) == 1) x = reshape(b, x, inserted(b.shape(x), 0, 1));
  const Value indices = call.input(1);
  return gather(b, x, reshape(b, indices, {element_count(b.shape(indices))}), b.rank(x) - 1);
}

/// How often each row of `grams` occurs in each row of `tokens`, as [grams, rows]. Its items lie `stride` apart in the
/// text, for each stride up to `widest`.
Value count_grams(Builder& b, Value tokens, Value grams, std::int64_t widest) {
  const Dim& length = b.shape(tokens)[1];
  const Dim& size = b.shape(grams)[1];
  return b.map({b.shape(grams)[0], b.shape(tokens)[0]}, [&](const Index& index) {
    return b.reduce(Op::Add, {min(widest, length), length}, [&](const Index& place) {
      const auto position = [&](const Dim& item) { return place[1] + (place[0] + 1) * item; };
      const Expr matches = b.reduce(Op::Mul, {size}, [&](const Index& item) {
        return cast(DType::Float32,
                    equal(b.load(tokens, Index{index[1], position(item[0])}), b.load(grams, Index{index[0], item[0]})));
      });
      return branch(less(position(size - 1), length), matches, 0.0);
    });
  });
}

Value integer_table(Builder& b, DType type, const Integers& values, std::int64_t first, const Integers& shape) {
  const std::int64_t count = element_count(shape_of(shape)).constant();
  if (first < 0 || count < 0 || first + count > std::ssize(values)) refuse("ngram_counts does not fit the pool");
  return b.constant(Tensor::of_integers(type, shape, {values.begin() + first, values.begin() + first + count}));
}

Results lower_tf_idf_vectorizer(Builder& b, const Call& call) {
  const Value x = ranked_input(b, call, 0, 1, 2);
  const Dim rows = b.rank(x) == 1 ? Dim(1) : b.shape(x)[0];
  const Value tokens = reshape(b, convert(b, x, DType::Int64), {rows, b.shape(x).back()});
  const Integers pool = call.integers("pool_int64s");
  const Integers columns = call.integers("ngram_indexes");
  Integers starts = call.integers("ngram_counts");
  starts.push_back(std::ssize(pool));
  const auto is_position = [](std::int64_t value) { return value >= 0 && value < INT32_MAX; };
  const std::int64_t skips = call.integer("max_skip_count");
  if (columns.empty() || !std::ranges::all_of(columns, is_position) || !std::ranges::all_of(starts, is_position) ||
      !is_position(skips)) {
    refuse("ngram_indexes, ngram_counts and max_skip_count must hold positions");
  }
  const std::int64_t width = std::ranges::max(columns) + 1;

  Value counts = filled(b, {width, rows}, number(DType::Float32, 0));
  const std::int64_t shortest = call.integer("min_gram_length");
  const std::int64_t longest = call.integer("max_gram_length");
  std::int64_t first_gram = 0;
  for (std::int64_t size = 1; size < std::ssize(starts); ++size) {
    const std::int64_t grams = (starts[size] - starts[size - 1]) / size;
    if (grams != 0 && size >= shortest && size <= longest) {
      const Value table = integer_table(b, DType::Int64, pool, starts[size - 1], {grams, size});
      counts = scatter_rows(b, counts, integer_table(b, DType::Int32, columns, first_gram, {grams}),
                            count_grams(b, tokens, table, size == 1 ? 1 : skips + 1), Op::Add);
    }
    first_gram += grams;
  }
  const std::string mode = call.choice("mode", {"TF", "IDF", "TFIDF"});
  std::vector<double> weights = call.reals("weights");
  if (mode == "TF") weights.clear();
  weights.resize(width, 1);
  const Value scales = b.constant(Tensor::of_floats(DType::Float32, {width}, weights));
  return b.map(replaced(b.shape(x), b.rank(x) - 1, width), [&](const Index& index) {
    const Expr count = b.load(counts, Index{index.back(), index.size() == 1 ? Dim(0) : index[0]});
    return (mode == "IDF" ? min(count, 1.0) : count) * b.load(scales, Index{index.back()});
  });
}

}  // namespace

Operators feature_operators() {
  return {
      {"ArrayFeatureExtractor", lower_array_feature_extractor, kClassicalDomain},
      {"Binarizer", lower_binarizer, kClassicalDomain},
      {"FeatureVectorizer", lower_feature_vectorizer, kClassicalDomain},
      {"Imputer", lower_imputer, kClassicalDomain},
      {"Normalizer", lower_normalizer, kClassicalDomain},
      {"Scaler", lower_scaler, kClassicalDomain},
      {"TfIdfVectorizer", lower_tf_idf_vectorizer},
  };
}

}  // namespace webkiln
