#include "common/study/study.hpp"

#include <gmock/gmock.h>
#include <unistd.h>

#include <fstream>
#include <set>

namespace qrace {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsSubsetOf;

/// A family with a few keys of each kind.
study::CandidateTraits read_toy(Settings& settings) {
  constexpr std::array<std::string_view, 2> kOptimizers{"sgd", "adam"};
  settings.text("layers", "dense9");
  settings.choice("optimizer", kOptimizers, 0);
  for (const char* key : {"rate", "momentum", "command"}) {
    if (settings.has(key)) settings.any(key);
  }
  return {.weight_count = static_cast<std::uint64_t>(settings.whole("width", kNonNegative, 1)),
          .certifiable = !settings.flag("fixed", false)};
}

study::Study study_of(const std::string& text) {
  const auto folder = std::filesystem::temp_directory_path() / fmt::format("qrace-study-{}", getpid());
  create_directories(folder);
  const std::shared_ptr<void> cleanup(nullptr, [&](void*) { remove_all(folder); });
  std::ofstream(folder / "study.toml", std::ios::binary) << text;
  return study::read_study(folder / "study.toml", [](Settings*, const auto&) { return read_toy; });
}

study::Study block_of(const std::string& keys) { return study_of("[[candidates]]\n" + keys); }

std::vector<std::string> column(const study::Study& study, const std::string& key,
                                std::string study::Candidate::* member = &study::Candidate::parameters) {
  std::vector<std::string> values;
  values.reserve(study.candidates.size());
  for (const auto& candidate : study.candidates) {
    const auto value = Json::parse(candidate.*member).value(key, Json("-"));
    values.push_back(value.is_string() ? value.get<std::string>() : value.dump());
  }
  return values;
}

std::string refusal(const std::string& text) {
  try {
    study_of(text);
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

TEST(Study, ReadsItsTables) {
  const auto study = study_of("seed = 7\n[guarantee]\nquantile = 0.8\n[race]\nrun_timeout = '90m'\n[[candidates]]");
  EXPECT_EQ(study.seed, 7);
  EXPECT_EQ(study.config.guarantee.quantile, 0.8);
  EXPECT_EQ(study.run_timeout, 5400);
  EXPECT_EQ(study.settings["race"]["run_timeout"], 5400);
  EXPECT_TRUE(study.settings["data"].is_null());
  EXPECT_EQ(study_of("[race]\nrun_timeout = 0.5\n[[candidates]]").run_timeout, 0.5);
  EXPECT_EQ(study_of("[race]\nrun_timeout = 01:00:05\n[[candidates]]").run_timeout, 3605);
}

TEST(Study, TheLastKeyInTheFileVariesFastest) {
  const auto study = block_of("layers = 'conv{b} dense{a}'\nb = [1, 2]\na = [3, 4]");
  EXPECT_THAT(column(study, "layers"), ElementsAre("conv1 dense3", "conv1 dense4", "conv2 dense3", "conv2 dense4"));
  EXPECT_THAT(column(study, "a"), testing::Each("-"));
  EXPECT_EQ(study.candidates[1].axes, R"({"a":4,"b":1})");
}

TEST(Study, MergesEqualCandidatesHoweverTheyWereWritten) {
  const auto study = study_of(
      "[[candidates]]\nlayers = 'dense{a}'\na = [9, 9.0]\nwidth = [32, 32.0]\noptimizer = ['sgd', 'SGD']\n"
      "[[candidates]]\nwidth = 32");
  EXPECT_EQ(study.candidates.size(), 1);
}

TEST(Study, LeavesAnAxisOutWhereItHadNoPart) {
  const auto study = block_of("layers = ['dense9', 'conv{a}']\na = [1, 2]");
  EXPECT_THAT(column(study, "a", &study::Candidate::axes), ElementsAre("-", "1", "2"));
  EXPECT_THAT(column(study, "layers", &study::Candidate::axes), ElementsAre("dense9", "conv{a}", "conv{a}"));
}

TEST(Study, NamesNeverChange) {
  EXPECT_EQ(block_of("width = 5").candidates[0].name, "c0eq4d6j4p");
  EXPECT_EQ(block_of("width = [3, 4, 5]").candidates[2].name, block_of("width = 5").candidates[0].name);
}

TEST(Study, TemplatesNestAndEscapeBraces) {
  EXPECT_THAT(column(block_of("layers = '{head} {{x}}'\nhead = 'conv{a}'\na = 1e-4"), "layers"),
              ElementsAre("conv0.0001 {x}"));
}

TEST(Study, RangesGiveTheNumbersThatAUserWouldType) {
  const auto rates = [](const std::string& range) { return column(block_of("rate = {" + range + "}"), "rate"); };
  EXPECT_THAT(rates("from = 1e-4, to = 0.1, count = 4, log = true"), ElementsAre("0.0001", "0.001", "0.01", "0.1"));
  EXPECT_THAT(rates("from = -0.3, to = 0.3, step = 0.1"),
              ElementsAre("-0.3", "-0.2", "-0.1", "0", "0.1", "0.2", "0.3"));
  EXPECT_THAT(rates("from = 16, to = 150, step = 2, log = true"), ElementsAre("16", "32", "64", "128"));
  EXPECT_THAT(rates("from = 1, to = 10, count = 6, log = true, whole = true"),
              ElementsAre("1", "2", "3", "4", "6", "10"));
}

TEST(Study, AConditionalKeyIsSetOnlyWhereItsConditionHolds) {
  const auto study = block_of(
      "command = ['train', '--momentum={momentum}', 3]\n"
      "momentum = {values = [0, 0.9], when = \"optimizer == 'SGD'\"}\noptimizer = ['sgd', 'adam']");
  EXPECT_THAT(column(study, "momentum"), ElementsAre("0", "-", "0.9"));
  EXPECT_EQ(column(study, "command")[0], R"(["train","--momentum={momentum}","3"])");
  EXPECT_EQ(column(study, "command")[1], R"(["train","3"])");
}

TEST(Study, ExcludesByConditionAndByWeights) {
  const std::string grid = "layers = '{a}-{width}'\na = [1, 2, 3]\nwidth = [1, 2, 3]\n";
  EXPECT_THAT(column(block_of(grid + "exclude = ['a > width', '1 < a <= 2 and width != 2 or a == 1']"), "layers"),
              ElementsAre("2-2", "3-3"));
  EXPECT_THAT(column(block_of(grid + "max_parameters = 1"), "layers"), ElementsAre("1-1", "2-1", "3-1"));
}

TEST(Study, ASampleIsSeededDistinctAllowedAndGrowsByAdding) {
  for (const std::string most : {"30", "3000"}) {
    const auto sample = [&](int seed, int size) {
      return column(
          study_of(fmt::format("seed = {0}\n[[candidates]]\nlayers = '{{width}} {{a}}'\nsample = {1}\n"
                               "width = {{from = 1, to = {2}, step = 1}}\na = {{from = 1, to = {2}, step = 1}}\n"
                               "max_parameters = 20",
                               seed, size, most)),
          "layers");
    };
    const auto forty = sample(1, 40);
    EXPECT_EQ(std::set(forty.begin(), forty.end()).size(), 40);
    for (const auto& layers : forty) EXPECT_LE(std::stoi(layers), 20);
    EXPECT_THAT(sample(1, 10), IsSubsetOf(forty));
    EXPECT_NE(sample(2, 40), forty);
  }
  EXPECT_EQ(block_of("width = [1, 2]\nsample = 5").candidates.size(), 2);
}

TEST(Study, FixedCandidatesRaceOnlyWhereNothingIsCertified) {
  EXPECT_THAT(refusal("[[candidates]]\nfixed = true"), HasSubstr("nothing can be certified"));
  EXPECT_EQ(refusal("[race]\nrule = 'halving'\n[[candidates]]\nfixed = true"), "accepted");
}

TEST(Study, DoesNotTakeTheDirectionForAParameter) {
  EXPECT_THAT(refusal("[[candidates]]\ndirection = 'maximize'"), HasSubstr("belongs in [guarantee]"));
}

TEST(Study, ReadsWhatEditorsSave) {
  const std::string text = "# Énergie\n[[candidates]]\nlayers = 'couche {n}'\nn = 'é'\noptimizer = 'Adam'\n";
  const auto expected = study_of(text).candidates[0].parameters;
  std::string windows = "\xEF\xBB\xBF";
  for (const char letter : text) windows += letter == '\n' ? "\r\n" : std::string(1, letter);
  EXPECT_EQ(study_of(windows).candidates[0].parameters, expected);
  EXPECT_THAT(refusal("seed = 1\n# \xC9nergie\n[[candidates]]"), HasSubstr("save the file as UTF-8"));
  EXPECT_THAT(refusal(std::string("\xFF\xFEs\0e\0", 6)), HasSubstr("save the file as UTF-8"));
  EXPECT_THAT(refusal("seed = 1\r[[candidates]]\r"), HasSubstr("LF or CRLF"));
  EXPECT_THAT(refusal("seed =\u00a01"), HasSubstr("no-break spaces"));
  EXPECT_THAT(refusal("[[candidates]]\nlayers = “dense9”"), HasSubstr("curly quotes"));
}

TEST(Study, AMistakeNamesItsLineItsKeyAndTheCure) {
  const std::string head = "[[candidates]]\n";
  const std::string big = "{from = 1, to = 2000, step = 1}\n";
  const std::vector<std::pair<std::string, std::string>> cases{
      {head + "\nwidht = 3", R"(study.toml:3: unknown key "widht" in [[candidates]]; did you mean "width"?)"},
      {head + head + "width = [1, -1]", R"(study.toml:3: "width" is -1; it must be a whole number)"},
      {head + "layers = 'conv{a}'", R"(study.toml:2: "layers" uses "a", which this block does not set)"},
      {head + "layers = 'conv{a'", R"(study.toml:2: "layers" has a stray "{")"},
      {head + "layers = '{a}'\na = '{layers}'", "depends on itself"},
      {head + "layers = '{a}'\na = {values = 1, when = 'width > 1'}\nwidth = [1, 2]", "leaves it unset"},
      {head + "width = []", R"(study.toml:2: "width" is an empty list)"},
      {head + "rate = nan", "must be a finite number"},
      {head + "rate = {from = 0, to = 1, count = 3, log = true}", R"(study.toml:2: in "rate": "from" is 0)"},
      {head + "rate = {from = 0, to = 1, count = 3, step = 1}", R"(has either "count" or "step")"},
      {head + "rate = {from = 0, to = 1, step = 1e-30}", "more than 1,000,000 values"},
      {head + "optimizer = 'sgd'\nexclude = 'optimizer == adam'", "put it in 'quotes'"},
      {head + "optimizer = 'sgd'\nexclude = \"optimizer == 'sdg'\"", "none of its values"},
      {head + "optimizer = 'sgd'\nexclude = 'optimizer < 3'", "only numbers have an order"},
      {head + "width = 1\nexclude = 'width = 1'", "study.toml:3: \"exclude\" has \"width = 1\", which is no condition"},
      {head + "width = 1\nexclude = 'width == 1'", R"(study.toml:3: "exclude" leaves no candidate)"},
      {head + "widht = [1, 2]\nexclude = 'widht == 1'", R"(unknown key "widht")"},
      {head + "command = 'python train.py'", "must be a list of words"},
      {head + "command = ['t', '--rate', '{rate}']\nrate = {values = 1, when = 'width > 1'}\nwidth = 1",
       R"(write "--rate={rate}")"},
      {"[guarantee]\ntop_share = 0\n" + head + "rate = " + big + "width = " + big,
       "study.toml:3: this block brings the study to 4,000,000 candidates"},
      {"[guarantee]\nconfidence = 95\n" + head, R"(study.toml:2: "confidence" is 95)"},
      {"[guarantee]\n[race]\nrun_timeout = 'soon'\n" + head, R"(study.toml:3: "run_timeout" is "soon")"},
      {"[race]\nrules = 'halving'\n" + head, R"(study.toml:2: unknown key "rules" in [race]; did you mean "rule"?)"},
      {"[[candidate]]", R"(did you mean "candidates"?)"},
      {"", "the study has no candidates"},
      {head + "optimizer = adam", "study.toml:2: this is not valid TOML"},
      {"\x89HDF\r\n", "this is no study file"},
  };
  for (const auto& [text, message] : cases) EXPECT_THAT(refusal(text), HasSubstr(message)) << text;
}

}  // namespace
}  // namespace qrace
