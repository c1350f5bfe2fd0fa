#include "scheduler/report/plot/plot.hpp"

#include <gmock/gmock.h>

#include <set>

#include "scheduler/report/figures/figures.hpp"
#include "scheduler/report/plot/markup.hpp"

namespace qrace {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::vector<std::string> labels_of(const Scale& scale) {
  std::vector<std::string> labels;
  for (const auto& tick : scale.ticks) {
    if (!tick.label.empty()) labels.push_back(tick.label);
  }
  return labels;
}

TEST(Scale, LabelsRoundNumbers) {
  EXPECT_THAT(labels_of(linear_scale("", -0.1, 0.31)), ElementsAre("-0.1", "0.0", "0.1", "0.2", "0.3"));
  EXPECT_THAT(labels_of(count_scale("", 2)), ElementsAre("0", "1", "2"));
  EXPECT_THAT(labels_of(log_scale("", 0.7, 12000)), ElementsAre("1", "10", "100", "1,000", "10,000"));
}

TEST(Scale, HoldsAnyValuesUnderAFewDistinctLabels) {
  Random random(2);
  for (int i = 0; i < 3000; ++i) {
    const double first = random.normal() * std::pow(10.0, random.below(200) - 100.0);
    const double second = first + std::abs(first) * random.below(9) * std::pow(10.0, random.below(40) - 20.0);
    const auto scale = fitted_scale("", std::array{first, kInfinity, second, std::nan("")});
    ASSERT_LT(scale.low, first);
    ASSERT_GT(scale.high, second);
    ASSERT_NEAR(scale.place(scale.value_at(0.3)), 0.3, 1e-5);
    const auto labels = labels_of(scale);
    ASSERT_GE(labels.size(), 2) << first << " " << second;
    ASSERT_LE(labels.size(), 8);
    ASSERT_EQ(std::set(labels.begin(), labels.end()).size(), labels.size()) << first << " " << second;
  }
}

TEST(Plot, PutsPointsWhereItsTicksSayAndLeavesGaps) {
  Plot plot(linear_scale("", 0, 10), log_scale("", 1, 100));
  plot.line(std::to_array<Point>({{0, 1}, {5, 10}, {6, kInfinity}, {10, 100}}), {});
  EXPECT_THAT(plot.svg(""), HasSubstr(R"(d="M66.0 250.0L261.0 125.0M456.0 0.0")"));
  EXPECT_THAT(plot.svg(""), HasSubstr(R"(y="129.5" text-anchor="end">10<)"));
}

TEST(Plot, GrowsWithWhatCanBeSeen) {
  std::vector<Point> points(100'000);
  for (std::size_t i = 0; i < points.size(); ++i) points[i] = {i * 1e-5, i * 1e-5};
  Plot plot(linear_scale("", 0, 1), linear_scale("", 0, 1));
  plot.steps(points, {});
  plot.dots(points, {});
  EXPECT_LT(plot.svg("").size(), 40'000);
}

TEST(Markup, KeepsTextAsTextAndCutsBetweenCharacters) {
  EXPECT_EQ(escaped("<a b=\"'\">&\x01"), "&#60;a b=&#34;&#39;&#34;&#62;&#38; ");
  EXPECT_EQ(shortened("αβγδεζηθ", 5), "αβ…ηθ");
  EXPECT_EQ(shortened("αβγδε", 5), "αβγδε");
}

TEST(Columns, AxesAreWhatTheStudyVaries) {
  study::Study study;
  study.candidates = {
      {.parameters = R"({"layers":"dense8","optimizer":"sgd","rate":0.1,"epochs":1})", .axes = R"({"width":8})"},
      {.parameters = R"({"layers":"dense16","optimizer":"sgd","rate":0.1,"epochs":1})", .axes = R"({"width":16})"},
      {.parameters = R"({"layers":"dense4","optimizer":"adam","rate":0.1,"epochs":1})", .axes = R"({"rate":0.1})"},
      {.parameters = R"({"layers":"dense4","optimizer":"adam","rate":0.02,"epochs":1})", .axes = R"({"rate":0.02})"}};
  const auto columns = tabulate(study);
  ASSERT_EQ(columns.axes.size(), 3);
  EXPECT_EQ(Json(columns.axes[0].levels), Json({0.02, 0.1}));
  EXPECT_THAT(columns.axes[0].level_of, ElementsAre(1, 1, 1, 0));
  EXPECT_EQ(Json(columns.axes[1].levels), Json({nullptr, 8, 16}));
  EXPECT_EQ(columns.axes[2].key, "optimizer");
  EXPECT_EQ(columns.parameters.back().key, "width");
}

TEST(Effects, IgnoreTheRunsThatTheRaceChoseToAdd) {
  Log log;
  log.study.settings["data"] = nullptr;
  log.study.candidates = {{.parameters = R"({"width":8})"}, {.parameters = R"({"width":16})"}};
  log.standing.candidates = {{.runs = 2}, {.runs = 2}};
  log.runs = {{{0, 0}, 0, 1}, {{0, 1}, 0, 2}, {{1, 0}, 0, 3}, {{1, 1}, 0, 4}};
  const auto effect = [&] { return effect_figures(Digest(log)).at(0).svg(); };
  const auto before = effect();
  log.runs.push_back({{0, 2}, 0, 0.5});
  ++log.standing.candidates[0].runs;
  EXPECT_EQ(effect(), before);
  log.runs[0].loss = 0.5;
  EXPECT_NE(effect(), before);
}

}  // namespace
}  // namespace qrace
