#include "scheduler/report/output_check.hpp"

#include "common/error.hpp"
#include "common/hdf5.hpp"

namespace qrace {
namespace {

namespace fs = std::filesystem;

bool is_hdf5(const fs::path& file) {
  H5::Exception::dontPrint();
  return H5Fis_hdf5(file.c_str()) > 0;
}

}  // namespace

void check_output(const fs::path& file, std::string_view option, const fs::path& study) {
  const auto refuse = [&](std::string_view reason) {
    throw InputError("--{} would write \"{}\", {}; choose another name", option, file.string(), reason);
  };
  if (!file.has_filename() || fs::is_directory(file)) refuse("which is a folder");
  if (fs::is_other(file)) return;
  const auto folder = fs::weakly_canonical(fs::absolute(file)).parent_path();
  if (folder.extension() == ".journal") refuse("in the journal of a race");
  if (!fs::is_directory(folder)) refuse("in a folder that does not exist");
  if (!fs::exists(file)) return;
  std::error_code study_is_gone;
  if (file.extension() == ".toml" || fs::equivalent(file, study, study_is_gone)) refuse("which is a study");
  if (is_hdf5(file)) refuse("which is an HDF5 file, such as a log or data");
}

}  // namespace qrace
