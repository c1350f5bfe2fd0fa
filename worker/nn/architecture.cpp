#include "worker/nn/architecture.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "common/base/settings.hpp"
#include "worker/nn/extras.hpp"
#include "worker/nn/layers.hpp"

namespace qrace::nn {
namespace {

using Kind = Layer::Kind;

/// Stacks layers, each on the output of the last.
class Builder {
 public:
  Builder(const data::DataLayout& data, Activation activation, Head head)
      : data_(data), head_(head), built_{.activation = activation, .input = data.shape} {}

  Architecture build(std::span<const Term> terms) {
    built_.text = to_text(terms);
    built_.is_volume = std::ranges::any_of(terms, &Term::is_3d);
    for (auto term = terms.begin(); term != terms.end(); ++term) {
      if (term->kind == Term::Kind::open_block) {
        const auto close = std::ranges::find(term, terms.end(), Term::Kind::close_block, &Term::kind);
        word_ = to_text({term, close + 1});
        add_block({term + 1, close});
        term = close;
      } else if (term->kind == Term::Kind::residual) {
        word_ = to_text(*term);
        add_block(usual_block(*term));
      } else {
        word_ = to_text(*term);
        add(*term);
      }
    }
    word_ = "the output layer";
    flatten();
    if (head_ == Head::outputs) add_dense(data_.outputs, Activation::identity);
    return std::move(built_);
  }

 private:
  void add(const Term& term) {
    const bool follows_sums = std::exchange(follows_sums_, false);
    switch (term.kind) {
      case Term::Kind::conv:
        follows_sums_ = true;
        return add_sliding(Kind::conv, term);
      case Term::Kind::pool:
        return add_sliding(Kind::pool, term);
      case Term::Kind::avg_pool:
        return add_sliding(Kind::avg_pool, term);
      case Term::Kind::global_pool:
      case Term::Kind::global_avg_pool:
        require_unflattened_grid();
        return push({.kind = term.kind == Term::Kind::global_pool ? Kind::global_pool : Kind::global_avg_pool});
      case Term::Kind::batch_norm:
        require_whole_training();
        return add_norm(Kind::batch_norm, follows_sums);
      case Term::Kind::layer_norm:
        return add_norm(Kind::layer_norm, follows_sums);
      case Term::Kind::dropout:
        require_whole_training();
        return push({.kind = Kind::dropout, .rate = term.rate});
      case Term::Kind::dense:
        follows_sums_ = true;
        return add_dense(term.units, built_.activation);
      case Term::Kind::sum:
        flatten();
        return append(sum_column(data_), 1);
      default:
        require_grid();
        flatten();
        return append(barycentre_column(data_), 2);
    }
  }

  Grid grid() const { return built_.grid_of(built_.last()); }

  [[noreturn]] void reject(std::string_view problem) const {
    throw SettingError("layers", "in \"layers\", {} {}", word_, problem);
  }

  bool has_grid() const { return data_.shape.height > 1 || data_.shape.width > 1; }

  void require_grid() const {
    if (has_grid()) return;
    reject("needs a grid of cells, and the inputs are flat; give `shape` in [data], or use dense layers alone");
  }

  void require_unflattened_grid() const {
    require_grid();
    if (flat_) reject("comes after the features were flattened; put it before every dense layer, +sum and +barycentre");
  }

  /// A last layer that is solved for needs features that are the same in training and in prediction.
  void require_whole_training() const {
    if (head_ == Head::features) reject(R"(serves only family = "network"; leave it out)");
  }

  void add_sliding(Kind kind, const Term& term) {
    require_unflattened_grid();
    Layer layer{.kind = kind, .size = term.size, .stride = term.stride, .padding = term.padding, .bias = term.bias};
    if (term.is_3d) {
      if (data_.shape.channels == 1) reject("needs cells in several layers, and the inputs have one; leave out \"3d\"");
      layer.depth_size = term.size;
      layer.depth_stride = term.stride;
      layer.depth_padding = term.padding;
    } else if (kind == Kind::conv) {
      layer.depth_size = grid().depth;
    }
    if (kind == Kind::conv) {
      layer.out.channels = term.units;
      layer.activation = built_.activation;
    }
    push(std::move(layer));
  }

  /// Takes the last layer's activation away, for a later one.
  Activation defer_activation() { return std::exchange(built_.layers.back().activation, Activation::identity); }

  void add_norm(Kind kind, bool follows_sums) {
    if (kind == Kind::layer_norm && grid().cells() == 1)
      reject("gets a single value, and would erase it; leave it out");
    // The mean that batch normalisation subtracts would cancel the biases.
    if (follows_sums && kind == Kind::batch_norm) built_.layers.back().bias = false;
    push({.kind = kind, .bias = true, .activation = follows_sums ? defer_activation() : Activation::identity});
  }

  std::vector<Term> usual_block(const Term& term) const {
    const Term dense{.kind = Term::Kind::dense, .units = term.units};
    if (term.stride == 1 && (flat_ || grid().positions() == 1)) return {dense, dense};
    const Term second{
        .kind = Term::Kind::conv, .units = term.units, .size = 3, .padding = 1, .is_3d = grid().depth > 1};
    Term first = second;
    first.stride = term.stride;
    return {first, second};
  }

  void add_block(std::span<const Term> body) {
    if (std::ranges::count(body, Term::Kind::dense, &Term::kind) > 0) flatten();
    const int start = built_.last();
    follows_sums_ = false;
    for (const Term& term : body) add(term);
    follows_sums_ = false;
    const int end = built_.last();
    const Activation activation = defer_activation();
    const bool projects = built_.grid_of(start) != grid();
    if (projects) link(projection(start));
    link({.kind = Kind::add, .input = end, .shortcut = projects ? built_.last() : start, .activation = activation});
  }

  /// The linear layer that gives the output of `start` the shape of the last one.
  Layer projection(int start) const {
    const Grid out{.channels = grid().channels};
    if (flat_) return {.kind = Kind::dense, .input = start, .out = out};
    Layer layer{.kind = Kind::conv, .input = start, .out = out};
    // A stride as long as the grid leaves one position, and so does any longer one.
    const auto combined = [](int so_far, int stride, int side) { return std::min(1L * so_far * stride, 1L * side); };
    const Grid in = built_.grid_of(start);
    for (const Layer& inner : std::span(built_.layers).subspan(start + 1)) {
      layer.stride = static_cast<int>(combined(layer.stride, inner.stride, std::max(in.height, in.width)));
      layer.depth_stride = static_cast<int>(combined(layer.depth_stride, inner.depth_stride, in.depth));
    }
    if (grid().depth == 1) layer.depth_size = in.depth;
    return layer;
  }

  void flatten() {
    if (!std::exchange(flat_, true) && data_.scalars > 0) append(0, data_.scalars);
  }

  void append(int first_column, int count) {
    std::vector<int> columns(count);
    std::iota(columns.begin(), columns.end(), first_column);
    push({.kind = Kind::append, .extras = std::move(columns)});
  }

  void add_dense(int units, Activation activation) {
    flatten();
    push({.kind = Kind::dense, .out = {.channels = units}, .bias = true, .activation = activation});
  }

  void push(Layer layer) {
    layer.input = built_.last();
    link(std::move(layer));
  }

  void link(Layer layer) {
    try {
      add_layer(built_, std::move(layer));
    } catch (const Error& error) {
      reject(error.what());
    }
  }

  const data::DataLayout& data_;
  Head head_;
  bool flat_ = false;
  bool follows_sums_ = false;  ///< Whether the last word was a convolution or a dense layer.
  std::string word_;
  Architecture built_;
};

}  // namespace

Architecture make_architecture(std::string_view layers, Activation activation, const data::DataLayout& data,
                               Head head) {
  return Builder(data, activation, head).build(parse_layers(layers));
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
