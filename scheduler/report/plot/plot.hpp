#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "scheduler/report/box.hpp"
#include "scheduler/report/plot/scale.hpp"

namespace qrace {

// Okabe and Ito's colours, which colour-blind readers can tell apart, and two greys.
inline constexpr std::string_view kBlue = "#0072b2";
inline constexpr std::string_view kRed = "#d55e00";
inline constexpr std::string_view kGreen = "#009e73";
inline constexpr std::string_view kOrange = "#e69f00";
inline constexpr std::string_view kSky = "#56b4e9";
inline constexpr std::string_view kPurple = "#cc79a7";
inline constexpr std::string_view kGrey = "#777777";
inline constexpr std::string_view kInk = "#1a1a1a";

/// A longer label is cut.
inline constexpr std::size_t kLongestLabel = 52;

struct Point {
  double x = 0;
  double y = 0;
};

struct Pen {
  std::string_view colour = kInk;
  std::string label;  ///< Its entry in the legend, if any.
  double width = 1.8;
  bool dashed = false;
};

/// Draws in the units of two scales, and gives an SVG image that needs no style sheet. Its size grows with what can be
/// seen, and not with the number of points. Categories on the y scale run from the top.
class Plot {
 public:
  Plot(Scale x, Scale y);

  /// A point that is not finite leaves a gap.
  void line(std::span<const Point> points, const Pen& pen);
  /// A line that holds each value until the next point.
  void steps(std::span<const Point> points, const Pen& pen);
  /// The area under those steps.
  void area(std::span<const Point> points, const Pen& pen);
  /// The area between two lines that have the same x, which must be finite.
  void band(std::span<const Point> lower, std::span<const Point> upper, std::string_view colour);
  /// The pen's width is their diameter.
  void dots(std::span<const Point> points, const Pen& pen);
  void vertical_rule(double x, const Pen& pen);
  /// At a category of whichever scale has them. A whisker that leaves the plot ends in an arrow.
  void box(std::size_t category, const Box& box, std::string_view colour);
  /// From 0 to `value`, at a category of the y scale.
  void bar(std::size_t category, double value, std::string_view colour);
  /// Small print outside the frame, across from a category's label.
  void remark(std::size_t category, std::string_view words);
  /// Small print in a category's row, at the high end of the x scale.
  void note(std::size_t category, std::string_view words);
  /// An entry in the legend for boxes or bars of this colour.
  void swatch(std::string_view colour, std::string label);

  /// The title and the caption stand below the plot, in a group of the class "key". A `cropped` image ends above them,
  /// and has its whole height in the attribute data-height.
  std::string svg(std::string_view title, std::string_view caption = "", bool cropped = false) const;

 private:
  /// In pixels from the image's top left corner.
  Point pixel(Point point) const;
  void stroke(const std::string& path, const Pen& pen);
  void fill(const std::string& path, std::string_view colour);
  void add_to_legend(const Pen& pen, double width, std::string_view cap);
  std::string x_axis() const;
  std::string y_axis() const;

  Scale x_;
  Scale y_;
  bool labels_inside_ = false;  ///< Categories too long for the margin stand above their rows.
  double left_ = 0;
  double right_ = 0;
  double height_ = 0;
  std::string marks_;
  std::string legend_;
  Point legend_end_;
};

}  // namespace qrace
