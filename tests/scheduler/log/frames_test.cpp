#include "scheduler/log/frames.hpp"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

#include "common/base/error.hpp"
#include "common/base/random.hpp"

namespace qrace {
namespace {

struct Reading {
  std::vector<std::string> payloads;
  std::optional<std::uint64_t> damage;
};

Reading read_back(const std::string& bytes) {
  io::File file(fmt::format("{}frames{}", testing::TempDir(), getpid()), O_RDWR | O_CREAT | O_TRUNC);
  std::filesystem::remove(file.path());
  file.write(bytes);
  FrameReader reader(file);
  Reading reading;
  while (const auto payload = reader.next()) reading.payloads.emplace_back(*payload);
  reading.damage = reader.damage();
  return reading;
}

class Frames : public testing::Test {
 public:
  Frames() {
    Random random(1);
    for (int frame = 0; frame < 8; ++frame) {
      auto& payload = payloads.emplace_back(1 + random.below(40), '\0');
      for (char& byte : payload) byte = static_cast<char>(random.below(3));
      append_frame(bytes, payload);
      ends.push_back(bytes.size());
    }
  }

  /// How many frames end at or before this byte.
  std::size_t whole_before(std::size_t offset) const { return std::ranges::upper_bound(ends, offset) - ends.begin(); }

  std::vector<std::string> payloads;
  std::vector<std::size_t> ends;
  std::string bytes;
};

TEST_F(Frames, CutAnywhereKeepsTheWholeOnesAndIsNoDamage) {
  for (std::size_t size = 0; size <= bytes.size(); ++size) {
    const auto reading = read_back(bytes.substr(0, size));
    EXPECT_EQ(reading.payloads, std::vector(payloads.begin(), payloads.begin() + whole_before(size)));
    EXPECT_FALSE(reading.damage);
  }
}

TEST_F(Frames, AnyFlippedBitCostsOneFrameAndIsReportedUnlessInTheLast) {
  for (std::size_t bit = 0; bit < 8 * bytes.size(); bit += 3) {
    auto damaged = bytes;
    damaged[bit / 8] = static_cast<char>(damaged[bit / 8] ^ 1 << bit % 8);
    const auto hit = whole_before(bit / 8);
    auto rest = payloads;
    rest.erase(rest.begin() + hit);
    const auto reading = read_back(damaged);
    EXPECT_EQ(reading.payloads, rest);
    EXPECT_EQ(reading.damage.has_value(), hit + 1 < payloads.size());
  }
}

TEST_F(Frames, MayBeLargerThanTheReadersWindow) {
  append_frame(bytes, payloads.emplace_back(3 << 20, 'x'));
  append_frame(bytes, payloads.emplace_back("last"));
  EXPECT_TRUE(read_back(bytes).payloads == payloads);
}

}  // namespace
}  // namespace qrace
