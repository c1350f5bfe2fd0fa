#include <gtest/gtest.h>

#include <boost/algorithm/string/replace.hpp>

#include "common/base/random.hpp"
#include "common/study/block.hpp"

namespace qrace {
namespace {

/// QRACE_FUZZ_ROUNDS makes a longer run.
int rounds() {
  const char* given = std::getenv("QRACE_FUZZ_ROUNDS");
  return given ? static_cast<int>(std::strtol(given, nullptr, 10)) : 3000;
}

std::string text_of(Random& random, const std::vector<std::string_view>& pieces, int most) {
  std::string text;
  for (auto count = random.below(most + 1); count > 0; --count) text += pieces[random.below(pieces.size())];
  return text;
}

const std::vector<std::string_view> kTemplatePieces{"{",   "}", "{{", "}}", "{a}", "{b}",
                                                    "{c}", "a", " ",  "é",  "%s",  {"\0", 1}};
const std::vector<std::string_view> kConditionPieces{"a", "b", "c < 2",  "a == 1", "<",    ">=",    "!=",   "=",
                                                     "'", "1", "-1e999", " ",      " or ", " and ", "true", "'x'"};

/// A mistake's message starts with its key, in brackets.
std::vector<study::Candidate> candidates_of(const Json& block, const std::vector<std::string>& keys) {
  const auto reader = [](Settings& settings) {
    for (const auto& key : settings.unread()) settings.any(key);
    return study::CandidateTraits{};
  };
  return study::Block(block, keys, reader, true, [](const std::string& key) { return "<" + key + ">"; }).list(1);
}

TEST(Fuzz, ATemplateIsRefusedOrCanBeWrittenAgain) {
  Random random(1);
  int accepted = 0;
  for (int round = 0; round < rounds(); ++round) {
    const auto text = text_of(random, kTemplatePieces, 8);
    try {
      Json marked;
      auto again = study::Template(text, "key").fill([&](const auto& field) -> const Json& {
        return marked = "<" + field + ">";
      });
      for (const auto& [from, to] : {std::pair{"{", "{{"}, {"}", "}}"}, {"<", "{"}, {">", "}"}}) {
        boost::replace_all(again, from, to);
      }
      ASSERT_EQ(again, text);
      ++accepted;
    } catch (const SettingError& error) {
      ASSERT_EQ(error.key(), "key");
    }
  }
  EXPECT_GT(accepted, rounds() / 10);
  EXPECT_LT(accepted, rounds());
}

TEST(Fuzz, ABlockIsRefusedOrGivesCandidates) {
  Random random(2);
  int accepted = 0;
  for (int round = 0; round < rounds(); ++round) {
    Json block{{"a", {1, 2}}, {"b", text_of(random, kTemplatePieces, 3)}, {"c", {{"values", {1, 3}}}}};
    if (random.below(2)) block["c"]["when"] = text_of(random, kConditionPieces, 3);
    if (random.below(2)) block["exclude"] = text_of(random, kConditionPieces, 4);
    if (random.below(2)) block["command"] = {"run", text_of(random, kTemplatePieces, 3)};
    try {
      ASSERT_FALSE(candidates_of(block, {"a", "b", "c"}).empty());
      ++accepted;
    } catch (const InputError& error) {
      const std::string message = error.what();
      ASSERT_TRUE(block.contains(message.substr(1, message.find('>') - 1))) << message;
    }
  }
  EXPECT_GT(accepted, rounds() / 20);
}

TEST(Fuzz, TemplatesThatDoubleEachOtherAreRefused) {
  Json block{{"k0", "x"}};
  std::vector<std::string> keys{"k0"};
  for (int i = 1; i < 64; ++i) block[keys.emplace_back(fmt::format("k{}", i))] = fmt::format("{{k{0}}}{{k{0}}}", i - 1);
  EXPECT_THROW(candidates_of(block, keys), InputError);
}

}  // namespace
}  // namespace qrace
