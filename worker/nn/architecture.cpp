#include "worker/nn/architecture.hpp"

#include <numeric>

#include "common/base/settings.hpp"
#include "common/base/text.hpp"
#include "worker/nn/extras.hpp"
#include "worker/nn/layers.hpp"

namespace qrace::nn {
namespace {

// Far above any network that is worth racing, and low enough that the engines can index with 32 bits.
constexpr std::size_t kMostWeights = 50'000'000;
constexpr std::size_t kMostValues = 4'000'000;

/// Stacks layers, each on the output of the last.
class Builder {
 public:
  Builder(const data::DataLayout& data, Activation activation)
      : data_(data), shape_(data.shape), built_{.activation = activation, .input = data.shape} {}

  void add(const Term& term) {
    word_ = to_text(term);
    switch (term.kind) {
      case Term::Kind::conv:
        return push({.kind = Layer::Kind::conv,
                     .out = slide(term, term.units),
                     .size = term.size,
                     .activation = built_.activation});
      case Term::Kind::pool:
        return push(
            {.kind = Layer::Kind::pool, .out = slide(term, shape_.channels), .size = term.size, .stride = term.stride});
      case Term::Kind::dense:
        return add_dense(term.units, built_.activation);
      case Term::Kind::sum:
        flatten();
        return append(sum_column(data_), 1);
      case Term::Kind::barycentre:
        require_grid();
        flatten();
        return append(barycentre_column(data_), 2);
    }
  }

  Architecture finish(Head head) {
    word_ = "the output layer";
    flatten();
    if (head == Head::outputs) add_dense(data_.outputs, Activation::identity);
    return std::move(built_);
  }

 private:
  [[noreturn]] void reject(const std::string& problem) const {
    throw SettingError("layers", "in \"layers\", {} {}", word_, problem);
  }

  void require_grid() const {
    if (data_.shape.height > 1 || data_.shape.width > 1) return;
    reject("needs a grid of cells, and the inputs are flat; give `shape` in [data], or use dense layers alone");
  }

  data::Shape slide(const Term& term, int channels) const {
    require_grid();
    if (flat_) reject("comes after the features were flattened; put it before every dense layer, +sum and +barycentre");
    if (term.size > shape_.height || term.size > shape_.width) {
      reject(fmt::format("needs {0} × {0} cells and gets {1} × {2}; use smaller kernels or less pooling", term.size,
                         shape_.height, shape_.width));
    }
    return {(shape_.height - term.size) / term.stride + 1, (shape_.width - term.size) / term.stride + 1, channels};
  }

  void flatten() {
    if (!std::exchange(flat_, true) && data_.scalars > 0) append(0, data_.scalars);
  }

  void append(int first_column, int count) {
    std::vector<int> columns(count);
    std::iota(columns.begin(), columns.end(), first_column);
    push({.kind = Layer::Kind::append,
          .out = {.channels = static_cast<int>(shape_.cells()) + count},
          .extras = std::move(columns)});
  }

  void add_dense(int units, Activation activation) {
    flatten();
    push({.kind = Layer::Kind::dense, .out = {.channels = units}, .activation = activation});
  }

  void push(Layer layer) {
    layer.in = std::exchange(shape_, layer.out);
    layer.first_weight = built_.weight_count();
    if (const auto values = std::max(layer.in.cells(), layer.out.cells()); values > kMostValues) {
      reject(fmt::format("handles {} values an event, and the limit is {}; use fewer channels or cells",
                         with_commas(values), with_commas(kMostValues)));
    }
    if (layer.end_weight() > kMostWeights) {
      reject(fmt::format("brings the network to {} parameters, and the limit is {}; use narrower layers or pool more",
                         with_commas(layer.end_weight()), with_commas(kMostWeights)));
    }
    built_.layers.push_back(std::move(layer));
  }

  const data::DataLayout& data_;
  data::Shape shape_;
  bool flat_ = false;
  std::string word_;
  Architecture built_;
};

}  // namespace

Architecture make_architecture(std::string_view layers, Activation activation, const data::DataLayout& data,
                               Head head) {
  const auto terms = parse_layers(layers);
  Builder builder(data, activation);
  for (const Term& term : terms) builder.add(term);
  Architecture architecture = builder.finish(head);
  architecture.text = to_text(terms);
  return architecture;
}

Architecture read_architecture(Settings& settings, const data::DataLayout& data, Head head, const char* default_layers,
                               Activation default_activation) {
  const auto layers = default_layers ? settings.text("layers", default_layers) : settings.text("layers");
  const auto activation = settings.choice("activation", kActivationNames, default_activation);
  Architecture architecture = make_architecture(layers, activation, data, head);
  settings.resolve_as("layers", architecture.text);
  return architecture;
}

}  // namespace qrace::nn
