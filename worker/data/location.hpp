#pragma once

#include <string>

#include "common/io/hdf5.hpp"

// Where the values of a dataset lie: in chunks, in other datasets, or in raw files. All may throw H5::Exception.
namespace qrace::data {

/// Why the dataset cannot give the values that were meant, and the cure; empty if it can. HDF5 would make up values
/// for a virtual or external dataset's missing parts, and no check of the values could tell one layer's from a dead
/// one.
std::string storage_fault(const H5::DataSet& dataset);

/// How much of `axis` is unpacked together: a chunk, or the longest chunk among a virtual dataset's sources. The
/// dataset must have no `storage_fault`.
std::size_t events_a_chunk(const H5::DataSet& dataset, std::size_t axis = 0);

/// Whether it has chunks that were never written.
bool lacks_chunks(const H5::DataSet& dataset);

}  // namespace qrace::data
