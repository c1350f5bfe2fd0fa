#include <algorithm>

#include "scheduler/race/bounds/bounds.hpp"
#include "scheduler/race/bounds/order_bounds.hpp"
#include "scheduler/race/bounds/ranks.hpp"

namespace qrace {
namespace {

class QuantileBounds final : public Bounds {
 public:
  QuantileBounds(const study::Guarantee& guarantee, std::span<const study::Group> groups) {
    for (const study::Levels& levels : study::levels_of(guarantee, groups))
      tables_.push_back({Ranks(guarantee, levels)});
    for (std::uint32_t candidate = 0; candidate < study::capacity_of(groups); ++candidate) {
      const study::Role role = study::role_of(groups, candidate);
      candidates_.push_back({OrderBounds(role.heads), role.levels});
    }
  }

  std::uint32_t first_floor(std::uint32_t candidate) const override {
    const Member& member = candidates_[candidate];
    return member.bounds.heads() ? 1 : tables_[member.table].ranks.first_floor();
  }

  std::uint32_t capped(std::uint32_t candidate, std::uint32_t runs) override {
    return tables_[candidates_[candidate].table].ranks.reach(std::min(runs, study::kMostInstances));
  }

  Interval add(RunId run, RunLoss loss) override {
    Member& member = candidates_[run.candidate];
    auto& [ranks, used] = tables_[member.table];
    const auto runs = ranks.reach(run.instance + 1);
    used = std::max(used, runs);
    return member.bounds.add(loss, runs, ranks.tables());
  }

  std::vector<RankTables> ranks() const override {
    std::vector<RankTables> all;
    for (const auto& [ranks, used] : tables_) {
      const auto& [ceiling, floor] = ranks.tables();
      all.push_back({{ceiling.begin(), ceiling.begin() + used + 1}, {floor.begin(), floor.begin() + used + 1}});
    }
    return all;
  }

 private:
  struct Shared {
    Ranks ranks;
    std::uint32_t used = 0;
  };

  struct Member {
    OrderBounds bounds;
    std::uint32_t table = 0;
  };

  std::vector<Shared> tables_;
  std::vector<Member> candidates_;
};

}  // namespace

std::unique_ptr<Bounds> quantile_bounds(const study::Guarantee& guarantee, std::span<const study::Group> groups) {
  return std::make_unique<QuantileBounds>(guarantee, groups);
}

}  // namespace qrace
