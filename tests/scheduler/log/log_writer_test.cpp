#include "scheduler/log/log_writer.hpp"

#include <gmock/gmock.h>
#include <unistd.h>

#include <cmath>
#include <fstream>
#include <map>

#include "scheduler/log/log_file.hpp"

namespace qrace {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::IsNan;

study::Candidate candidate(int level) {
  const auto parameters = Json{{"level", level}}.dump();
  return {.name = study::candidate_name(parameters), .parameters = parameters};
}

/// What a log says of its runs and records, as one value.
Json contents(const Log& log) {
  Json all{{"candidates", log.study.candidates.size()}, {"identity", race_identity(log)}, {"metrics", log.metrics}};
  for (const auto& run : log.runs) all["runs"].push_back({run.run.candidate, run.run.instance, run.loss, run.engine});
  for (const auto& run : log.voided)
    all["voided"].push_back({run.run.candidate, run.run.instance, run.loss, run.record});
  for (const auto& record : log.records) {
    all["records"].push_back(
        {record.kind, record.body, record.start, record.position, record.voids.size(), record.added.size()});
  }
  return Json::parse(all.dump());  // NaN becomes null, which equals itself.
}

class Logging : public testing::Test {
 public:
  Logging() { fs::create_directories(folder); }
  ~Logging() override { fs::remove_all(folder); }

  Log new_log() const {
    Log log;
    log.study.file = folder / "study.toml";
    log.study.settings = {{"seed", 1}, {"data", nullptr}, {"guarantee", Json::object()}, {"race", Json::object()}};
    Settings guarantee(Json::object(), "");
    Settings race(Json::object(), "");
    log.study.config = study::read_race_config(guarantee, race);
    log.study.candidates = {candidate(1), candidate(2)};
    log.study.groups = {study::group_without_reserve(log.study.config.guarantee, 2)};
    log.study.groups.front().places = 100;
    return log;
  }

  void start(Log log) {
    log.starts.emplace_back();
    log.standing = resume_race(log)->standing();
    writer.emplace(journal, std::move(log));
  }

  void finish(RunId run, double loss, std::vector<protocol::Metric> metrics = {}) {
    const protocol::Result result{run, {.loss = loss, .engine = protocol::Device::cpu, .metrics = std::move(metrics)}};
    writer->append(std::vector{make_entry(result, seed_of(writer->log(), run), 1, 0)});
  }

  /// Leaves the journal in place, as a writer does that dies after it has rewritten the log.
  void rewrite_file() {
    auto log = writer->log();
    log.standing = resume_race(log)->standing();
    io::OutputFile out(file);
    write_log_file(log, out, file);
    out.commit();
  }

  fs::path folder = fmt::format("{}logging{}", testing::TempDir(), getpid());
  fs::path file = folder / "run.h5";
  Journal journal{file};
  std::optional<LogWriter> writer;
};

TEST_F(Logging, AVoidedRunIsLoggedAgainWithItsOwnMetrics) {
  start(new_log());
  finish({0, 0}, 1, {{"val/auc", 0.5}});
  finish({1, 0}, 2, {{".", 7}, {"%2F", 8}});
  writer->append(Record{.kind = "void", .body = {{"why", "é"}}, .voids = {{0, 0}}});
  finish({0, 0}, 3, {{"val/auc", 0.75}});
  writer->close(1, resume_race(writer->log())->standing());

  const auto log = read_log(file);
  EXPECT_EQ(contents(log), contents(writer->log()));
  EXPECT_EQ(log.runs.at(1).loss, 3);
  EXPECT_EQ(log.voided.at(0).loss, 1);
  EXPECT_EQ(log.records.at(0).position, 1U);
  EXPECT_THAT(log.metrics.at("val/auc"), ElementsAre(IsNan(), 0.75));
  EXPECT_THAT(log.metrics.at("."), ElementsAre(7, IsNan()));
  EXPECT_THAT(log.metrics.at("%2F"), ElementsAre(8, IsNan()));
  EXPECT_THAT(edited_parts(file), testing::IsEmpty());
}

TEST_F(Logging, AReaderFindsWhatTheWriterHoldsAfterAnySteps) {
  Random random(5);
  start(new_log());
  const auto identity = race_identity(writer->log());
  for (int step = 0; step < 120; ++step) {
    const auto& log = writer->log();
    const RunId run{static_cast<std::uint32_t>(random.below(log.study.candidates.size())),
                    static_cast<std::uint32_t>(random.below(2))};
    const auto action = random.below(20);
    if (action == 0) {
      writer->append(Record{.kind = "batch", .added = {candidate(100 + step)}});
    } else if (action == 1) {
      start(read_log(file));
    } else if (action == 2) {
      rewrite_file();
    } else if (std::ranges::count(log.runs, run, &LoggedRun::run) > 0) {
      writer->append(Record{.kind = "void", .body = {{"step", step}}, .voids = {run}});
    } else {
      finish(run, step, {{fmt::format("m{}", step % 3), 0.5 * step}});
    }
    ASSERT_EQ(contents(read_log(file)), contents(writer->log())) << "at step " << step;
  }
  EXPECT_EQ(race_identity(read_log(file)), identity);
  EXPECT_GT(writer->log().voided.size(), 10U);
}

TEST_F(Logging, SalvageDropsAllThatFollowsALostRecord) {
  start(new_log());
  finish({0, 0}, 1);
  const auto segment = journal.segment_file(1);
  const auto place = fs::file_size(segment);
  writer->append(Record{.kind = "void", .voids = {{0, 0}}});
  finish({1, 0}, 2);
  std::fstream(segment, std::ios::in | std::ios::out).seekp(static_cast<std::streamoff>(place)).put('\xff');

  EXPECT_THROW(read_log(file), InputError);
  auto log = read_log_file(file);
  EXPECT_EQ(merge_segments(journal.open_segments(), log, Damage::skip_and_warn), 1U);
  EXPECT_EQ(log.runs.at(0).loss, 1);
}

TEST_F(Logging, ALaterSegmentIsSalvagedWithoutItsLog) {
  start(new_log());
  writer->append(Record{.kind = "batch", .added = {candidate(3)}});
  start(read_log(file));
  finish({2, 0}, 4);
  auto log = new_log();
  merge_segments(journal.open_segments(), log, Damage::skip_and_warn);
  EXPECT_EQ(log.study.candidates.at(log.runs.at(0).run.candidate).name, candidate(3).name);
}

TEST_F(Logging, MetricsPastTheLimitsAreRefusedAndNothingElseIsLost) {
  start(new_log());
  std::vector<protocol::Metric> many;
  many.reserve(protocol::kMostMetrics);
  for (std::size_t i = 0; i < protocol::kMostMetrics; ++i) many.push_back({fmt::format("m{}", i), 1});
  EXPECT_THROW(finish({0, 0}, 1, {{"a\nb", 1}}), InputError);
  finish({0, 0}, 1, many);
  EXPECT_THROW(finish({1, 0}, 1, {{"one more", 1}}), InputError);
  EXPECT_EQ(read_log(file).runs.size(), 1U);
}

}  // namespace
}  // namespace qrace
