#include "scheduler/replay/table.hpp"

#include <gmock/gmock.h>

#include "common/base/error.hpp"
#include "common/base/run.hpp"

namespace qrace {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(Table, ReadsTheSameHoweverItWasSaved) {
  for (const char* text : {
           "candidate,loss\na,0.5\nb c,inf\na,-1250\n",
           "\xef\xbb\xbf\"Candidate\",\"Loss\"\r\n\"a\",\"0.5\"\r\n\"b c\",\"NaN\"\r\n\"a\",\"-1.25E+03\"",
           "sep=;\nMy runs;;\n\nloss;seed;candidate\n0,5;1;a\n;;\n-inf;2;b c\n-1250,000;3;a\n",
           "# comment\n\tcandidate\tloss\r0\ta\t+.5\r1\tb\u00a0c\u00a0\t1e999\r2\ta\t−1250\r",
           "candidate , loss,note,,\n a , 0.5 ,\"x, \"\"y\"\"\nz\",,\ncandidate,loss,note\nb c,Infinity\na,-1250\n\n",
           "\"candidate\" \"loss\"\n\"1\" \"a\" 0.5\n\"2\" \"b c\" Inf\n\"3\" \"a\" -1250\n",
           "candidate\tloss\n1\ta\t0.5\n2\tb c\tNaN\n7\ta\t-1250\n",
           "candidate,seed,loss\na,1,0.5\nb c,1,inf\na,2,-1250\na,mean,3\n,,\nMin,,-1250\na Average,,#N/A\n,Total,\n",
           "candidate,loss\na,0.5\nb c,inf\na,-1250\nAverage,1\nMin:,0\n",
           "candidate,seed,loss\na,1,0.5\nb c,1,inf\na,2,-1250\nMin,1,-1250\nTotal,4,0\n",
           "candidate,loss,State\na,0.5,COMPLETE\na,9,PRUNED\nb c,,FAIL\n,,running\na,-1250,finished\n",
           "candidate,seed,epoch,loss\na,1,1,9\nb c,1,1,9\na,1,2,0.5\nb c,1,2,nan\na,2,2,-1250\na,2,1,\n",
           "candidate,seed,epoch,loss\na,1,17,0.5\nb c,1,3,nan\na,2,12,-1250\n",
       }) {
    SCOPED_TRACE(text);
    const Table table = parse_table(text, "t.csv");
    EXPECT_THAT(table.names, ElementsAre("a", "b c"));
    EXPECT_THAT(table.losses, ElementsAre(ElementsAre(0.5, -1250), ElementsAre(kInfinity)));
  }
}

TEST(Table, KeepsQuotedNamesWhole) {
  EXPECT_THAT(parse_table("candidate,loss\n\"x, \"\"y\"\"\",1\n007,1\n7,1", "t.csv").names,
              ElementsAre("x, \"y\"", "007", "7"));
}

TEST(Table, KeepsCandidatesThatOnlySoundLikeSummaries) {
  for (const char* text : {"candidate,loss\naverage,1\naverage,2\n\nmax,1\nmax,2\n",
                           "candidate,seed,loss\naverage,1,1\naverage,2,2\nmax,1,1\nmax,2,1\n"}) {
    const Table table = parse_table(text, "t.csv");
    EXPECT_THAT(table.names, ElementsAre("average", "max"));
    EXPECT_THAT(table.notes, ElementsAre());
  }
}

TEST(Table, ReadsTheColumnsThatAreNamed) {
  const Table table = parse_table(
      ",number,value,params_lr,params_seed,params_width,state\n0,0,1,0.1,1,8,COMPLETE\n1,1,2,0.1,2,8,COMPLETE\n"
      "2,2,3,0.1,1,,COMPLETE\n3,3,0,0.1,2,,PRUNED\n",
      "t.csv", {{"params_*"}, {"Value"}});
  EXPECT_THAT(table.names, ElementsAre("params_lr=0.1 params_width=8", "params_lr=0.1"));
  EXPECT_THAT(table.losses, ElementsAre(ElementsAre(1, 2), ElementsAre(3)));
  EXPECT_THAT(table.notes, ElementsAre(HasSubstr("1 row of trainings that did not finish (PRUNED)")));
}

TEST(Table, ReadsAColumnForEachSeed) {
  const auto losses = [](EmptyLoss empty) {
    return parse_table(",model,loss_1,loss_2\n0,a,1,2\n1,b,NA,3\n\n,Mean,1,2.5\n", "t.csv",
                       {{"model"}, {"loss_*"}, empty})
        .losses;
  };
  EXPECT_THAT(losses(EmptyLoss::skip), ElementsAre(ElementsAre(1, 2), ElementsAre(3)));
  EXPECT_THAT(losses(EmptyLoss::failed), ElementsAre(ElementsAre(1, 2), ElementsAre(kInfinity, 3)));
  EXPECT_THAT([&] { losses(EmptyLoss::refuse); }, ThrowsMessage<InputError>(HasSubstr("no loss under \"loss_1\"")));
}

TEST(Table, NamesTheLineAndTheCauseOfAMistake) {
  for (const auto& [text, message] : std::initializer_list<std::pair<std::string_view, const char*>>{
           {"My long title here\nname;loss\na;1\n", R"(headed "candidate"; the columns are "name", "loss". Name)"},
           {"", "t.csv: there is no header row"},
           {{"c\0a\0n\0", 6}, "UTF-8"},
           {"candidate,loss,Loss\na,1,2\n", "t.csv:1: \"loss\" heads two"},
           {"candidate,loss\n", "no rows"},
           {"candidate,loss\n\"a\nb\",1\nc,\n", "t.csv:4: this row has no loss"},
           {"candidate,loss\n,1\n", "t.csv:2: this row names no candidate"},
           {"candidate,loss\n\"a,1\nb,2\n", "t.csv:2: this row has no loss"},
           {"candidate,loss\na,0,5\n", "t.csv:2: this row has 3 fields"},
           {"candidate,loss\n8,0,5\n8,0,6\n", "t.csv:3: this row has 3 fields"},
           {"candidate,seed,loss\na,1,1\na,2,1\nMittelwert,,1\n", "t.csv:4: \"Mittelwert\" has this one row"},
           {"candidate,loss\na,1\nb,2\nMin,1\n", "t.csv:4: \"Min\" has this one row"},
           {"candidate,epoch,loss\na,1,3\na,2,2\na,3,1\n", "no column says which rows are one training"},
           {"candidate,seed,epoch,loss\na,1,1,3\na,1,2,2\na,1,2,1\n", "t.csv:4: this table has a row for each"},
           {"candidate,loss,state\na,1,PRUNED\n", "no row is a finished training"},
           {"candidate,loss\na,5%\n", "t.csv:2: the loss is \"5%\""},
           {"candidate,loss\na,\"1,234\"\n", "t.csv:2: the comma"},
           {"candidate;loss\na;1.5\na;1,5\n", "t.csv:3: the comma"},
       }) {
    const std::string_view csv = text;
    EXPECT_THAT([&] { parse_table(csv, "t.csv"); }, ThrowsMessage<InputError>(HasSubstr(message)));
  }
}

}  // namespace
}  // namespace qrace
