#include "common/io/output_check.hpp"
#include "common/io/output_file.hpp"
#include "scheduler/cli/options.hpp"
#include "scheduler/report/costs.hpp"
#include "scheduler/report/page/page.hpp"
#include "scheduler/report/runs_csv.hpp"
#include "scheduler/report/text_report.hpp"

namespace qrace {
namespace {

namespace fs = std::filesystem;

constexpr io::OutputKind kPage{"web page", ".html", kPageOpening};
constexpr io::OutputKind kTable{"table of runs", ".csv", "candidate,instance,seed,loss,"};
constexpr io::OutputKind kPlot{"plot", ".svg"};

void describe_report(po::options_description& options) {
  auto add = options.add_options();
  add("top", text_value("N")->default_value("10"), "how many candidates to rank");
  add("html", text_value("FILE"), "write the full report, with plots, as one page that works offline");
  add("csv", text_value("FILE"), "write every run with its candidate's parameters");
  add("plots", text_value("FOLDER"), "write each plot as an SVG file in this folder");
}

std::optional<fs::path> path_option(const po::variables_map& options, const char* name) {
  return options.contains(name) ? std::optional<fs::path>(options[name].as<std::string>()) : std::nullopt;
}

void write_plots(const fs::path& folder, std::span<const Section> sections) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) throw InputError("--plots is \"{}\", which cannot be a folder: {}", folder.string(), error.message());
  for (const auto& section : sections) {
    for (const auto& figure : section.figures) {
      const auto file = folder / (figure.name + ".svg");
      io::check_output(file, "plots", kPlot);
      io::write_whole(file, figure.svg());
    }
  }
}

void write_files(const po::variables_map& options, const Log& log) {
  const auto html = path_option(options, "html");
  const auto csv = path_option(options, "csv");
  const auto plots = path_option(options, "plots");
  if (!html && !csv && !plots) return;
  if (html) io::check_output(*html, "html", kPage);
  if (csv) io::check_output(*csv, "csv", kTable);
  if (html && csv && fs::weakly_canonical(fs::absolute(*html)) == fs::weakly_canonical(fs::absolute(*csv))) {
    throw InputError("--html and --csv both name \"{}\"; give each its own file", csv->string());
  }

  const Digest digest(log);
  const auto sections = html || plots ? draw_figures(digest) : std::vector<Section>();
  if (plots) write_plots(*plots, sections);
  if (html) io::write_whole(*html, html_page(digest, sections));
  if (csv) {
    io::OutputFile file(*csv);
    write_runs_csv(digest, [&](std::string_view line) { file.write(line); });
    file.commit();
  }
}

Json report_json(const Log& log, std::size_t top) {
  auto result = race_json(log);
  result["ranking"] = ranking_json(log, top);
  for (const auto& cost : other_costs(log)) result["other_costs"][name_of(cost.rule)] = cost.runs;
  return result;
}

ExitStatus report_main(const po::variables_map& options, const protocol::WorkerApi& /*workshop*/) {
  const auto top = count_option(options, "top").value();
  const auto& file = options["RUN.h5"].as<std::string>();
  const auto log = read_log(file);
  try {
    write_files(options, log);
    if (wants_json(options)) {
      print_json(report_json(log, top));
    } else {
      fmt::print("{}", report_text(log, top));
    }
  } catch (const MachineError& error) {
    // It would exit as a race that can be resumed.
    throw Error("{}", error.what());
  } catch (const Json::exception& error) {
    // Parameters are parsed only when they are shown.
    throw InputError("{}: this log is damaged: {}", file, error.what());
  }
  return exit_success;
}

}  // namespace

extern const Command report_command{"report",
                                    "Print a race's certificate and ranking; write its plots, or its runs",
                                    {"RUN.h5"},
                                    describe_report,
                                    report_main};

}  // namespace qrace
