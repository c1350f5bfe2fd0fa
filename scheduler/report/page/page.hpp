#pragma once

#include <span>
#include <string>

#include "scheduler/report/figures/figures.hpp"

namespace qrace {

/// How every page begins, by which a later report knows that it may replace it.
inline constexpr std::string_view kPageOpening = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>qrace report: )";

/// The whole report as one HTML file, which loads nothing else.
std::string html_page(const Digest& digest, std::span<const Section> sections);

}  // namespace qrace
