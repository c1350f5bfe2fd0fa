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

TEST(Table, NamesTheLineAndTheCauseOfAMistake) {
  for (const auto& [text, message] : std::initializer_list<std::pair<std::string_view, const char*>>{
           {"name,loss\na,1\n", "t.csv: no header row"},
           {"", "t.csv: no header row"},
           {{"c\0a\0n\0", 6}, "UTF-8"},
           {"candidate,loss,Loss\na,1,2\n", "t.csv:1: \"candidate\" or \"loss\" heads two"},
           {"candidate,loss\n", "no rows"},
           {"candidate,loss\n\"a\nb\",1\nc,\n", "t.csv:4: this row has no loss"},
           {"candidate,loss\n,1\n", "t.csv:2: this row names no candidate"},
           {"candidate,loss\n\"a,1\nb,2\n", "t.csv:2: this row has no loss"},
           {"candidate,loss\na,0,5\n", "t.csv:2: this row has 3 fields"},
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
