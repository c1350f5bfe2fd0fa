#include "common/base/error_info.hpp"

#include <H5Cpp.h>

#include <new>

namespace qrace {

ErrorInfo current_error() {
  try {
    throw;
  } catch (const InputError& error) {
    return {exit_bad_input, error.what()};
  } catch (const MachineError& error) {
    return {exit_resumable, error.what()};
  } catch (const std::bad_alloc&) {
    return {exit_resumable, "out of memory"};
  } catch (const std::exception& error) {
    return {exit_failure, error.what()};
  } catch (const H5::Exception& error) {
    return {exit_failure, "HDF5: " + error.getDetailMsg()};
  }
}

void throw_error(const ErrorInfo& error) {
  if (error.status == exit_bad_input) throw InputError("{}", error.message);
  if (error.status == exit_resumable) throw MachineError("{}", error.message);
  throw Error("{}", error.message);
}

}  // namespace qrace
