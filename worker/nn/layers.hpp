#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

// The `layers` language, apart from any data: "conv32:same batchnorm pool2 res(conv32:5:same) +sum dense9".
namespace qrace::nn {

/// One word of the language.
struct Term {
  enum class Kind {
    conv,
    pool,
    avg_pool,
    global_pool,
    global_avg_pool,
    batch_norm,
    layer_norm,
    dropout,
    dense,
    sum,
    barycentre,
    residual,    ///< The usual block: "res32".
    open_block,  ///< "res("
    close_block
  };

  Kind kind = Kind::dense;
  int units = 0;  ///< The channels of a convolution; the width of a dense layer.
  int size = 1;   ///< The side of a kernel or of a pooling window.
  int stride = 1;
  int padding = 0;
  bool is_3d = false;
  bool bias = false;
  float rate = 0;  ///< Of dropout.

  bool operator==(const Term&) const = default;
};

/// Reads words in any letter case, with spaces or commas between. Blocks come out closed, not empty and not nested.
/// Throws a SettingError for the key "layers".
std::vector<Term> parse_layers(std::string_view text);

/// The canonical text: lower case, single spaces, and no number that is a default.
std::string to_text(const Term& term);
std::string to_text(std::span<const Term> terms);

}  // namespace qrace::nn
