#pragma once

#include <string>
#include <string_view>

namespace qrace {

/// `text` as it must be written to stay text in HTML or SVG, between tags or in a quoted attribute.
std::string escaped(std::string_view text);

/// At most `characters` of UTF-8 `text`, with an ellipsis in place of its middle.
std::string shortened(std::string_view text, std::size_t characters);

}  // namespace qrace
