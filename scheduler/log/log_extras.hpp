#pragma once

#include "common/io/hdf5_archive.hpp"
#include "scheduler/log/log.hpp"

// The groups that format 2 added to a log's HDF5 file: /records, /voided and /metrics.
namespace qrace {

/// The columns of /runs, which /voided has too. `Rows` hold LoggedRuns.
template <class Group, class Rows>
void run_columns(const Group& group, Rows& rows, std::uint32_t format) {
  group.column("candidate", rows, [](auto& row) -> auto& { return row.run.candidate; });
  group.column("instance", rows, [](auto& row) -> auto& { return row.run.instance; });
  group.column("seed", rows, &LoggedRun::seed);
  group.column("loss", rows, &LoggedRun::loss);
  group.column("ending", rows, &LoggedRun::ending);
  group.column("seconds", rows, &LoggedRun::seconds);
  group.column("rank", rows, &LoggedRun::rank);
  group.column("start", rows, &LoggedRun::start);
  group.column("finished_at", rows, &LoggedRun::finished_at);
  if (format >= 2) group.column("engine", rows, &LoggedRun::engine);
}

void write_extras(const io::ArchiveWriter& root, const Log& log);

/// `log` has its candidates and runs already. Throws an Error that names what is damaged.
void read_extras(const io::ArchiveReader& root, Log& log);

}  // namespace qrace
