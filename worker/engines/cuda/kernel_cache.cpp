#include "worker/engines/cuda/kernel_cache.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>

#include "common/base/error.hpp"
#include "common/base/random.hpp"
#include "common/io/output_file.hpp"

namespace qrace::cuda {
namespace {

namespace fs = std::filesystem;

fs::path cache_folder() {
  const auto variable = [](const char* name) { return fs::path(std::getenv(name) ? std::getenv(name) : ""); };
  if (auto own = variable("QRACE_CACHE"); !own.empty()) return own;
  if (const auto all = variable("XDG_CACHE_HOME"); !all.empty()) return all / "qrace";
  const auto home = variable("HOME");
  return home.empty() ? home : home / ".cache/qrace";
}

std::string digest(std::string_view bytes) { return fmt::format("{:016x}", split(0, bytes)); }

}  // namespace

std::string cached_kernel(std::string_view recipe, const std::function<std::string()>& compile) {
  const fs::path folder = cache_folder();
  if (folder.empty()) return compile();
  const std::string name = digest(recipe);
  const fs::path file = folder / (name + ".cubin");

  // A file ends with the digest of what comes before.
  std::ifstream stream(file, std::ios::binary);
  std::string cubin(std::istreambuf_iterator<char>(stream), {});
  const std::size_t size = cubin.size() - std::min(cubin.size(), name.size());
  if (cubin.ends_with(digest(std::string_view(cubin).substr(0, size)))) return cubin.erase(size);

  cubin = compile();
  try {
    fs::create_directories(folder);
    io::write_whole(file, cubin + digest(cubin));
  } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): the kernel is compiled again next time.
  }
  return cubin;
}

}  // namespace qrace::cuda
