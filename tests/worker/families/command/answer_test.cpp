#include <gmock/gmock.h>

#include "worker/families/command/one_shot_output.hpp"

namespace qrace::command {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

const AnswerReader kReader({}, false);

OneShotOutput printed(std::initializer_list<std::string_view> lines) {
  OneShotOutput output;
  for (const auto line : lines) output.add(line);
  return output;
}

double loss_in(std::initializer_list<std::string_view> lines) { return printed(lines).outcome(kReader).value().loss; }

TEST(Answer, JsonWinsWhereverItStands) {
  EXPECT_EQ(loss_in({"0.1", R"({"loss": 0.25})", "null device", "1"}), 0.25);
  EXPECT_EQ(loss_in({R"({"loss": 0.25})", "7"}), 0.25);
  EXPECT_EQ(loss_in({R"({"loss": 9})", R"({"loss": 0.25} done)", R"({"saved": true})"}), 0.25);
  EXPECT_EQ(loss_in({R"(50% {a}...{"note": "} \" NaN", "loss": 0.25})", "bye"}), 0.25);
  EXPECT_EQ(loss_in({R"(INFO epoch 1 {"loss": 9})", "0.25"}), 0.25);
}

TEST(Answer, WhatIsUnclearIsNoLoss) {
  const auto complaint = [](std::initializer_list<std::string_view> lines) {
    EXPECT_FALSE(printed(lines).outcome(kReader));
    return printed(lines).complaint(kReader);
  };
  EXPECT_THAT(complaint({"0.25", "null device", "1"}), HasSubstr("dev.off()"));
  EXPECT_THAT(complaint({"[1] 0.25"}), HasSubstr("cat("));
  EXPECT_THAT(complaint({"tensor(0.2500)"}), HasSubstr(".item()"));
  EXPECT_THAT(complaint({}), HasSubstr("printed nothing"));
  EXPECT_THAT(complaint({R"({"loss": 9})", R"({"loss": 8})", "0.25"}), HasSubstr("several lines"));
  EXPECT_THAT([] { loss_in({R"({"loss": [0.25]})"}); }, ThrowsMessage<InputError>(HasSubstr("one number")));
}

TEST(Answer, TheBetterInfinityIsRefusedByName) {
  for (const char* line : {"-inf", R"({"loss": -Infinity})"}) {
    EXPECT_THAT([&] { loss_in({line}); }, ThrowsMessage<InputError>(HasSubstr("gave -inf")));
  }
  const AnswerReader maximizing({}, true);
  EXPECT_EQ(maximizing.from_number(-kInfinity).ending, protocol::Ending::diverged);
  EXPECT_THROW(maximizing.from_number(kInfinity), InputError);
}

TEST(Answer, OtherNumbersAreMetrics) {
  const auto outcome =
      printed({R"({"id": 3, "loss": 1, "error": 0.5, "auc": 0.75, "test": {"n": 2}, "x": "y"})"}).outcome(kReader);
  std::map<std::string, double> metrics;
  for (const auto& [name, value] : outcome.value().metrics) metrics[name] = value;
  EXPECT_EQ(metrics, (std::map<std::string, double>{{"auc", 0.75}, {"error", 0.5}, {"test.n", 2}}));
}

TEST(Redactor, MasksSecretsAndStripsEscapes) {
  const Redactor redactor({{"MY_API_TOKEN", "tok_made_up_1"},
                           {"PGPASSWORD", "hunter22"},
                           {"https_proxy", "http://me:p4ssw0rd@proxy:80/"},
                           {"USE_AUTH", "1"},
                           {"PWD", "/home/me"}});
  EXPECT_EQ(redactor.clean(
                "\033[2J\033]0;title\a+ run --token=tok_\033[1mmade_up_1 1\r\nhunter22\rp4ssw0rd /home/me\xc2\x9b"),
            "+ run --token=*** 1\n***\n*** /home/me");
  EXPECT_THAT(redactor.quote(std::string(195, '.') + "tok_made_up_1"), testing::EndsWith(".***\""));
}

}  // namespace
}  // namespace qrace::command
