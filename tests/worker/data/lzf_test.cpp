#include "worker/data/lzf.hpp"

#include <gtest/gtest.h>

#include <vector>

#include "common/base/random.hpp"

namespace qrace {
namespace {

TEST(Lzf, ARepeatMayOverlapItsSource) {
  const std::vector<std::uint8_t> packed{1, 'a', 'b', 7 << 5, 1, 1};
  std::vector<std::uint8_t> out(12);
  EXPECT_EQ(data::unpack_lzf(packed, out), 12);
  EXPECT_EQ(std::string(out.begin(), out.end()), "abababababab");
  EXPECT_FALSE(data::unpack_lzf(packed, std::span(out).first(11)));
  EXPECT_FALSE(data::unpack_lzf(std::span(packed).first(5), out));
  EXPECT_FALSE(data::unpack_lzf(std::span(packed).subspan(3), out));
}

TEST(Lzf, DamagedStreamsStayInsideTheBuffer) {
  Random random(1);
  for (int round = 0; round < 20'000; ++round) {
    std::vector<std::uint8_t> packed(random.below(12));
    for (auto& byte : packed) byte = random.below(2) ? random.below(3) : random.below(256);
    const auto room = random.below(20);
    std::vector<std::uint8_t> out(room + 1, 0xaa);
    ASSERT_LE(data::unpack_lzf(packed, std::span(out).first(room)).value_or(0), room);
    ASSERT_EQ(out.back(), 0xaa);
  }
}

}  // namespace
}  // namespace qrace
