#include "worker/nn/architecture.hpp"

#include <gmock/gmock.h>

#include <array>
#include <utility>

#include "common/base/random.hpp"
#include "common/base/settings.hpp"
#include "worker/families/network/recipe.hpp"
#include "worker/models/graph_json.hpp"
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

TEST(Architecture, FurtherWordsHaveOneTextToo) {
  const auto typed = nn::make_architecture(
      "Conv8:bias:pad1/2:3 dropout0 avgpool1 RES( conv8:5:same, BatchNorm )dropout.50 res4/1 conv2:pad0", {}, kShowers);
  EXPECT_EQ(typed.text, "conv8/2:same:bias res(conv8:5:same batchnorm) dropout0.5 res4 conv2");
  EXPECT_EQ(typed, nn::make_architecture(typed.text, {}, kShowers));
}

TEST(Architecture, NamesTheFaultOfABlockOrAnOption) {
  const std::vector<std::pair<std::string, std::string>> faults{{"res(conv4:same", "not closed"},
                                                                {"conv4)", "closes no block"},
                                                                {"res(res4)", "block within a block"},
                                                                {"res(dropout0)", "empty block"},
                                                                {"res(dense4 +sum)", "+sum within"},
                                                                {"res(conv4)", "`:same`"},
                                                                {"conv4:2:same", "odd kernel"},
                                                                {"conv4:pad3", "less padding"},
                                                                {"conv4:3:5", "once each"},
                                                                {"dropout1", "below 1"},
                                                                {"dropoutnan", "below 1"},
                                                                {"conv3d4", "several layers"},
                                                                {"dense1 layernorm", "a single value"},
                                                                {"dense4 globalpool", "flattened"}};
  for (const auto& [layers, cause] : faults) EXPECT_THAT(complaint(layers), HasSubstr(cause)) << layers;
  EXPECT_THAT(complaint("conv3d4", {.shape = {9, 9, 2}}), HasSubstr("a depth of 3 cells and gets 2"));
  EXPECT_THROW(nn::make_architecture("dense4 batchnorm", {}, kShowers, nn::Head::features), SettingError);
}

TEST(Architecture, AStoredGraphIsTheSameOrIsRefused) {
  const data::DataLayout data{.shape = {9, 8, 3}, .scalars = 2};
  const auto architecture = nn::make_architecture("conv3d4:same batchnorm res6/2 dropout0.1 globalpool +sum res5",
                                                  nn::Activation::prelu, data);
  const Json stored = models::graph_to_json(architecture);
  EXPECT_EQ(models::graph_from_json(Json::parse(stored.dump()), data), architecture);
  const Json fields = stored.flatten();
  for (const auto& field : fields.items()) {
    if (!field.value().is_number_integer()) continue;
    const bool is_unread = field.key().ends_with("/shortcut") && field.value() == nn::kCells;
    for (const Json& wrong : {Json(-2), Json(std::int64_t{1} << 40), Json("one")}) {
      if (is_unread && wrong == -2) continue;
      Json damaged = stored;
      damaged[Json::json_pointer(field.key())] = wrong;
      EXPECT_THROW(models::graph_from_json(damaged, data), Error) << field.key() << wrong;
    }
  }
}

TEST(Recipe, KeysWithoutAnEffectMakeNoNewCandidate) {
  const auto resolved = [](Json keys,
                           const data::DataLayout& data = {.shape = {6, 7, 1}, .pool_size = 9, .train_size = 9}) {
    keys["layers"] = "dense4 batchnorm";
    Settings settings(keys, "[[candidates]]");
    network::read_recipe(settings, data);
    settings.reject_unknown();
    return settings.resolved();
  };
  const Json usual{{"warmup", 0},     {"augment", "none"},      {"loss", "rmse"},
                   {"log_offset", 2}, {"cell_scaling", "none"}, {"target_scaling", "none"}};
  EXPECT_EQ(resolved(usual), resolved({}));
  EXPECT_EQ(resolved({{"loss", "MAE"}})["loss"], "mae");
  for (const Json& keys : {Json{{"loss", "logistic"}}, Json{{"augment", "rotations"}}, Json{{"log_offset", 2}},
                           Json{{"target_scaling", "log"}}, Json{{"batch_size", 1}}, Json{{"warmup", 1}}}) {
    EXPECT_THROW(resolved(keys), SettingError) << keys;
  }
}

TEST(Noise, DropsItsShareAndDrawsEachSymmetryAlike) {
  constexpr int kEvents = 8000;
  std::array<int, nn::kSymmetries> drawn{};
  int dropped = 0;
  int dropped_twice = 0;
  for (unsigned event = 0; event < kEvents; ++event) {
    const unsigned key = nn::event_key(1, 0, event);
    ++drawn[nn::symmetry_of(nn::Augmentation::flips_and_rotations, key)];
    const auto drops = [&](unsigned index) {
      return nn::dropout_draw(nn::layer_key(key, 2), index) < nn::dropout_threshold(0.25F);
    };
    dropped += drops(0);
    dropped_twice += drops(0) && drops(1);
  }
  EXPECT_THAT(drawn, testing::Each(testing::AllOf(testing::Gt(880), testing::Lt(1120))));
  EXPECT_NEAR(dropped, kEvents / 4.0, 160);
  EXPECT_NEAR(dropped_twice, kEvents / 16.0, 90);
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
  const std::vector<std::string> pieces{" conv",     " pool",  " dense",     " +sum", " +barycentre",
                                        " conv4",    " pool2", "1",          "2",     "3",
                                        "0",         "65536",  "4294967297", ":",     "/",
                                        " ",         "-",      "{}",         "é",     " res(",
                                        ")",         " res",   ":same",      "3d",    " batchnorm",
                                        " dropout0."};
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
