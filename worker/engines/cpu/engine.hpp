#pragma once

#include <memory>
#include <string>

#include "worker/engines/host_loop/cohort.hpp"

// The tuned engine. It trains one instance at a time on one core, and its results depend on the instruction set alone.
namespace qrace::cpu {

/// The widest that this processor has, "AVX-512", "AVX2", "NEON" or "scalar", unless the environment variable
/// QRACE_VECTORS names a narrower one. Throws an InputError if that names none that can be used.
std::string instruction_set();

std::unique_ptr<host_loop::CohortEngine> make_engine(const data::Dataset& data);

}  // namespace qrace::cpu
