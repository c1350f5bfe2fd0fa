// The only file that sees both the scheduler and the worker.
#include <string>
#include <vector>

#include "scheduler/cli/program.hpp"
#include "worker/runtime/worker_api.hpp"

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  return qrace::run_program(arguments, qrace::runtime::make_worker_api());
}
