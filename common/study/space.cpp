#include "common/study/space.hpp"

#include <algorithm>

#include "common/base/text.hpp"
#include "common/study/candidate_set.hpp"

namespace qrace::study {
namespace {

/// A block that gives no candidate in this many draws in a row is taken to have none.
constexpr std::size_t kMostRejections = 200'000;
/// The search for spares gives up after this many draws for each that it wants.
constexpr std::size_t kDrawsASpare = 50;

/// Gives the group its place in the race and its salt, and its candidates their names.
Intake finish(Group group, std::vector<Candidate> candidates, const IntakeTerms& terms) {
  group.first = terms.raced.size();
  group.size = candidates.size();
  group.salt = salt_of(terms.seed, terms.config.guarantee, terms.number, candidates);
  for (Candidate& candidate : candidates) candidate.salt = group.salt;
  if (terms.raced.empty()) return {group, std::move(candidates)};
  CandidateSet set({terms.raced.begin(), terms.raced.end()});
  for (Candidate& candidate : candidates) set.add(std::move(candidate));
  return {group, std::move(set).take(group.first)};
}

/// Draws from one block, whose candidates are those of its `sample` if it has one.
class Urn {
 public:
  Urn(const Block& block, Seed seed) : block_(&block), key_(split(0, canonical("", block.table()).dump())) {
    if (block.has_sample()) sample_ = block.list(seed);
  }

  Seed key() const { return key_; }

  Candidate draw(Seed seed, const CandidateSet& raced) const {
    for (std::size_t attempt = 0; attempt < kMostRejections; ++attempt) {
      const Seed own = split(seed, attempt);
      auto candidate =
          sample_.empty() ? block_->candidate_at(block_->draw(own)) : sample_[Random(own).below(sample_.size())];
      if (candidate && !raced.contains(*candidate)) return std::move(*candidate);
    }
    block_->fail(SettingError("exclude",
                              "{} random points of this block gave no candidate that is allowed and not yet raced; "
                              "narrow its ranges to what is allowed, or remove it",
                              with_commas(kMostRejections)));
  }

 private:
  const Block* block_;
  Seed key_;
  std::vector<Candidate> sample_;
};

}  // namespace

bool can_be_listed(std::span<const Block> blocks) {
  double points = 0;
  for (const Block& block : blocks) points += block.points();
  return points <= kMostCandidates;
}

void refuse_unlisted(std::span<const Block> blocks, std::string_view cure) {
  double points = 0;
  const Block& block =
      *std::ranges::find_if(blocks, [&](const Block& one) { return (points += one.points()) > kMostCandidates; });
  for (const Axis& axis : block.grid().axes()) {
    if (!axis.span || block.has_sample()) continue;
    block.fail(SettingError(axis.key,
                            R"("{}" is continuous, so not every candidate can race; give its range a "count" or a )"
                            R"("step", or race a random part of the block with sample = 500{})",
                            axis.key, cure));
  }
  block.fail(
      SettingError("sample",
                   "this block brings the study to {} candidates, and the limit is {}; narrow the grid, or race a "
                   "random part of it with sample = 5000{}",
                   points < 1e18 ? with_commas(static_cast<std::uint64_t>(points)) : fmt::format("{:.3g}", points),
                   with_commas(kMostCandidates), cure));
}

std::vector<Candidate> list_candidates(std::span<const Block> blocks, Seed seed) {
  CandidateSet set;
  for (const Block& block : blocks) {
    for (Candidate& candidate : block.list(seed)) set.add(std::move(candidate));
  }
  return std::move(set).take();
}

Intake take_from_list(std::vector<Candidate> listed, const IntakeTerms& terms) {
  const Group group = plan_group(terms.config, terms.number, static_cast<double>(listed.size()));
  if (group.size == listed.size()) return finish(group, std::move(listed), terms);

  // The sample depends on the space, so that a space which was narrowed after a first race is sampled afresh.
  const Seed seed = split(salt_of(terms.seed, terms.config.guarantee, terms.number, listed), "sample");
  std::vector<std::pair<Seed, std::size_t>> lots;
  lots.reserve(listed.size());
  for (std::size_t i = 0; i < listed.size(); ++i) lots.emplace_back(split(seed, listed[i].parameters), i);
  std::ranges::sort(lots);
  std::ranges::sort(std::span(lots).first(group.size), {}, [](const auto& lot) { return lot.second; });
  const auto take = [&](std::size_t first, std::size_t count) {
    std::vector<Candidate> taken;
    for (const auto& [lot, position] : std::span(lots).subspan(first, count))
      taken.push_back(std::move(listed[position]));
    return taken;
  };
  Intake intake = finish(group, take(0, group.size), terms);
  intake.spare = take(group.size, group.places);
  return intake;
}

Intake take_by_drawing(std::span<const Block> blocks, const IntakeTerms& terms) {
  Group group = plan_group(terms.config, terms.number, kInfinity);
  std::vector<Urn> urns;
  for (const Block& block : blocks) urns.emplace_back(block, terms.seed);
  std::ranges::sort(urns, {}, &Urn::key);
  Seed seed = split(salt_of(terms.seed, terms.config.guarantee, terms.number, {}), "sample");
  for (const Urn& urn : urns) seed = split(seed, urn.key());

  const CandidateSet raced({terms.raced.begin(), terms.raced.end()});
  CandidateSet drawn;
  std::vector<std::uint32_t> times;
  Random random(seed);
  for (std::uint32_t draw = 0; draw < group.draws; ++draw) {
    const Urn& urn = urns[random.below(urns.size())];
    const auto position = drawn.add(urn.draw(random.bits(), raced));
    times.resize(drawn.size());
    ++times[position];
  }

  auto candidates = std::move(drawn).take();
  std::vector<Candidate> ordered;
  for (const bool repeated : {true, false}) {
    for (std::size_t i = 0; i < times.size(); ++i) {
      if ((times[i] > 1) == repeated) ordered.push_back(std::move(candidates[i]));
    }
    if (repeated) group.repeats = ordered.size();
  }
  return finish(group, std::move(ordered), terms);
}

void find_spares(std::span<const Block> blocks, const IntakeTerms& terms, Intake& intake) {
  const std::size_t wanted = terms.config.proposals;
  if (intake.spare.size() < wanted) {
    CandidateSet set(intake.candidates);
    for (Candidate& candidate : intake.spare) set.add(std::move(candidate));
    const Seed seed = split(intake.group.salt, "spare");
    for (std::size_t draw = 0; draw < kDrawsASpare * wanted && set.size() < intake.group.size + wanted; ++draw) {
      // Each block gets the same draws, so that their order does not decide how many are found.
      for (const Block& block : blocks) {
        if (auto candidate = block.candidate_at(block.draw(split(seed, draw)))) set.add(std::move(*candidate));
      }
    }
    intake.spare = std::move(set).take(intake.group.size);
    intake.spare.resize(std::min(intake.spare.size(), wanted));
  }
  intake.group.places = intake.spare.size();
}

}  // namespace qrace::study
