#include "scheduler/cli/table_options.hpp"

#include <array>

#include "scheduler/cli/options.hpp"
#include "scheduler/replay/csv.hpp"

namespace qrace {

void describe_table_options(po::options_description& options) {
  auto add = options.add_options();
  add("candidate-columns", text_value("A,B"), "the columns that together name a candidate (default: candidate)");
  add("loss-column", text_value("NAME"), "default: loss. For a column for each seed, a list or a pattern: 'loss_*'");
  add("empty-loss", text_value("WHAT")->default_value("refuse"), "what an empty loss means: failed, or skip");
}

TableFormat read_table_format(const po::variables_map& options) {
  TableFormat format;
  const auto read_names = [&](const char* option, std::vector<std::string>& names) {
    if (!options.contains(option)) return;
    CsvRows list(options[option].as<std::string>(), ',');
    if (!list.next() || list.fields().empty()) throw InputError("--{} is empty; name a column", option);
    names = list.fields();
  };
  read_names("candidate-columns", format.candidate_columns);
  read_names("loss-column", format.loss_columns);
  constexpr std::array<std::string_view, 3> kEmptyLossNames{"refuse", "failed", "skip"};
  format.empty_loss = Settings({{"--empty-loss", options["empty-loss"].as<std::string>()}}, "the options")
                          .choice("--empty-loss", kEmptyLossNames, EmptyLoss::refuse);
  return format;
}

}  // namespace qrace
