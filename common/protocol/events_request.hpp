#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "common/study/study.hpp"

namespace qrace::protocol {

enum class Split : std::uint8_t { train, test, holdout };
inline constexpr std::array<std::string_view, 3> kSplitNames{"train", "test", "holdout"};

/// What `qrace events` asks of the worker layer.
struct EventsRequest {
  const study::Study& study;
  std::string data_fingerprint;  ///< Data with another are refused.
  Split split = Split::test;
  std::filesystem::path out;
};

}  // namespace qrace::protocol
