#include "common/base/settings.hpp"

#include <gmock/gmock.h>

namespace qrace {

using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(Settings, ResolvesFallbacksNumbersAndLetterCase) {
  Settings settings({{"size", 32.0}, {"rate", 1.0}, {"kind", "AdamW"}}, "[table]");
  settings.whole("size", kPositive);
  settings.number("rate", kPositive);
  settings.flag("shuffle", true);
  EXPECT_EQ(settings.choice("kind", std::array<std::string_view, 2>{"sgd", "adamw"}), 1);
  EXPECT_EQ(settings.resolved().dump(), R"({"kind":"adamw","rate":1,"shuffle":true,"size":32})");
}

TEST(Settings, SaysWhatWasExpected) {
  Settings settings({{"share", 1}, {"size", 2.5}, {"rate", kInfinity}}, "[table]");
  EXPECT_THAT([&] { settings.number("share", kProbability); },
              ThrowsMessage<SettingError>(HasSubstr("above 0 and below 1")));
  EXPECT_THAT([&] { settings.whole("size", {}); }, ThrowsMessage<SettingError>(HasSubstr("a whole number")));
  EXPECT_THAT([&] { settings.number("rate", {}); }, ThrowsMessage<SettingError>(HasSubstr("is inf")));
}

TEST(Settings, SuggestsTheKeyThatWasMeant) {
  Settings settings({{"learning_rte", 1}}, "[table]");
  const auto suggests = ThrowsMessage<SettingError>(HasSubstr("did you mean \"learning_rate\"?"));
  EXPECT_THAT([&] { settings.number("learning_rate", {}); }, suggests);
  EXPECT_THAT([&] { settings.reject_unknown(); }, suggests);
}

}  // namespace qrace
