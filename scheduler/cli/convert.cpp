#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <string>
#include <vector>

#include "scheduler/cli/options.hpp"

namespace qrace {
namespace {

void describe_convert(po::options_description& options) {
  auto add = options.add_options();
  add("table", text_value("NAME"), "the ROOT tree or pandas key, where the file has several");
  add("columns", text_value("A,B"), "the columns to keep, or patterns with * (default: all that hold numbers)");
  add("stack", po::value<std::vector<std::string>>()->value_name("NAME=A,B"),
      "join columns into one dataset, as in 'cells=cell_*'; may be repeated");
  add("bins", text_value("X=LOW:HIGH:COUNT,..."), "sum hits into the dataset \"cells\", with an axis for each column");
  add("value", text_value("COLUMN"), "what is summed, such as the hit's energy (default: count the hits)");
  add("event", text_value("COLUMN"), "what tells a hit's event, where each hit is a row");
}

std::string find_python(const std::filesystem::path& prefix) {
  if (const char* named = std::getenv("QRACE_PYTHON"); named && *named) return named;
  const auto beside = prefix / "bin/python3";
  return access(beside.c_str(), X_OK) == 0 ? beside.string() : "python3";
}

/// The formats' own libraries are Python's, so the program turns into its Python package.
ExitStatus convert_main(const po::variables_map& options, const protocol::WorkerApi& /*api*/) {
  Json given{{"json", wants_json(options)}};
  for (const char* name : {"IN", "OUT.h5", "table", "columns", "bins", "value", "event"}) {
    if (options.contains(name)) given[name] = options[name].as<std::string>();
  }
  if (options.contains("stack")) given["stack"] = options["stack"].as<std::vector<std::string>>();

  const auto prefix = std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
  const auto python = find_python(prefix);
  const auto package = prefix / "lib/qrace/python";
  constexpr const char* kScript =
      "import sys\n"
      "if sys.version_info < (3, 11):\n"
      "  sys.exit('qrace: convert needs Python 3.11 or later, and ' + sys.executable + ' is older; set QRACE_PYTHON')\n"
      "sys.path = [sys.argv.pop(), *filter(None, sys.path)]\n"
      "from qrace.convert_command import main\n"
      "sys.exit(main())";
  execlp(python.c_str(), python.c_str(), "-c", kScript, json_text(given).c_str(), package.c_str(), nullptr);
  throw InputError("convert needs Python, and cannot start {}: {}; put it on PATH, or set QRACE_PYTHON", python,
                   std::strerror(errno));
}

}  // namespace

extern const Command convert_command{"convert",
                                     "Write an npz, ROOT or pandas file, or lists of hits, as HDF5",
                                     {"IN", "OUT.h5"},
                                     describe_convert,
                                     convert_main};

}  // namespace qrace
