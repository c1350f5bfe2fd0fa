#include "scheduler/race/bounds/bounds.hpp"
#include "scheduler/race/bounds/order_bounds.hpp"
#include "scheduler/race/bounds/ranks.hpp"

namespace qrace {
namespace {

class QuantileBounds final : public Bounds {
 public:
  QuantileBounds(const study::Guarantee& guarantee, std::uint32_t candidates)
      : ranks_(guarantee, candidates), candidates_(candidates) {}

  std::uint32_t first_floor() const override { return ranks_.first_floor(); }

  std::uint32_t capped(std::uint32_t runs) override { return ranks_.reach(std::min(runs, study::kMostInstances)); }

  Interval add(RunId run, RunLoss loss) override {
    const auto runs = ranks_.reach(run.instance + 1);
    return candidates_[run.candidate].add(loss, runs, ranks_.tables());
  }

  RankTables ranks(std::uint32_t runs) override {
    const auto size = ranks_.reach(runs) + 1;
    const auto& [ceiling, floor] = ranks_.tables();
    return {{ceiling.begin(), ceiling.begin() + size}, {floor.begin(), floor.begin() + size}};
  }

 private:
  Ranks ranks_;
  std::vector<OrderBounds> candidates_;
};

}  // namespace

std::unique_ptr<Bounds> quantile_bounds(const study::Guarantee& guarantee, std::uint32_t candidates) {
  return std::make_unique<QuantileBounds>(guarantee, candidates);
}

}  // namespace qrace
