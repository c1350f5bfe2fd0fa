#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

// The `layers` language, apart from any data: "conv32 pool2 conv64:5 pool2/1 +sum dense9".
namespace qrace::nn {

/// One word of the language.
struct Term {
  enum class Kind { conv, pool, dense, sum, barycentre };

  Kind kind = Kind::dense;
  int units = 0;   ///< The channels of a convolution; the width of a dense layer.
  int size = 1;    ///< The side of a kernel or of a pooling window.
  int stride = 1;  ///< Of a pooling window.

  bool operator==(const Term&) const = default;
};

/// Reads words in any letter case, with spaces or commas between. Throws a SettingError for the key "layers".
std::vector<Term> parse_layers(std::string_view text);

/// The canonical text: lower case, single spaces, and no number that is a default.
std::string to_text(const Term& term);
std::string to_text(std::span<const Term> terms);

}  // namespace qrace::nn
