// Seeded faults in simulated races whose truth is known. QRACE_SIMULATED_RACES sets how many races each test runs.
#include <gmock/gmock.h>

#include <cstdlib>

#include "tests/scheduler/coordinator/simulated_race.hpp"
#include "tests/scheduler/race/tables.hpp"

namespace qrace::simulation {
namespace {

using protocol::Ending;
using protocol::Outcome;
using testing::HasSubstr;

const int kRaces = std::getenv("QRACE_SIMULATED_RACES") ? std::stoi(std::getenv("QRACE_SIMULATED_RACES")) : 100;
constexpr double kDelta = 0.05;

/// Uniform, and fixed by the run as if by its seed.
double draw(Seed seed, RunId run, const char* use) {
  return Random(split(split(split(seed, use), run.candidate), run.instance)).uniform();
}

/// Candidate j's losses are uniform between j + 1 and 1.02 (j + 1), so only the first may be certified.
Outcome sound(Seed seed, RunId run) { return {.loss = (run.candidate + 1) * (1 + 0.02 * draw(seed, run, "loss"))}; }

Outcome failed(Ending ending = Ending::failed) { return {.ending = ending, .note = "the cause"}; }

using Fault = std::function<bool(const Training&, Random&)>;

SimulatedRace race_with(const Fault& fault, Scenario scenario, Seed seed, Ending ending = Ending::failed) {
  Random chance(split(seed, "chance"));
  scenario.train = [&](const Training& training) {
    return fault(training, chance) ? failed(ending) : sound(seed, training.run);
  };
  return {std::move(scenario), seed};
}

/// The machine's faults must cost neither the certificate nor its truth, and nobody is left out.
void expect_the_best_wins(const Fault& fault, const Scenario& scenario, Ending ending = Ending::failed) {
  int wrong = 0;
  std::uint64_t trainings = 0;
  for (int seed = 0; seed < kRaces; ++seed) {
    const auto race = race_with(fault, scenario, seed, ending);
    ASSERT_TRUE(race.is_certified()) << seed << ": " << race.stop;
    ASSERT_EQ(race.summary().winner, 0) << seed;
    ASSERT_THAT(crashed_candidates(race.log), testing::IsEmpty()) << seed;
    // Its 90% loss is 1.018, and its 95% loss 1.019.
    wrong += race.summary().loss_bound < 1.018 || race.summary().loss_bound > 1.01 * 1.019;
    trainings += race.trainings;
    const auto lineup = new_lineup(scenario.config, scenario.candidates);
    ASSERT_THAT(
        audit(scenario.config.guarantee, lineup, counted_losses(race.log), race.log.standing, doubts_of(race.log))
            .findings,
        testing::IsEmpty())
        << seed;
  }
  EXPECT_LE(wrong, kDelta * kRaces);
  fmt::print("{} of {} wrong, {} trainings a race\n", wrong, kRaces, trainings / kRaces);
}

TEST(Triage, AWorkerLacksWhatTheBestNeeds) {
  expect_the_best_wins([](const Training& t, Random&) { return t.run.candidate == 0 && t.rank != 2; }, {});
}

TEST(Triage, TheBestFailsForTheFirstSeconds) {
  expect_the_best_wins([](const Training& t, Random&) { return t.run.candidate == 0 && t.now < 4; }, {.workers = 1});
}

TEST(Triage, TheBestFailsForSecondsInTheMiddle) {
  expect_the_best_wins([](const Training& t, Random&) { return t.run.candidate == 0 && t.now > 1 && t.now < 4; }, {});
}

TEST(Triage, EverythingFailsForSeconds) {
  expect_the_best_wins([](const Training& t, Random&) { return t.now > 1 && t.now < 4; }, {.trainers = 2});
}

TEST(Triage, AWorkerBreaksForGood) {
  for (const bool is_built_in : {false, true}) {
    for (const double from : {0.0, 1.0}) {
      expect_the_best_wins([=](const Training& t, Random&) { return t.rank == 0 && t.now >= from; },
                           {.trainers = 2, .is_built_in = is_built_in}, Ending::diverged);
    }
  }
}

TEST(Triage, AWorkerFailsHalfOfItsRuns) {
  expect_the_best_wins([](const Training& t, Random& chance) { return t.rank == 1 && chance.uniform() < 0.5; }, {});
}

TEST(Triage, LoadTripsTheTimeout) {
  expect_the_best_wins([](const Training& t, Random&) { return t.run.candidate == 0 && t.others > 1; },
                       {.workers = 1, .trainers = 8}, Ending::timed_out);
}

TEST(Triage, OneRunInAHundredFailsAndTheJobIsKilledOften) {
  expect_the_best_wins([](const Training&, Random& chance) { return chance.uniform() < 0.01; }, {.restart_every = 6});
}

TEST(Triage, CrashesThatIgnoreTheSeedAreNotRetriedAway) {
  for (const double restart_every : {kInfinity, 6.0}) {
    int wrong = 0;
    for (int seed = 0; seed < kRaces; ++seed) {
      const auto race =
          race_with([](const Training& t, Random& chance) { return t.run.candidate == 0 && chance.uniform() < 0.15; },
                    {.restart_every = restart_every}, seed);
      ASSERT_TRUE(race.is_certified()) << seed << ": " << race.stop;
      wrong += race.summary().winner != 1;
    }
    EXPECT_LE(wrong, kDelta * kRaces);
    fmt::print("{} of {} wrong\n", wrong, kRaces);
  }
}

TEST(Triage, ACandidateThatCannotBeMeasuredIsListed) {
  const auto race =
      race_with([](const Training& t,
                   Random& chance) { return t.run.candidate == 0 || (t.run.candidate == 1 && chance.uniform() < 0.2); },
                {}, 1);
  ASSERT_TRUE(race.is_certified());
  EXPECT_EQ(race.summary().winner, 2);
  const auto crashed = crashed_candidates(race.log);
  ASSERT_EQ(crashed.size(), 2);
  EXPECT_EQ(crashed[0].cause, "it never gave a loss: the cause");
  EXPECT_THAT(crashed[1].cause, HasSubstr("passed when repeated"));
}

TEST(Triage, ACandidateThatStopsWorkingIsListedUnlessItRecovers) {
  for (const double until : {kInfinity, 25.0}) {
    const auto race =
        race_with([=](const Training& t, Random&) { return t.run.candidate == 0 && t.now > 1 && t.now < until; },
                  {.workers = 1}, 1);
    ASSERT_TRUE(race.is_certified());
    EXPECT_EQ(race.summary().winner, until == kInfinity);
    EXPECT_EQ(crashed_candidates(race.log).size(), until == kInfinity);
  }
}

TEST(Triage, FailuresEverywhereStopTheRaceWithTheirCause) {
  EXPECT_THAT(
      race_with([](const Training&, Random& chance) { return chance.uniform() < 0.2; }, {.candidates = 400}, 1).stop,
      testing::AllOf(HasSubstr("in several candidates"), HasSubstr("the cause")));
  const auto broken = race_with([](const Training&, Random&) { return true; }, {.candidates = 400}, 1);
  EXPECT_THAT(broken.stop, HasSubstr("the trainer itself seems broken"));
  EXPECT_TRUE(broken.log.runs.empty());
}

TEST(Triage, AnyMixOfFaultsEnds) {
  for (int seed = 0; seed < kRaces; ++seed) {
    Random mix(seed);
    const auto flaky = mix.below(4);
    const double rate = mix.uniform() * mix.uniform();
    const int broken = mix.below(5);
    const double from = 10 * mix.uniform();
    const double until = from + 20 * mix.uniform();
    const Scenario scenario{.workers = 1 + static_cast<int>(mix.below(4)),
                            .trainers = 1 + static_cast<std::uint32_t>(mix.below(3)),
                            .is_built_in = mix.below(2) == 0,
                            .restart_every = mix.below(2) == 0 ? kInfinity : 30};
    const auto race = race_with(
        [&](const Training& t, Random& chance) {
          return (t.run.candidate == flaky && chance.uniform() < rate) ||
                 (t.rank == broken && t.now > from && t.now < until);
        },
        scenario, seed, static_cast<Ending>(1 + mix.below(3)));
    // The first candidate may be passed over only if it is listed, or its own failures may be to blame.
    if (race.is_certified() && flaky != 0 && crashed_candidates(race.log).empty()) {
      EXPECT_EQ(race.summary().winner, 0) << seed;
    }
    EXPECT_TRUE(!race.stop.empty() || is_final(race.summary().status)) << seed;
  }
}

/// 300 candidates, of which a third always fail, and the rest in 2% of their runs, as their seeds decide.
Scenario healthy(Seed seed, Ending ending, Scenario scenario) {
  scenario.candidates = 300;
  scenario.train = [=](const Training& t) {
    return t.run.candidate % 3 == 1 || draw(seed, t.run, "fails") < 0.02 ? failed(ending) : sound(seed, t.run);
  };
  return scenario;
}

TEST(Triage, AHealthyRaceIsTheSameOnAnyWorkers) {
  for (int seed = 0; seed < kRaces / 20; ++seed) {
    for (const auto ending : {Ending::diverged, Ending::failed, Ending::timed_out}) {
      const auto scenario = healthy(seed, ending, {});
      Race plain(scenario.config, scenario.candidates, std::nullopt);
      while (const auto run = plain.next_request()) plain.record(*run, scenario.train({*run}).loss);
      for (const Scenario& workers :
           {Scenario{.workers = 1, .trainers = 4}, Scenario{.workers = 7, .is_built_in = true, .restart_every = 9}}) {
        const SimulatedRace race(healthy(seed, ending, workers), seed);
        ASSERT_EQ(race.stop, "");
        ASSERT_EQ(tables::flattened(race.log.standing), tables::flattened(plain.standing()));
      }
    }
  }
}

TEST(Triage, BuiltInModelsThatDivergeCostFewRuns) {
  for (const auto& [workers, trainers] : {std::pair(1, 1U), {8, 4U}, {1, 400U}}) {
    double trainings = 0;
    double uncounted = 0;
    for (int seed = 0; seed < kRaces / 20; ++seed) {
      const SimulatedRace race(
          healthy(seed, Ending::diverged, {.workers = workers, .trainers = trainers, .is_built_in = true}), seed);
      trainings += race.trainings;
      uncounted += race.uncounted;
    }
    EXPECT_LE(uncounted, 0.05 * (trainings - uncounted));
    fmt::print("{} workers of {}: {:.2f}% more runs\n", workers, trainers, 100 * uncounted / (trainings - uncounted));
  }
}

}  // namespace
}  // namespace qrace::simulation
