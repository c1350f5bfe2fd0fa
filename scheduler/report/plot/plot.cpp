#include "scheduler/report/plot/plot.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <sstream>

#include "scheduler/report/plot/markup.hpp"

namespace qrace {
namespace {

// In pixels. The frame's top is at y = 0, and the legend stands above it.
constexpr double kWidth = 480;
constexpr double kFrameHeight = 250;
constexpr double kBelowFrame = 48;
constexpr double kLegendRow = 19;
constexpr double kLetter = 7.2;
constexpr double kDigit = 7.8;
constexpr double kRoomForRemarks = 62;
constexpr std::size_t kLongestMarginLabel = 20;
constexpr std::size_t kKeyLetters = 80;
constexpr double kKeyRow = 14;
constexpr std::string_view kSmall = R"( font-size="11" fill="#555555")";

bool has_categories(const Scale& scale) { return scale.kind == Scale::Kind::categories; }
bool is_finite(Point point) { return std::isfinite(point.x) && std::isfinite(point.y); }

std::string move_to(Point at) { return fmt::format("M{:.1f} {:.1f}", at.x, at.y); }
std::string line_to(Point at) { return fmt::format("L{:.1f} {:.1f}", at.x, at.y); }

std::string text(Point at, std::string_view words, std::string_view anchor, std::string_view attributes = "") {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}"{}>{}</text>)", at.x, at.y, anchor, attributes,
                     escaped(shortened(words, kLongestLabel)));
}

std::string stroked(const std::string& path, const Pen& pen, std::string_view cap = "butt") {
  return fmt::format(R"(<path d="{}" fill="none" stroke="{}" stroke-width="{}" stroke-linecap="{}"{}/>)", path,
                     pen.colour, pen.width, cap, pen.dashed ? R"( stroke-dasharray="5 3")" : "");
}

std::vector<Point> corners_of_steps(std::span<const Point> points) {
  std::vector<Point> corners;
  for (const auto point : points) {
    if (!corners.empty()) corners.push_back({point.x, corners.back().y});
    corners.push_back(point);
  }
  return corners;
}

/// Lines that fit the image's width.
std::vector<std::string> lines_of(std::string_view paragraph) {
  std::vector<std::string> lines;
  std::istringstream words{std::string(paragraph)};
  for (std::string word; words >> word;) {
    if (lines.empty() || lines.back().size() + word.size() >= kKeyLetters) {
      lines.push_back(shortened(word, kKeyLetters));
    } else {
      lines.back() += ' ' + word;
    }
  }
  return lines;
}

}  // namespace

Plot::Plot(Scale x, Scale y) : x_(std::move(x)), y_(std::move(y)) {
  std::size_t longest = 0;
  for (const auto& tick : y_.ticks) longest = std::max(longest, tick.label.size());
  const double title = y_.title.empty() ? 4 : 24;
  if (has_categories(y_)) {
    labels_inside_ = longest > kLongestMarginLabel;
    left_ = title + 10 + (labels_inside_ ? 0 : kLetter * longest);
    right_ = kWidth - kRoomForRemarks;
    height_ = std::max((labels_inside_ ? 40.0 : 25.0) * y_.ticks.size(), kFrameHeight);
  } else {
    left_ = std::max(66.0, title + 10 + kDigit * longest);
    right_ = kWidth - 24;
    height_ = kFrameHeight;
  }
}

Point Plot::pixel(Point point) const {
  const double x = left_ + (right_ - left_) * x_.place(point.x);
  if (has_categories(y_)) return {x, height_ * y_.place(point.y) + (labels_inside_ ? 8 : 0)};
  return {x, height_ * (1 - y_.place(point.y))};
}

void Plot::stroke(const std::string& path, const Pen& pen) {
  if (path.empty()) return;
  marks_ += stroked(path, pen);
  add_to_legend(pen, 20, "butt");
}

void Plot::fill(const std::string& path, std::string_view colour) {
  marks_ += fmt::format(R"(<path d="{0}Z" fill="{1}" fill-opacity="0.35" stroke="{1}"/>)", path, colour);
}

void Plot::add_to_legend(const Pen& pen, double width, std::string_view cap) {
  if (pen.label.empty()) return;
  const double length = width + 22 + 7 * std::min(pen.label.size(), kLongestLabel);
  if (legend_.empty() || legend_end_.x + length > kWidth + 18) legend_end_ = {left_, legend_end_.y + kLegendRow};
  const auto [x, y] = legend_end_;
  const double inset = cap == "round" ? pen.width / 2 : 0;
  legend_ += stroked(move_to({x + inset, y - 4.5}) + fmt::format("h{}", width), pen, cap) +
             text({x + 2 * inset + width + 5, y}, pen.label, "start");
  legend_end_.x += length;
}

void Plot::line(std::span<const Point> points, const Pen& pen) {
  std::string path;
  Point last{kInfinity, kInfinity};
  for (const auto point : points) {
    if (!is_finite(point)) {
      last = point;
      continue;
    }
    const auto at = pixel(point);
    if (std::hypot(at.x - last.x, at.y - last.y) < 0.5) continue;
    path += is_finite(last) ? line_to(at) : move_to(at);
    last = at;
  }
  stroke(path, pen);
}

void Plot::steps(std::span<const Point> points, const Pen& pen) { line(corners_of_steps(points), pen); }

void Plot::area(std::span<const Point> points, const Pen& pen) {
  if (points.empty()) return;
  auto path = move_to(pixel({points.front().x, y_.low}));
  for (const auto corner : corners_of_steps(points)) path += line_to(pixel(corner));
  fill(path + line_to(pixel({points.back().x, y_.low})), pen.colour);
  swatch(pen.colour, pen.label);
}

void Plot::swatch(std::string_view colour, std::string label) {
  add_to_legend({colour, std::move(label), 9}, 14, "butt");
}

void Plot::band(std::span<const Point> lower, std::span<const Point> upper, std::string_view colour) {
  if (lower.empty()) return;
  std::string path;
  for (const auto point : lower) path += path.empty() ? move_to(pixel(point)) : line_to(pixel(point));
  for (size_t i = upper.size(); i-- > 0;) path += line_to(pixel(upper[i]));
  marks_ += fmt::format(R"(<path d="{}Z" fill="{}" fill-opacity="0.2"/>)", path, colour);
}

void Plot::dots(std::span<const Point> points, const Pen& pen) {
  std::set<std::pair<long, long>> taken;
  std::string path;
  for (const auto point : points) {
    const auto at = pixel(point);
    if (is_finite(point) && taken.emplace(std::lround(at.x), std::lround(at.y)).second) path += move_to(at) + "h0.01";
  }
  if (path.empty()) return;
  marks_ += stroked(path, pen, "round");
  add_to_legend({pen.colour, pen.label, std::max(pen.width, 6.0)}, 0.01, "round");
}

void Plot::vertical_rule(double x, const Pen& pen) {
  if (std::isfinite(x)) stroke(fmt::format("M{:.1f} 0V{}", pixel({x, 0}).x, height_), pen);
}

void Plot::box(std::size_t category, const Box& box, std::string_view colour) {
  if (box.runs == 0) return;
  const bool upright = has_categories(x_);
  const double half = upright ? std::min(14.0, 0.3 * (right_ - left_) / x_.ticks.size()) : 7.5;
  // A pixel so far to the side of the box's line, and so far back along it.
  const auto at = [&](double loss, double side = 0, double back = 0) {
    if ((upright ? y_ : x_).mirrored) back = -back;
    const double position = category;
    const auto [x, y] = pixel(upright ? Point{position, loss} : Point{loss, position});
    return upright ? Point{x + side, y + back} : Point{x - back, y + side};
  };
  const auto across = [&](double loss, double side) { return move_to(at(loss, -side)) + line_to(at(loss, side)); };
  const double top = box.greatest;
  const bool leaves = top > (upright ? y_ : x_).high;
  const auto end = leaves ? move_to(at(top, -4, 7)) + line_to(at(top)) + line_to(at(top, 4, 7)) : across(top, half / 2);
  stroke(across(box.least, half / 2) + move_to(at(box.least)) + line_to(at(box.lower)) + move_to(at(box.upper)) +
             line_to(at(top)) + end,
         {colour, "", 1.2});
  fill(across(box.lower, half) + line_to(at(box.upper, half)) + line_to(at(box.upper, -half)), colour);
  stroke(across(box.median, half), {colour, "", 2.5});
}

void Plot::bar(std::size_t category, double value, std::string_view colour) {
  const auto end = pixel({value, static_cast<double>(category)});
  fill(move_to({left_, end.y - 9}) + fmt::format("H{:.1f}v18H{:.1f}", end.x, left_), colour);
}

void Plot::remark(std::size_t category, std::string_view words) {
  const double position = category;
  const auto at = pixel({position, position});
  marks_ += has_categories(x_) ? text({at.x, -6}, words, "middle", kSmall)
                               : text({right_ + 6, at.y + 4}, words, "start", kSmall);
}

void Plot::note(std::size_t category, std::string_view words) {
  const auto at = pixel({x_.high, static_cast<double>(category)});
  marks_ += x_.mirrored ? text({at.x + 7, at.y + 4}, fmt::format("← {}", words), "start", kSmall)
                        : text({at.x - 7, at.y + 4}, fmt::format("{} →", words), "end", kSmall);
}

std::string Plot::x_axis() const {
  std::string ticks;
  std::string labels;
  double taken = 0;
  for (const auto& tick : x_.ticks) {
    const double x = pixel({tick.value, 0}).x;
    ticks += fmt::format("M{0:.1f} {1}v-{2}M{0:.1f} 0v{2}", x, height_, tick.label.empty() ? 3 : 6);
    const double half = kLetter * tick.label.size() / 2;
    if (tick.label.empty() || (!has_categories(x_) && (x - half < taken || x + half > kWidth))) continue;
    labels += text({x, height_ + 17}, tick.label, "middle");
    taken = x + half + 9;
  }
  return stroked(ticks, {kInk, "", 0.8}) + labels + text({(left_ + right_) / 2, height_ + 39}, x_.title, "middle");
}

std::string Plot::y_axis() const {
  std::string ticks;
  std::string labels;
  for (const auto& tick : y_.ticks) {
    const double y = pixel({0, tick.value}).y;
    if (!has_categories(y_)) {
      ticks += fmt::format("M{1:.1f} {0:.1f}h{3}M{2:.1f} {0:.1f}h-{3}", y, left_, right_, tick.label.empty() ? 3 : 6);
    }
    if (tick.label.empty()) continue;
    labels += labels_inside_ ? text({left_ + 7, y - 15}, tick.label, "start", R"( font-size="12")")
                             : text({left_ - 6, y + 4.5}, tick.label, "end");
  }
  if (!ticks.empty()) labels += stroked(ticks, {kInk, "", 0.8});
  return y_.title.empty() ? labels
                          : labels + text({-height_ / 2, 15}, y_.title, "middle", " transform=\"rotate(-90)\"");
}

std::string Plot::svg(std::string_view title, std::string_view caption, bool cropped) const {
  const double top = std::max(legend_end_.y, kLegendRow) + 10;
  const double bottom = top + height_ + kBelowFrame;
  double whole = bottom;
  std::string key;
  for (const auto& line : lines_of(caption.empty() ? "" : fmt::format("{}. {}", title, caption))) {
    whole += kKeyRow;
    key += fmt::format(R"(<text x="8" y="{}">{}</text>)", whole - 4, escaped(line));
  }
  return fmt::format(
      R"svg(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" role="img" )svg"
      R"svg(data-height="{12}" font-family="Helvetica, Arial, sans-serif" font-size="13" fill="{2}" )svg"
      R"svg(stroke-linejoin="round"><title>{3}</title><rect width="{0}" height="100%" fill="#ffffff"/>{4})svg"
      R"svg(<g transform="translate(0 {5})">{6}{7}{8})svg"
      R"svg(<rect x="{9:.1f}" width="{10:.1f}" height="{11}" fill="none" stroke="{2}"/></g>)svg"
      R"svg(<g class="key"{13}>{14}</g></svg>)svg"
      "\n",
      kWidth, cropped ? bottom : whole, kInk, escaped(title), legend_, top, marks_, x_axis(), y_axis(), left_,
      right_ - left_, height_, whole, kSmall, key);
}

}  // namespace qrace
