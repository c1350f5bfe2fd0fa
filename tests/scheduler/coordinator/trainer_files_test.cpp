#include "scheduler/coordinator/trainer_files.hpp"

#include <gmock/gmock.h>

#include "common/study/named_files.hpp"
#include "scheduler/log/file_records.hpp"

namespace qrace {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(TrainerFiles, AreFoundInWordsOptionsScriptsAndParameters) {
  const Json parameters{
      {"family", "command"},
      {"command", {"sh", "-c", "python -m pkg.fit --cuts=./{cuts}.yaml 0.1 >{output}/log", "my file"}},
      {"cuts", "tight"},
      {"table", "/data/a.csv"}};
  const auto files = study::named_files(std::array{study::Candidate{.parameters = parameters.dump()}});
  EXPECT_THAT(files, testing::IsSupersetOf({"pkg/fit.py", "tight.yaml", "my file", "/data/a.csv"}));
  EXPECT_THAT(files, testing::Each(testing::Not(testing::AnyOf("0.1", testing::EndsWith("/log")))));
}

TEST(TrainerFiles, MustBeTheSameOnEveryWorkerUnlessThatIsAccepted) {
  Log log;
  log.study.file = "study.toml";
  const FoundFiles found{{"train.py", {{"aa", 1}, {"bb", 4}}}};
  EXPECT_THAT([&] { TrainerFiles(log, found, {}); }, ThrowsMessage<InputError>(HasSubstr("between ranks 1 and 4")));

  add_record(log, TrainerFiles(log, found, std::array<std::string, 1>{"./train.py"}).news().value());
  EXPECT_THAT(file_facts(log).accepted, testing::ElementsAre("train.py"));
  EXPECT_FALSE(TrainerFiles(log, {{"train.py", {{"bb", 1}}}}, {}).news());
  EXPECT_THAT([&] { TrainerFiles(log, {{"train.py", {{"cc", 1}}}}, {}); },
              ThrowsMessage<InputError>(HasSubstr("changed")));
  EXPECT_THAT([&] { TrainerFiles(log, {{"train.py", {}}}, {}); }, ThrowsMessage<InputError>(HasSubstr("is gone")));
}

}  // namespace
}  // namespace qrace
