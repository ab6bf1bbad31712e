// Lowers the linear and preprocessing operators of ai.onnx.ml. A string is its number among the model's.

#include <algorithm>
#include <cmath>

#include "model/onnx/operator.h"

namespace harrow {
namespace {

using enum Reduction;

Value required(const Call& call, const std::string& name) {
  const Value* value = call.attribute(name);
  if (value == nullptr) throw Unsupported(fmt::format("its {} are missing", name));
  return *value;
}

Value codes(const Call& call, const std::vector<std::string>& strings) {
  require(call.strings != nullptr, "strings");
  return Value::of({std::ssize(strings)}, codes_of(strings, *call.strings));
}

/// A list that has an attribute for each type, such as `keys_strings` and `keys_floats`.
Value list_of(const Call& call, const std::string& stem) {
  if (const auto strings = call.texts(stem + "_strings"); !strings.empty()) return codes(call, strings);
  for (const char* type : {"_int64s", "_floats", "_tensor"}) {
    if (const Value* list = call.attribute(stem + type); list != nullptr && list->size() > 0) return *list;
  }
  throw Unsupported(fmt::format("its {} are missing", stem));
}

Formula as_matrix(const Formula& x) {
  return x->rank() == 1 ? x.reshape({1, x->size()}) : x;
}

Value scaler(const Call& call) {
  return (call.operand(0) - required(call, "offset")) * required(call, "scale");
}

Value normalizer(const Call& call) {
  const Formula x = call.operand(0);
  const std::string norm = call.text("norm", "MAX");
  // So that a last Softmax is still known as that.
  if (norm == "L1" && !x->constant() && call.build.graph().nodes[x->node].as<op::Softmax>() != nullptr)
    return x;
  if (norm != "MAX") return call.as("LpNormalization", {x}, {{"p", Value::integer(norm == "L1" ? 1 : 2)}});
  const Formula highest = reduce(kMax, x, {-1});
  return x / (highest + highest.step(0, 1, 0));
}

/// A spec's inputs are numbers, so NaN is never there to be replaced.
Value imputer(const Call& call) {
  const bool whole = call.attribute("imputed_value_int64s") != nullptr;
  const float replaced = call.real(whole ? "replaced_value_int64" : "replaced_value_float", 0);
  if (std::isnan(replaced) && !call.has_gaps) return call.input(0);
  const float gap = std::isnan(replaced) ? static_cast<float>(kMissing) : replaced;
  const Formula result =
      where(abs(call.operand(0) + -gap).step(1, 1, 0),
            required(call, whole ? "imputed_value_int64s" : "imputed_value_floats"), call.input(0));
  return whole ? as_whole(result) : result;
}

Value feature_extractor(const Call& call) {
  const Formula picked =
      call.as("Gather", {as_matrix(call.operand(0)), call.operand(1).reshape({call.input(1).size()})},
              {{"axis", Value::integer(-1)}});
  return call.input(0).is_integer() ? as_whole(picked) : picked;
}

Value feature_vectorizer(const Call& call) {
  const Integers widths = call.integers("inputdimensions", {});
  std::vector<Value> parts;
  for (const Value& input : call.all_inputs()) {
    const Formula x = as_matrix({call.build, input});
    const std::int64_t width = element_count(part_of(x->shape, 1));
    call.build.reserve({widths.at(parts.size())});
    Integers picks = sequence(width);
    picks.resize(widths[parts.size()], -1);
    parts.push_back(call.build.pick_along(x.reshape({x->shape.at(0), width}), 1, picks, Value::scalar(0)));
  }
  return call.build.concatenate(parts, 1);
}

void note_categories(const Call& call, const Value& x, const Value& keys) {
  const Floats values = keys.as_reals();
  if (!x.constant() && std::ranges::all_of(*values, [](float key) { return std::isfinite(key); }))
    call.build.uses().lookups.push_back({x.node, values});
}

Value one_hot_encoder(const Call& call) {
  const Value keys = list_of(call, "cats");
  note_categories(call, call.input(0), keys);
  return matches(call.operand(0).apply(op::Unary::Kind::kTruncate), keys);
}

Value encode_keys(const Call& call, const Value& keys, const Value& values, const Value& otherwise) {
  const Formula x = call.operand(0);
  if (keys.size() > 1) note_categories(call, x, keys);  // an imputer has a single key
  const Formula usual = x.with(otherwise).reshape({});
  const Formula result =
      reduce(kSum, matches(x, keys) * (x.with(values) - usual), {-1}).reshape(x->shape) + usual;
  return values.is_integer() ? as_whole(result) : result;
}

Value label_encoder(const Call& call) {
  const Value values = list_of(call, "values");
  Value otherwise = values.is_integer() ? Value::integer(call.integer("default_int64", -1))
                                        : Value::scalar(call.real("default_float", 0));
  if (const Value* given = call.attribute("default_tensor")) otherwise = *given;
  if (!call.texts("values_strings").empty())
    otherwise = call.attributes.contains("default_string") ? codes(call, {call.text("default_string", "")})
                                                           : Value::integer(-1);
  return encode_keys(call, list_of(call, "keys"), values, otherwise);
}

Value category_mapper(const Call& call) {
  return encode_keys(call, codes(call, call.texts("cats_strings")), required(call, "cats_int64s"),
                     Value::integer(call.integer("default_int64", -1)));
}

Formula linear_scores(const Call& call, std::int64_t count) {
  const Formula x = as_matrix(call.operand(0));
  const Formula scores =
      matmul(x, x.with(required(call, "coefficients")).reshape({count, x->shape.at(1)}).transpose({1, 0}));
  const Value* intercepts = call.attribute("intercepts");
  return intercepts != nullptr && intercepts->size() == count ? scores + *intercepts : scores;
}

Formula transformed(const Call& call, const Formula& scores) {
  return post_transformed(scores, call.text("post_transform", "NONE"));
}

/// ONNX Runtime transforms a single target only by PROBIT.
Value linear_regressor(const Call& call) {
  const Formula scores = linear_scores(call, call.integer("targets", 1));
  const bool is_ignored = scores->shape.at(1) == 1 && call.text("post_transform", "") != "PROBIT";
  return is_ignored ? scores : transformed(call, scores);
}

std::vector<Value> linear_classifier(const Call& call) {
  const Formula scores = linear_scores(call, required(call, "intercepts").size());
  const bool is_single = scores->shape.at(1) == 1;
  const auto beside = [&](const Formula& first) {
    return scores.with(call.build.concatenate({first, scores}, 1));
  };
  const Value label =
      label_for(call, is_single ? beside(-scores) : scores, call.attribute("classlabels_ints"));
  // ONNX Runtime takes a single score for a probability, whatever the transform.
  return {label, is_single ? beside(-scores + 1) : transformed(call, scores)};
}

}  // namespace

Formula post_transformed(const Formula& scores, const std::string& transform) {
  if (transform == "NONE") return scores;
  if (transform == "LOGISTIC") return scores.apply(op::Unary::Kind::kSigmoid);
  require(transform == "SOFTMAX", "the transform {}", transform);
  return softmax(scores, 1);
}

Value label_for(const Call& call, const Formula& scores, const Value* labels) {
  const Formula best =
      call.as("ArgMax", {scores}, {{"axis", Value::integer(1)}, {"keepdims", Value::integer(0)}});
  return as_whole(labels != nullptr && labels->size() > 0 ? call.as("Gather", {*labels, best}, {}) : best);
}

OperatorTable tabular_operators() {
  return {
      {"ai.onnx.ml.ArrayFeatureExtractor", single(feature_extractor)},
      {"ai.onnx.ml.Binarizer", single([](const Call& call) -> Value {
         return (call.operand(0) + -call.real("threshold", 0)).step(0, 0, 1);
       })},
      {"ai.onnx.ml.CategoryMapper", single(category_mapper)},
      {"ai.onnx.ml.FeatureVectorizer", single(feature_vectorizer)},
      {"ai.onnx.ml.Imputer", single(imputer)},
      {"ai.onnx.ml.LabelEncoder", single(label_encoder)},
      {"ai.onnx.ml.LinearClassifier", linear_classifier},
      {"ai.onnx.ml.LinearRegressor", single(linear_regressor)},
      {"ai.onnx.ml.Normalizer", single(normalizer)},
      {"ai.onnx.ml.OneHotEncoder", single(one_hot_encoder)},
      {"ai.onnx.ml.Scaler", single(scaler)},
      {"ai.onnx.ml.ZipMap", single([](const Call& call) -> Value { return as_matrix(call.operand(0)); })},
  };
}

}  // namespace harrow
