// How full the cohorts of a race would be on a GPU, and how many runs they would start in vain. The coordinator's own
// code deals the runs to a made-up worker, whose losses are drawn from a finished race of the same study.
//
//   ./dev exec cohort_fill STUDY RUN.h5 [TRAINERS COHORT]
#include <list>

#include "scheduler/coordinator/dispatcher.hpp"
#include "scheduler/coordinator/worker_pool.hpp"
#include "scheduler/replay/replay.hpp"
#include "scheduler/replay/source.hpp"
#include "worker/runtime/worker_api.hpp"

namespace qrace {
namespace {

/// A cohort is taken to cost as much as this many members more than it has. That is a guess.
constexpr double kOverhead = 16;
constexpr Seed kRaces = 10;

struct Tally {
  double counted = 0;
  double begun = 0;
  double cohorts = 0;
  double time = 0;  ///< In trainings without overhead.
};

/// A worker whose cohorts share one device evenly. It answers once each time that it is given the turn.
class MadeUpWorker final : public protocol::Channel {
 public:
  MadeUpWorker(const Table& table, Seed seed, protocol::Ready ready, Tally& tally)
      : table_(table), seed_(seed), answer_(std::move(ready)), tally_(tally) {}

  void send(int /*rank*/, protocol::Message message) override {
    if (const auto* assign = std::get_if<protocol::Assign>(&message)) {
      for (const auto& jobs : assign->cohorts) {
        tally_.begun += jobs.size();
        ++tally_.cohorts;
        training_.push_back({jobs});
      }
    } else if (const auto* cancel = std::get_if<protocol::Cancel>(&message)) {
      for (auto& cohort : training_) {
        std::erase_if(cohort.jobs,
                      [&](const protocol::Job& job) { return std::ranges::binary_search(cancel->runs, job.run); });
      }
      std::erase_if(training_, [](const Training& cohort) { return cohort.jobs.empty(); });
    }
  }

  std::optional<protocol::Envelope> receive() override {
    auto answer = std::exchange(answer_, {});
    return answer ? std::optional(protocol::Envelope{1, std::move(*answer)}) : std::nullopt;
  }

  void finish_a_cohort() {
    const auto first = std::ranges::min_element(training_, {}, &Training::work_left);
    const double work = first->work_left();
    tally_.time += work * training_.size();
    for (auto& cohort : training_) cohort.share_left -= work / cohort.work();
    protocol::Report report;
    for (const protocol::Job& job : first->jobs)
      report.results.push_back({job.run, {drawn_loss(table_, seed_, job.run)}, 100});
    training_.erase(first);
    answer_ = std::move(report);
  }

 private:
  struct Training {
    std::vector<protocol::Job> jobs;
    double share_left = 1;

    double work() const { return kOverhead + jobs.size(); }
    double work_left() const { return share_left * work(); }
  };

  const Table& table_;
  Seed seed_;
  std::optional<protocol::Message> answer_;
  Tally& tally_;
  std::list<Training> training_;
};

void race_once(const study::Study& study, const Table& table, Seed seed, const protocol::Ready& ready, Tally& tally) {
  MadeUpWorker worker(table, seed, ready, tally);
  WorkerPool pool(worker, 1, 1);
  pool.set_up({.worker_timeout = kInfinity}, table.names);
  Race race(study.config, study.candidates.size(), {});
  Dispatcher dispatcher(study, race, ready.trainers * ready.cohort_size);
  while (!race.finished()) {
    pool.cancel_if([&](RunId run) { return !race.may_count(run); });
    pool.assign([&](std::size_t most) { return dispatcher.needed(most); },
                [&](std::size_t most) { return dispatcher.look_ahead(most); });
    worker.finish_a_cohort();
    for (const auto& [rank, result] : pool.collect().finished) race.record(result.run, result.outcome.loss);
  }
  tally.counted += race.summary().runs;
}

}  // namespace
}  // namespace qrace

int main(int argc, char** argv) {
  using namespace qrace;
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const study::Study study = study::read_study(arguments.at(0), runtime::make_worker_api().read_data);
  const Table table = read_table_source(arguments.at(1)).table;
  if (table.losses.size() != study.candidates.size()) throw InputError("the race must have run every candidate");
  const auto number = [&](std::size_t i, int usual) { return argc > 3 ? std::stoi(arguments.at(i)) : usual; };
  const protocol::Ready ready{.trainers = static_cast<std::uint32_t>(number(2, 8)),
                              .cohort_size = static_cast<std::uint32_t>(number(3, 64))};
  Tally tally;
  for (Seed seed = 0; seed < kRaces; ++seed) race_once(study, table, seed, ready, tally);
  fmt::print("{:.0f} runs counted; {:.2f} times as many begun, {:.1f} in a cohort; {:.2f} times the least time\n",
             tally.counted / kRaces, tally.begun / tally.counted, tally.begun / tally.cohorts,
             tally.time / tally.counted);
}
