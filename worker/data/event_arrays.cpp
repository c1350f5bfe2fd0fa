#include "worker/data/event_arrays.hpp"

#include <algorithm>
#include <numeric>

namespace qrace::data {
namespace {

constexpr std::size_t kValuesAtOnce = 1 << 18;

}  // namespace

std::vector<std::size_t> EventArray::shape_of(std::size_t events) const {
  std::vector<std::size_t> whole{events};
  for (const auto length : shape) whole.push_back(length);
  return whole;
}

void EventArray::gather(std::span<const std::uint32_t> events,
                        const std::function<void(std::span<const float>)>& take) const {
  const auto width = std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies());
  const auto area = width / layers;
  const auto step = std::max<std::size_t>(1, kValuesAtOnce / width);
  std::vector<float> rows;
  for (std::size_t first = 0; first < events.size(); first += step) {
    const auto some = events.subspan(first, std::min(step, events.size() - first));
    rows.resize(some.size() * width);
    float* out = rows.data();
    for (const auto event : some) {
      const float* row = &values[event * width];
      for (std::size_t layer = 0; layer < layers; ++layer) {
        for (std::size_t cell = 0; cell < area; ++cell) *out++ = row[cell * layers + layer];
      }
    }
    take(rows);
  }
}

std::vector<EventArray> event_arrays(const Dataset& data) {
  const std::size_t height = data.layout.shape.height;
  const std::size_t width = data.layout.shape.width;
  const std::size_t layers = data.layout.shape.channels;
  const std::size_t scalars = data.layout.scalars;
  const std::size_t targets = data.layout.targets;
  using Lengths = std::vector<std::size_t>;
  const auto cells = height * width == 1 ? Lengths{layers}
                     : layers == 1       ? Lengths{height, width}
                                         : Lengths{layers, height, width};
  std::vector<EventArray> arrays{{"inputs", cells, data.cells, layers, true},
                                 {"targets", targets == 1 ? Lengths{} : Lengths{targets}, data.targets}};
  if (scalars > 0) arrays.push_back({"scalars", {scalars}, data.scalars, 1, true});
  if (!data.event_weights.empty()) arrays.push_back({"weights", {}, data.event_weights});
  return arrays;
}

}  // namespace qrace::data
