#pragma once

#include <span>
#include <string>

#include "scheduler/report/figures/figures.hpp"

namespace qrace {

/// The whole report as one HTML file, which loads nothing else.
std::string html_page(const Digest& digest, std::span<const Section> sections);

}  // namespace qrace
