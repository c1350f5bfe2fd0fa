#include "worker/nn/architecture.hpp"

#include <gmock/gmock.h>

#include "common/base/random.hpp"
#include "common/base/settings.hpp"
#include "worker/nn/layers.hpp"

namespace qrace {
namespace {

using testing::HasSubstr;

const data::DataLayout kShowers{.shape = {15, 15, 1}};

std::size_t count(std::string_view layers, nn::Activation activation, const data::DataLayout& data = kShowers) {
  return nn::make_architecture(layers, activation, data).weight_count();
}

std::string complaint(std::string_view layers, const data::DataLayout& data = kShowers) {
  try {
    nn::make_architecture(layers, nn::Activation::relu, data);
  } catch (const SettingError& error) {
    EXPECT_EQ(error.key(), "layers");
    return error.what();
  }
  return "accepted";
}

TEST(Architecture, CountsTheParametersOfThePapersModels) {
  EXPECT_EQ(count("conv32 pool2 conv64 pool2/1 dense9", nn::Activation::relu), 23'923);
  EXPECT_EQ(count("conv32 pool2 conv64 pool2/1 +sum dense9", nn::Activation::relu), 23'932);
  EXPECT_EQ(count("conv32 pool2 conv64 pool4 dense64 dense9", nn::Activation::prelu), 23'644);
  EXPECT_EQ(count("conv32 pool2 conv64 pool4 dense64 +barycentre dense9", nn::Activation::prelu), 23'662);
  EXPECT_EQ(count("conv32 pool2 conv16 pool4 dense32 +sum dense9", nn::Activation::relu), 5'756);
  EXPECT_EQ(count("conv32 pool2 conv16 pool4 dense32 dense9", nn::Activation::relu), 5'747);
}

TEST(Architecture, ScalarsJoinTheFlattenedFeaturesOnce) {
  const data::DataLayout data{.shape = {1, 1, 10}, .scalars = 2, .targets = 3, .outputs = 3};
  EXPECT_EQ(count("dense4 dense5", nn::Activation::relu, data), 13 * 4 + 5 * 5 + 6 * 3);
  EXPECT_EQ(count("", nn::Activation::prelu, data), 13 * 3);
  EXPECT_EQ(nn::make_architecture("dense4 +sum", nn::Activation::tanh, data, nn::Head::features).outputs(), 5);
}

TEST(Architecture, HasOneTextHoweverItIsTyped) {
  const auto typed = nn::make_architecture(" Conv08:3,\tPOOL2/2\r\n pool1 conv4:5 +Barycenter  dense9 ", {}, kShowers);
  EXPECT_EQ(typed.text, "conv8 pool2 conv4:5 +barycentre dense9");
  EXPECT_EQ(typed, nn::make_architecture(typed.text, {}, kShowers));
}

TEST(Architecture, NamesTheLayerAtFaultAndTheCure) {
  for (const auto* word : {"conv", "con32", "conv32:", "dense9x", "sum", "pool2:1", "dense1.5", "+sum2"}) {
    EXPECT_THAT(complaint(word), HasSubstr(fmt::format("\"{}\", which is no layer", word)));
  }
  for (const auto* word : {"dense0", "conv-3", "pool2/0", "dense99999999999999999999"}) {
    EXPECT_THAT(complaint(word), HasSubstr("from 1 to"));
  }
  EXPECT_THAT(complaint("conv8 pool4 conv8:5"), HasSubstr("conv8:5 needs 5 × 5 cells and gets 3 × 3"));
  EXPECT_THAT(complaint("+sum conv8"), HasSubstr("conv8 comes after the features were flattened"));
  EXPECT_THAT(complaint("conv8", {.shape = {1, 1, 225}}), HasSubstr("give `shape`"));
  EXPECT_THAT(complaint("+barycentre", {.shape = {1, 1, 225}}), HasSubstr("give `shape`"));
}

TEST(Architecture, RefusesAbsurdSizes) {
  EXPECT_THAT(complaint("dense65536 dense65536"), HasSubstr("parameters, and the limit is"));
  EXPECT_THAT(complaint("conv65536"), HasSubstr("values an event"));
  std::string deep;
  for (int i = 0; i < 100'000; ++i) deep += "dense1 ";
  EXPECT_THAT(complaint(deep), HasSubstr("more than 64 layers"));
  EXPECT_LT(complaint(std::string(100'000, 'x')).size(), 300);
}

TEST(Architecture, AnyTextIsRefusedOrHasACanonicalForm) {
  const std::vector<std::string> pieces{" conv", " pool", " dense", " +sum", " +barycentre", " conv4", " pool2", "1",
                                        "2",     "3",     "0",      "65536", "4294967297",   ":",      "/",      " ",
                                        "-",     "{}",    "é"};
  Random random(1);
  int accepted = 0;
  for (int trial = 0; trial < 20'000; ++trial) {
    std::string text;
    for (auto length = random.below(7); length > 0; --length) text += pieces[random.below(pieces.size())];
    if (random.below(4) == 0) text.insert(random.below(text.size() + 1), 1, static_cast<char>(random.bits()));
    if (complaint(text) != "accepted") continue;
    const auto architecture = nn::make_architecture(text, nn::Activation::relu, kShowers);
    ASSERT_EQ(nn::parse_layers(architecture.text), nn::parse_layers(text)) << text;
    ASSERT_EQ(architecture.outputs(), 1) << text;
    accepted += architecture.layers.size() > 2;
  }
  EXPECT_GT(accepted, 100);
}

}  // namespace
}  // namespace qrace
