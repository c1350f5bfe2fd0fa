#include "common/trouble.hpp"

#include <H5Cpp.h>

#include <new>

namespace qrace {

Trouble current_trouble() {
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

void throw_trouble(const Trouble& trouble) {
  if (trouble.status == exit_bad_input) throw InputError("{}", trouble.message);
  if (trouble.status == exit_resumable) throw MachineError("{}", trouble.message);
  throw Error("{}", trouble.message);
}

}  // namespace qrace
