#pragma once

#include <span>
#include <string>
#include <vector>

namespace qrace {

struct Tick {
  double value = 0;
  std::string label;  ///< Empty on a minor tick.
};

/// One axis of a plot. `low` is always below `high`.
struct Scale {
  enum class Kind { linear, logarithmic, categories };

  std::string title;
  Kind kind = Kind::linear;
  double low = 0;
  double high = 1;
  std::vector<Tick> ticks;
  bool mirrored = false;  ///< It runs from `high` to `low`. See `negated`.

  /// Where `value` lies, from 0 at the left or bottom end to 1 at the other. What is beyond either end lies on it.
  double place(double value) const;
  /// The inverse of `place`.
  double value_at(double place) const;
};

Scale linear_scale(std::string title, double low, double high);
/// From 0, with ticks on whole numbers only.
Scale count_scale(std::string title, double most);
/// `low` must be above 0.
Scale log_scale(std::string title, double low, double high);
/// Category i lies at the value i.
Scale category_scale(std::string title, const std::vector<std::string>& labels);

/// Holds the finite `values` with a margin. It is logarithmic if they are positive and differ by a large factor.
Scale fitted_scale(std::string title, std::span<const double> values);

/// The same axis to the eye, for values that are the negatives of its labels. `scale` must be linear.
Scale negated(Scale scale);

}  // namespace qrace
