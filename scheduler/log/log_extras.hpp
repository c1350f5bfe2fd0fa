#pragma once

#include <cstdint>
#include <functional>

#include "common/io/hdf5_archive.hpp"
#include "scheduler/log/log.hpp"

// The groups that format 2 added to a log's HDF5 file: /records, /voided and /metrics.
namespace qrace {

/// A column of losses or bounds. The file of a race that maximises holds the user's scores, which are their negatives.
template <class Rows>
void loss_column(const io::ArchiveWriter& group, const char* name, const Rows& rows, auto member, bool maximizes) {
  group.column(name, rows, [&](const auto& row) {
    const double loss = std::invoke(member, row);
    return maximizes ? 0 - loss : loss;
  });
}

template <class Rows>
void loss_column(const io::ArchiveReader& group, const char* name, Rows& rows, auto member, bool maximizes) {
  group.column(name, rows, member);
  if (!maximizes) return;
  for (auto& row : rows) std::invoke(member, row) = 0 - std::invoke(member, row);
}

/// The columns that say which run each row is of.
void run_ids(const auto& group, auto& rows) {
  group.column("candidate", rows, [](auto& row) -> auto& { return row.run.candidate; });
  group.column("instance", rows, [](auto& row) -> auto& { return row.run.instance; });
}

/// The columns of /runs, which /voided has too. `Rows` hold LoggedRuns.
template <class Group, class Rows>
void run_columns(const Group& group, Rows& rows, std::uint32_t format, bool maximizes) {
  run_ids(group, rows);
  group.column("seed", rows, &LoggedRun::seed);
  loss_column(group, "loss", rows, &LoggedRun::loss, maximizes);
  group.column("ending", rows, &LoggedRun::ending);
  group.column("seconds", rows, &LoggedRun::seconds);
  group.column("rank", rows, &LoggedRun::rank);
  group.column("start", rows, &LoggedRun::start);
  group.column("finished_at", rows, &LoggedRun::finished_at);
  if (format >= 2) group.column("engine", rows, &LoggedRun::engine);
}

void write_extras(const io::ArchiveWriter& root, const Log& log);

/// `log` has its study and runs already. Throws an Error that names what is damaged.
void read_extras(const io::ArchiveReader& root, Log& log);

}  // namespace qrace
